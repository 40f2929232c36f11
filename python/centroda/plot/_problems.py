"""One binary problem of a CDA model: which it is, and the classes on its sides."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from centroda._cda_base import BaseCDA
from centroda.plot._names import LEGEND_WIDTH, short_names


def check_cda(model: Any) -> None:
    if not isinstance(model, BaseCDA):
        raise TypeError(
            f"This plot needs a fitted CDA classifier, not a {type(model).__name__}. Of a pipeline "
            "pass its last step, and of a search best_estimator_."
        )
    check_is_fitted(model)


def problem_index(model: Any, problem: Any, n_problems: int) -> int:
    """`problem` is an index, or the two classes of a one-vs-one problem in either order."""
    if isinstance(problem, Integral) and -n_problems <= int(problem) < n_problems:
        return int(problem) % n_problems
    if isinstance(problem, tuple | list) and len(set(problem)) == 2 and hasattr(model, "code_"):
        pair = np.array([name in problem for name in model.classes_.tolist()], dtype=int)
        holds_both = abs(model.code_).T @ pair == 2
        for index in np.flatnonzero(holds_both & (np.diff(model.code_.indptr) == 2)):
            return int(index)
    raise ValueError(
        f"problem={problem!r} must be an index from 0 to {n_problems - 1}, or the two classes of "
        "one of a CDA model's one-vs-one problems."
    )


def sides(model: Any, index: int) -> list[NDArray[Any]]:
    """The negative classes and the positive classes."""
    signs = model.code_[:, [index]].toarray().ravel()
    return [model.classes_[signs == sign] for sign in (-1, 1)]


def side_names(model: Any, index: int) -> list[str]:
    """For the negative side and the positive: its classes if they fit, or else their number."""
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
