"""Compare heads on a frozen ImageNet network's features of the CIFAR-FS test classes.

Target: with ResNet-18, the LFD head beats ProtoNet at 5 and at 20 shots, beyond the paired
interval. Needs transformers.
"""

import argparse

import numpy as np
import torch
from transformers import AutoModel

from bench.few_shot.cells import accuracies_and_gains
from bench.few_shot.data import add_data_argument, load_split
from bench.measuring import add_record_argument
from bench.results import Table
from centroda.torch import EpisodeSampler, FeatureExtractor, LFDHead, ProtoHead, evaluate

IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


def preprocess(image: np.ndarray) -> torch.Tensor:
    pixels = torch.tensor(image).permute(2, 0, 1) / 255
    enlarged = torch.nn.functional.interpolate(pixels[None], 224, mode="bicubic")[0]
    return (enlarged.clamp(0, 1) - IMAGENET_MEAN) / IMAGENET_STD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    add_record_argument(parser)
    parser.add_argument("--model", default="microsoft/resnet-18", help="a hub name or a folder")
    parser.add_argument("--episodes", type=int, default=2000)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()

    images, labels = load_split(args.data, "cifar_fs", "test")
    backbone = AutoModel.from_pretrained(args.model)
    extractor = FeatureExtractor(backbone, preprocess=preprocess, device=args.device, verbose=True)
    features = extractor.transform(images)
    plain = {
        "ProtoNet": ProtoHead(),
        "LFD": LFDHead(),
        "FDA": LFDHead(affinity="uniform"),
        "LFD, local prototypes": LFDHead(prototypes="local"),
    }
    normalized = {
        "ProtoNet, `normalize=True`": ProtoHead(normalize=True),
        "LFD, `normalize=True`": LFDHead(normalize=True),
    }
    samplers = [
        EpisodeSampler(labels, 5, n_shot, 15, n_episodes=args.episodes) for n_shot in (5, 20)
    ]
    table = Table("frozen-network", "head", "5-shot", "gain", "20-shot", "gain", record=args.record)
    for heads in plain, normalized:
        results = [evaluate(heads, features, each, device=args.device) for each in samplers]
        for name in heads:
            table.row(name, *accuracies_and_gains(results, name, baseline=next(iter(heads))))


if __name__ == "__main__":
    main()
