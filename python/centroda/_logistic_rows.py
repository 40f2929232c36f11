"""What logistic regression and its search ask of the rows of X."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from centroda import _core
from centroda._execution import Execution
from centroda._inputs import Matrix
from centroda._logistic_path import LabelTable, Lines, Path, Task, fit_paths
from centroda._tensors import widened

# Held-out rows are copied and scored in blocks of about this many values.
_BLOCK_VALUES = 2**21


class Rows(Protocol):
    """`LocalRows`, or the rows on Dask's workers."""

    X: Any  # what a splitter is shown

    def fit(
        self,
        tasks: Sequence[Task],
        options: _core.LogisticOptions,
        settings: Execution,
        alphas: Sequence[float],
        starts: Sequence[Lines],
    ) -> list[Path]:
        """A path for each task."""

    def fit_subsets(
        self,
        task: Task,
        subsets: Sequence[NDArray[np.intp]],
        options: _core.LogisticOptions,
        settings: Execution,
        alphas: Sequence[float],
    ) -> list[Path]:
        """A path for each subset of the rows."""

    def sum_losses(
        self, task: Task, subset: NDArray[np.intp], path: Path, settings: Execution
    ) -> NDArray[np.float64]:
        """Each model's weighted log-loss on the subset, summed as `class_totals` sums weights."""

    def take(self, subset: NDArray[np.intp]) -> Any:
        """The rows that a scorer is shown."""


class LocalRows:
    """Rows in this process. Subsets are trained together, as weights, so X is never copied."""

    def __init__(self, X: Matrix) -> None:
        self.X = X

    def fit(
        self,
        tasks: Sequence[Task],
        options: _core.LogisticOptions,
        settings: Execution,
        alphas: Sequence[float],
        starts: Sequence[Lines],
    ) -> list[Path]:
        return fit_paths(self.X, tasks, options, settings, alphas, starts)

    def fit_subsets(
        self,
        task: Task,
        subsets: Sequence[NDArray[np.intp]],
        options: _core.LogisticOptions,
        settings: Execution,
        alphas: Sequence[float],
    ) -> list[Path]:
        weights: Any = 1.0 if task.weights is None else task.weights
        counts = (np.bincount(subset, minlength=self.X.shape[0]) for subset in subsets)
        tasks = [task._replace(weights=own * weights) for own in counts]
        return fit_paths(self.X, tasks, options, settings, alphas)

    def sum_losses(
        self, task: Task, subset: NDArray[np.intp], path: Path, settings: Execution
    ) -> NDArray[np.float64]:
        X, multi_label = self.X, isinstance(task, LabelTable)
        coef, intercept = (
            np.concatenate([m[name] for m in path]) for name in ("coef", "intercept")
        )
        n_values = min(_BLOCK_VALUES, settings.memory_budget // 64)
        step = max(1, n_values // (len(coef) + X.size // X.shape[0]))
        truth = task.indicator.tocsr() if isinstance(task, LabelTable) else task.labels
        quiet = settings._replace(progress=None)
        total: Any = 0
        for first in range(0, len(subset), step):
            block = subset[first : first + step]
            scores = _core.logistic_scores(X[block], coef, intercept, True, quiet)
            scores = scores.reshape(len(block), len(path), -1)
            weights = np.ones(len(block)) if task.weights is None else task.weights[block]
            if multi_label:
                total += _sum_label_losses(scores, truth[block].toarray(), weights)
            else:
                total += _sum_class_losses(scores, truth[block], weights, len(task.classes))
        return total

    def take(self, subset: NDArray[np.intp]) -> Matrix:
        return widened(self.X[subset])


def class_totals(task: Task, subset: NDArray[np.intp]) -> NDArray[np.float64]:
    """The subset's weight in each class; for a table, by label and then without and with it."""
    weights = np.ones(len(subset)) if task.weights is None else task.weights[subset]
    if not isinstance(task, LabelTable):
        return np.bincount(task.labels[subset], weights, len(task.classes)).astype(np.float64)
    table = task.indicator.tocsr()[subset].T
    present = table @ weights
    # Counting, unlike subtracting weights, is exact for a label that every row has.
    absent = np.where(np.diff(table.tocsr().indptr) < len(subset), weights.sum() - present, 0)
    return np.column_stack([absent, present])


def _sum_class_losses(
    scores: NDArray[np.float64], labels: NDArray[Any], weights: NDArray[np.float64], n_classes: int
) -> NDArray[np.float64]:
    """From scores by row, model and output, to sums by model and class."""
    if n_classes == 2:
        losses = _softplus(scores[:, :, 0] * (1 - 2 * labels)[:, None])
    else:
        scores = scores - scores.max(axis=2, keepdims=True)
        losses = np.log(np.exp(scores).sum(axis=2)) - scores[np.arange(len(labels)), :, labels]
    return np.array([np.bincount(labels, weights * own, n_classes) for own in losses.T])


def _sum_label_losses(
    scores: NDArray[np.float64], truth: NDArray[np.bool_], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """From scores by row, model and label, to sums by model, label and side."""
    losses = _softplus(scores * (1 - 2 * truth)[:, None])
    sides = [np.einsum("rml,rl->ml", losses, side * weights[:, None]) for side in (~truth, truth)]
    return np.stack(sides, axis=2)


def _softplus(x: NDArray[np.float64]) -> NDArray[np.float64]:
    """log(1 + exp(x)), several times faster than `np.logaddexp`."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))
