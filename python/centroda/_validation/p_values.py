"""The p-values of a permutation test. A permutation whose score is NaN does not count."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from centroda._validation.blocks import parts_of

Scores = NDArray[np.float64]

# Equal means of different splits' scores may differ by rounding, and must still count as ties.
_TIE = 1e-12
_SCORES_AT_ONCE = 2**18


def best_of(null: Scores) -> Scores:
    """The best score of any model in each permutation."""
    return np.fmax.reduce(null.reshape(-1, null.shape[-1]), axis=0)


def p_values_of(observed: Scores, rivals: Scores) -> Scores:
    """`rivals` has a row for each of the flat `observed`, or one for all."""
    rivals = np.broadcast_to(rivals, (len(observed), rivals.shape[-1]))
    bars = observed - _TIE * np.abs(np.nan_to_num(observed))
    p_values = np.empty(len(observed))
    for part in _parts(*rivals.shape):
        reached = np.count_nonzero(rivals[part] >= bars[part, None], axis=1)
        p_values[part] = (1 + reached) / (1 + np.count_nonzero(~np.isnan(rivals[part]), axis=1))
    return np.where(np.isnan(observed), np.nan, p_values)


def clusters_of(
    observed: Scores, null: Scores, n_slice_axes: int, level: float
) -> tuple[NDArray[np.int32], Scores]:
    """Each model's cluster, from 0 or else -1, and that cluster's p-value.

    The test is that of Maris and Oostenveld (2007). Models are neighbours along the first
    `n_slice_axes` axes. The real labels are treated just as each permutation is, so it is exact.
    """
    shape, observed, null = observed.shape, observed.ravel(), null.reshape(observed.size, -1)
    bars, means, deviations = _summaries(observed, null, level)
    neighbours = ndimage.generate_binary_structure(len(shape), 1)
    for axis in range(n_slice_axes, len(shape)):
        np.moveaxis(neighbours, axis, 0)[::2] = False

    def masses_of(scores: Scores) -> tuple[NDArray[np.int32], Scores]:
        """Clusters from 1, and the mass of each after one of -∞ for the models outside them."""
        labels = ndimage.label((scores > bars).reshape(shape), neighbours)[0].ravel()
        masses = np.bincount(labels, (scores - means) / deviations).astype(np.float64)
        masses[0] = -np.inf
        return labels, masses

    heaviest = np.array([masses_of(scores)[1].max() for scores in null.T])
    heaviest[np.isnan(best_of(null))] = np.nan
    labels, masses = masses_of(observed)
    p_values = np.append(1.0, p_values_of(masses[1:], heaviest))[labels]
    return labels.reshape(shape) - 1, np.where(np.isnan(observed), np.nan, p_values).reshape(shape)


def _summaries(observed: Scores, null: Scores, level: float) -> Scores:
    """Of each model's scores under all labelings: the one to beat for a p-value of at most `level`,
    their mean and their deviation."""
    summaries = np.empty((3, len(observed)))
    for part in _parts(*null.shape):
        falling = -np.sort(-np.column_stack([observed[part], null[part]]), axis=1)
        counts = np.maximum(1, np.count_nonzero(~np.isnan(falling), axis=1))
        bars = falling[
            np.arange(len(counts)), np.minimum(level * counts + _TIE, counts - 1).astype(int)
        ]
        means = np.nansum(falling, axis=1) / counts
        deviations = np.sqrt(np.nansum((falling - means[:, None]) ** 2, axis=1) / counts)
        summaries[:, part] = (
            bars + _TIE * np.abs(bars),
            means,
            np.where(deviations > 0, deviations, 1),
        )
    return summaries


def _parts(n_models: int, n_permutations: int) -> list[slice]:
    return parts_of(n_models, max(1, _SCORES_AT_ONCE // n_permutations))
