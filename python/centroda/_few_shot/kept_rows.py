"""What OpenSetClassifier keeps of a stream, so that it can set its threshold anew at any time."""

from __future__ import annotations

from copy import deepcopy
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from centroda._execution import Execution
from centroda._few_shot.batches import Batch, joined, merge_classes, spread_out
from centroda._few_shot.class_centres import (
    ClassCentres,
    ClassMeans,
    Frame,
    find_centres,
    find_frame,
    in_unit_of,
    measure_classes,
)
from centroda._few_shot.class_totals import ClassTotals, FeatureMap
from centroda._few_shot.held_out import find_splits, measure, only, together
from centroda._few_shot.incremental import Learnt
from centroda._few_shot.novelty import HeldOut

# Of each class, however rare, so that it has a part in the threshold.
_LEAST_ROWS = 10


class Rest(NamedTuple):
    """What an IncrementalProtoClassifier would have learnt from the rows outside the sample."""

    map: FeatureMap
    totals: ClassTotals

    def plus(self, batch: Batch, settings: Execution) -> Rest:
        return Rest(self.map, self.totals.plus(batch, self.map, settings).settled(settings))


class KeptRows(NamedTuple):
    """A random sample of the rows, sums of the others, and the batches that have come since.

    Part of the sample and those sums together give the model of all rows but the other part. Each
    row draws a key, and the sample has the least keys, so early and late rows are alike in it.
    """

    sample: Batch
    keys: NDArray[np.float64]
    others: ClassMeans  # by the sample's classes
    rest: Rest | None  # None if the estimator's probabilities are not needed, or cannot be had
    n_seen: int
    later: tuple[Batch, ...] = ()
    n_later: int = 0

    @classmethod
    def start(cls, batch: Batch, rest: Rest | None, limit: int, settings: Execution) -> KeptRows:
        n_classes = len(batch.classes)
        others = ClassMeans(np.zeros(n_classes), np.zeros((n_classes, batch.X.shape[1])))
        return cls(batch, np.empty(0), others, rest, 0)._thinned(limit, settings)

    def plus(self, batch: Batch, limit: int, settings: Execution) -> KeptRows:
        """Thinning costs the whole sample, so it waits until as many rows have come."""
        n_later = self.n_later + len(batch.places)
        if n_later >= len(self.keys):
            return self._replace(later=(*self.later, batch)).settled(limit, settings)
        # The caller may fill its arrays anew.
        return self._replace(later=(*self.later, deepcopy(batch)), n_later=n_later)

    def settled(self, limit: int, settings: Execution) -> KeptRows:
        """With the later batches in the sample or in the sums."""
        if not self.later:
            return self
        pool = joined([self.sample, *self.later])
        classes, old, _ = merge_classes(self.sample.classes, pool.classes)
        others = ClassMeans(*spread_out(self.others, old, len(classes)))
        pool = pool._replace(classes=classes)
        return KeptRows(pool, self.keys, others, self.rest, self.n_seen)._thinned(limit, settings)

    def without(self, place: int, settings: Execution) -> KeptRows:
        """For settled rows. As in the estimator, the class's spread stays in the scatter."""
        stay, rest = self.sample.places != place, self.rest
        if rest is not None:
            totals = rest.plus(self.sample.part(~stay), settings).totals
            own = int(np.searchsorted(totals.classes, self.sample.classes[place]))
            rest = Rest(rest.map, totals.without(own))
        others = ClassMeans(*(np.delete(part, place, axis=0) for part in self.others))
        return KeptRows(self.sample.part(stay), self.keys[stay], others, rest, self.n_seen)

    def scaled_up(self) -> Batch:
        """The sample, weighted so that each class counts as it does in the stream."""
        weights, places = self.sample.full_weights(), self.sample.places
        factors = 1 + self.others.totals / np.bincount(places, weights)
        return self.sample._replace(weights=weights * factors[places])

    def centres(self, rows: NDArray[np.intp], whole: Frame | None = None) -> ClassCentres:
        """Of the stream without the sample's other rows."""
        X, places, weights = self.sample.X, self.sample.places, self.sample.full_weights()
        frame, inliers = find_frame(X, places, only(self.scaled_up().full_weights(), rows))
        frame = frame if whole is None else in_unit_of(whole, frame, X, rows)
        return find_centres(X, places, weights * (inliers > 0), frame, self.others)

    def hold_out(
        self, n_folds: int, whole: Frame, shrinkage: float | None, settings: Execution
    ) -> HeldOut:
        X, places, folds = self.sample.X, self.sample.places, []
        for split in find_splits(n_folds, X, self.sample):
            probabilities_of = None
            if self.rest is not None:
                learnt = Learnt(*self.rest.plus(self.sample.part(split[0]), settings), shrinkage)
                probabilities_of = partial(self.probabilities, learnt, settings)
            folds.append(measure(X, places, split, self.centres(split[0], whole), probabilities_of))
        return together(folds)

    def probabilities(
        self, learnt: Learnt, settings: Execution, rows: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        return learnt.scores(self.sample.X[rows], True, settings)

    def _thinned(self, limit: int, settings: Execution) -> KeptRows:
        """From a sample that is too large, or whose last rows have no keys yet."""
        pool, others, rest = self.sample, self.others, self.rest
        X, places, weights = pool.X, pool.places, pool.full_weights()
        n_new = len(places) - len(self.keys)
        keys = np.r_[self.keys, np.random.default_rng(self.n_seen).random(n_new)]
        kept = _least_keys(np.where(weights > 0, keys, np.inf), places, limit) & (weights > 0)
        if (leaving := weights * ~kept).any():
            (origin, _), inliers = find_frame(X, places, weights)
            gone, _ = measure_classes(X, places, inliers * ~kept, (origin, np.ones_like(origin)))
            others = others.plus(gone._replace(means=gone.means + origin))
            if rest is not None:
                rest = rest.plus(pool.weighted(leaving), settings)
        return KeptRows(pool.part(kept), keys[kept], others, rest, self.n_seen + n_new)


def _least_keys(
    keys: NDArray[np.float64], places: NDArray[np.int32], limit: int
) -> NDArray[np.bool_]:
    """The `limit` least, and the least few of each class."""
    by_key = np.argsort(keys)
    by_class = by_key[np.argsort(places[by_key], kind="stable")]
    ranks = np.arange(len(keys)) - np.searchsorted(places[by_class], places[by_class])
    kept = np.zeros(len(keys), bool)
    kept[by_key[:limit]] = kept[by_class[ranks < _LEAST_ROWS]] = True
    return kept
