"""Where a plot goes, and the look that the CDA plots share."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIDE_COLOURS = ("C0", "C1")  # negative, positive


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "centroda.plot needs matplotlib. Install the plot extra: pip install '.[plot]'",
            name=error.name,
        ) from error
    return pyplot.subplots(layout="constrained")[1]


def legend_beside(ax: Axes, markerscale: float = 1.0) -> None:
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, markerscale=markerscale)
