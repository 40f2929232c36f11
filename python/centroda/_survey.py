"""What a fit learns of X before it trains: the features' scales, and the outliers."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from centroda import _core
from centroda._execution import Execution
from centroda._inputs import Matrix
from centroda._linear.targets import Target
from centroda._parameters import Options, choice, standardize_mode
from centroda._warnings import warn_of_outliers


class Survey(NamedTuple):
    mean: NDArray[np.float64]
    scale: NDArray[np.float64]
    total_variance: float
    outliers: dict[str, Any] | None
    weights: NDArray[np.float64] | None  # if outliers were left out, with 0 for them
    used_labels: bool  # otherwise it holds for any labels


def survey(X: Matrix, target: Target, options: Options, settings: Execution) -> Survey:
    """For the methods that do not go through the core's linear fit."""
    return Survey(*_core.feature_scales(X, target, options, settings))


class SurveyMixin:
    """For an estimator with the arguments `standardize` and `outliers`."""

    standardize: bool | str
    outliers: str = "auto"  # for older pickles, which lack it

    def _survey_options(self) -> Options:
        return {
            "standardize": standardize_mode(self.standardize),
            "outliers": choice("outliers", self.outliers, ("auto", "keep")),
        }

    def _keep_outliers(self, records: list[Any]) -> None:
        """From the core's record for each target, or None. Who passes "keep" knows of them."""
        found = sorted(filter(None, records), key=lambda record: not record["left_out"])
        self.outlier_rows_: NDArray[np.int64] = np.empty(0, np.int64)
        if found and found[0]["left_out"]:
            left_out = [record["rows"] for record in found if record["left_out"]]
            self.outlier_rows_ = np.unique(np.concatenate(left_out))
        if found and self.outliers != "keep":
            warn_of_outliers(found[0], getattr(self, "feature_names_in_", None))
