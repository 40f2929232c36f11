"""A table of 0 and 1 as y, whose columns are the labels of a multi-label model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from centroda._inputs import read_weights
from centroda._linear.targets import Target
from centroda._tensors import from_tensor

Weights = NDArray[np.float64] | None


class LabelTable(NamedTuple):
    """A multi-label target. Its classes are the numbers of the columns."""

    indicator: Any  # a boolean CSC matrix with an entry for each label that a row has
    weights: Weights
    class_weights: Sequence[float]

    @property
    def classes(self) -> NDArray[np.intp]:
        return np.arange(self.indicator.shape[1])

    def targets(self) -> list[Target]:
        """Each label is a target of two classes."""
        rows, ends = self.indicator.indices.astype(np.int32), self.indicator.indptr
        blank = Target(np.arange(2), None, self.weights, None, self.class_weights)
        return [blank._replace(positives=own) for own in np.split(rows, ends[1:-1])]


Task = Target | LabelTable


def is_label_table(y: Any) -> bool:
    shape = (
        y.shape
        if hasattr(y, "shape")
        else np.shape(y[:1] if isinstance(y, list | tuple) else np.asarray(y))
    )
    return sparse.issparse(y) or (len(shape) == 2 and shape[1] > 1)


def read_indicator(Y: Any, n_rows: int, weights: Weights) -> Any:
    """Y as a boolean CSC matrix, in which the rows of weight 0 are empty."""
    rule = "A 2-D y must hold only 0 and 1, for a multi-label model"
    advice = "Use fit_many for a model of each column."
    if not sparse.issparse(Y):
        try:
            Y = _as_numbers(Y)
        except (TypeError, ValueError):
            raise ValueError(f"{rule}. {advice}") from None
    if Y.ndim != 2 or Y.shape[0] != n_rows or Y.shape[1] == 0:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} rows, but y has shape "
            f"{Y.shape}. A multi-label y needs as many rows, and a column for each label."
        )
    table = sparse.csc_array(Y, copy=True)
    table.sum_duplicates()
    if weights is not None:
        table.data[weights[table.indices] == 0] = 0
    table.eliminate_zeros()
    if (strays := table.data[table.data != 1]).size:
        raise ValueError(f"{rule}, but it holds {strays[0]}. {advice}")
    return table.astype(bool)


def table_accuracy(predicted: NDArray[Any], Y: Any, sample_weight: Any) -> float:
    """The share of the rows, or of their weight, whose labels are all right."""
    weights = read_weights(sample_weight, len(predicted))
    truth = read_indicator(from_tensor(Y, "y"), len(predicted), weights)
    if truth.shape != predicted.shape:
        raise ValueError(
            f"y has {truth.shape[1]} columns, but the model has {predicted.shape[1]} labels."
        )
    return float(np.average((truth.toarray() == predicted).all(axis=1), weights=weights))


def _as_numbers(Y: Any) -> NDArray[Any]:
    """Missing values become NaN. A large table of booleans or integers is not copied."""
    values = Y if isinstance(Y, np.ma.MaskedArray) else np.asarray(Y)
    if type(values) is np.ndarray and values.dtype.kind in "biu" and values.dtype.isnative:
        return values
    return np.ma.filled(np.ma.asarray(values, np.float32), np.nan)
