"""The rotations from CDB0 to the final line on two features, beside LDA."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import clone

from centroda import gda
from centroda._inputs import read_matrix, read_weights
from centroda._labels import read_labels
from centroda._linear.cda import CDAClassifier
from centroda._linear.logistic import LogisticCDAClassifier
from centroda.plot._axes import SIDE_COLOURS, axes_or_new, legend_beside, name_axes
from centroda.plot._problems import (
    check_record,
    count_problems,
    is_multi_label,
    of_problem,
    problem_index,
    side_names,
    side_rows,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Line = tuple[NDArray[Any], float]  # w and b of w·x + b = 0


def plot_rotations(
    model: CDAClassifier | LogisticCDAClassifier,
    X: Any,
    y: ArrayLike,
    *,
    problem: Any = 0,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw two classes in the plane with the boundaries of CDB0, the rotations, the model and LDA.

    A model does not keep its earlier lines, so copies of it are refitted with fewer rotations. For
    distance weighting, those that raised the score show. CDA's lines lie at their operating points,
    and LDA's midway between the centroids, which are marked.

    Parameters
    ----------
    model : fitted CDAClassifier or LogisticCDAClassifier
    X : array, data frame or sparse matrix of shape (n_rows, 2)
        The training rows. A data frame's column names label the axes.
    y : array of shape (n_rows,)
    problem : int or pair of labels, default=0
        The problem, by index or by its two classes.
    sample_weight : array of shape (n_rows,), optional
        The weights that the model was fitted with.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from centroda import CDAClassifier
    >>> from centroda.plot import plot_rotations
    >>> X, y = load_iris(return_X_y=True)
    >>> plot_rotations(CDAClassifier().fit(X[:, :2], y), X[:, :2], y).get_xlabel()
    'feature 0'
    """
    check_record(model)
    if is_multi_label(model):
        raise ValueError("plot_rotations draws two classes. Fit a model to one column of y.")
    if not isinstance(model, CDAClassifier | LogisticCDAClassifier) or model.n_features_in_ != 2:
        raise ValueError(
            f"plot_rotations draws a linear model of 2 features, not a {type(model).__name__} of "
            f"{vars(model)['n_features_in_']}. Fit one to two features, or use plot_projections."
        )
    index = problem_index(model, problem, count_problems(model))
    X = read_matrix(model, X, reset=False)
    labels, weights = read_labels(y, X.shape[0]), read_weights(sample_weight, X.shape[0])
    first, *between = _earlier_lines(model, index, X, labels, weights)

    weights = np.ones(len(labels)) if weights is None else weights
    points = (X.toarray() if sparse.issparse(X) else X).astype(np.float64)[weights > 0]
    labels, weights = labels[weights > 0], weights[weights > 0]
    masks = side_rows(model, index, labels)
    centroids = np.array([np.average(points[m], axis=0, weights=weights[m]) for m in masks])
    used = masks[0] | masks[1]
    lda = _lda_direction(points[used], masks[1][used], weights[used])
    middle = centroids.mean(axis=0)

    ax = axes_or_new(ax)
    size = float(np.clip(6000 / used.sum(), 3, 22))
    entries = {}
    for mask, name, colour in zip(masks, side_names(model, index), SIDE_COLOURS, strict=True):
        across, up = points[mask].T
        entries[ax.scatter(across, up, s=size, c=colour, alpha=0.55, lw=0, label=name)] = name
    ax.plot(*centroids.T, "o-", color="0.3", lw=0.8, mfc="white", zorder=4, label="_centroids")
    names = getattr(model, "feature_names_in_", ["feature 0", "feature 1"])
    name_axes(ax, *names)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())

    def draw(line: Line, **style: Any) -> None:
        w, b = line[0].astype(np.float64), line[1]
        if w.any():  # classes with one centroid have no line
            x0, y0 = middle - w * (w @ middle + b) / (w @ w)
            ax.axline((x0, y0), slope=-w[0] / w[1] if w[1] else np.inf, **style)

    draw(first, color="0.3", linestyle=":", linewidth=1.8, label="CDB0")
    for k, line in enumerate(between):
        draw(line, color="0.55", linewidth=0.8, label="_rotations" if k else "rotations")
    draw(_line_of(model, index), color="0.1", linewidth=2.2, zorder=3, label="CDA")
    draw((lda, -lda @ middle), color="C3", linestyle="--", linewidth=1.6, zorder=3, label="LDA")
    legend_beside(ax, entries, markerscale=6 / size**0.5)
    return ax


def _line_of(model: Any, index: int) -> Line:
    return of_problem(model, index, model.coef_), of_problem(model, index, model.intercept_)


def _earlier_lines(
    model: Any, index: int, X: Any, labels: NDArray[Any], weights: NDArray[Any] | None
) -> Iterator[Line]:
    """CDB0, then each different line that stopping earlier would have given."""
    copy = clone(model).set_params(verbose=0, alpha=model.alpha_ or model.alpha)
    if isinstance(model, LogisticCDAClassifier):
        n_lines = model.n_iter_[0]
        copy.set_params(warm_start=False)
    else:
        n_lines = model.n_iter_[index]
        copy.set_params(n_null=0)
    previous, last = None, _line_of(model, index)[0]
    for rotations in range(max(1, n_lines - 1)):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # the model's own fit gave them
            copy.set_params(max_iter=rotations).fit(X, labels, weights)
        if copy.classes_.tolist() != model.classes_.tolist():
            raise ValueError(
                f"y has the classes {copy.classes_.tolist()[:10]}, but the model has "
                f"{model.classes_.tolist()[:10]}. Pass all of its training rows."
            )
        line = _line_of(copy, index)
        if previous is None or not any(np.array_equal(line[0], w) for w in (previous, last)):
            yield line
        previous = line[0]


def _lda_direction(
    points: NDArray[np.float64], positive: NDArray[np.bool_], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Found on standardised features, so that the ridge does not depend on their units."""
    spread = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1)
    delta = gda.cdb0(points / spread, positive, sample_weight=weights)
    correction = gda.lda_correction(points / spread, positive, sample_weight=weights)
    return (delta + correction @ delta) / spread
