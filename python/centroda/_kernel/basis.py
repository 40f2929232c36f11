"""The features that kernel CDA sees: a row's kernel values against the landmarks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from centroda._execution import Execution
from centroda._inputs import Matrix, real_type
from centroda._kernel.functions import Kernel, check_kernel_matrix, row_blocks, standardised
from centroda._kernel.nystroem import Whitening


@dataclass(frozen=True)
class KernelBasis:
    """A kernel, the scaling of its rows, its landmarks and, in landmark mode, their whitening.

    A precomputed kernel has no scale, origin or landmarks: `indices` picks the columns of X.
    """

    kernel: Kernel
    scale: Any
    origin: Any
    indices: Any = None
    landmarks: Any = None
    whitening: Whitening | None = None

    def on_rows(self, X: Matrix, indices: NDArray[np.intp]) -> KernelBasis:
        """The basis whose landmarks are these training rows."""
        if self.kernel.function == "precomputed":
            return replace(self, indices=indices)
        landmarks = standardised(X[indices], self.scale, self.origin)
        return replace(self, indices=indices, landmarks=landmarks)

    def whitened(self, X: Matrix) -> KernelBasis:
        """The basis of Nyström features on the same landmarks, which it puts in another order."""
        whitening = Whitening(self._checked(self._matrix(X, self.indices, Execution(0, 1))))
        return replace(self.on_rows(X, self.indices[whitening.order]), whitening=whitening)

    def training_matrix(
        self, X: Matrix, rows: NDArray[np.intp] | None, settings: Execution
    ) -> NDArray[Any]:
        """The kernel matrix of these rows, or their Nyström features. None stands for X itself."""
        if rows is None:
            return self._checked(X)
        if self.whitening is None:
            return self._checked(self._matrix(X, rows, settings))
        values = self._matrix(X, rows, settings.part(0, 0.6))
        self.whitening.apply(values, settings.part(0.6, 1))
        return values

    def dual(self, coef: NDArray[Any]) -> NDArray[Any]:
        """Weights of the training matrix's columns as weights of the kernel values."""
        return coef if self.whitening is None else self.whitening.dual(coef)

    def values(self, X: Matrix) -> NDArray[Any]:
        """Between a block of the caller's rows and the landmarks."""
        if self.kernel.function == "precomputed":
            values = X[:, self.indices]
            values = values.toarray() if sparse.issparse(values) else values
            return np.ascontiguousarray(values, dtype=real_type(X))
        return self.kernel.between(standardised(X, self.scale, self.origin), self.landmarks)

    def block_width(self, X: Matrix) -> int:
        """The most values that `values` holds for one row."""
        stays_sparse = sparse.issparse(X) and sparse.issparse(self.landmarks)
        return max(len(self.indices), 1 if stays_sparse else X.shape[1])

    def _matrix(self, X: Matrix, rows: NDArray[np.intp], settings: Execution) -> NDArray[Any]:
        values = np.empty((len(rows), len(self.indices)), dtype=real_type(X))
        for block in row_blocks(len(rows), self.block_width(X), settings):
            values[block] = self.values(X[rows[block]])
        return values

    def _checked(self, square: NDArray[Any]) -> NDArray[Any]:
        if callable(self.kernel.function) or self.kernel.function == "precomputed":
            check_kernel_matrix(square)
        return square
