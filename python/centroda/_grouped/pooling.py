"""How far the groups' logistic regressions are drawn towards the pooled one."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from centroda import _core, _warnings
from centroda._execution import Execution
from centroda._grouped.fitting import Centre, GroupFits, fit_groups, splits_within_groups
from centroda._grouped.keys import Places, moved, renumbered
from centroda._inputs import Matrix
from centroda._linear.targets import Request, Split, Target
from centroda._parameters import seed

# At strength s, a group's log odds are expected to deviate from the pooled ones by about √(2 / s):
# from 0.04, which is no difference, down to the default alpha of a separate fit. The steps are
# finest where groups are most often found. 0 is for groups that have nothing in common. They are
# for weights of 1, and grow with the mean weight, as the loss does.
_STRENGTHS = np.array([1000, 100, 10, 3, 1, 0.3, 0.1, 0.03, 0])

# The strengths are compared on the same rows, so this many settle a difference in log-loss of about
# 0.001. They come from at least this many groups, which differ more than rows do.
_ENOUGH_TEST_ROWS, _ENOUGH_GROUPS = 30_000, 100


class Pooling:
    """The fits of one set of groups, at any strength."""

    def __init__(
        self, pooled: Any, X: Matrix, target: Target, places: Places, settings: Execution
    ) -> None:
        self._pooled, self._X, self._target, self._places = pooled, X, target, places
        self._weights: Any = np.ones(X.shape[0]) if target.weights is None else target.weights
        self._factors = _class_factors(pooled, target)[target.labels]
        self.strengths = _STRENGTHS * np.mean(self._weights * self._factors, where=places >= 0)

        is_usual = np.ones(X.shape[0], bool)
        is_usual[pooled.outlier_rows_] = False
        usual = target if is_usual.all() else target._replace(weights=self._weights * is_usual)
        self._scales = _core.pooling_scales(X, Request(pooled._options(), [usual]), settings)
        if pooled.l1_ratio > 0 and np.inf != pooled.C:  # the groups stay as sparse as it is
            self._scales *= pooled.coef_.any(axis=0)
        # Where most of a group's rows are far from all the rest, that is what the group is like.
        is_far = np.bincount(places + 1, ~is_usual) >= np.bincount(places + 1) / 2
        self._is_kept = is_usual | is_far[places + 1]

    def fit(self, strength: float, settings: Execution) -> GroupFits:
        fits = self._fit(self._pooled, self._weights, self._places, strength, settings)
        return fits._replace(outlier_rows=np.flatnonzero(~self._is_kept))

    def search(self, settings: Execution) -> NDArray[np.float64]:
        """Minus the log-loss of each of `strengths`, on rows that neither model was trained on."""
        pooled, places = self._pooled, self._places
        splits = splits_within_groups(pooled, self._X, self._target, places, "pooling")
        inner = splits if pooled._searches() else []
        is_sampled = self._sample_groups(splits[0])[places] & (places >= 0)
        n_tested = np.cumsum([0] + [np.count_nonzero(own.test[is_sampled]) for own in splits])
        splits = splits[: np.searchsorted(n_tested, _ENOUGH_TEST_ROWS)]
        sums = np.zeros(len(_STRENGTHS) + 1)
        with _warnings.collected():  # the final fits will show the same faults
            for split, (_, part) in zip(splits, settings.in_steps(len(splits)), strict=True):
                sums += self._score(split, inner, is_sampled, part)
        return sums[:-1] / (sums[-1] or 1)

    def _sample_groups(self, split: Split) -> NDArray[np.bool_]:
        sizes = np.bincount(self._places + 1, split.test)[1:]
        order = np.random.default_rng(seed(self._pooled.random_state)).permutation(len(sizes))
        count = int(np.searchsorted(np.cumsum(sizes[order]), _ENOUGH_TEST_ROWS)) + 1
        return np.argsort(order) < max(count, _ENOUGH_GROUPS)

    def _score(
        self, split: Split, inner: list[Split], is_sampled: Any, settings: Execution
    ) -> NDArray[np.float64]:
        """Σ weight · log probability for each strength, and then Σ weight.

        Separate fits search for their alpha on their training rows of the `inner` splits.
        """
        X, labels, weights = self._X, self._target.labels, self._weights * split.training
        groups, places = renumbered(self._places, is_sampled & self._is_kept & (weights > 0))
        known = np.full(self._places.max() + 1, -1)
        known[groups] = np.arange(len(groups))
        test_places = moved(self._places, known)
        rows = np.flatnonzero((split.test > 0) & (test_places >= 0))
        test_weights = (self._weights * self._factors * split.test)[rows]
        sums = np.append(np.zeros(len(_STRENGTHS)), test_weights.sum())
        if not len(rows):
            return sums

        pooled = clone(self._pooled).set_params(alpha=self._pooled.alpha_ or self._pooled.alpha)
        pooled.n_features_in_ = X.shape[1]
        target = self._target._replace(weights=weights)
        pooled._train([pooled], X, [target], pooled._options(), settings.part(0, 0.1))
        n_classes = len(pooled.classes_)
        step = max(1, settings.set_aside()[0] // (8 * (X.size // X.shape[0] + n_classes)))
        for at, part in settings.part(0.1, 1).in_steps(len(_STRENGTHS)):
            if strength := self.strengths[at][0]:
                models = self._fit(pooled, weights, places, strength, part).models
            else:
                searching = target._replace(splits=inner)
                models = fit_groups(self._pooled, X, searching, places, None, part).models
            for some, quiet in settings._replace(progress=None).in_steps(len(rows), step):
                all_classes = models.apply(
                    _core.predict_proba_by_group,
                    X[rows[some]],
                    test_places[rows[some]],
                    pooled,
                    n_classes,
                    quiet,
                )
                own = np.take_along_axis(all_classes, labels[rows[some], None], 1).ravel()
                sums[at] += test_weights[some] @ np.log(np.maximum(own, np.finfo(float).eps))
        return sums

    def _fit(
        self, pooled: Any, weights: Any, places: Places, strength: float, settings: Execution
    ) -> GroupFits:
        target = self._target._replace(weights=weights * self._factors, class_weights=())
        centre = Centre(pooled.coef_, pooled.intercept_, self._scales, strength)
        places = np.where(self._is_kept, places, np.int32(-1))
        return fit_groups(pooled, self._X, target, places, centre, settings)


def _class_factors(pooled: Any, target: Target) -> NDArray[np.float64]:
    """Those of the pooled model, so that the groups' models differ from it only by their rows."""
    if pooled.class_weight is None:
        return np.ones(len(target.classes))
    if not isinstance(pooled.class_weight, str):
        return np.array(target.class_weights)
    totals = np.bincount(target.labels + 1, target.weights)[1:]
    return totals.mean() / totals
