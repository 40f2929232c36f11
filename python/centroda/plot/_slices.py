"""The scores of `cross_validate_many` over the slices of X."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from centroda import _parameters as parameters
from centroda._validation.p_values import best_of
from centroda._validation.result import ManyScores
from centroda.plot._axes import axes_or_new, legend_beside

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCORE_NAMES = {"roc_auc": "ROC AUC", "neg_log_loss": "negative log-loss"}


def plot_slices(
    result: ManyScores,
    *,
    times: ArrayLike | None = None,
    level: float = 0.05,
    subset: int | None = None,
    column: int | None = None,
    frequencies: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean score of each slice's model on its own slice.

    With permutations, a band holds the middle `1 - level` of each slice's permuted scores. The
    slices above the dashed line have a corrected p-value of at most `level`, and are marked. Each
    cluster whose p-value is at most `level` is shaded.

    Slices of two axes are drawn as a map, with the second along the bottom. Clusters are then
    outlined, and dots mark the corrected p-values.

    Parameters
    ----------
    result : ManyScores
        What `cross_validate_many` returned for an X with slices.
    times : array of shape (n_slices,), optional
        Each slice's place on the axis, such as MNE's `epochs.times`; by default, its number.
    level : float, default=0.05
        The significance level.
    subset, column : int, optional
        Which to draw, if the result has several.
    frequencies : array, optional
        As `times`, for the first of two axes of slices.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> from centroda import LogisticCDAClassifier, cross_validate_many
    >>> from centroda.plot import plot_slices
    >>> X, y = np.random.default_rng(0).normal(size=(40, 4, 6)), np.arange(40) % 2
    >>> plot_slices(cross_validate_many(LogisticCDAClassifier(), X, y)).get_ylabel()
    'accuracy'
    """
    picked = _picked(result, "slice", subset, column)
    level = parameters.level("level", level)
    if "slice 2" in result.axes:
        return _plot_map(result, picked, times, frequencies, level, axes_or_new(ax))
    if frequencies is not None:
        raise ValueError(f"{result!r} has one axis of slices, so it takes no frequencies.")
    places = _places("times", times, len(result.scores))
    own = (np.arange(len(places)),) * (1 + ("test slice" in result.axes)) + picked
    scores = result.mean_scores[own]

    ax = axes_or_new(ax)
    ax.plot(places, scores, color="C0", marker="o" if len(places) == 1 else "", label="score")
    if result.permutation_scores is not None and result.corrected_p_values is not None:
        null = result.permutation_scores
        low, high = np.nanquantile(null[own], [level / 2, 1 - level / 2], axis=-1)
        band = f"{100 * (1 - level):g}% of permutations"
        ax.fill_between(places, low, high, color="0.5", alpha=0.25, linewidth=0, label=band)
        if (bar := _score_to_beat(best_of(null), level)) is not None:
            ax.axhline(bar, color="0.3", linestyle="--", linewidth=1, label="corrected threshold")
        if (found := result.corrected_p_values[own] <= level).any():
            label = f"corrected p ≤ {level:g}"
            ax.plot(places[found], scores[found], "o", color="C1", ms=4, label=label)
        _shade_clusters(ax, result, own, _edges(places), level)
        legend_beside(ax)
    ax.set(xlabel="slice" if times is None else "time", ylabel=_score_name(result))
    ax.locator_params(axis="x", integer=times is None, min_n_ticks=1)
    return ax


