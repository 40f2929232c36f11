"""Fitting and scoring a block's models: in the core, or else with an estimator for each fit."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import check_scoring, log_loss
from sklearn.utils.validation import has_fit_parameter

from centroda import _core, _warnings
from centroda._execution import Execution
from centroda._linear.cda import CDAClassifier
from centroda._linear.logistic import LogisticCDAClassifier
from centroda._linear.splits import group_numbers
from centroda._linear.targets import read_coding, read_priors
from centroda._validation.blocks import Block
from centroda._validation.kept import OF_MODELS, Kept
from centroda._validation.rounds import Column, Rounds


class Scorer:
    def __init__(self, estimator: Any, scoring: Any, groups: Any) -> None:
        clone(estimator)._options()
        self.estimator = estimator
        self.is_several = isinstance(scoring, Mapping | list | tuple | set)
        self.scorers = _by_name(scoring) if self.is_several else {None: scoring}
        for one in self.scorers.values():
            if not (one is None or isinstance(one, str) or callable(one)):
                raise ValueError(
                    f"scoring={scoring!r} must be the name of a scorer, a callable or None, or a "
                    "list of names, or a dict of scorers by name."
                )
            check_scoring(estimator, one)
        self._given = [
            "score" if callable(one) else one or "accuracy" for one in self.scorers.values()
        ]
        self.names: list[Any] = list(self.scorers) if self.is_several else self._given
        reads_groups = estimator._searches() and has_fit_parameter(estimator, "groups")
        self._groups = groups if reads_groups else None
        # A subclass may fit or predict in its own way.
        is_plain = type(estimator) is CDAClassifier or (
            type(estimator) is LogisticCDAClassifier and not estimator._searches()
        )
        self._in_core = is_plain and all(map(_core.has_scorer, self._given))

    def read_column(self, classes: NDArray[Any]) -> Column:
        if "roc_auc" in self._given and len(classes) > 2:
            raise ValueError(
                f"scoring='roc_auc' needs two classes, but there are {len(classes)}. "
                "Pass 'balanced_accuracy' or 'roc_auc_ovr'."
            )
        if isinstance(self.estimator, LogisticCDAClassifier):
            return Column(classes, None, self.estimator._class_weights(classes))
        priors = read_priors(self.estimator.priors, classes)
        coding = read_coding(self.estimator.coding, len(classes))
        return Column(classes, coding, () if priors is None else priors.tolist())

    def score(
        self, block: Block, rounds: Rounds, kept: Kept, settings: Execution
    ) -> dict[str, Any]:
        """The core's StudyResults, which centroda/detail/cross_validation.hpp explains."""
        if not self._in_core:
            return self._score_estimators(block, rounds, kept, settings)
        # Only the clone's own generator is drawn from, so that every fit has the same seed.
        options = clone(self.estimator)._options()
        groups = group_numbers(self._groups, rounds.labels.shape[1])
        return _core.cross_validate(block, rounds, options, self._given, kept, groups, settings)

    def _score_estimators(
        self, block: Block, rounds: Rounds, kept: Kept, settings: Execution
    ) -> dict[str, Any]:
        template = clone(self.estimator).set_params(verbose=0, n_jobs=settings.n_threads or None)
        scorers = [
            _neg_log_loss if one == "neg_log_loss" else check_scoring(template, one)
            for one in self.scorers.values()
        ]
        results = _blank_results(block, rounds, kept, len(scorers))
        split_of = rounds.split_of.reshape(len(rounds.labels), -1)
        ends = np.cumsum(rounds.test_sizes())
        subsets: list[Any] = [*block.subsets] or [None]
        fits = product(block.slices, subsets, np.ndindex(split_of.shape))
        for fit, (X, subset, (labeling, split)) in enumerate(fits):
            view, place = divmod(fit, split_of.size)
            classes = rounds.columns[labeling % len(rounds.columns)].classes
            y = classes[rounds.labels[labeling]]
            training, test = rounds.splits[split_of[labeling, split]]
            if settings.progress is not None:
                settings.progress(fit / len(results["flags"]))
            try:
                model = self._fitted(template, rows := _part(X, training, subset), y, training)
            except ValueError as error:
                results["flags"][fit] = _warnings.FAILED
                results["failure"] = results["failure"] or str(error)
                continue
            if len(model.classes_) == len(classes):
                _keep_lines(results, fit, model, rows, kept)
            for other, tested in enumerate(block.test_slices or [X]):
                rows = _part(tested, test, subset)
                scores = [_score(scorer, model, rows, y[test], results) for scorer in scorers]
                results["scores"][fit, other] = scores
                if "probabilities" in kept.names:
                    at = view, other, slice(ends[place] - len(test), ends[place])
                    results["probabilities"][at][:, : len(classes)] = _of_all(model, rows, classes)
        return results

    def _fitted(self, template: Any, X: Any, y: NDArray[Any], rows: NDArray[Any]) -> Any:
        """One group cannot be split, and leaks into no other."""
        if self._groups is None or len(np.unique(groups := np.asarray(self._groups)[rows])) < 2:
            return clone(template).fit(X, y[rows])
        return clone(template).fit(X, y[rows], groups=groups)


