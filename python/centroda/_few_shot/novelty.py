"""How unlike the known classes a row is, and how unlike it may be."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from centroda._few_shot.batches import Batch
from centroda._few_shot.class_centres import ClassCentres
from centroda._inputs import Matrix
from centroda._warnings import warn

Weights = tuple[float, float]
Probabilities = Callable[[NDArray[np.intp]], Any]  # of the rows at these places
DISTANCE, PROBABILITY = (1.0, 0.0), (0.0, 1.0)

# The probability's share of a mixture. It is never all, since a linear model is surest of the rows
# that are farthest out.
_SHARES = 0.25, 0.5, 0.75, 0.9
# A mixture is judged at several rates, since few rows decide any one.
_RATES = 0.025, 0.05, 0.1, 0.2
# Probabilities that differ by less than this say nothing.
_LEAST_DOUBT = 0.01
# Of a distance or a probability, so that classes of equal rows are not rejected.
_ROUNDING = 1e-6
# With so few features, a row of zeros is a point like any other.
_FEW_FEATURES = 5
# A limit of this many typical distances lets in the rows of any other class.
_FAR = 10
# For each class. With fewer, a fold's model is too unlike the final one.
_LEAST_ROWS = 5
_ROWS_AT_ONCE = 500


class HeldOut(NamedTuple):
    """For each held-out row, its distance to the nearest centre and its doubt, in two columns."""

    rows: NDArray[np.intp]
    known: NDArray[np.float64]
    as_unknown: NDArray[np.float64]  # the same without the row's own class


class Gate(NamedTuple):
    """A row's novelty is a weighted sum of its distance and its doubt. Its score is minus that."""

    centres: ClassCentres
    weights: Weights
    empty_score: float | None  # of a row of zeros, unless that is like any other
    threshold: float

    def scores(self, X: Matrix, probabilities: Any) -> NDArray[np.float64]:
        """`probabilities` may be None if they have no weight."""
        scores = np.zeros(X.shape[0])
        if self.weights[0]:
            scores -= self.weights[0] * self.centres.nearest(X)
        if self.weights[1]:
            scores -= self.weights[1] * doubt(probabilities)
        if self.empty_score is not None:
            scores[_are_empty(X)] = self.empty_score
        return scores


def doubt(probabilities: Any) -> NDArray[np.float64]:
    """Minus the logarithm of each row's top probability."""
    top = np.asarray(probabilities).max(axis=1).astype(np.float64)
    return -np.log(np.fmax(top, np.finfo(np.float64).tiny))


def make_gate(
    batch: Batch,
    centres: ClassCentres,
    held_out: HeldOut,
    weights: Weights | None,
    rate: float,
    probabilities_of: Probabilities,
) -> Gate:
    """Without `weights`, they are chosen. Without held-out rows, nothing is rejected.

    `probabilities_of` gives the final model's, for some rows of the batch.
    """
    rows = held_out.rows
    if not len(rows):
        return Gate(centres, weights or DISTANCE, None, -np.inf)
    row_weights = batch.full_weights()[rows]
    weights = weights or _choose_weights(held_out, batch.places[rows], row_weights)
    if rate:
        _warn_of_poor_limit(held_out, batch, weights, rate)
    gate = Gate(centres, weights, None, -np.inf)
    # The final model may be of another kind than the folds', say in how it scales or calibrates.
    # New rows are then at least as novel to it as its own training rows are.
    parts = np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE))
    own = [gate.scores(batch.X[p], probabilities_of(p) if weights[1] else None) for p in parts]
    both = np.array([held_out.known @ weights, -np.concatenate(own)])
    if _are_rare(empty := _are_empty(batch.X), batch, rate):
        gate = gate._replace(empty_score=-2 * float(both.max()) - sum(weights))
        both[:, empty[rows]] = both.max()
    limit = max(_limit(novelty, row_weights, rate) for novelty in both) if rate else np.inf
    return gate._replace(threshold=-float(limit) - _ROUNDING * sum(weights))


def _limit(novelty: NDArray[np.float64], weights: NDArray[np.float64], rate: Any) -> Any:
    """A new row falls beyond the k-th most novel of n with the probability k / (n + 1)."""
    order = np.argsort(-novelty)
    shares = weights[order] / weights.mean()
    ranks = np.cumsum(shares) + (1 - shares) / 2
    rank, falling = np.multiply(rate, len(order) + 1), novelty[order]
    # Between two rows it is interpolated, but not towards an outlier. Of 25 normal values, the top
    # two are about a quarter as far from each other as from the median.
    nearer = falling[np.searchsorted(ranks, rank).clip(max=len(order) - 1)]
    farthest = nearer + abs(nearer - np.median(novelty)) / 4
    return np.minimum(np.interp(rank, ranks, falling), farthest)


def _warn_of_poor_limit(held_out: HeldOut, batch: Batch, weights: Weights, rate: float) -> None:
    distances = held_out.known[:, 0]
    limit, middle = (
        _limit(distances, batch.full_weights()[held_out.rows], rate),
        np.median(distances),
    )
    if weights[0] and limit > _FAR * middle > _ROUNDING:
        warn(
            f"To keep within false_rejection={rate:g}, the model must accept rows that are "
            f"{limit / middle:,.0f} times as far from their class as most, so it will miss most "
            "unknown rows. Mend the outliers of X, take logarithms, or raise false_rejection."
        )
    if not weights[0] and len(batch.places) < _LEAST_ROWS * len(batch.classes):
        warn(
            "With so few rows a class, the probabilities of held-out rows say little of new ones, "
            "and far more known rows may be rejected than false_rejection. Pass novelty='auto'."
        )


def _choose_weights(
    held_out: HeldOut, places: NDArray[np.int32], row_weights: NDArray[np.float64]
) -> Weights:
    """The mixture that catches most rows whose class is left out.

    Of those within a standard error of the best, it is the one that leans most on the distance.
    The classes count equally here, since an estimator may doubt every row of a small one.
    """
    row_weights = row_weights / np.bincount(places, row_weights)[places]
    middle, high = np.quantile(held_out.known, [0.5, 0.9], axis=0)
    spreads = np.maximum(high - middle, (_ROUNDING, _LEAST_DOUBT))
    ratio = float(spreads[0] / spreads[1])
    mixtures = [DISTANCE, *((1.0, ratio * share / (1 - share)) for share in _SHARES)]
    caught = []
    for mixture in mixtures:
        limits = _limit(held_out.known @ mixture, row_weights, _RATES)
        beyond = (held_out.as_unknown @ mixture)[:, None] > limits
        caught.append(np.average(beyond.mean(axis=1), weights=row_weights))
    best = max(caught)
    error = np.sqrt(best * (1 - best) / len(row_weights))
    return mixtures[np.argmax(caught >= best - error)]


def _are_empty(X: Matrix) -> NDArray[np.bool_]:
    if sparse.issparse(X):
        return np.diff(np.searchsorted(np.flatnonzero(X.data), X.indptr)) == 0
    return ~X.any(axis=1)


def _are_rare(empty: NDArray[np.bool_], batch: Batch, rate: float) -> bool:
    """Whether empty rows can be rejected within the rate, and without losing a class."""
    weights = batch.full_weights()
    own, totals = (np.bincount(batch.places, part) for part in (weights * empty, weights))
    is_within = own.sum() <= rate * totals.sum() and (own < totals / 2).all()
    return bool(batch.X.shape[1] > _FEW_FEATURES and is_within)
