"""Run the LFD-ProtoNet paper's protocol on image folders: ROOT/{train,val,test}/CLASS/IMAGE.

That is the layout of miniImageNet and tieredImageNet, neither of which has been run here.
The defaults are the paper's recipe, which needs a GPU. For each number of shots, one network is
trained through each head, and all are tested on the same 5-way episodes. OUT gets the checkpoints
and a figure with the loss curves and the covariance ratio under mixup. The same command resumes.
Needs Pillow and matplotlib.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from PIL import Image, ImageOps
from torch import Tensor, nn

from bench.few_shot.cells import accuracy_cell, gain_cell
from bench.measuring import add_record_argument
from bench.results import Table
from centroda import LFDA
from centroda.metrics import covariance_ratio
from centroda.torch import (
    Conv4,
    EpisodeSampler,
    FeatureExtractor,
    LFDHead,
    ProtoHead,
    ResNet12,
    TapNetHead,
    evaluate,
    train,
)

BACKBONES = {"resnet12": ResNet12, "conv4": Conv4}
HEADS = ("ProtoNet", "LFD", "FDA", "TapNet")
TEST_WAYS, TEST_QUERIES, TRAINING_QUERIES = 5, 15, 8
MIXUP_SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)


class ImageFolder(torch.utils.data.Dataset):
    """The images of one split, with a folder for each class."""

    def __init__(self, root: Path, size: int) -> None:
        suffixes = {".jpg", ".jpeg", ".png"}
        self.paths = sorted(p for p in root.glob("*/[!.]*") if p.suffix.lower() in suffixes)
        if not self.paths:
            raise SystemExit(f"{root} has no images. It needs a folder of them for each class.")
        self.labels = [path.parent.name for path in self.paths]
        self.size = size

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, row: int) -> Tensor:
        with Image.open(self.paths[row]) as image:
            square = ImageOps.fit(image.convert("RGB"), (self.size, self.size))
        return torch.from_numpy(np.array(square)).permute(2, 0, 1) / 255


def build(name: str, args: argparse.Namespace) -> tuple[nn.Module, nn.Module]:
    torch.manual_seed(args.seed)
    backbone = BACKBONES[args.backbone]().to(memory_format=torch.channels_last)
    width = FeatureExtractor(backbone).transform(torch.zeros(1, 3, args.size, args.size)).shape[1]
    # Differences of squared distances start out near the root of the width.
    temperature = {"temperature": math.sqrt(width), "learn_temperature": True}
    heads = {
        "ProtoNet": ProtoHead(**temperature),
        "LFD": LFDHead(**temperature),
        "FDA": LFDHead(affinity="uniform", **temperature),
        "TapNet": TapNetHead(width, args.ways, **temperature),
    }
    return backbone, heads[name]


def mixup_ratios(
    extractor: FeatureExtractor, images: ImageFolder, episodes: EpisodeSampler
) -> dict[tuple[str, str], np.ndarray]:
    """The median tr(P⁺V) over episodes, for each share in MIXUP_SHARES.

    Each image keeps its label and takes that share of another image on its side of the episode.
    The projection is LFDA's, fitted to the blended support. "Before" is the Euclidean metric in
    the same span, since further features, which no head's decision uses, would lower the ratio.
    """
    generator = torch.Generator().manual_seed(0)
    labels = episodes.support_labels.numpy(), episodes.query_labels.numpy()
    ratios = np.empty((2, 2, len(MIXUP_SHARES), len(episodes)))
    for episode, rows in enumerate(episodes):
        sides = episodes.split(torch.stack([images[row] for row in rows]))
        pairs = [(side, side[torch.randperm(len(side), generator=generator)]) for side in sides]
        for blend, share in enumerate(MIXUP_SHARES):
            features = [extractor.transform(torch.lerp(*pair, share)) for pair in pairs]
            stages = [
                LFDA(embedding=embedding, standardize=False).fit(features[0], labels[0])
                for embedding in ("orthonormal", "plain")
            ]
            ratios[:, :, blend, episode] = [
                [covariance_ratio(stage.transform(X), y) for stage in stages]
                for X, y in zip(features, labels, strict=True)
            ]
    return {
        (side, stage): np.median(ratios[i, j], axis=1)
        for i, side in enumerate(("support", "queries"))
        for j, stage in enumerate(("before", "after"))
    }


def draw(losses: dict[str, list[float]], ratios: dict[tuple[str, str], np.ndarray]) -> Figure:
    figure = Figure(figsize=(11 if ratios else 6, 4), layout="constrained")
    axes = figure.subplots(1, 2 if ratios else 1, squeeze=False)[0]
    for name, loss in losses.items():
        window = max(1, len(loss) // 20)
        smooth = np.convolve(loss, np.ones(window) / window, "valid")
        axes[0].plot(np.arange(window, len(loss) + 1), smooth, label=name)
    axes[0].set(xlabel="episode", ylabel="training loss (running mean)")
    axes[0].legend()
    for (side, stage), values in ratios.items():
        color, line = "C0" if side == "support" else "C1", "--" if stage == "before" else "-"
        axes[1].plot(MIXUP_SHARES, values, color + line, label=f"{side}, {stage} projection")
    if ratios:
        axes[1].set(xlabel="share of the other image", ylabel="covariance ratio", yscale="log")
        axes[1].legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure


def run(n_shot: int, folders: dict[str, ImageFolder], args: argparse.Namespace) -> None:
    def episodes(split: str, count: int) -> EpisodeSampler:
        labels = folders[split].labels
        ways, queries = (
            (args.ways, TRAINING_QUERIES) if split == "train" else (TEST_WAYS, TEST_QUERIES)
        )
        return EpisodeSampler(
            labels, ways, n_shot, queries, n_episodes=count, random_state=args.seed
        )

    running = {"device": args.device, "autocast": args.autocast, "num_workers": args.workers}
    backbones, heads, losses = {}, {}, {}
    for name in args.heads:
        backbones[name], heads[name] = build(name, args)
        history = train(
            heads[name],
            folders["train"],
            episodes("train", args.episodes),
            backbone=backbones[name],
            validation=(folders["val"], episodes("val", args.test_episodes)),
            checkpoint=args.out / f"{name}-{n_shot}-shot.pt",
            verbose=True,
            **running,
        )
        losses[name] = history.loss
        print(f"{name}: {args.episodes} episodes in {history.seconds:.0f} s", flush=True)
    test = episodes("test", args.test_episodes)
    result = evaluate(heads, folders["test"], test, backbone=backbones, **running)
    first, *others = heads
    work = f"{args.root.name}, {n_shot}-shot"
    title = f"{args.backbone}, {args.episodes:,} episodes"
    columns = title, first, *(f"gain of {name}" for name in others)
    gains = (gain_cell(result, name, first) for name in others)
    Table("protocol", *columns, record=args.record).row(work, accuracy_cell(result, first), *gains)

    ratios = {}
    if n_shot > 1 and "LFD" in heads and args.mixup_episodes:  # one shot has no within-class spread
        extractor = FeatureExtractor(backbones["LFD"], autocast=args.autocast)
        ratios = mixup_ratios(extractor, folders["test"], episodes("test", args.mixup_episodes))
        table = Table("covariance-ratio", title, *map(", ".join, ratios), record=args.record)
        for blend in 0, -1:
            cells = (f"{values[blend]:.2f}" for values in ratios.values())
            table.row(f"{work}, mixup {MIXUP_SHARES[blend]:g}", *cells)
    draw(losses, ratios).savefig(args.out / f"{n_shot}-shot.png", dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--backbone", choices=BACKBONES, default="resnet12")
    parser.add_argument("--heads", choices=HEADS, nargs="+", default=HEADS)
    parser.add_argument("--size", type=int, default=84, help="an image's side, in pixels")
    parser.add_argument("--ways", type=int, default=20, help="of a training episode")
    parser.add_argument("--shots", type=int, nargs="+", default=(1, 5))
    parser.add_argument("--episodes", type=int, default=40_000, help="of training")
    parser.add_argument("--test-episodes", type=int, default=1000)
    parser.add_argument("--mixup-episodes", type=int, default=50)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--bfloat16", dest="autocast", action="store_const", const=torch.bfloat16)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    add_record_argument(parser)
    args = parser.parse_args()
    folders = {name: ImageFolder(args.root / name, args.size) for name in ("train", "val", "test")}
    for n_shot in args.shots:
        run(n_shot, folders, args)


if __name__ == "__main__":
    main()
