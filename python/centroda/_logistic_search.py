"""Cross-validation of logistic regression's penalty."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn import model_selection
from sklearn.metrics import check_scoring

from centroda import _core
from centroda._execution import Execution
from centroda._inputs import Matrix
from centroda._logistic_path import LabelTable, fit_paths
from centroda._parameters import integer, seed

AUTO_ALPHAS = (30.0, 3.0, 0.3, 0.03, 0.003)
DEFAULT_FOLDS = 5

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


def score_alphas(
    estimator: Any,
    X: Matrix,
    task: Any,
    groups: Any,
    alphas: Sequence[float],
    options: _core.LogisticOptions,
    settings: Execution,
) -> NDArray[np.float64]:
    """The score of each falling alpha on each split. `task` is a Target or a LabelTable."""
    splits = _splits(estimator, X, task, groups)
    # The models of the splits that advance together take a quarter of the budget.
    path_bytes = len(alphas) * len(task.classes) * X.shape[1] * 8 + 8 * X.shape[0]
    step = max(1, settings.memory_budget // 4 // path_bytes)
    scores = []
    for first in range(0, len(splits), step):
        some = splits[first : first + step]
        tasks = [task._replace(weights=_weights_of(task, train, X.shape[0])) for train, _ in some]
        part = settings.part(first / len(splits), (first + len(some)) / len(splits))
        for (_, test), path in zip(some, fit_paths(X, tasks, options, part, alphas), strict=True):
            scores.append(_score_path(estimator, X, task, test, path))
    return np.array(scores).T


def best_alpha(alphas: Sequence[float], scores: NDArray[np.float64]) -> float:
    """A tie goes to the larger."""
    means = scores.mean(axis=1)
    if np.isnan(means).all():
        raise ValueError(
            "The score was NaN on a split for every alpha. Pass a cv whose test rows hold what "
            "the scorer needs, such as both classes."
        )
    return alphas[int(np.nanargmax(means))]


def class_factors(class_weight: Any, given: Sequence[float], totals: NDArray[Any]) -> NDArray[Any]:
    """What a class's rows count for in the default score, from the classes' total weights."""
    if isinstance(class_weight, str):
        return 1 / np.where(totals > 0, totals, 1)
    return np.asarray(given) if len(given) else np.ones(len(totals))


def class_losses(scores: NDArray[np.float64], labels: NDArray[Any]) -> NDArray[np.float64]:
    """Minus the log probability of each row's label, from its decision function."""
    if scores.ndim == 1:
        return np.logaddexp(0, np.where(labels, -scores, scores))
    return -log_softmax(scores, axis=1)[np.arange(len(labels)), labels]


def _splits(estimator: Any, X: Matrix, task: Any, groups: Any) -> list[Split]:
    """Without the rows of weight 0. A class that a split would not train on stays in training."""
    multi_label = isinstance(task, LabelTable)
    used = np.ones(X.shape[0], bool) if task.weights is None else task.weights > 0
    cv = DEFAULT_FOLDS if estimator.cv is None else estimator.cv
    if isinstance(cv, Integral):
        pairs = _dealt(
            integer("cv", cv, 2), task, groups, np.flatnonzero(used), estimator.random_state
        )
    else:
        y = task.indicator.tocsr() if multi_label else task.classes[task.labels]
        pairs = model_selection.check_cv(cv).split(X, y, groups)
    splits, rows = [], np.arange(X.shape[0])
    for pair in pairs:
        train, test = (rows[part][used[part]] for part in map(np.asarray, pair))
        if not multi_label:
            untrained = np.bincount(task.labels[train], minlength=len(task.classes)) == 0
            train = np.concatenate([train, rows[used & untrained[task.labels]]])
            test = test[~untrained[task.labels[test]]]
        if len(train) and len(test):
            splits.append((train, test))
    if not splits:
        raise ValueError(
            "No split of cv has rows both to train and to test on. Pass a number for alpha."
        )
    return splits


def _dealt(
    n_folds: int, task: Any, groups: Any, rows: NDArray[np.intp], random_state: Any
) -> list[Split]:
    """Shuffled folds, which are stratified and keep groups whole. Small data gets fewer."""
    labels = np.zeros(len(rows), int) if isinstance(task, LabelTable) else task.labels[rows]
    n_folds = min(n_folds, np.bincount(labels).max())
    kind = model_selection.StratifiedKFold
    if groups is not None:
        if len(groups) <= rows[-1]:
            raise ValueError(f"groups has {len(groups)} values. Pass one for each row of X.")
        groups, kind = np.asarray(groups)[rows], model_selection.StratifiedGroupKFold
        n_folds = min(n_folds, len(np.unique(groups)))
    if n_folds < 2:
        return []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splitter = kind(n_folds, shuffle=True, random_state=seed(random_state))
        return [(rows[train], rows[test]) for train, test in splitter.split(labels, labels, groups)]


def _weights_of(task: Any, rows: NDArray[np.intp], n_rows: int) -> NDArray[np.float64]:
    counts = np.bincount(rows, minlength=n_rows).astype(np.float64)
    return counts if task.weights is None else counts * task.weights


def _score_path(
    estimator: Any, X: Matrix, task: Any, test: NDArray[np.intp], path: list[Any]
) -> list[float]:
    multi_label = isinstance(task, LabelTable)
    rows = X[test]
    labels = task.indicator[test].toarray().astype(int) if multi_label else task.labels[test]
    weights = np.ones(len(test)) if task.weights is None else task.weights[test]
    model = copy.copy(estimator)
    vars(model).pop("feature_names_in_", None)
    model.classes_, model.multi_label_ = task.classes, multi_label

    def log_likelihood(scores: NDArray[np.float64], own: NDArray[Any]) -> float:
        totals = np.bincount(own, weights, 2 if multi_label else len(task.classes))
        factors = class_factors(estimator.class_weight, task.class_weights, totals)
        return -float(np.average(class_losses(scores, own), weights=weights * factors[own]))

    def score() -> float:
        if estimator.scoring is not None:
            extra = {} if task.weights is None else {"sample_weight": weights}
            y = labels if multi_label else task.classes[labels]
            return check_scoring(model, estimator.scoring)(model, rows, y, **extra)
        scores = model.decision_function(rows)
        if multi_label:
            return float(np.mean(list(map(log_likelihood, scores.T, labels.T))))
        return log_likelihood(scores, labels)

    scores = []
    for result in path:
        model.coef_, model.intercept_ = result["coef"], result["intercept"]
        scores.append(score())
    return scores
