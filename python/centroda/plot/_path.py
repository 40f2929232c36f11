"""The coefficients of logistic models along a path of penalties."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from centroda._linear.logistic import LogisticCDAClassifier
from centroda._linear.weights import linear_weights
from centroda._parameters import integer
from centroda.plot._axes import axes_or_new, legend_beside
from centroda.plot._names import feature_labels, short_names
from centroda.plot._weights import weights_and_title

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GREY_LINES = 500
_COUNTS_SHOWN = 7


def plot_path(
    models: Sequence[LogisticCDAClassifier],
    *,
    problem: Any = None,
    feature_names: ArrayLike | None = None,
    top: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw a line for each feature's coefficient, from the strongest penalty to the weakest.

    Each coefficient is multiplied by its feature's standard deviation, so that the lines compare
    whatever the units. The upper axis counts the features that are in use.

    Parameters
    ----------
    models : list of fitted LogisticCDAClassifier
        As `fit_path` returns. All have a finite `C`, or none has.
    problem : int or pair of labels, optional
        A row of `coef_`, or two classes, as in `plot_weights`. By default a model with several rows
        shows `feature_importances_`, the length of each column.
    feature_names : array of shape (n_features,), optional
        By default, the models' `feature_names_in_`.
    top : int, default=10
        How many lines are coloured and named: those that are largest on average along the path. Up
        to 500 more are grey.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from centroda import LogisticCDAClassifier, fit_path
    >>> from centroda.plot import plot_path
    >>> models = fit_path(LogisticCDAClassifier(l1_ratio=1), *load_breast_cancer(return_X_y=True))
    >>> plot_path(models).get_xlabel()
    'alpha'
    """
    top = integer("top", top, 0)
    name, penalties = _penalties(models)
    order = np.argsort(penalties if name == "C" else -penalties, kind="stable")
    penalties, models = penalties[order], [models[place] for place in order]
    by_length = problem is None and len(linear_weights(models[0])) > 1
    drawn = [
        (np.linalg.norm(linear_weights(model), axis=0), None)
        if by_length
        else weights_and_title(model, problem or 0)
        for model in models
    ]
    values = np.array([weights for weights, _ in drawn]) * _deviations(models[-1])
    sizes = np.abs(values).mean(axis=0)
    largest = np.argsort(-sizes, kind="stable")[
        : min(np.count_nonzero(sizes), top + _MOST_GREY_LINES)
    ]
    labels = feature_labels(models[0], feature_names, len(sizes), largest[:top])

    ax = axes_or_new(ax)
    marker = "o" if len(models) == 1 else ""
    ax.plot(penalties, values[:, largest[top:]], color="0.75", linewidth=0.6, marker=marker)
    if lines := ax.plot(penalties, values[:, largest[:top]], marker=marker):
        legend_beside(ax, dict(zip(lines, short_names(labels), strict=True)))
    what = "length of the coefficients" if by_length else "coefficient"
    ax.set(xscale="log", xlabel=name, ylabel=f"{what} × standard deviation")
    ax.xaxis.set_inverted(name == "alpha")
    shown = np.unique(np.linspace(0, len(models) - 1, _COUNTS_SHOWN).round().astype(int))
    counts = ax.secondary_xaxis("top")
    counts.set_xticks(penalties[shown], [f"{np.count_nonzero(values[k]):,}" for k in shown])
    counts.set_xticks([], minor=True)
    counts.set_xlabel("features in use")
    if problem is not None and drawn[0][1] is not None:
        ax.set_title(drawn[0][1], parse_math=False)
    return ax


def _penalties(models: Any) -> tuple[str, NDArray[np.float64]]:
    is_list = isinstance(models, list | tuple) and len(models) > 0
    if not (is_list and all(isinstance(model, LogisticCDAClassifier) for model in models)):
        raise TypeError("plot_path needs a list of LogisticCDAClassifier, as fit_path returns.")
    if len({linear_weights(model).shape for model in models}) > 1:
        raise ValueError("The models differ in their classes or features. Pass those of one path.")
    by_C = models[0].C is not None
    values = np.array([model.C if by_C else model.alpha_ for model in models], float)
    if not np.isfinite(values).all():
        raise ValueError("The models must all have a finite C, or none, to share an axis.")
    return "C" if by_C else "alpha", values


def _deviations(model: Any) -> Any:
    if not hasattr(model, "_feature_deviations"):
        raise ValueError(
            "The models do not hold the spread of their training rows. Fit them again."
        )
    return model._feature_deviations
