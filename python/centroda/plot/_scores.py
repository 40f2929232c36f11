"""The performance score by rotation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from centroda._linear.logistic import LogisticCDAClassifier
from centroda.plot._axes import axes_or_new, legend_beside
from centroda.plot._problems import check_record, has_logistic_pairs, problem_index, problem_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_IN_LEGEND = 10
_MOST_CURVES = 200


def plot_scores(model: Any, *, problem: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the performance score on the training rows by rotation; rotation 0 is CDB0.

    A dot marks the rotation that the model keeps: the best for distance weighting, and the last for
    margin weighting and logistic regression. A `LogisticCDAClassifier` of three or more classes has
    a single curve, of its accuracy.

    Parameters
    ----------
    model : fitted CDAClassifier, KernelCDAClassifier or LogisticCDAClassifier
    problem : int or pair of labels, optional
        One problem, by index or by its two classes. By default all of them, or 200 evenly spaced
        ones if there are more. Up to ten get a legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from centroda import CDAClassifier
    >>> from centroda.plot import plot_scores
    >>> plot_scores(CDAClassifier().fit(*load_iris(return_X_y=True))).get_xlabel()
    'rotation'
    """
    check_record(model)
    is_logistic = isinstance(model, LogisticCDAClassifier)
    is_joint = has_logistic_pairs(model) and len(model.classes_) > 2
    n_problems = len(model.training_scores_ if is_logistic else model.history_)
    if is_joint and problem is not None:
        raise ValueError(
            f"problem={problem!r} must be None, since this model trains all its classes together."
        )
    if problem is None:
        chosen = np.linspace(0, n_problems - 1, min(n_problems, _MOST_CURVES)).round().astype(int)
    else:
        chosen = np.array([problem_index(model, problem, n_problems)])
    ax = axes_or_new(ax)
    named = len(chosen) <= _MOST_IN_LEGEND
    entries = {}
    for index in chosen:
        scores = model.training_scores_[index] if is_logistic else model.history_[index].scores
        keeps_best = model.alpha_ is None and not is_logistic
        kept = [int(scores.argmax())] if keeps_best else list(range(len(scores)))[-1:]
        style: dict[str, Any] = {"color": "C0", "alpha": 0.35, "linewidth": 1, "markersize": 4}
        if named:
            style = {"label": "all classes" if is_joint else problem_name(model, index)}
        (line,) = ax.plot(scores, marker="o", markevery=kept, **style)
        entries[line] = str(line.get_label())
    ax.set(xlabel="rotation", ylabel="accuracy" if is_joint else "performance score")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if named:
        legend_beside(ax, entries)
    else:
        shown = "" if len(chosen) == n_problems else f"{len(chosen)} of "
        ax.set_title(f"{shown}{n_problems} problems")
    return ax
