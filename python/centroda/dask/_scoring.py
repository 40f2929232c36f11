"""Accuracy, counted on the workers."""

from __future__ import annotations

from typing import Any

import numpy as np
from distributed import get_client
from numpy.typing import NDArray

from centroda._inputs import read_weights
from centroda._labels import read_labels
from centroda._scoring import are_right
from centroda.dask._evaluation import evaluate, gather_vectors, release
from centroda.dask._graphs import Partitioned


def accuracy(inputs: dict[str, Partitioned], y: Any, sample_weight: Any) -> float:
    """`inputs["X"]` holds the predictions. On a cluster, two numbers a block reach the client."""
    try:
        client = get_client()
    except ValueError:  # Dask's own threads will do, and then all is in this process anyway
        given = {"y": y, "sample_weight": sample_weight, **gather_vectors(inputs)}
        n_rows = len(given["X"])
        weights = read_weights(given["sample_weight"], n_rows)
        counts = [_count_correct(0, given["X"], read_labels(given["y"], n_rows), weights)]
    else:
        futures, counts = evaluate(client, inputs, y, sample_weight, _count_correct, tuple)
        release(futures)
    correct, total = np.sum(counts, axis=0)
    if total == 0:
        raise ValueError("sample_weight is all zero. At least one weight must be non-zero.")
    return float(correct / total)


def _count_correct(
    index: int, predicted: NDArray[Any], labels: NDArray[Any], weights: NDArray[np.float64] | None
) -> tuple[float, float]:
    weights = np.ones(len(labels)) if weights is None else weights
    used = weights > 0
    if not used.any():
        return 0.0, 0.0
    right = are_right(predicted[used], labels[used])
    return float(weights[used][right].sum()), float(weights.sum())
