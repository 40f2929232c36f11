"""The course of an episodic training run."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from centroda._parameters import choice, integer
from centroda.plot._axes import axes_or_new, legend_beside

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from centroda.torch import TrainingHistory


def plot_training(
    history: TrainingHistory,
    *,
    metric: str = "accuracy",
    window: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a run's accuracy or loss by episode, as a running mean over the single episodes.

    With the accuracy go the validation scores, and a ring around the one whose weights were kept.

    Parameters
    ----------
    history : TrainingHistory
        What `centroda.torch.train` returned.
    metric : {"accuracy", "loss"}, default="accuracy"
    window : int, optional
        The latest episodes that the mean covers; by default, a twentieth of the run.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from centroda.plot import plot_training
    >>> from centroda.torch import TrainingHistory
    >>> plot_training(TrainingHistory(loss=[1.6, 0.9, 0.7]), metric="loss").get_xlabel()
    'episode'
    """
    if not hasattr(history, "best_episode"):
        raise TypeError(
            f"This plot needs the TrainingHistory that centroda.torch.train returns, not a "
            f"{type(history).__name__}. For a CDA model, use plot_scores."
        )
    values = np.array(getattr(history, choice("metric", metric, ("accuracy", "loss"))))
    if len(values) == 0:
        raise ValueError(f"The history holds no {metric}. Pass the result of train.")
    window = max(1, len(values) // 20) if window is None else integer("window", window, 1)
    episodes = np.arange(1, len(values) + 1)
    sums, starts = np.append(0, values.cumsum()), np.maximum(episodes - window, 0)
    means = (sums[episodes] - sums[starts]) / (episodes - starts)

    ax = axes_or_new(ax)
    ax.plot(episodes, values, color="C0", alpha=0.2, linewidth=0.6, label="_episodes")
    ax.plot(episodes, means, color="C0", marker="o" if len(values) == 1 else "", label="training")
    if metric == "accuracy" and history.validation:
        scores, best = history.validation, history.best_episode
        ax.plot(list(scores), list(scores.values()), "o-", color="C1", ms=4, label="validation")
        if best is not None:
            ax.plot(best, scores[best], "o", color="0.15", mfc="none", ms=11, label="kept")
        legend_beside(ax)
    ax.set(xlabel="episode", ylabel="training loss" if metric == "loss" else "accuracy")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1, nbins=6)
    return ax
