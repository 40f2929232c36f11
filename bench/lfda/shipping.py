"""Streams of new classes, unknown rows, and a few rows a class against logistic regression.

stream   Classes arrive one at a time. Targets: accuracy of .90 on banking77 and .93 on clinc150;
         with 2,048 random features .92, .94, and .93 on usps; more accurate than
         SGDClassifier.partial_fit, and 5 times faster without random features.
classes  Classes of three rows are added one at a time. Target: the time for each does not grow.
unknown  Target: on clinc150, 83% of unknown rows are rejected, and at most 7% of known ones.
novelty  Each of a set's largest classes is left out in turn. Target: on sc_worm_neuron, the default
         rejects about as many of its rows as the top probability does.
shots    Target: LFDProtoClassifier(normalize="length", shrinkage="auto") is no worse than logistic
         regression on a ResNet's features at 1 and 5 shots, and within a point of it on sentence
         embeddings at 5 shots of all classes. Needs transformers, unless --features exists.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from bench.data.suite import Suite
from bench.few_shot.data import load_split
from bench.measuring import best_seconds, duration, parser_for, start
from bench.results import Table
from centroda import (
    IncrementalProtoClassifier,
    LFDProtoClassifier,
    LogisticCDAClassifier,
    OpenSetClassifier,
)

RECIPE = LFDProtoClassifier(normalize="length", shrinkage="auto")
PEERS = {
    "logistic": LogisticRegression(max_iter=1000),
    "logistic, unit length": make_pipeline(Normalizer(), LogisticRegression(max_iter=1000)),
    "the same, C=100": make_pipeline(Normalizer(), LogisticRegression(C=100, max_iter=1000)),
}


def learn_stream(model: Any, batches: list[tuple], classes: Any, last: list) -> None:
    """It ends with a prediction, so that the time includes the solve."""
    last[:] = [model := clone(model)]
    for X, y in batches:
        model.partial_fit(X, y, classes=classes)
    model.predict(X[:1])


def compare_streams(suite: Suite, args: argparse.Namespace) -> None:
    models = {
        "incremental": IncrementalProtoClassifier(),
        "2,048 random features": IncrementalProtoClassifier(n_random_features=2048),
        "SGDClassifier": SGDClassifier(random_state=0, n_jobs=args.threads),
        "SGDClassifier, one job": SGDClassifier(random_state=0),
    }
    table = Table("streams", "set", *models, record=args.record)
    for name in "banking77", "clinc150", "usps":
        X, y, X_test, y_test = suite.load(name)
        classes = np.unique(y)
        shuffled = np.random.default_rng(0).permutation(len(y))
        orders = {
            "by class": [np.flatnonzero(y == label) for label in classes],
            "shuffled": np.array_split(shuffled, len(classes)),
        }
        for order, parts in orders.items():
            batches, cells = [(X[part], y[part]) for part in parts], []
            for model in models.values():
                last: list = []
                seconds = best_seconds(partial(learn_stream, model, batches, classes, last), 1)
                cells.append(f"{last[0].score(X_test, y_test):.4f}, {duration(seconds)}")
            table.row(f"{name}, {order}", *cells)


def add_classes(suite: Suite, args: argparse.Namespace) -> None:
    table = Table("added-classes", "classes", "time for each", record=args.record)
    for count in 1000, 10_000, 100_000:
        X = np.random.default_rng(0).normal(size=(count, 3, 64))
        batches = [(rows, [label] * 3) for label, rows in enumerate(X)]
        model = IncrementalProtoClassifier()
        seconds = best_seconds(partial(learn_stream, model, batches, None, []), 1)
        table.row(f"{count:,}", duration(seconds / count))


def draw(y: np.ndarray, classes: np.ndarray, count: int, random: Any) -> np.ndarray:
    """`count` rows of each class: a row of the result for each."""
    return np.array([random.choice(np.flatnonzero(y == c), count, replace=False) for c in classes])


def reject_unknown_rows(suite: Suite, args: argparse.Namespace) -> None:
    X, y, X_test, _ = suite.load("clinc150")
    random, unknown = np.random.default_rng(0), suite.load_unknown()
    columns = "training rows a class", "known rows rejected", "unknown rows rejected"
    table = Table("unknowns", *columns, record=args.record)
    for shots in None, 20, 5:
        draws = [draw(y, np.unique(y), shots, random).ravel() for _ in range(10 if shots else 0)]
        models = [
            OpenSetClassifier(RECIPE).fit(X[rows], y[rows]) for rows in draws or [slice(None)]
        ]
        rates = [[np.mean(m.predict(rows) == -1) for rows in (X_test, unknown)] for m in models]
        table.row(shots or "all", *np.mean(rates, axis=0))


def compare_novelties(suite: Suite, args: argparse.Namespace) -> None:
    kinds = "distance", "probability", "auto"
    table = Table("novelty", "set", *(f'`"{kind}"`' for kind in kinds), record=args.record)
    for name in "sc_worm_neuron", "reuters_r8", "banking77", "usps", "dry_bean":
        X, y, X_test, y_test = suite.load(name)
        cells = []
        for kind in kinds:
            results = []
            for label in np.argsort(-np.bincount(y))[:8]:
                model = OpenSetClassifier(LogisticCDAClassifier(), novelty=kind)
                seconds = best_seconds(partial(model.fit, X[y != label], y[y != label]), 1)
                rejected, new = model.predict(X_test) == -1, y_test == label
                results.append((rejected[~new].mean(), rejected[new].mean(), seconds))
            known, unknown, seconds = np.mean(results, axis=0)
            cells.append(f"{known:.3f}, {unknown:.3f}, {duration(seconds)}")
        table.row(name, *cells)


def image_features(args: argparse.Namespace) -> tuple[np.ndarray, np.ndarray]:
    images, labels = load_split(Path(args.data), "cifar_fs", "test")
    if args.features is not None and args.features.exists():
        return np.load(args.features), labels
    from transformers import AutoModel

    from bench.few_shot.pretrained import preprocess
    from centroda.torch import FeatureExtractor

    backbone = AutoModel.from_pretrained(args.model)
    features = FeatureExtractor(backbone, preprocess=preprocess, verbose=True).transform(images)
    if args.features is not None:
        np.save(args.features, features)
    return features, labels


def image_episodes(X: np.ndarray, y: np.ndarray, shots: int, count: int) -> Iterator[tuple]:
    random = np.random.default_rng(0)
    for _ in range(count):
        rows = draw(y, random.choice(np.unique(y), 5, replace=False), shots + 15, random)
        support, query = rows[:, :shots].ravel(), rows[:, shots:].ravel()
        yield X[support], y[support], X[query], y[query]


def text_episodes(data: tuple, count: int) -> Iterator[tuple]:
    X, y, X_test, y_test = data
    random = np.random.default_rng(0)
    for _ in range(count):
        support = draw(y, np.unique(y), 5, random).ravel()
        yield X[support], y[support], X_test, y_test


def compare_episodes(table: Table, title: str, episodes: Iterator[tuple]) -> None:
    models = [RECIPE, *PEERS.values()]
    scores = 100 * np.array(
        [[model.fit(*data[:2]).score(*data[2:]) for model in models] for data in episodes]
    )
    leads = scores[:, :1] - scores[:, 1:]
    intervals = 1.96 * leads.std(axis=0, ddof=1) / np.sqrt(len(leads))
    cells = zip(scores[:, 1:].mean(axis=0), leads.mean(axis=0), intervals, strict=True)
    table.row(
        title,
        f"{scores[:, 0].mean():.2f}",
        *("{:.2f} ({:+.2f} ± {:.2f})".format(*c) for c in cells),
    )


def compare_shots(suite: Suite, args: argparse.Namespace) -> None:
    features, labels = image_features(args)
    table = Table("recipe", "episodes", "these settings", *PEERS, record=args.record)
    for shots in 1, 5:
        episodes = image_episodes(features, labels, shots, args.episodes)
        compare_episodes(table, f"CIFAR-FS, 5-way {shots}-shot", episodes)
    for name in suite.EMBEDDINGS:
        compare_episodes(table, f"{name}, 5-shot", text_episodes(suite.load(name), 10))


PARTS = {
    "stream": compare_streams,
    "classes": add_classes,
    "unknown": reject_unknown_rows,
    "novelty": compare_novelties,
    "shots": compare_shots,
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--model", default="microsoft/resnet-18", help="a hub name or a folder")
    parser.add_argument("--features", type=Path, help="a .npy file that keeps its features")
    parser.add_argument("--episodes", type=int, default=1000)
    args = parser.parse_args()
    suite = start(args)
    for part in args.parts:
        PARTS[part](suite, args)


if __name__ == "__main__":
    main()
