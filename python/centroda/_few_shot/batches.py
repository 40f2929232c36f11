"""The batches of a stream, whose classes are not known beforehand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from centroda._inputs import Matrix, read_weights
from centroda._labels import encode_any_labels, read_labels


class Batch(NamedTuple):
    """Rows, each with its place among the batch's sorted classes. That is 0 at a weight of 0."""

    X: Matrix
    classes: NDArray[Any]
    places: NDArray[np.int32]
    weights: NDArray[np.float64] | None

    def full_weights(self) -> NDArray[np.float64]:
        return np.ones(len(self.places)) if self.weights is None else self.weights

    def weighted(self, weights: NDArray[np.float64]) -> Batch:
        """With these weights, and only the classes that they leave."""
        present = np.bincount(self.places, weights, len(self.classes)) > 0
        places = (np.cumsum(present, dtype=np.int32) - 1)[self.places] * (weights > 0)
        return Batch(self.X, self.classes[present], places, weights)

    def part(self, rows: NDArray[Any]) -> Batch:
        """A copy of some rows."""
        part = Batch(self.X[rows], self.classes, self.places[rows], None)
        return part.weighted(self.full_weights()[rows])


def read_batch(X: Matrix, y: Any, sample_weight: Any) -> Batch:
    """X may be any rows that can be counted, such as a list of texts."""
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    labels, weights = read_labels(y, n_rows), read_weights(sample_weight, n_rows)
    classes, places = encode_any_labels(labels, weights)
    return Batch(X, classes, np.maximum(places, 0), weights)


def joined(batches: Sequence[Batch]) -> Batch:
    labels = np.concatenate([batch.classes[batch.places] for batch in batches])
    classes, places = np.unique(labels, return_inverse=True)
    parts = [batch.X for batch in batches]
    if any(map(sparse.issparse, parts)):
        X = sparse.vstack([sparse.csr_array(part) for part in parts], "csr")
    else:
        X = np.concatenate(parts)
    weights = np.concatenate([batch.full_weights() for batch in batches])
    return Batch(X, classes, places.astype(np.int32), weights)


def spread_out(arrays: Any, places: NDArray[np.int32], n_classes: int) -> list[NDArray[np.float64]]:
    """Each array's rows at these places, with zeros for the other classes."""
    larger = [np.zeros((n_classes, *array.shape[1:])) for array in arrays]
    for whole, array in zip(larger, arrays, strict=True):
        whole[places] = array
    return larger


def merge_classes(
    old: NDArray[Any], new: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.int32]]:
    """The sorted classes of both, and the places of the old and of the new among them."""
    classes = _union(old, new) if len(old) else new
    old, new = (np.searchsorted(classes, part.astype(classes.dtype)) for part in (old, new))
    return classes, old.astype(np.int32), new.astype(np.int32)


def place_to_drop(classes: NDArray[Any], label: Any) -> int:
    places = [place for place, known in enumerate(classes) if np.all(known == label)]
    if np.ndim(label) != 0 or not places:
        raise ValueError(f"{label!r} is not one of the {len(classes)} in classes_.")
    if len(classes) == 1:
        raise ValueError(f"{label!r} is the only class. Add another first, or start anew.")
    return places[0]


def _union(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
    """NumPy alone would merge them by turning numbers into text."""
    kinds = _kind_of(old), _kind_of(new)
    if kinds[0] != kinds[1]:
        raise ValueError(
            f"The labels of this batch are {kinds[1]}, such as {new.tolist()[0]!r}, but the "
            f"classes so far are {kinds[0]}, such as {old.tolist()[0]!r}. Convert them."
        )
    if kinds[0] == "numbers" and old.dtype != new.dtype:
        if set(new.tolist()) <= set(old.tolist()):
            return old
        if np.result_type(old, new).kind == "f" and max(abs(old).max(), abs(new).max()) >= 2**53:
            raise ValueError("The labels do not fit one 64-bit type. Pass them in one type.")
    return np.union1d(old, new)


def _kind_of(classes: NDArray[Any]) -> str:
    if isinstance(classes[0], str):
        return "text"
    return {"S": "bytes", "M": "dates", "m": "durations"}.get(classes.dtype.kind, "numbers")
