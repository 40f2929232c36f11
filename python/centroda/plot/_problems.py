"""One binary problem of a model: which it is, and the classes on its sides.

The problems of a logistic model are its labels, or its pairs of classes in one-vs-one's order.
"""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from centroda._labels import read_labels
from centroda._linear.base import LinearClassifier
from centroda._linear.label_tables import read_indicator
from centroda._linear.logistic import LogisticCDAClassifier
from centroda.plot._names import LEGEND_WIDTH, short_names


def check_cda(model: Any) -> None:
    if not isinstance(model, LinearClassifier):
        raise TypeError(
            f"This plot needs a fitted CDA classifier, not a {type(model).__name__}. Of a pipeline "
            "pass its last step, and of a search best_estimator_."
        )
    check_is_fitted(model)


def check_record(model: Any) -> None:
    check_cda(model)
    if not hasattr(model, "n_iter_"):
        raise ValueError(
            "This plot needs the record of the model's iterations, which a group's model and one "
            "that C++ saved do not hold. Fit the estimator to its rows."
        )


def is_multi_label(model: Any) -> bool:
    return bool(getattr(model, "multi_label_", False))


def has_logistic_pairs(model: Any) -> bool:
    return isinstance(model, LogisticCDAClassifier) and not model.multi_label_


def count_problems(model: Any) -> int:
    return math.comb(len(model.classes_), 2) if has_logistic_pairs(model) else len(model.intercept_)


def problem_index(model: Any, problem: Any, n_problems: int) -> int:
    """`problem` is an index, or the two classes of a one-vs-one problem in either order."""
    if isinstance(problem, Integral) and -n_problems <= int(problem) < n_problems:
        return int(problem) % n_problems
    has_pairs = hasattr(model, "code_") or has_logistic_pairs(model)
    if isinstance(problem, tuple | list) and len(set(problem)) == 2 and has_pairs:
        pair = np.array([name in problem for name in model.classes_.tolist()], dtype=int)
        if has_logistic_pairs(model):
            found = pair[_pairs(model)].all(axis=1)
        else:
            found = (abs(model.code_).T @ pair == 2) & (np.diff(model.code_.indptr) == 2)
        for index in np.flatnonzero(found):
            return int(index)
    raise ValueError(
        f"problem={problem!r} must be an index from 0 to {n_problems - 1}, or the two classes of "
        "one of a CDA model's one-vs-one problems."
    )


def of_problem(model: Any, index: int, values: NDArray[Any]) -> Any:
    """A problem's entry of `coef_` or `intercept_`. The log odds of a pair are a difference."""
    if has_logistic_pairs(model) and len(model.classes_) > 2:
        negative, positive = values[_pairs(model)[index]].astype(np.float64)
        return positive - negative
    return values[index]


def sides(model: Any, index: int) -> list[NDArray[Any]]:
    """The negative classes and the positive classes."""
    if is_multi_label(model):
        return list(np.array([[0], [1]]))
    if has_logistic_pairs(model):
        return list(model.classes_[_pairs(model)[index], None])
    signs = model.code_[:, [index]].toarray().ravel()
    return [model.classes_[signs == sign] for sign in (-1, 1)]


def side_names(model: Any, index: int) -> list[str]:
    """For the negative side and the positive: its classes if they fit, or else their number."""
    if is_multi_label(model):
        return ["the rest", f"label {index}"]
    short = dict(zip(model.classes_.tolist(), short_names(model.classes_), strict=True))
    names = []
    for classes in sides(model, index):
        listed = ", ".join(short[name] for name in classes.tolist())
        fits = len(classes) == 1 or (len(classes) <= 3 and len(listed) <= LEGEND_WIDTH)
        names.append(listed if fits else f"{len(classes)} classes")
    return names


def problem_name(model: Any, index: int) -> str:
    negative, positive = side_names(model, index)
    gap = " " if len(negative + positive) <= LEGEND_WIDTH * 3 // 4 else "\n"
    return f"{positive}{gap}against {negative}"


def problem_labels(model: Any, index: int, y: Any, n_rows: int) -> NDArray[Any]:
    """y, or the problem's column of a multi-label model's table."""
    if not is_multi_label(model):
        return read_labels(y, n_rows)
    table = read_indicator(y, n_rows, None)
    if table.shape[1] != len(model.classes_):
        raise ValueError(
            f"y has {table.shape[1]} columns, but the model has {len(model.classes_)} labels."
        )
    return table[:, [index]].toarray().ravel().astype(int)


def side_rows(model: Any, index: int, labels: NDArray[Any]) -> list[NDArray[np.bool_]]:
    """Masks of the negative rows and the positive rows."""
    masks = []
    for classes in sides(model, index):
        masks.append(np.isin(labels, classes))
        if not masks[-1].any():
            raise ValueError(
                f"y has no row of {classes.tolist()[:10]}, one side of the problem. Pass rows of "
                "both sides, labelled as in training."
            )
    return masks


def _pairs(model: Any) -> NDArray[np.intp]:
    return np.column_stack(np.triu_indices(len(model.classes_), 1))
