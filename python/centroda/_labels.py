"""Class labels as the integers that the core reads."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from centroda._tensors import from_tensor


def as_labels(y: Any) -> NDArray[Any]:
    """y as an array in which missing labels still show.

    NumPy would drop a mask, turn a NaN or a number in a list of text into text, and round whole
    numbers to floats beside a null.
    """
    y = from_tensor(y, "y")
    if isinstance(y, np.ma.MaskedArray):
        return y
    labels = np.asarray(y)
    if isinstance(y, list | tuple) and labels.dtype.kind == "U":
        given = np.asarray(y, dtype=object)
        if not all(isinstance(label, str) for label in given.flat):
            return given
    if isinstance(y, list | tuple) and labels.dtype.kind == "f" and (abs(labels) >= 2**53).any():
        return np.asarray(y, dtype=object)
    if labels.ndim == 1 and labels.dtype.kind in "fO":
        return _with_nulls_masked(y, labels)
    return labels


def _with_nulls_masked(column: Any, labels: NDArray[Any]) -> NDArray[Any]:
    """A pandas or polars column in its own type, if its nulls gave `labels` another."""
    if hasattr(column, "isna"):
        null, drop_nulls = np.asarray(column.isna()), column.dropna
    elif hasattr(column, "drop_nulls"):
        null, drop_nulls = np.asarray(column.is_null()), column.drop_nulls
    else:
        return labels
    if not null.any() or (present := np.asarray(drop_nulls())).dtype == labels.dtype:
        return labels
    values = np.zeros(len(labels), present.dtype)
    values[~null] = present
    return np.ma.MaskedArray(values, null)


def read_labels(y: Any, n_rows: int) -> NDArray[Any]:
    """y as a vector of one label for each row, in the type that it was given in."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        raise TypeError("y is sparse. Pass one label for each row, or use fit_many for columns.")
    labels = as_labels(y)
    if labels.ndim == 2 and labels.shape[1] > 1:
        raise ValueError(
            f"y should be a 1d array, but has shape {labels.shape}. "
            "Use fit_many for a model of each column."
        )
    if labels.ndim != 1:
        column_or_1d(labels, warn=True)  # its result would have no mask
        labels = labels.ravel()
    if len(labels) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} rows but {len(labels)} labels."
        )
    return labels


def encode_labels(
    labels: NDArray[Any], weights: NDArray[np.float64] | None = None
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The sorted classes, and each row's place among them. Rows of weight 0 are ignored: -1."""
    classes, encoded = encode_any_labels(labels, weights)
    check_two_classes(classes)
    return classes, encoded


def encode_any_labels(
    labels: NDArray[Any], weights: NDArray[np.float64] | None
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The same, but there may be only one class, as in a batch of a stream."""
    if weights is None or weights.all():
        return _encode(labels)
    used = weights > 0
    encoded = np.full(len(labels), -1, dtype=np.int32)
    classes, encoded[used] = _encode(labels[used])
    return classes, encoded


def _encode(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    labels = _unmasked(labels)
    if labels.dtype.kind in "biu" and labels.min() >= 0 and labels.max() < 2**16:
        # Counting is much faster than sorting.
        small = labels.astype(np.intp, copy=False)
        present = np.bincount(small) > 0
        classes = np.flatnonzero(present).astype(labels.dtype)
        encoded = (np.cumsum(present, dtype=np.int32) - 1).take(small)
    else:
        classes = classes_of(labels)
        encoded = np.searchsorted(classes, labels).astype(np.int32)
    return classes, encoded


def _unmasked(labels: NDArray[Any]) -> NDArray[Any]:
    if np.ma.is_masked(labels):
        raise ValueError("y has missing or masked labels. Drop those rows or give them weight 0.")
    return np.asarray(labels)


def check_two_classes(classes: NDArray[Any]) -> None:
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}. A classifier needs two or more."
        )


def classes_of(labels: NDArray[Any]) -> NDArray[Any]:
    """The sorted distinct labels, once they are known to be class labels."""
    advice = "Drop those rows or give them weight 0."
    labels = _unmasked(labels)
    if labels.dtype.kind == "O":
        kinds = set(labels)
        if all(isinstance(label, str) for label in kinds):
            return np.array(sorted(kinds), dtype=object)
        if not all(isinstance(label, int | float | np.number | np.bool_) for label in kinds):
            names = ", ".join(sorted({type(label).__name__ for label in kinds}))
            raise ValueError(
                f"Unknown label type: y holds {names}. Labels must be all text or all whole "
                f"numbers. Are some missing (NaN or None)? {advice}"
            )
        numbers = np.array(list(kinds))
        if numbers.dtype == object or len(classes := classes_of(numbers)) < len(kinds):
            raise ValueError("y holds numbers that no one 64-bit type can hold. Pass them as text.")
        return classes.astype(object)
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold class labels.")
    classes = np.unique(labels)
    if labels.dtype.kind in "fMm" and not np.isfinite(classes).all():
        raise ValueError(f"y contains NaN or infinity. {advice}")
    if labels.dtype.kind == "f" and (fractional := classes[classes != np.round(classes)]).size:
        raise ValueError(
            f"Unknown label type: continuous. y holds {fractional[0]}, but a classifier needs "
            "class labels: whole numbers, booleans or text."
        )
    return classes
