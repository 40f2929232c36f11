"""One warning for all the fits that share a fault."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import FitFailedWarning, UndefinedMetricWarning

from centroda._warnings import FAILED, notices_of, warn


def warn_of_fits(flags: NDArray[np.uint8], axes: dict[str, int], estimator: Any) -> None:
    """`flags` have these axes, in some shape."""

    def name_of(place: int) -> str:
        at = np.unravel_index(place, tuple(axes.values()))
        return ", ".join(f"{name} {one}" for name, one in zip(axes, at, strict=True))

    for notice in notices_of(flags, "fits", name_of, estimator.outliers):
        warn(*notice)


def refuse_total_failure(
    scores: NDArray[np.float64], flags: NDArray[np.uint8], causes: Any
) -> None:
    """Of the real labels. As in scikit-learn, that is an error and not a result."""
    if (flags & FAILED).all():
        raise ValueError(f"No split could be fitted. {causes['failure']}")
    if "refusal" in causes and np.isnan(scores).all():
        raise ValueError(f"No split could be scored. {causes['refusal']}")


def warn_of_undefined_scores(
    scores: NDArray[np.float64], null: NDArray[np.float64], flags: NDArray[np.uint8], causes: Any
) -> None:
    """`causes` has the first message of a fit that failed, and of a scorer that refused."""
    n_gaps = np.count_nonzero(np.isnan(null.reshape(-1, max(1, null.shape[-1])).sum(axis=0)))
    left_out = (
        f"The p-values leave out the permutations whose score is NaN, which are up to "
        f"{n_gaps:,} of {null.shape[-1]:,}."
    )
    if count := np.count_nonzero(flags & FAILED):
        which = f"{count:,} of {flags.size:,} fits failed, and their scores are NaN."
        warn(f"{which} {causes['failure']}", FitFailedWarning)
    elif n_gaps and "failure" in causes:
        warn(f"{left_out} {causes['failure']}", FitFailedWarning)
    cause = causes.get(
        "refusal",
        "ROC AUC is undefined when a split's test rows lack a class. Pass a stratified cv.",
    )
    if count := np.count_nonzero(np.isnan(scores) & (flags & FAILED == 0)):
        warn(f"{count:,} of {scores.size:,} scores are NaN. {cause}", UndefinedMetricWarning)
    elif n_gaps and "failure" not in causes:
        warn(f"{left_out} {cause}", UndefinedMetricWarning)
