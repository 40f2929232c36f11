"""The performance score by rotation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from centroda.plot._axes import axes_or_new, legend_beside
from centroda.plot._problems import check_cda, problem_index, problem_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_IN_LEGEND = 10
_MOST_CURVES = 200


def plot_scores(model: Any, *, problem: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the performance score on the training rows by rotation; rotation 0 is CDB0.

    A dot marks the rotation that the model keeps: the best for distance weighting, and the last for
    margin weighting.

    Parameters
    ----------
    model : fitted CDAClassifier or KernelCDAClassifier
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
    check_cda(model)
    n_problems = len(model.history_)
    if problem is None:
        chosen = np.linspace(0, n_problems - 1, min(n_problems, _MOST_CURVES)).round().astype(int)
    else:
        chosen = np.array([problem_index(model, problem, n_problems)])
    ax = axes_or_new(ax)
    named = len(chosen) <= _MOST_IN_LEGEND
    entries = {}
    for index in chosen:
        scores = model.history_[index].scores
        kept = int(scores.argmax()) if model.alpha_ is None else len(scores) - 1
        style: dict[str, Any] = {"color": "C0", "alpha": 0.35, "linewidth": 1, "markersize": 4}
        if named:
            style = {"label": problem_name(model, index)}
        (line,) = ax.plot(scores, marker="o", markevery=[kept], **style)
        entries[line] = str(line.get_label())
    ax.set(xlabel="rotation", ylabel="performance score")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if named:
        legend_beside(ax, entries)
    else:
        shown = "" if len(chosen) == n_problems else f"{len(chosen)} of "
        ax.set_title(f"{shown}{n_problems} problems")
    return ax
