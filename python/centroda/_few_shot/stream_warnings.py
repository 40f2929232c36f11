"""Looking for outliers and mixed units in a stream, whose batches may be too small to show them."""

from __future__ import annotations

from copy import deepcopy
from typing import Any, NamedTuple

from centroda import _core
from centroda._execution import Execution
from centroda._few_shot.batches import Batch, joined
from centroda._few_shot.fitting import warn_of_mixed_units
from centroda._warnings import collected, warn, warn_of_outliers

# The core judges units from eight rows. So few can differ by chance, and a stream would try
# thousands of times, so each group of small batches is as large as all before it, up to a limit.
_LEAST_ROWS, _MOST_ROWS = 8, 256


class Inspection(NamedTuple):
    """The small batches that wait to be looked at together."""

    waiting: tuple[Batch, ...] = ()
    n_waiting: int = 0
    n_inspected: int = 0

    def after(self, estimator: Any, batch: Batch, settings: Execution) -> Inspection:
        if len(batch.X) >= _LEAST_ROWS:
            warn_of_batch(estimator, batch, settings)
            return self._replace(n_inspected=self.n_inspected + len(batch.X))
        # The caller may fill its arrays anew.
        waiting = (*self.waiting, deepcopy(batch))
        n_rows = self.n_waiting + len(batch.X)
        if n_rows < min(max(self.n_inspected, _LEAST_ROWS), _MOST_ROWS):
            return Inspection(waiting, n_rows, self.n_inspected)
        with collected() as notices:
            warn_of_batch(estimator, joined(waiting), settings)
        for text, category in notices:
            warn(f"Here X stands for the last {n_rows} rows of small batches. {text}", category)
        return Inspection(n_inspected=self.n_inspected + n_rows)


def warn_of_batch(estimator: Any, batch: Batch, settings: Execution) -> None:
    summary = _core.inspect_batch(batch.X, batch.places, batch.weights, settings)
    warn_of_outliers(summary["outliers"], getattr(estimator, "feature_names_in_", None))
    warn_of_mixed_units(estimator, summary, "Divide each feature by a fixed scale first")
