"""Cross-validation of logistic regression's penalty."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import check_scoring, get_scorer_names

from centroda import _core
from centroda._execution import Execution
from centroda._logistic_path import LabelTable, Path, Task
from centroda._logistic_rows import Rows, class_totals
from centroda._logistic_splits import make_splits

AUTO_ALPHAS = (30.0, 3.0, 0.3, 0.03, 0.003)


def check_scorer(scoring: Any) -> None:
    is_name = isinstance(scoring, str) and scoring in get_scorer_names()
    if not (scoring is None or is_name or callable(scoring)):
        raise ValueError(
            f"scoring={scoring!r} must be None, a callable, or one of the names in "
            "sklearn.metrics.get_scorer_names()."
        )


def score_alphas(
    estimator: Any,
    rows: Rows,
    task: Task,
    groups: Any,
    alphas: Sequence[float],
    options: _core.LogisticOptions,
    settings: Execution,
) -> NDArray[np.float64]:
    """The score of each falling alpha on each split."""
    splits = make_splits(estimator.cv, rows.X, task, groups, estimator.random_state)
    # The models and weights of the splits that advance together take a quarter of the budget.
    n_rows, n_features = rows.X.shape
    path_bytes = 8 * (len(alphas) * len(task.classes) * n_features + n_rows)
    step = max(1, settings.memory_budget // 4 // path_bytes)
    scores = []
    for first in range(0, len(splits), step):
        some = splits[first : first + step]
        part = settings.part(first / len(splits), (first + len(some)) / len(splits))
        paths = rows.fit_subsets(task, [split.train for split in some], options, part, alphas)
        for (_, test), path in zip(some, paths, strict=True):
            if estimator.scoring is None:
                losses = rows.sum_losses(task, test, path, settings)
                balanced = isinstance(estimator.class_weight, str)
                scores.append(-_mean_losses(losses, task, test, balanced))
            else:
                scores.append(_apply_scorer(estimator, rows.take(test), task, test, path))
    return np.array(scores).T


def best_alpha(alphas: Sequence[float], scores: NDArray[np.float64]) -> float:
    """A tie goes to the larger. A split that the scorer could never judge is left out."""
    judged = scores[:, ~np.isnan(scores).all(axis=0)]
    if not judged.size or np.isnan(means := judged.mean(axis=1)).all():
        raise ValueError(
            "The scores were NaN, so no alpha can be chosen. Pass a cv whose test rows hold what "
            "the scorer needs, such as both classes."
        )
    return alphas[int(np.nanargmax(means))]


def _mean_losses(
    sums: NDArray[np.float64], task: Task, test: NDArray[np.intp], balanced: bool
) -> NDArray[np.float64]:
    """Each model's mean log-loss under the class weights, averaged over a table's labels."""
    totals = class_totals(task, test)
    factors = np.asarray(task.class_weights or 1.0)
    if balanced:
        factors = 1 / np.where(totals > 0, totals, np.inf)
    means = (sums * factors).sum(axis=-1) / (totals * factors).sum(axis=-1)
    return means.reshape(len(sums), -1).mean(axis=1)


def _apply_scorer(
    estimator: Any, X: Any, task: Task, test: NDArray[np.intp], path: Path
) -> NDArray[np.float64]:
    if isinstance(task, LabelTable):
        y = task.indicator.tocsr()[test].toarray().astype(int)
    else:
        y = task.classes[task.labels[test]]
    # Equal weights change no score, so a scorer need not take them.
    weights = np.ones(1) if task.weights is None else task.weights[test]
    extra = {"sample_weight": weights} if np.ptp(weights) > 0 else {}
    model = copy.copy(estimator)
    vars(model).pop("feature_names_in_", None)
    model.classes_, model.multi_label_ = task.classes, isinstance(task, LabelTable)
    scorer, scores = check_scoring(model, estimator.scoring), []
    for result in path:
        model.coef_, model.intercept_ = result["coef"], result["intercept"]
        scores.append(float(scorer(model, X, y, **extra)))
    return np.array(scores)
