"""Train Conv-4 on Omniglot through each of the four heads, and compare them on the same episodes.

Target: at least 95% at 20-way 5-shot, from under 20 minutes of training on the CPU.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from bench.few_shot.cells import accuracies_and_gains
from bench.few_shot.data import add_data_argument, load_split
from bench.measuring import add_record_argument
from bench.results import Table
from centroda.torch import Conv4, EpisodeSampler, LFDHead, ProtoHead, TapNetHead, evaluate, train

N_WAY = 20
HEADS = {
    "ProtoNet": lambda: ProtoHead(learn_temperature=True),
    "LFD": lambda: LFDHead(learn_temperature=True),
    "FDA": lambda: LFDHead(affinity="uniform", learn_temperature=True),
    "TapNet": lambda: TapNetHead(64, N_WAY, learn_temperature=True),
}


def characters(data: Path, split: str) -> tuple[torch.Tensor, np.ndarray]:
    """A split's images, with each quarter turn of a character as a class of its own."""
    images, labels = load_split(data, "omniglot", split)
    upright = torch.from_numpy(images).permute(0, 3, 1, 2) / 255
    turned = torch.cat([upright.rot90(turns, (2, 3)) for turns in range(4)])
    return turned, np.concatenate([4 * labels + turns for turns in range(4)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    add_record_argument(parser)
    parser.add_argument("--episodes", type=int, default=2000, help="of training, for each head")
    parser.add_argument("--checkpoints", type=Path, help="a folder to save to and resume from")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--float32", action="store_true", help="for a CPU without bfloat16")
    args = parser.parse_args()
    (images, labels), (val_images, val_labels), (test_images, test_labels) = (
        characters(args.data, split) for split in ("train", "val", "test")
    )
    print(f"{args.device}, {torch.get_num_threads()} threads, torch {torch.__version__}")

    heads, backbones = {}, {}
    for name, make_head in HEADS.items():
        torch.manual_seed(0)
        backbone = backbones[name] = Conv4(1).to(args.device, memory_format=torch.channels_last)
        head = heads[name] = make_head().to(args.device)
        optimizer = torch.optim.Adam([*backbone.parameters(), *head.parameters()])
        history = train(
            head,
            images,
            EpisodeSampler(labels, N_WAY, 5, 5, n_episodes=args.episodes),
            backbone=backbone,
            optimizer=optimizer,
            scheduler=torch.optim.lr_scheduler.OneCycleLR(
                optimizer, 3e-3, total_steps=args.episodes, pct_start=0.1
            ),
            validation=(val_images, EpisodeSampler(val_labels, N_WAY, 5, 15, n_episodes=200)),
            checkpoint=args.checkpoints and args.checkpoints / f"{name}.pt",
            autocast=None if args.float32 else torch.bfloat16,
            verbose=True,
        )
        print(
            f"{name}: {args.episodes} episodes in {history.seconds / 60:.1f} min, "
            f"validation {100 * history.validation[history.best_episode]:.2f}",
            flush=True,
        )

    for name in ("LFD", "FDA"):
        swapped = f"{name} on ProtoNet's network"
        heads[swapped], backbones[swapped] = HEADS[name]().to(args.device), backbones["ProtoNet"]
    samplers = [EpisodeSampler(test_labels, N_WAY, shots, 15, n_episodes=1000) for shots in (5, 1)]
    results = [evaluate(heads, test_images, each, backbone=backbones) for each in samplers]
    table = Table("omniglot", "head", "5-shot", "gain", "1-shot", "gain", record=args.record)
    for name in heads:
        table.row(name, *accuracies_and_gains(results, name, baseline="ProtoNet"))


if __name__ == "__main__":
    main()
