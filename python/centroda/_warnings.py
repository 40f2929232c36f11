"""What a fit says when its result may be poor."""

from __future__ import annotations

import sys
import warnings
from pathlib import Path
from typing import Any

from sklearn.exceptions import ConvergenceWarning

_PACKAGE = str(Path(__file__).parent)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of_outliers(found: Any, feature_names: Any = None) -> None:
    """`found` is the core's record of them, or None."""
    if found is None:
        return
    feature, one = found["feature"], found["count"] == 1
    feature = feature if feature_names is None else repr(str(feature_names[feature]))
    rows = "1 row of X lies" if one else f"{found['count']:,} rows of X lie"
    left_out = f"{'It was' if one else 'They were'} left out of training; see outlier_rows_."
    outcome = left_out if found["left_out"] else "The model may be poor."
    warn(
        f"{rows} far beyond all the others, with most of the variance. The farthest value "
        f"is {found['value']:.7g}, in row {found['row']}, feature {feature}. {outcome} "
        "Replace such values if they are mistakes or stand for missing ones."
    )


def warn_of_unfinished(counts: dict[str, int], max_iter: int) -> None:
    """`counts` are the problems by their reasons to stop."""
    n_problems = sum(counts.values())
    for reason, what, advice in (
        ("max_iter", f"used all max_iter={max_iter} iterations", "Raise max_iter"),
        ("stalled", "stalled on rounding", "Rescale or drop features that are nearly equal"),
    ):
        if counts[reason]:
            which = "The fit" if n_problems == 1 else f"{counts[reason]} of {n_problems} problems"
            warn(
                f"{which} {what} without being shown to be near the optimum. {advice}, or "
                "strengthen the penalty.",
                ConvergenceWarning,
            )


def warn_of_small_weights() -> None:
    warn(
        "sample_weight is far below 1. A weight counts as that many rows, so the penalty outweighs "
        "the data. Divide the weights by their mean."
    )


def warn_of_class_costs() -> None:
    warn(
        "sample_weight differs between the classes, but this classifier gives every class the same "
        "total weight, which cancels that. To favour a class, pass priors, such as a dict by class."
    )


def warn_of_labels(labels: Any, rows: str, when: str) -> None:
    """Of the columns of a table that are constant."""
    if len(labels):
        which = "1 label is" if len(labels) == 1 else f"{len(labels):,} labels are"
        columns = ", ".join(map(str, labels[:10])) + ", ..." * (len(labels) > 10)
        warn(f"{which} in {rows} of y, and so {when} predicted. Columns: {columns}.")


def warn_of_empty_model() -> None:
    warn(
        "The penalty has set every coefficient to zero, so the model ignores X. Lower alpha or "
        "raise C, or let fit_path find the penalties that keep some."
    )
