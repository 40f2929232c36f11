"""How far a row is from every class."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import assert_all_finite

from centroda import _core
from centroda._execution import quiet_execution
from centroda._inputs import Matrix
from centroda._linear.targets import Target
from centroda._survey import Survey, survey

Frame = tuple[NDArray[np.float64], NDArray[np.float64]]

_BLOCK_VALUES = 2**20
_MOST_STRETCH = 2.0
_ROWS_FOR_UNIT = 200


class ClassMeans(NamedTuple):
    totals: NDArray[np.float64]  # of the weights
    means: NDArray[np.float64]

    def plus(self, other: ClassMeans) -> ClassMeans:
        totals = self.totals + other.totals
        shares = np.divide(other.totals, totals, out=np.zeros_like(totals), where=totals > 0)
        return ClassMeans(totals, self.means + shares[:, None] * (other.means - self.means))


class ClassCentres(NamedTuple):
    """A point for each class, among the rows (x - origin) * scales."""

    origin: NDArray[np.float64]
    scales: NDArray[np.float64]
    points: NDArray[np.float64]

    def nearest(self, X: Matrix) -> NDArray[np.float64]:
        """The distance from each row to the nearest point."""
        return np.concatenate([distances.min(axis=1) for _, distances in self.distances(X)])

    def distances(
        self, X: Matrix, rows: NDArray[np.intp] | None = None
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float64]]]:
        """Some of these rows, or of all, at a time, and their distances to every point."""
        rows = np.arange(X.shape[0]) if rows is None else rows
        points = self.points + self.origin * self.scales if sparse.issparse(X) else self.points
        for part, block in _blocks(X, rows, self.origin, self.scales, len(points)):
            yield part, euclidean_distances(block, points)


def find_frame(
    X: Matrix, labels: NDArray[np.int32], weights: NDArray[np.float64]
) -> tuple[Frame, NDArray[np.float64]]:
    """An origin and scales that even out mixed units, and give a mean squared length of 1.

    Outliers have no part in them. It also gives the weights, with 0 for outliers, which would
    drag their class's centre away. A class that has nothing else keeps them.
    """
    found = _survey(X, labels, weights)
    if found.weights is not None:
        weights = found.weights
    elif found.outliers is not None:
        inliers = weights.copy()
        inliers[found.outliers["rows"]] = 0
        found = _survey(X, labels, inliers)
        weights = np.where(np.bincount(labels, inliers)[labels] > 0, inliers, weights)
    return (found.mean, found.scale / np.sqrt(found.total_variance or 1.0)), weights


def _survey(X: Matrix, labels: NDArray[np.int32], weights: NDArray[np.float64]) -> Survey:
    present = np.unique(labels[weights > 0])
    target = Target(present, np.searchsorted(present, labels).astype(np.int32), weights, "ovr")
    return survey(X, target, {}, quiet_execution(None))


def in_unit_of(whole: Frame, frame: Frame, X: Matrix, rows: NDArray[np.intp]) -> Frame:
    """The frame of some rows, scaled so that a typical one is as long as in that of all rows.

    One far row more or less would otherwise change the unit of every distance.
    """
    sample, zero = X[rows[:: -(-len(rows) // _ROWS_FOR_UNIT)]], np.zeros((1, X.shape[1]))
    wanted, found = (
        np.median(ClassCentres(whole[0], scales, zero).nearest(sample))
        for scales in (whole[1], frame[1])
    )
    return frame[0], frame[1] * (wanted / found if wanted and found else 1)


def find_centres(
    X: Matrix,
    labels: NDArray[np.int32],
    weights: NDArray[np.float64],
    frame: Frame,
    others: ClassMeans | None = None,
) -> ClassCentres:
    """The class means, each moved outwards to the typical distance of its rows from the origin.

    Averaging shortens a mean, so in many dimensions a bland row near the origin can be closer to
    it than the class's own rows are. Moving it makes the distance one of direction, as a cosine is,
    without letting through rows that are far out in the right direction.

    If the rows are a sample, `others` are the rest. A class of no weight gets no point.
    """
    origin, scales = frame
    own, squares = measure_classes(X, labels, weights, frame)
    present, means = own.totals > 0, own.means
    if others is not None:
        means = own.plus(others._replace(means=(others.means - origin) * scales)).means
        squares += 2 * np.einsum("ij,ij->i", means, means - own.means)  # |m|² + mean |x - m|²
    means, radii = means[present], np.sqrt(squares[present].clip(0))
    lengths = np.maximum(np.linalg.norm(means, axis=1), radii / _MOST_STRETCH)
    stretches = np.divide(radii, lengths, out=np.ones_like(radii), where=lengths > 0)
    return ClassCentres(origin, scales, means * stretches[:, None])


def measure_classes(
    X: Matrix, labels: NDArray[np.int32], weights: NDArray[np.float64], frame: Frame
) -> tuple[ClassMeans, NDArray[np.float64]]:
    """In the frame, each class's mean and the mean squared length of its rows."""
    rows = np.flatnonzero(weights)
    origin, scales = frame
    totals = np.asarray(np.bincount(labels, weights), np.float64)
    means, squares = np.zeros((len(totals), X.shape[1])), np.zeros(len(totals))
    offset = origin * scales
    for part, block in _blocks(X, rows, origin, scales, 0):
        shares = weights[part] / totals[labels[part]]
        members = sparse.csr_array(
            (shares, (labels[part], np.arange(len(part)))), shape=(len(totals), len(part))
        )
        if sparse.issparse(block):
            means += (members @ block).toarray() - np.outer(members.sum(axis=1), offset)
            lengths = block.multiply(block).sum(axis=1) - 2 * (block @ offset) + offset @ offset
        else:
            means += members @ block
            lengths = np.einsum("ij,ij->i", block, block)
        squares += members @ lengths
    return ClassMeans(totals, means), squares


def _blocks(
    X: Matrix,
    rows: NDArray[np.intp],
    origin: NDArray[np.float64],
    scales: NDArray[np.float64],
    results_per_row: int,
) -> Iterator[tuple[NDArray[np.intp], Matrix]]:
    """Some of the rows at a time, scaled and in float64. Sparse ones are not centred."""
    is_sparse = sparse.issparse(X)
    if is_sparse:
        _core.check_matrix(X)
    width = X.nnz // X.shape[0] if is_sparse else X.shape[1]
    step = max(1, _BLOCK_VALUES // (width + results_per_row + 1))
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        block = X[part]
        assert_all_finite(block, input_name="X")
        if is_sparse:
            block = sparse.csr_array(block, dtype=np.float64)
            block.data *= scales[block.indices]
            block.sum_duplicates()
            yield part, block
        else:
            yield part, (block - origin) * scales
