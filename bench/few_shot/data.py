"""Omniglot and CIFAR-FS, split by class, for the few-shot benchmarks.

Run as a script, it writes one of them as image folders for protocol.py:

    python -m bench.few_shot.data --data DIR omniglot OUT
"""

import argparse
from pathlib import Path

import numpy as np

SPLITS = {"train": 0, "test": 1, "val": 2}
SPLIT_COLUMNS = {"omniglot": "vinyals_split", "cifar_fs": "fewshot_split"}


def load_split(data: Path, name: str, split: str) -> tuple[np.ndarray, np.ndarray]:
    """Return uint8 images of shape (n, height, width, channels), and their labels."""
    with np.load(data / "data" / f"{name}.npz") as file:
        rows = file[SPLIT_COLUMNS[name]] == SPLITS[split]
        height, width = file["image_shape"][:2]
        images = file["X"][rows].reshape(rows.sum(), height, width, -1)
        return images, file["y"][rows].astype(np.int64)


def add_data_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds data/")


def main() -> None:
    from PIL import Image

    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    parser.add_argument("name", choices=SPLIT_COLUMNS)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    for split in SPLITS:
        images, labels = load_split(args.data, args.name, split)
        for row, (image, label) in enumerate(zip(images, labels, strict=True)):
            folder = args.out / split / f"{label:04}"
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image.squeeze()).save(folder / f"{row:05}.png")


if __name__ == "__main__":
    main()
