"""What a stream keeps of its classes. Nothing here is changed in place, so threads may share it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from centroda import _core
from centroda._execution import Execution
from centroda._few_shot.batches import Batch, joined, merge_classes, spread_out


# These two mirror the structs of centroda/incremental_proto.hpp.
class FeatureMap(NamedTuple):
    unit_length: bool
    random_directions: NDArray[np.float64]


class ClassStatistics(NamedTuple):
    counts: NDArray[np.float64]
    means: NDArray[np.float64]
    scatter: NDArray[np.float64]
    dropped_freedom: float


class Queue(NamedTuple):
    """The class means of some batches, as rows that weigh their counts."""

    last: Batch
    earlier: Queue | None
    n_means: int


class ClassTotals(NamedTuple):
    """Sorted classes and their statistics, apart from what is queued.

    Sorting a batch in copies every class's mean. Where that would be most of the work, only the
    batch's scatter is added at once, and its means queue until there are as many as classes.
    Adding a mean as one heavy row then gives the rest of the scatter (Chan, Golub and LeVeque).
    """

    classes: NDArray[Any]
    statistics: ClassStatistics
    queue: Queue | None = None

    def plus(self, batch: Batch, feature_map: FeatureMap, settings: Execution) -> ClassTotals:
        n_queued = len(batch.classes) + (self.queue.n_means if self.queue else 0)
        n_classes, width = self.statistics.means.shape
        if not (
            max(len(batch.classes) * width, n_queued) < n_classes
            and _always_merge(self.classes, batch.classes)
        ):
            return self.settled(settings)._sorted_in(batch, feature_map, settings)
        blank = self.statistics._replace(counts=np.empty(0), means=np.empty((0, width)))
        own = ClassTotals(self.classes[:0], blank)._sorted_in(batch, feature_map, settings)
        counts, means, scatter, _ = own.statistics
        last = Batch(means, batch.classes, np.arange(len(means), dtype=np.int32), counts)
        statistics = self.statistics._replace(scatter=scatter)
        return ClassTotals(self.classes, statistics, Queue(last, self.queue, n_queued))

    def settled(self, settings: Execution) -> ClassTotals:
        """With nothing queued."""
        batches, queue = [], self.queue
        while queue is not None:
            batches.append(queue.last)
            queue = queue.earlier
        if not batches:
            return self
        unchanged = FeatureMap(False, np.empty((0, self.statistics.means.shape[1])))
        return self._sorted_in(joined(batches), unchanged, settings)

    def without(self, place: int) -> ClassTotals:
        """For settled totals. The class's spread stays in the scatter."""
        fields = _core.drop_class(readable(self.statistics), place)
        return ClassTotals(np.delete(self.classes, place), ClassStatistics(*fields))

    def _sorted_in(self, batch: Batch, feature_map: FeatureMap, settings: Execution) -> ClassTotals:
        classes, old, new = merge_classes(self.classes, batch.classes)
        statistics = self.statistics
        if 0 < len(old) < len(classes):
            counts, means = spread_out(statistics[:2], old, len(classes))
            statistics = statistics._replace(counts=counts, means=means)
        places = new[batch.places]
        fields = _core.add_rows(
            readable(statistics), readable(feature_map), batch.X, places, batch.weights, settings
        )
        return ClassTotals(classes, ClassStatistics(*fields))


NO_TOTALS = ClassTotals(
    np.empty(0), ClassStatistics(np.empty(0), np.empty((0, 0)), np.empty(0), 0.0)
)


def readable(fields: tuple[Any, ...]) -> tuple[Any, ...]:
    """With aligned arrays, which a memory map may not give."""
    return tuple(
        np.require(field, np.float64, ["C", "A"]) if isinstance(field, np.ndarray) else field
        for field in fields
    )


def _always_merge(old: NDArray[Any], new: NDArray[Any]) -> bool:
    """Whether these labels are so alike that merging them later cannot fail."""
    is_text = isinstance(old[0], str), isinstance(new[0], str)
    return all(is_text) or (old.dtype.kind == new.dtype.kind != "O")
