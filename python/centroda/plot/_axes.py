"""Where a plot goes, and the look that the plots share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from centroda.plot._names import AXIS_WIDTH, LEGEND_WIDTH, short_names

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


def legend_beside(ax: Axes, names: dict[Any, str] | None = None, **options: Any) -> None:
    """A legend of all that is labelled. `names` are users' text, for some of the artists.

    matplotlib would leave out a name that starts with _, and read one with $ as mathematics.
    """
    entries = dict(names or {})
    for artist, label in zip(*ax.get_legend_handles_labels(), strict=True):
        entries.setdefault(artist, label)
    widest = max(len(line) for label in entries.values() for line in label.split("\n"))
    if widest > LEGEND_WIDTH * 2 // 3:
        options.setdefault("fontsize", "small" if widest <= LEGEND_WIDTH + 1 else "x-small")
    legend = ax.legend(
        list(entries),
        [""] * len(entries),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
        **options,
    )
    for text, label in zip(legend.get_texts(), entries.values(), strict=True):
        text.set(text=label, parse_math=False)


def name_axes(ax: Axes, across: Any, up: Any) -> None:
    across, up = short_names([across, up], AXIS_WIDTH)
    ax.set_xlabel(across, parse_math=False)
    ax.set_ylabel(up, parse_math=False)
