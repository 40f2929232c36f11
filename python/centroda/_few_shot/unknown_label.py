"""The label of a rejected row, beside the classes and the true labels."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from centroda._scoring import check_same_kind


def choose_unknown_label(label: Any, classes: NDArray[Any]) -> Any:
    known = classes.tolist()
    if isinstance(label, str) and label == "auto":
        if isinstance(known[0], str | bytes):
            label = "unknown" if isinstance(known[0], str) else b"unknown"
        else:
            label = known[0] - 1 if -1 in known else -1
    if np.ndim(label) != 0:
        raise ValueError(f"unknown_label={label!r} must be one label.")
    if label in known:
        raise ValueError(
            f"The unknown label {label!r} is also a class in y. Leave its rows out, since only "
            "known rows are needed, or pass another unknown_label."
        )
    return label


def common_type(dtype: np.dtype[Any], label: Any) -> np.dtype[Any]:
    """A type for the classes and the label that changes neither."""
    other = np.asarray(label).dtype
    numbers = dtype.kind in "iuf" and other.kind in "iuf"
    if dtype.kind == other.kind or (
        numbers and np.result_type(dtype, other).kind in "i" + dtype.kind
    ):
        return np.result_type(dtype, other)
    return np.dtype(object)


def check_true_labels(given: set[Any], classes: set[Any]) -> None:
    """Refuse text for numbers, or numbers for text, but not one mark for all unknown rows."""
    named = [label for label in given if isinstance(label, str | Real) and label == label]
    if named and classes.isdisjoint(named):
        spellings = {str(label).removesuffix(".0") for label in classes}
        if len(named) > 1 or str(named[0]).removesuffix(".0") in spellings:
            check_same_kind(min(named, key=str), min(classes))
