"""A scorer of scikit-learn, as the core's search for alpha calls it."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import check_scoring, get_scorer_names

from centroda._linear.label_tables import LabelTable, Task
from centroda._linear.targets import Split, Target


def check_scorer(scoring: Any) -> None:
    is_name = isinstance(scoring, str) and scoring in get_scorer_names()
    if not (scoring is None or is_name or callable(scoring)):
        raise ValueError(
            f"scoring={scoring!r} must be None, a callable, or one of the names in "
            "sklearn.metrics.get_scorer_names()."
        )


def core_scorer(
    estimator: Any, take: Callable[[Any], Any], task: Task, splits: list[Split]
) -> Callable[..., float]:
    """`take` gives the rows of X with these numbers."""
    model = copy.copy(estimator)
    vars(model).pop("feature_names_in_", None)
    model.classes_, model.multi_label_ = task.classes, isinstance(task, LabelTable)
    # The scorers that have names take 1 for the positive class, and refuse labels without it.
    if (
        isinstance(estimator.scoring, str)
        and len(task.classes) == 2
        and 1 not in list(task.classes)
    ):
        model.classes_ = np.arange(2)
    scorer = check_scoring(model, estimator.scoring)
    waiting: dict[tuple[int, int], list[Any]] = {}

    def score(label: int, split: int, step: int, result: dict[str, Any]) -> float:
        """A table's labels come one by one, and have no score until the last is there."""
        waiting.setdefault((split, step), []).append((result["coef"], result["intercept"]))
        if model.multi_label_ and label + 1 < len(task.classes):
            return np.nan
        lines = zip(*waiting.pop((split, step)), strict=True)
        model.coef_, model.intercept_ = map(np.concatenate, lines)
        test = np.repeat(np.arange(len(splits[split].test)), splits[split].test)
        weights = np.ones(len(test)) if task.weights is None else task.weights[test]
        try:
            return on_rows(test, weights)
        except ValueError:
            # A score of probabilities asks to see every class. A row of weight 0 shows it one.
            if isinstance(task, LabelTable) or not len(
                others := _rows_of_other_classes(task, test)
            ):
                raise
        at = np.searchsorted(test, others)
        try:
            return on_rows(np.insert(test, at, others), np.insert(weights, at, 0))
        except ValueError:  # it takes no weights, so the search leaves this split out
            return np.nan

    def on_rows(rows: NDArray[np.intp], weights: NDArray[np.float64]) -> float:
        if isinstance(task, LabelTable):
            y = task.indicator.tocsr()[rows].toarray().astype(int)
        else:
            y = model.classes_[task.labels[rows]]
        # Equal weights change no score, so a scorer need not take them.
        extra = {"sample_weight": weights} if np.ptp(weights) > 0 else {}
        return float(scorer(model, take(rows), y, **extra))

    return score


def _rows_of_other_classes(task: Target, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """The first row of each class that these lack, rising."""
    labels, firsts = np.unique(task.labels, return_index=True)
    return np.sort(firsts[(labels >= 0) & ~np.isin(labels, task.labels[rows])])
