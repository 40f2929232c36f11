"""The record of each problem's rotations."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

# In the order of the core's StopReason.
STOP_REASONS = (
    "converged",
    "max_iter",
    "perfect_score",
    "no_direction",
    "same_centroid",
    "stalled",
)


class History(Sequence[Bunch]):
    """For each problem: `scores` and `angles` by rotation, `stop_reason` and `p_value`.

    The problems share flat arrays, since a model may have half a million of them.
    """

    def __init__(
        self,
        n_iter: NDArray[np.int64],
        scores: NDArray[np.float64],
        angles: NDArray[np.float64],
        stop_reasons: NDArray[np.int8],
        p_values: NDArray[np.float64],
    ) -> None:
        self._ends = np.cumsum(n_iter)
        self._scores = scores
        self._angles = angles
        self._stop_reasons = stop_reasons
        self._p_values = p_values

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[problem] for problem in range(len(self))[index]]
        problem = range(len(self))[operator.index(index)]
        rotations = slice(self._ends[problem - 1] if problem else 0, self._ends[problem])
        p_value = float(self._p_values[problem])
        return Bunch(
            scores=self._scores[rotations],
            angles=self._angles[rotations],
            stop_reason=STOP_REASONS[self._stop_reasons[problem]],
            p_value=None if np.isnan(p_value) else p_value,
        )

    def __repr__(self) -> str:
        return f"<history of {len(self)} problem{'s' * (len(self) > 1)}>"
