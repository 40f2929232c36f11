"""Nyström features: coordinates in the span of the landmarks."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import get_blas_funcs, lapack

from centroda._execution import Execution
from centroda._kernels import centred, row_blocks


class Whitening:
    """z = L⁻¹ (k - mean k), for a row's kernel values k and the landmarks' centred kernel L Lᵀ.

    L is a pivoted Cholesky factor, so it is cheap, triangular, and leaves out landmarks that add
    only rounding. The landmarks must be taken in `order`.
    """

    def __init__(self, landmark_kernel: NDArray[Any]) -> None:
        real = landmark_kernel.dtype
        noise = 100 * np.finfo(real).eps * np.abs(landmark_kernel).max()
        gram = centred(landmark_kernel.astype(np.float64)).T
        has_spread = gram.diagonal().max() > noise
        factor, pivots, rank, _ = lapack.dpstrf(gram, tol=noise, lower=1, overwrite_a=1)
        self.order = pivots - 1
        self._inverse = np.zeros(gram.shape, dtype=real, order="F")
        if has_spread:
            self._inverse[:rank, :rank] = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=1)[0])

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
