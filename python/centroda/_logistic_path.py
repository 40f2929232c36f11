"""Logistic regression along a path of penalties, for classes or for a table of labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from centroda import _core
from centroda._execution import Execution
from centroda._inputs import Matrix, read_weights, real_type
from centroda._targets import Target
from centroda._tensors import from_tensor

Weights = NDArray[np.float64] | None
Result = dict[str, Any]  # one model, as the core returns it
Path = list[Result]  # the model at each alpha
Lines = tuple[NDArray[Any], NDArray[np.float64]]  # a model's coef and intercept

# The log odds of a label that is the same in every row: finite, so that exported models work.
_CERTAIN = 30.0


class LabelTable(NamedTuple):
    """A multi-label target. Its classes are the numbers of the columns."""

    indicator: Any  # a boolean CSC matrix with an entry for each label that a row has
    weights: Weights
    class_weights: Sequence[float]

    @property
    def classes(self) -> NDArray[np.intp]:
        return np.arange(self.indicator.shape[1])

    def column(self, label: int) -> NDArray[np.int32]:
        start, stop = self.indicator.indptr[label : label + 2]
        column = np.zeros(self.indicator.shape[0], np.int32)
        column[self.indicator.indices[start:stop]] = 1
        return column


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


def fit_paths(
    X: Matrix,
    tasks: Sequence[Any],
    options: _core.LogisticOptions,
    settings: Execution,
    alphas: Sequence[float] = (),
    starts: Sequence[Lines] = (),
) -> list[Path]:
    """For each Target, or each LabelTable, its model at each alpha, or at the options' penalty.

    `starts` is empty, or has a model for each task.
    """
    n_steps = max(1, len(alphas))
    if isinstance(tasks[0], LabelTable):
        return _fit_tables(X, tasks, options, settings, alphas, starts)
    results = _core.fit_logistic(X, list(tasks), options, settings, alphas, starts)
    return [results[first : first + n_steps] for first in range(0, len(results), n_steps)]


def _fit_tables(
    X: Matrix,
    tables: Sequence[LabelTable],
    options: _core.LogisticOptions,
    settings: Execution,
    alphas: Sequence[float],
    starts: Sequence[Lines],
) -> list[Path]:
    """Each label that varies is a target of two classes."""
    shares = [_label_shares(table) for table in tables]
    paths = [[_constant_model(X, share) for _ in range(max(1, len(alphas)))] for share in shares]
    work = [(t, int(k)) for t, share in enumerate(shares) for k in np.flatnonzero(share % 1)]
    # A quarter of the budget holds the labels, the models and the scales of one group.
    label_bytes = 4 * X.shape[0] + 16 * X.shape[1] * len(paths[0])
    step = max(1, settings.memory_budget // 4 // label_bytes)
    for first in range(0, len(work), step):
        group = work[first : first + step]
        targets = [
            Target(
                np.arange(2),
                tables[t].column(label),
                tables[t].weights,
                None,
                tables[t].class_weights,
            )
            for t, label in group
        ]
        own_starts = [(starts[t][0][[k]], starts[t][1][[k]]) for t, k in group if starts]
        part = settings.part(first / len(work), (first + len(group)) / len(work))
        for (t, label), path in zip(
            group, fit_paths(X, targets, options, part, alphas, own_starts), strict=True
        ):
            for whole, result in zip(paths[t], path, strict=True):
                _insert(whole, label, result)
    return paths


def _label_shares(table: LabelTable) -> NDArray[np.float64]:
    """Of the rows with weight, the share that has each label."""
    used = np.ones(table.indicator.shape[0]) if table.weights is None else 1.0 * (table.weights > 0)
    return np.asarray(table.indicator.T @ used / used.sum())


def _constant_model(X: Matrix, shares: NDArray[np.float64]) -> Result:
    return {
        "coef": np.zeros((len(shares), X.shape[1]), real_type(X)),
        "intercept": np.where(shares == 1, _CERTAIN, -_CERTAIN),
        "constant_labels": np.flatnonzero(shares % 1 == 0),
        "n_iter": 1,
        "scores": [np.empty(0)] * len(shares),
        "converged": True,
        "feature_scales": None,
        "wild_rows": None,
        "penalty_swamps_weights": False,
    }


def _insert(whole: Result, label: int, result: Result) -> None:
    whole["coef"][label], whole["intercept"][label] = result["coef"][0], result["intercept"][0]
    whole["scores"][label] = result["scores"]
    whole["n_iter"] = max(whole["n_iter"], result["n_iter"])
    whole["converged"] &= result["converged"]
    whole["penalty_swamps_weights"] |= result["penalty_swamps_weights"]
    for name in ("feature_scales", "wild_rows"):
        if whole[name] is None:
            whole[name] = result[name]
