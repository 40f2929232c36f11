"""What a fit says when its result may be poor."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

Notice = tuple[str, type[Warning]]

_PACKAGE = str(Path(__file__).parent)
_collecting: ContextVar[list[Notice] | None] = ContextVar("collecting", default=None)

# By the core's bits.
_OUTLIERS, FAILED = 1, 32
_FAULTS = {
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
    16: (
        "some class has no row, and so gets a probability of 0",
        "A LogisticCDAClassifier with pooling above 0 lets them borrow it from the rest.",
        UserWarning,
    ),
}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the first caller outside this package."""
    if (notices := _collecting.get()) is not None:
        notices.append((message, category))
        return
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def collected() -> Iterator[list[Notice]]:
    """What this thread would warn of goes into a list instead."""
    notices: list[Notice] = []
    token = _collecting.set(notices)
    try:
        yield notices
    finally:
        _collecting.reset(token)


def notices_of(
    flags: NDArray[np.uint8], plural: str, name_of: Callable[[int], str], outliers: str
) -> list[Notice]:
    """One for all the fits that share a fault. `name_of` takes a place among the flat flags."""
    notices: list[Notice] = []
    for bit, (fault, advice, category) in _FAULTS.items():
        count = np.count_nonzero(hit := flags & bit)
        if count and not (bit == _OUTLIERS and outliers == "keep"):
            where = f"{count:,} of {hit.size:,} {plural}"
            notices.append(
                (f"In {where} {fault} (first: {name_of(int(hit.argmax()))}). {advice}", category)
            )
    return notices


def warn_of_all(notices: list[Notice]) -> None:
    """One warning, with a line for each."""
    if notices:
        texts, categories = zip(*notices, strict=True)
        warn(
            "\n".join(texts),
            ConvergenceWarning if ConvergenceWarning in categories else UserWarning,
        )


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
