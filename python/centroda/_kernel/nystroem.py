"""Nyström features: coordinates in the span of the landmarks."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, get_blas_funcs, lapack

from centroda._execution import Execution
from centroda._kernel.functions import centred, row_blocks

# LAPACK cannot be interrupted, so it gets this many columns at a time.
_PANEL = 512


class Whitening:
    """z = L⁻¹ (k - mean k), for a row's kernel values k and the landmarks' centred kernel L Lᵀ.

    L is a pivoted Cholesky factor, so it is cheap, triangular, and leaves out landmarks that add
    only rounding. The landmarks must be taken in `order`.
    """

    def __init__(self, landmark_kernel: NDArray[Any]) -> None:
        real = landmark_kernel.dtype
        noise = 100 * np.finfo(real).eps * np.abs(landmark_kernel).max()
        factor, self.order = _pivoted_cholesky(centred(landmark_kernel.astype(np.float64)), noise)
        rank = len(factor)
        self._inverse = np.zeros(landmark_kernel.shape, dtype=real, order="F")
        self._inverse[:rank, :rank] = _invert_lower(factor)

    def apply(self, values: NDArray[Any], settings: Execution) -> None:
        """Turn C-ordered kernel values into features, in place."""
        (multiply,) = get_blas_funcs(("trmm",), (values,))
        for rows in row_blocks(len(values), values.shape[1], settings):
            block = values[rows]
            block -= block.mean(axis=1, keepdims=True)
            block[:] = multiply(1.0, self._inverse, block.T, lower=1, overwrite_b=1).T

    def dual(self, coef: NDArray[Any]) -> NDArray[Any]:
        """Weights of the features as weights of the kernel values."""
        dual = coef @ self._inverse
        dual -= dual.mean(axis=1, keepdims=True)
        return dual


def _pivoted_cholesky(gram: NDArray[Any], noise: float) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """L, and an order of the rows whose first ones have the block L Lᵀ. The rest are in their span.

    A panel is the rows that are least explained so far. It gives only pivots within a factor of 100
    of the largest, since a small one would magnify the rounding of the rows outside it.
    """
    factor, unexplained = np.zeros(gram.shape), gram.diagonal().copy()
    chosen, rest = np.arange(0), np.arange(len(gram))
    while len(rest) and (largest := unexplained[rest].max()) > noise:
        rest = rest[np.argsort(-unexplained[rest], kind="stable")]
        known = factor[rest, : len(chosen)]
        panel = gram[np.ix_(rest[:_PANEL], rest)].T
        panel = (
            blas.dgemm(-1, known.T, known[:_PANEL].T, 1, panel, trans_a=1) if known.size else panel
        )
        block, pivots, rank, _ = lapack.dpstrf(panel[:_PANEL], max(noise, largest / 100), lower=1)
        if rank == 0:
            break
        pivots = pivots[:rank] - 1
        columns = blas.dtrsm(1, block[:rank, :rank], panel[:, pivots], side=1, lower=1, trans_a=1)
        factor[rest, len(chosen) : len(chosen) + rank] = columns
        unexplained[rest] -= np.einsum("ij,ij->i", columns, columns)
        chosen, rest = np.concatenate([chosen, rest[pivots]]), np.delete(rest, pivots)
    return np.tril(factor[chosen, : len(chosen)]), np.concatenate([chosen, rest])


def _invert_lower(factor: NDArray[Any]) -> NDArray[Any]:
    """In place, a band of rows at a time."""
    for start in range(0, len(factor), _PANEL):
        band, before = slice(start, start + _PANEL), slice(start)
        factor[band, band] = lapack.dtrtri(factor[band, band], lower=1)[0]
        if start:
            product = blas.dtrmm(-1, factor[before, before].T, factor[band, before].T)
            factor[band, before] = blas.dtrmm(1, factor[band, band], product.T, lower=1)
    return factor