def plot_generalization(
    result: ManyScores,
    *,
    times: ArrayLike | None = None,
    level: float = 0.05,
    subset: int | None = None,
    column: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean score of each slice's model on every slice, as a matrix.

    With permutations, white is their mean score, and the cells whose corrected p-value is at most
    `level` are outlined.

    Parameters
    ----------
    result : ManyScores
        What `cross_validate_many` returned with `generalize=True`.
    times, level, subset, column, ax
        As in `plot_slices`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> from centroda import LogisticCDAClassifier, cross_validate_many
    >>> from centroda.plot import plot_generalization
    >>> X, y = np.random.default_rng(0).normal(size=(40, 4, 6)), np.arange(40) % 2
    >>> result = cross_validate_many(LogisticCDAClassifier(), X, y, generalize=True)
    >>> plot_generalization(result).get_xlabel()
    'test slice'
    """
    cells: Any = (slice(None), slice(None), *_picked(result, "test slice", subset, column))
    if "slice 2" in result.axes:
        raise ValueError(f"{result!r} has two axes of slices, and a matrix can show only one.")
    edges = _edges(_places("times", times, len(result.scores)))
    level = parameters.level("level", level)

    ax = axes_or_new(ax)
    _draw_cells(ax, result, cells, edges, edges)
    if result.corrected_p_values is not None:
        _outline(ax, result.corrected_p_values[cells] <= level, edges, edges)
    noun, limits = "slice" if times is None else "time", (edges[0], edges[-1])
    ax.set(xlabel=f"test {noun}", ylabel=f"training {noun}", xlim=limits, ylim=limits, aspect=1)
    ax.locator_params(integer=times is None, min_n_ticks=1, nbins=6)
    return ax


def _plot_map(
    result: ManyScores,
    picked: tuple[int, ...],
    times: Any,
    frequencies: Any,
    level: float,
    ax: Axes,
) -> Axes:
    heights = _places("frequencies", frequencies, result.scores.shape[0])
    places = _places("times", times, result.scores.shape[1])
    cells = (
        tuple(np.indices(result.scores.shape[:2])) * (1 + ("test slice" in result.axes)) + picked
    )
    _draw_cells(ax, result, cells, _edges(places), _edges(heights))
    if result.cluster_p_values is not None and result.corrected_p_values is not None:
        _outline(ax, result.cluster_p_values[cells] <= level, _edges(places), _edges(heights))
        up, along = np.nonzero(result.corrected_p_values[cells] <= level)
        ax.plot(places[along], heights[up], ".", color="0.1", ms=3)
    ax.set(
        xlabel="slice 2" if times is None else "time",
        ylabel="slice" if frequencies is None else "frequency",
    )
    ax.locator_params(axis="x", integer=times is None, min_n_ticks=1)
    ax.locator_params(axis="y", integer=frequencies is None, min_n_ticks=1)
    return ax


def _shade_clusters(ax: Axes, result: ManyScores, own: Any, edges: Any, level: float) -> None:
    if result.clusters is None or result.cluster_p_values is None:
        return
    found = np.pad(result.cluster_p_values[own] <= level, 1)
    for count, (first, end) in enumerate(np.flatnonzero(np.diff(found)).reshape(-1, 2)):
        label = None if count else f"cluster p ≤ {level:g}"
        ax.axvspan(edges[first], edges[end], color="C1", alpha=0.15, lw=0, zorder=0, label=label)


def _draw_cells(ax: Axes, result: ManyScores, cells: Any, across: Any, up: Any) -> None:
    """`across` and `up` are the cells' edges."""
    scores = result.mean_scores[cells]
    mesh = ax.pcolormesh(across, up, scores, rasterized=True, **_colours(result, scores, cells))
    ax.figure.colorbar(mesh, ax=ax, label=_score_name(result))


def _outline(ax: Axes, found: NDArray[np.bool_], across: Any, up: Any) -> None:
    found = np.pad(found, 1)
    row, left = np.nonzero(np.diff(found[:, 1:-1], axis=0))
    ax.hlines(up[row], across[left], across[left + 1], color="0.1", linewidth=1)
    bottom, side = np.nonzero(np.diff(found[1:-1], axis=1))
    ax.vlines(across[side], up[bottom], up[bottom + 1], color="0.1", linewidth=1)


def _picked(result: ManyScores, needed: str, subset: Any, column: Any) -> tuple[int, ...]:
    """The index on each axis that follows those of the slices."""
    if not isinstance(result, ManyScores):
        raise TypeError(
            f"This plot needs the result of cross_validate_many, not a {type(result).__name__}."
        )
    if needed not in result.axes:
        remedy = "X of rows by features by slices" if needed == "slice" else "generalize=True"
        raise ValueError(f"{result!r} has no {needed}s. Pass {remedy} to cross_validate_many.")
    if "slice 3" in result.axes:
        raise ValueError(f"{result!r} has more than two axes of slices, which cannot be drawn.")
    lengths = dict(zip(result.axes, result.scores.shape, strict=False))
    picked = []
    for name, given in (("subset", subset), ("column", column)):
        count = lengths.get(name, 1)
        if given is None and count > 1:
            raise ValueError(f"The result has {count} {name}s. Choose one, as in {name}=0.")
        if (place := 0 if given is None else parameters.integer(name, given, 0)) >= count:
            raise ValueError(f"{name}={given!r} must be from 0 to {count - 1}.")
        if name in lengths:
            picked.append(place)
    return tuple(picked)


def _places(name: str, given: Any, n_slices: int) -> NDArray[Any]:
    places = np.arange(n_slices) if given is None else np.asarray(given)
    usable = places.shape == (n_slices,) and places.dtype.kind in "iuf"
    if not (usable and np.isfinite(places).all() and (places[1:] > places[:-1]).all()):
        raise ValueError(f"{name} must be {n_slices} rising numbers, one for each slice.")
    return places.astype(np.float64)


def _score_name(result: ManyScores) -> str:
    return _SCORE_NAMES.get(result.scoring, result.scoring.replace("_", " "))


def _score_to_beat(best: NDArray[np.float64], level: float) -> float | None:
    """A score above the k-th largest of n has a p-value of at most k / (n + 1)."""
    falling = np.sort(best[~np.isnan(best)])[::-1]
    beaten = falling[np.arange(1, len(falling) + 1) / (len(falling) + 1) <= level]
    return float(beaten[-1]) if beaten.size else None


def _edges(places: NDArray[np.float64]) -> NDArray[np.float64]:
    halves = np.diff(places) / 2 if len(places) > 1 else np.array([0.5])
    return np.r_[places[0] - halves[0], places + np.append(halves, halves[-1])[: len(places)]]


def _colours(result: ManyScores, scores: NDArray[np.float64], cells: Any) -> dict[str, Any]:
    """Red above chance and blue below it, where chance is known."""
    if result.permutation_scores is None and result.scoring != "roc_auc":
        return {}
    null = result.permutation_scores
    chance = 0.5 if null is None else np.nanmean(null[cells])
    reach = np.nanmax(np.abs(scores - chance), initial=1e-3)
    return {"cmap": "RdBu_r", "vmin": chance - reach, "vmax": chance + reach}
