"""A scorer of scikit-learn, as the core's search for alpha calls it."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring, get_scorer_names

from centroda._linear.label_tables import LabelTable, Task
from centroda._linear.targets import Split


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
        if isinstance(task, LabelTable):
            y = task.indicator.tocsr()[test].toarray().astype(int)
        else:
            y = task.classes[task.labels[test]]
        # Equal weights change no score, so a scorer need not take them.
        weights = np.ones(1) if task.weights is None else task.weights[test]
        extra = {"sample_weight": weights} if np.ptp(weights) > 0 else {}
        return float(scorer(model, take(test), y, **extra))

    return score
