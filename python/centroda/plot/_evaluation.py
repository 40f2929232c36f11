"""Few-shot accuracies, or paired gains, with their intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from centroda.plot._axes import axes_or_new
from centroda.plot._names import LEGEND_WIDTH, TICK_WIDTH, short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from centroda.torch import Evaluation


def plot_evaluation(
    evaluation: Evaluation, *, baseline: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each head's accuracy in points, with its 95% interval.

    Parameters
    ----------
    evaluation : Evaluation
        What `centroda.torch.evaluate` returned.
    baseline : str, optional
        Draw the other heads' gains over this one instead. Gains are paired by episode, so they
        can tell two heads apart whose own intervals overlap.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> from centroda.plot import plot_evaluation
    >>> from centroda.torch import Evaluation
    >>> result = Evaluation({"a": np.array([0.5, 0.7, 0.9]), "b": np.array([0.6, 0.9, 1.0])})
    >>> plot_evaluation(result, baseline="a").get_xlabel()
    'gain over a, in points'
    """
    if not hasattr(evaluation, "per_episode"):
        raise TypeError(
            f"This plot needs the Evaluation that centroda.torch.evaluate returns, not a "
            f"{type(evaluation).__name__}."
        )
    heads = list(evaluation.per_episode)
    if baseline is None:
        label, results = "accuracy, in points", [evaluation.accuracy(head) for head in heads]
    elif baseline in heads and len(heads) > 1:
        label = f"gain over {short_names(heads, LEGEND_WIDTH)[heads.index(baseline)]}, in points"
        heads.remove(baseline)
        results = [evaluation.gain(head, baseline) for head in heads]
    else:
        raise ValueError(f"baseline={baseline!r} must be one of two or more heads, among {heads}.")
    means, half_widths = 100 * np.array(results).T

    ax = axes_or_new(ax)
    places = np.arange(len(heads))
    # One episode gives an infinite interval, which is left undrawn.
    ax.errorbar(means, places, xerr=np.nan_to_num(half_widths, posinf=np.nan), fmt="o", capsize=4)
    if baseline is not None:
        ax.axvline(0, color="0.15", linewidth=0.8)
    ax.set_yticks(places, short_names(heads, TICK_WIDTH), parse_math=False)
    ax.set_xlabel(label, parse_math=False)
    ax.set_ylim(len(heads) - 0.5, -0.5)
    ax.grid(axis="x", color="0.9")
    return ax
