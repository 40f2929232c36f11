"""One warning for all the fits that share a fault."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning, UndefinedMetricWarning

from centroda._warnings import warn

# By the core's bits.
_OUTLIERS = 1
_WARNINGS = {
    _OUTLIERS: (
        "some rows of X lie far beyond all the others, with most of the variance",
        "A few such rows are left out of training, but they are still scored. Fit the estimator "
        "there to see the farthest value.",
        UserWarning,
    ),
    2: (
        "all max_iter iterations were used without being shown to be near the optimum",
        "Raise max_iter, or strengthen the penalty.",
        ConvergenceWarning,
    ),
    4: (
        "two classes have the same centroid, so no line separates them",
        "Check that X varies between the classes.",
        UserWarning,
    ),
    8: (
        "the descent stalled on rounding without being shown to be near the optimum",
        "Rescale or drop features that are nearly equal, or strengthen the penalty.",
        ConvergenceWarning,
    ),
}


def warn_of_fits(
    flags: NDArray[np.uint8], axes: tuple[str, ...], has_columns: bool, estimator: Any
) -> None:
    """`flags` are slices by subsets by columns by splits."""
    shown = {"slice": "slice" in axes, "subset": "subset" in axes, "column": has_columns}
    for bit, (fault, advice, category) in _WARNINGS.items():
        if bit == _OUTLIERS and getattr(estimator, "outliers", None) == "keep":
            continue
        if count := np.count_nonzero(hit := flags & bit):
            first = zip((*shown, "split"), np.unravel_index(hit.argmax(), hit.shape), strict=True)
            where = ", ".join(f"{name} {at}" for name, at in first if shown.get(name, True))
            warn(f"In {count:,} of {hit.size:,} fits {fault} (first: {where}). {advice}", category)


def warn_of_undefined_scores(scores: NDArray[np.float64], null: NDArray[np.float64]) -> None:
    cause = "as ROC AUC is when a split's test rows hold one class. Pass a stratified cv."
    if count := np.count_nonzero(np.isnan(scores)):
        warn(f"{count:,} of {scores.size:,} scores are NaN, {cause}", UndefinedMetricWarning)
    elif np.isnan(null.sum()):
        warn(
            f"The p-values leave out the permutations whose score is NaN, {cause}",
            UndefinedMetricWarning,
        )
