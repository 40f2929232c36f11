"""The projections of a problem's two sides, with its operating point."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import assert_all_finite

from centroda import _core
from centroda._inputs import Matrix, read_matrix
from centroda._kernel.functions import row_blocks
from centroda._linear.logistic import LogisticCDAClassifier
from centroda.plot._axes import SIDE_COLOURS, axes_or_new, legend_beside
from centroda.plot._problems import (
    check_cda,
    count_problems,
    of_problem,
    problem_index,
    problem_labels,
    side_names,
    side_rows,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_projections(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    problem: Any = 0,
    bins: int | ArrayLike = 40,
    ax: Axes | None = None,
) -> Axes:
    """Draw a histogram of each side's projections w·x, and the operating point between them.

    Each histogram sums to 1, so that a rare class shows. The operating point is `-intercept_`;
    unequal `priors` move the predictions' boundary away from it.

    Parameters
    ----------
    model : fitted CDAClassifier, KernelCDAClassifier or LogisticCDAClassifier
        For the last, w·x less the operating point is the log odds of two classes, or of a label.
    X : array, data frame or sparse matrix of shape (n_rows, n_features)
        Training or new rows. Those of classes outside the problem are left out.
    y : array of shape (n_rows,), or (n_rows, n_labels) for a multi-label model
    problem : int or pair of labels, default=0
        The problem, by index or by its two classes.
    bins : int or array of edges, default=40
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from centroda import CDAClassifier
    >>> from centroda.plot import plot_projections
    >>> X, y = load_iris(return_X_y=True)
    >>> plot_projections(CDAClassifier().fit(X, y), X, y, problem=(1, 2)).get_xlabel()
    'projection'
    """
    check_cda(model)
    index = problem_index(model, problem, count_problems(model))

    def project(rows: Matrix, coef: NDArray[Any], *_: Any) -> NDArray[np.float64]:
        _core.check_matrix(rows)
        w = of_problem(model, index, coef).astype(np.float64)
        return np.concatenate([rows[block] @ w for block in row_blocks(*rows.shape)])

    if isinstance(model, LogisticCDAClassifier):
        projections = project(read_matrix(model, X, reset=False), model.coef_)
    else:
        projections = model._decode(project, X)  # for a kernel model, rows are its kernel values
    assert_all_finite(projections, input_name="X")
    masks = side_rows(model, index, problem_labels(model, index, y, len(projections)))
    edges = np.histogram_bin_edges(projections[masks[0] | masks[1]], bins)
    ax = axes_or_new(ax)
    entries = {}
    for mask, name, colour in zip(masks, side_names(model, index), SIDE_COLOURS, strict=True):
        shares = np.histogram(projections[mask], edges)[0] / mask.sum()
        entries[ax.stairs(shares, edges, fill=True, color=colour, alpha=0.6, label=name)] = name
    cut = -of_problem(model, index, model.intercept_)
    ax.axvline(cut, color="0.15", linestyle="--", label="operating point")
    ax.set(xlabel="projection", ylabel="share of the side's rows")
    legend_beside(ax, entries)
    return ax