def _by_name(scoring: Any) -> dict[Any, Any]:
    if isinstance(scoring, Mapping):
        scorers = dict(scoring)
    else:
        scorers = {one if isinstance(one, str) else None: one for one in scoring}
    if not scorers or not all(isinstance(name, str) for name in scorers):
        raise ValueError(
            f"scoring={scoring!r} must hold one or more scorers, each with a name. Pass callables "
            "in a dict by name."
        )
    return scorers


def _of_all(model: Any, X: Any, classes: NDArray[Any]) -> NDArray[np.float64]:
    """The probabilities, with 0 for a class that it was not trained on."""
    probabilities = np.zeros((X.shape[0], len(classes)))
    probabilities[:, np.searchsorted(classes, model.classes_)] = model.predict_proba(X)
    return probabilities


def _neg_log_loss(model: Any, X: Any, y: NDArray[Any]) -> float:
    """As in the core, the rows may lack classes. scikit-learn's scorer refuses those."""
    classes = np.union1d(model.classes_, y)
    labels = np.arange(len(classes))
    return -log_loss(np.searchsorted(classes, y), _of_all(model, X, classes), labels=labels)


def _score(scorer: Any, model: Any, X: Any, y: NDArray[Any], results: dict[str, Any]) -> float:
    """NaN if these rows leave it undefined, which spares the other scorers."""
    try:
        return float(scorer(model, X, y))
    except ValueError as error:
        results.setdefault("refusal", str(error))
        return np.nan


def _blank_results(block: Block, rounds: Rounds, kept: Kept, n_scorers: int) -> dict[str, Any]:
    """The flags are only for failures, since the estimators warn of the rest."""
    n_slices, n_tests, n_subsets = block.shape
    n_fits = n_slices * n_subsets * rounds.split_of.size
    n_tested = sum(rounds.test_sizes())
    shapes = dict.fromkeys(OF_MODELS, (n_fits, kept.n_outputs, kept.n_features)) | {
        "scores": (n_fits, n_tests, n_scorers),
        "probabilities": (n_slices * n_subsets, n_tests, n_tested, kept.n_classes),
    }
    arrays = {name: np.full(shapes[name], np.nan) for name in ("scores", *kept.names)}
    return arrays | {"flags": np.zeros(n_fits, np.uint8), "failure": ""}


def _keep_lines(results: dict[str, Any], fit: int, model: Any, X: Any, kept: Kept) -> None:
    if not kept.names & {*OF_MODELS}:
        return
    coef = np.asarray(model.coef_, np.float64)
    own = fit, slice(len(coef)), slice(coef.shape[1])
    if "coefficients" in kept.names:
        results["coefficients"][own] = coef
    if "patterns" in kept.names:
        scores = X @ coef.T
        results["patterns"][own] = (X.T @ (scores - scores.mean(axis=0))).T / (X.shape[0] - 1)


def _part(X: Any, rows: NDArray[Any], subset: NDArray[Any] | None) -> Any:
    return X[rows] if subset is None else X[np.ix_(rows, subset)]
