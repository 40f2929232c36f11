"""Fitting and scoring a block's models: in the core, or else with an estimator for each fit."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import check_scoring

from centroda import _core
from centroda._execution import Execution
from centroda._linear.cda import CDAClassifier
from centroda._linear.logistic import LogisticCDAClassifier
from centroda._linear.targets import read_coding, read_priors
from centroda._validation.blocks import Block
from centroda._validation.rounds import Column, Rounds

_CORE_METRICS = ("accuracy", "balanced_accuracy", "roc_auc", "neg_log_loss")


class Scorer:
    def __init__(self, estimator: Any, scoring: Any) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise ValueError(
                f"scoring={scoring!r} must be the name of one scorer, a callable or None. "
                "For several scores, make a call for each."
            )
        clone(estimator)._options()
        check_scoring(estimator, scoring)
        self.estimator, self._scoring = estimator, scoring
        self.name = "score" if callable(scoring) else scoring or "accuracy"
        # A subclass may fit or predict in its own way.
        is_plain = type(estimator) is CDAClassifier or (
            type(estimator) is LogisticCDAClassifier and not estimator._searches()
        )
        self._in_core = is_plain and self.name in _CORE_METRICS

    def read_column(self, classes: NDArray[Any]) -> Column:
        if self.name == "roc_auc" and len(classes) > 2:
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
        self, block: Block, rounds: Rounds, settings: Execution
    ) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
        """The scores, with the axes of the block and then those of `rounds.split_of`.

        Also the fits' flags, which have no axis of test slices.
        """
        n_slices, n_tests, n_subsets = block.shape
        fits = (n_slices, n_subsets, *rounds.split_of.shape)
        if self._in_core:
            # Only the clone's own generator is drawn from, so that every fit has the same seed.
            options = clone(self.estimator)._options() | {"scoring": self.name}
            scores, flags = _core.cross_validate(*block, rounds, options, settings)
        else:
            scores = self._score_estimators(block, rounds, settings)
            flags = np.zeros(fits, np.uint8)  # the estimators have warned
        return np.moveaxis(scores.reshape(*fits, n_tests), -1, 1), flags.reshape(fits)

    def _score_estimators(
        self, block: Block, rounds: Rounds, settings: Execution
    ) -> NDArray[np.float64]:
        scorer = check_scoring(self.estimator, self._scoring)
        template = clone(self.estimator).set_params(verbose=0, n_jobs=settings.n_threads or None)
        n_slices, n_tests, n_subsets = block.shape
        scores = np.empty((n_slices * n_subsets * rounds.split_of.size, n_tests))
        split_of = rounds.split_of.reshape(len(rounds.labels), -1)
        subsets: list[Any] = [*block.subsets] or [None]
        fits = product(block.slices, subsets, np.ndindex(split_of.shape))
        for fit, (X, subset, (labeling, split)) in enumerate(fits):
            y = rounds.columns[labeling % len(rounds.columns)].classes[rounds.labels[labeling]]
            training, test = rounds.splits[split_of[labeling, split]]
            model = clone(template).fit(_part(X, training, subset), y[training])
            for place, other in enumerate(block.test_slices or [X]):
                scores[fit, place] = scorer(model, _part(other, test, subset), y[test])
            if settings.progress is not None:
                settings.progress((fit + 1) / len(scores))
        return scores


def _part(X: Any, rows: NDArray[Any], subset: NDArray[Any] | None) -> Any:
    return X[rows] if subset is None else X[np.ix_(rows, subset)]
