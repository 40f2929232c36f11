"""What cross_validate_many returns, and its p-values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Equal means of different splits' scores may differ by rounding, and must still count as ties.
_TIE = 1e-12


@dataclass(frozen=True, repr=False, eq=False)
class ManyScores:
    """The result of `cross_validate_many`.

    Attributes
    ----------
    scores : array of shape `(*models, n_splits)`
    permutation_scores : array of shape `(*models, n_permutations)`, or None
        Each is a mean over the splits.
    p_values : array of shape models, or None
        The share of the permutations, counting the real labels as one, whose mean score is at
        least the model's own.
    corrected_p_values : array of shape models, or None
        The same share, with the best score of any model in each permutation. If no model can tell
        the classes apart, the chance that any of these is at most 0.05 is at most 0.05.
    axes : tuple of str
        The names of the models' axes, from "slice", "test slice", "subset" and "column". A single
        model has one axis of length 1, named "model".
    scoring : str
        The name of the scorer, or "score" for a callable.
    """

    scores: NDArray[np.float64]
    permutation_scores: NDArray[np.float64] | None
    p_values: NDArray[np.float64] | None
    corrected_p_values: NDArray[np.float64] | None
    axes: tuple[str, ...]
    scoring: str

    @property
    def mean_scores(self) -> NDArray[np.float64]:
        """Each model's mean over the splits."""
        return self.scores.mean(axis=-1)

    def __repr__(self) -> str:
        counts = list(zip(self.scores.shape, (*self.axes, "split"), strict=True))
        text = " x ".join(f"{count} {name}{'s' * (count > 1)}" for count, name in counts)
        if self.permutation_scores is not None:
            text += f", with {self.permutation_scores.shape[-1]} permutations"
        return f"<{self.scoring} of {text}>"


def summarize(
    scores: NDArray[np.float64], null: NDArray[np.float64], axes: tuple[str, ...], scoring: str
) -> ManyScores:
    """From arrays that have all four axes of models, of which the result keeps `axes`."""
    lengths = dict(zip(("slice", "test slice", "subset", "column"), scores.shape, strict=False))
    models = tuple(lengths[name] for name in axes) or (1,)
    scores, axes = scores.reshape(*models, -1), axes or ("model",)
    if null.size == 0:
        return ManyScores(scores, None, None, None, axes, scoring)
    observed = scores.mean(axis=-1).ravel()
    null = null.reshape(len(observed), -1)
    p_values, corrected = (_p_values(observed, rivals) for rivals in (null, best_of(null)))
    return ManyScores(
        scores,
        null.reshape(*models, -1),
        p_values.reshape(models),
        np.maximum(p_values, corrected).reshape(models),  # they may leave out different NaNs
        axes,
        scoring,
    )


def best_of(null: NDArray[np.float64]) -> NDArray[np.float64]:
    """The best score of any model in each permutation."""
    return np.fmax.reduce(null.reshape(-1, null.shape[-1]), axis=0)


def _p_values(observed: NDArray[np.float64], rivals: NDArray[np.float64]) -> NDArray[np.float64]:
    """`rivals` has a row for each model, or one for all. Those that are NaN do not count."""
    rivals = np.broadcast_to(rivals, (len(observed), rivals.shape[-1]))
    bars = observed - _TIE * np.abs(np.nan_to_num(observed))
    p_values = np.empty(len(observed))
    step = max(1, 2**18 // rivals.shape[1])
    for first in range(0, len(observed), step):
        part = slice(first, first + step)
        reached = np.count_nonzero(rivals[part] >= bars[part, None], axis=1)
        p_values[part] = (1 + reached) / (1 + np.count_nonzero(~np.isnan(rivals[part]), axis=1))
    return np.where(np.isnan(observed), np.nan, p_values)
