"""The steps of a fit that LFDA and the prototype classifiers share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from centroda._execution import quiet_execution
from centroda._inputs import read_matrix
from centroda._labels import encode_labels, read_labels
from centroda._parameters import Options, choice, integer, normalization, number
from centroda._warnings import warn


def fit_in_core(
    estimator: Any, fit: Callable[..., tuple[Any, ...]], options: Options, X: Any, y: Any
) -> tuple[NDArray[Any], dict[str, Any], list[Any]]:
    """The classes, the summary and the model's fields. It adds the options that both share."""
    options = options | _shared_options(estimator)
    settings = quiet_execution(estimator.n_jobs)
    X = read_matrix(estimator, X, reset=True, accept_sparse=False)
    classes, labels = encode_labels(read_labels(y, len(X)))
    if (n_components := options.get("n_components", 0)) > X.shape[1]:
        raise ValueError(
            f"n_components={n_components} is more than the {X.shape[1]} features of X. "
            f"Pass at most {X.shape[1]}, or None to keep them all."
        )
    summary, *fields = fit(X, labels, options, settings)
    estimator._keep_outliers([summary["outliers"]])
    warn_of_degenerate_data(summary, classes)
    return classes, summary, fields


def read_shrinkage(value: Any) -> float | None:
    """None stands for "auto"."""
    if isinstance(value, str) and value == "auto":
        return None
    return number("shrinkage", value, allow_zero=True, otherwise=", or 'auto'")


def read_normalize(value: Any) -> str:
    return {True: "centred", False: "never", "length": "length"}[normalization(value)]


def _shared_options(estimator: Any) -> Options:
    options: Options = {}
    if estimator.n_components is not None:
        options["n_components"] = integer("n_components", estimator.n_components, 1, " or None")
    options["n_neighbors"] = integer("n_neighbors", estimator.n_neighbors, 1)
    options |= estimator._survey_options()
    if isinstance(affinity := estimator.affinity, str):
        return options | {"affinity": choice("affinity", affinity, ("local", "uniform"))}
    gamma = number("affinity", affinity, allow_zero=True, otherwise=", 'local' or 'uniform'")
    return options | {"affinity": "fixed_width", "gamma": gamma}


def warn_of_mixed_units(estimator: Any, summary: dict[str, Any], remedy: str) -> None:
    names = getattr(estimator, "feature_names_in_", None)
    if summary["mixed_units"] is not None:
        large, small = (j if names is None else repr(str(names[j])) for j in summary["mixed_units"])
        warn(
            f"The features of X seem to be in different units: feature {large} spreads over 30 "
            f"times as far as feature {small}, which then counts for almost nothing. {remedy}, "
            "unless that is meant."
        )


def warn_of_degenerate_data(summary: dict[str, Any], classes: NDArray[Any]) -> None:
    if summary["all_rows_equal"]:
        message = "All rows of X are equal, so nothing tells the classes apart. Check the features."
    elif summary["same_centroid"] is not None:
        first, second = classes[list(summary["same_centroid"])].tolist()
        message = (
            f"Classes {first!r} and {second!r} have the same centroid. Neither affinity='uniform' "
            "nor mean prototypes can tell them apart."
        )
    else:
        return
    warn(message)
