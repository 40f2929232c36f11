"""An embedding, coloured by class."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from centroda._labels import read_labels
from centroda.plot._axes import axes_or_new, legend_beside, name_axes
from centroda.plot._names import LEGEND_WIDTH, short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = "os^Dv"
_MOST_IN_LEGEND = 30
_MOST_IN_A_COLUMN = 15


def plot_embedding(
    embedding: ArrayLike,
    y: ArrayLike,
    *,
    components: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw two components of an embedding by class, or histograms if it has only one.

    Parameters
    ----------
    embedding : array-like of shape (n_rows, n_components)
        For example, the result of `LFDA.transform`. A data frame's column names label the axes.
    y : array-like of shape (n_rows,)
        The class of each row. Up to 30 classes get a legend.
    components : pair of int, default=(0, 1)
        The columns to draw across and up.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from centroda import LFDA
    >>> from centroda.plot import plot_embedding
    >>> X, y = load_wine(return_X_y=True)
    >>> plot_embedding(LFDA(2).fit_transform(X, y), y).get_xlabel()
    'component 0'
    """
    points = check_array(embedding, input_name="embedding")
    n_rows, width = points.shape
    classes, labels = np.unique(read_labels(y, n_rows), return_inverse=True)
    if width > 1 and (len(components) != 2 or not all(0 <= k < width for k in components)):
        raise ValueError(
            f"components={components!r} must be two columns of the embedding, from 0 to "
            f"{width - 1}."
        )
    names = list(getattr(embedding, "columns", [f"component {k}" for k in range(width)]))
    ax = axes_or_new(ax)
    # Two columns of names share the room of one, in smaller letters.
    is_crowded = len(classes) > _MOST_IN_A_COLUMN
    shown = short_names(classes, LEGEND_WIDTH * 2 // 3 if is_crowded else LEGEND_WIDTH)
    entries: dict[Any, str] = {}

    if width == 1:
        edges = np.histogram_bin_edges(points, bins=40).tolist()
        for c, name in enumerate(shown):
            bars: Any = ax.hist(points[labels == c, 0], edges, color=f"C{c}", alpha=0.6, label=name)
            entries[bars[2][0]] = name
        name_axes(ax, names[0], "rows")
    else:
        size = float(np.clip(8000 / n_rows, 3, 25))
        for c, name in enumerate(shown):
            across, up = points[labels == c][:, list(components)].T
            marker = _MARKERS[c // 10 % len(_MARKERS)]  # the colours repeat after ten
            dots = ax.scatter(across, up, size, f"C{c}", marker=marker, alpha=0.7, lw=0, label=name)
            entries[dots] = name
        name_axes(ax, names[components[0]], names[components[1]])
    if len(classes) <= _MOST_IN_LEGEND:
        compact = {"ncols": 2, "fontsize": "x-small", "columnspacing": 0.5, "handletextpad": 0.2}
        legend_beside(
            ax,
            entries,
            title="class",
            markerscale=1 if width == 1 else (30 / size) ** 0.5,
            **(compact if is_crowded else {}),
        )
    return ax
