"""What cross_validate_many returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from centroda._validation.p_values import best_of, clusters_of, p_values_of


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
        The names of the models' axes, from "slice", "test slice", "subset" and "column". Further
        axes of slices are "slice 2", "test slice 2" and so on. A single model has one axis of
        length 1, named "model".
    scoring : str
        The name of the scorer, or "score" for a callable.
    clusters : array of shape models, or None
        With slices and permutations. Neighbouring slices whose p-values are at most `cluster_level`
        form a cluster. This is its number, from 0, or -1 for a slice that is in none.
    cluster_p_values : array of shape models, or None
        The share of the permutations that have a cluster as heavy as this slice's, or 1 outside
        the clusters. A cluster's mass sums its slices' standardised scores. A small value shows
        that there is an effect, but not where in the cluster it starts or ends.
    probabilities : array of shape `(*models, n_rows, n_classes)`, or None
        From the split that tested each row. It is the mean if several did, and NaN if none did.
    coefficients, patterns : array of shape `(*models, n_splits, n_outputs, n_features)`, or None
        Each fit's `coef_`, and the covariance of each feature with each output's scores on the
        training rows. They have no axes of test slices, and a subset's features are in its own
        order. They are NaN for a split whose training rows lack a class. In all three arrays, NaN
        also pads a column of fewer classes or a subset of fewer features.
    classes : array of shape (n_classes,), or a list of them for the columns of y
        The sorted labels.
    """

    scores: NDArray[np.float64]
    permutation_scores: NDArray[np.float64] | None
    p_values: NDArray[np.float64] | None
    corrected_p_values: NDArray[np.float64] | None
    axes: tuple[str, ...]
    scoring: str
    clusters: NDArray[np.int32] | None = None
    cluster_p_values: NDArray[np.float64] | None = None
    probabilities: NDArray[np.float64] | None = None
    coefficients: NDArray[np.float64] | None = None
    patterns: NDArray[np.float64] | None = None
    classes: Any = None

    @property
    def mean_scores(self) -> NDArray[np.float64]:
        """Each model's mean over the splits."""
        return self.scores.mean(axis=-1)

    def __repr__(self) -> str:
        counts = list(zip(self.scores.shape, (*self.axes, "split"), strict=True))
        nouns = ((count, name.rstrip(" 0123456789")) for count, name in counts)
        text = " x ".join(f"{count} {noun}{'s' * (count > 1)}" for count, noun in nouns)
        if self.permutation_scores is not None:
            text += f", with {self.permutation_scores.shape[-1]} permutations"
        return f"<{self.scoring} of {text}>"


def summarize(
    scores: NDArray[np.float64],
    null: NDArray[np.float64],
    axes: dict[str, int],
    scoring: str,
    cluster_level: float,
    kept: dict[str, Any],
) -> ManyScores:
    """From arrays that have all four axes of models, which become `axes`."""
    models = tuple(axes.values())
    scores = scores.reshape(*models, -1)
    if null.size == 0:
        return ManyScores(scores, None, None, None, tuple(axes), scoring, **kept)
    observed, null = scores.mean(axis=-1), null.reshape(*models, -1)
    p_values, corrected = (
        p_values_of(observed.ravel(), rivals).reshape(models)
        for rivals in (null.reshape(observed.size, -1), best_of(null))
    )
    corrected = np.maximum(p_values, corrected)  # they may leave out different NaNs
    clusters: tuple[Any, Any] = None, None
    if n_slice_axes := sum("slice" in name for name in axes):
        clusters = clusters_of(observed, null, n_slice_axes, cluster_level)
    return ManyScores(scores, null, p_values, corrected, tuple(axes), scoring, *clusters, **kept)


def trained_axes(axes: dict[str, int]) -> dict[str, int]:
    """Those along which the fits differ. One fit serves all its test slices."""
    return {name: length for name, length in axes.items() if "test" not in name}


def in_axes(outputs: dict[str, NDArray[Any]], axes: dict[str, int]) -> dict[str, Any]:
    """What was kept, from arrays that have all four axes of models."""
    trained = trained_axes(axes).values()
    return {
        name: array.reshape(
            *(axes.values() if name == "probabilities" else trained), *array.shape[4:]
        )
        for name, array in outputs.items()
    }
