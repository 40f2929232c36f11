"""A linear model's weights, as an image or as named bars."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from centroda._linear.logistic import LogisticCDAClassifier
from centroda._linear.weights import linear_weights
from centroda._parameters import integer
from centroda.plot._axes import SIDE_COLOURS, axes_or_new
from centroda.plot._names import TICK_WIDTH, feature_labels, short_names
from centroda.plot._problems import has_logistic_pairs, of_problem, problem_index, problem_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_weights(
    model: Any,
    *,
    problem: Any = 0,
    image_shape: Sequence[int] | None = None,
    feature_names: ArrayLike | None = None,
    top: int | None = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw one problem's weights as named bars, the largest first, or as an image.

    Warm colours speak for the positive side. Weights are in the units of X, so their sizes compare
    only where the features share a unit.

    Parameters
    ----------
    model : fitted linear model, or array of shape (n_features,) or (n_problems, n_features)
        Anything with `coef_`, or weights such as the correction from `gda.decompose`.
    problem : int or pair of labels, default=0
        The row of `coef_`; for a CDA model, also the two classes of a problem. Two classes of a
        `LogisticCDAClassifier` give the difference of their rows.
    image_shape : (height, width) or (height, width, channels), optional
        Draw an image of this shape, with the channels of a pixel summed.
    feature_names : array of shape (n_features,), optional
        Names of the bars; by default, the model's `feature_names_in_`.
    top : int or None, default=20
        How many bars to draw; None draws all.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from centroda import CDAClassifier
    >>> from centroda.plot import plot_weights
    >>> model = CDAClassifier().fit(*load_digits(return_X_y=True))
    >>> plot_weights(model, problem=(3, 8), image_shape=(8, 8)).get_title()
    '8 against 3'
    """
    w, title = weights_and_title(model, problem)
    w = w.astype(np.float64)
    if image_shape is not None:
        ax = _draw_image(w, tuple(image_shape), ax)
    else:
        count = len(w) if top is None else integer("top", top, 1, " or None")
        largest = np.argsort(-np.abs(w), kind="stable")[:count]
        ax = _draw_bars(w[largest], feature_labels(model, feature_names, len(w), largest), ax)
    if title is not None:
        ax.set_title(title, parse_math=False)
    return ax


def weights_and_title(model: Any, problem: Any) -> tuple[NDArray[Any], str | None]:
    coef = linear_weights(model)
    index = problem_index(model, problem, len(coef))
    if has_logistic_pairs(model) and len(coef) > 1 and isinstance(problem, Integral):
        return coef[index], short_names(model.classes_)[index]
    has_names = hasattr(model, "code_") or isinstance(model, LogisticCDAClassifier)
    return of_problem(model, index, coef), problem_name(model, index) if has_names else None


def _draw_image(w: NDArray[np.float64], shape: tuple[int, ...], ax: Axes | None) -> Axes:
    if len(shape) not in (2, 3) or min(shape) < 1 or math.prod(shape) != len(w):
        raise ValueError(
            f"image_shape={shape} must be (height, width) or (height, width, channels), with the "
            f"{len(w)} features as its product."
        )
    image = w.reshape(*shape[:2], -1).sum(axis=2)
    reach = np.abs(image).max() or 1.0
    ax = axes_or_new(ax)
    drawn = ax.imshow(image, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="nearest")
    ax.figure.colorbar(drawn, ax=ax, label="weight")
    ax.set(xticks=[], yticks=[])
    return ax


def _draw_bars(w: NDArray[np.float64], labels: Any, ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    places = np.arange(len(w))
    ax.barh(places, w, color=[SIDE_COLOURS[int(value > 0)] for value in w])
    ax.set_yticks(places, short_names(labels, TICK_WIDTH), parse_math=False)
    ax.axvline(0, color="0.15", linewidth=0.8)
    ax.set(xlabel="weight", ylim=(len(w) - 0.4, -0.6))
    return ax
