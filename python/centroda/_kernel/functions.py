"""Kernel values, a block of rows at a time, and the checks of a kernel matrix."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances, kernel_metrics, pairwise_kernels

from centroda._execution import Execution
from centroda._inputs import Matrix, real_type

KERNEL_NAMES = (*sorted(kernel_metrics()), "precomputed")
# Moving the origin changes none of these kernels' models, so dense rows are centred for precision.
CENTRED_KERNELS = ("rbf", "laplacian", "linear")

_LIMIT_GIB = 8
_BLOCK_VALUES = 2**22


def standardised(X: Matrix, scale: NDArray[Any], origin: NDArray[Any] | None) -> Matrix:
    """A copy of the rows, as the kernel sees them."""
    real = real_type(X)
    if sparse.issparse(X):
        if origin is not None and 2 * np.count_nonzero(origin) > len(origin):
            return standardised(X.toarray(), scale, origin)
        rows = sparse.csr_array(X, dtype=real, copy=True)
        rows.sum_duplicates()
        if origin is not None:
            ones = sparse.csr_array(np.ones((X.shape[0], 1), dtype=real))
            rows = rows - ones @ sparse.csr_array(origin[None], dtype=real)
        rows.data *= scale[rows.indices]
        return rows
    rows = np.array(X, dtype=real, order="C")
    if origin is not None:
        rows -= origin
    rows *= scale.astype(real)
    return rows


class Kernel(NamedTuple):
    function: str | Callable[[Any, Any], Any]
    gamma: float
    degree: int
    coef0: float

    def between(self, rows: Matrix, landmarks: Matrix) -> NDArray[Any]:
        """The kernel values of standardised rows, shape (n_rows, n_landmarks)."""
        dense = not sparse.issparse(landmarks)
        if dense and sparse.issparse(rows):
            rows = rows.toarray()
        if callable(self.function):
            values = self.function(rows, landmarks)
            values = values.toarray() if sparse.issparse(values) else np.asarray(values)
            if values.shape != (rows.shape[0], landmarks.shape[0]):
                raise ValueError(
                    f"kernel(A, B) must return a matrix of A's {rows.shape[0]} rows by B's "
                    f"{landmarks.shape[0]} rows, but returned shape {values.shape}."
                )
        elif self.function == "rbf" and dense:
            values = self._dense_rbf(rows, landmarks)
        else:
            if self.function in ("chi2", "additive_chi2"):  # these take no sparse rows
                rows, landmarks = (
                    m.toarray() if sparse.issparse(m) else m for m in (rows, landmarks)
                )
            options = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
            values = pairwise_kernels(rows, landmarks, self.function, filter_params=True, **options)
        if not np.isfinite(values).all():
            raise ValueError(
                "The kernel gave NaN or infinity. Check X for such values, and lower gamma or "
                "degree if it overflows."
            )
        return np.ascontiguousarray(values, dtype=real_type(landmarks))

    def _dense_rbf(self, rows: NDArray[Any], landmarks: NDArray[Any]) -> NDArray[Any]:
        """scikit-learn widens float32 rows to float64, which centred rows do not need."""
        values = (rows * (2 * self.gamma)) @ landmarks.T
        values -= self.gamma * np.einsum("ij,ij->i", rows, rows)[:, None]
        values -= self.gamma * np.einsum("ij,ij->i", landmarks, landmarks)
        # The floor keeps subnormal numbers, which are slow, out of the passes.
        return np.exp(np.clip(values, -40, 0, out=values), out=values)


def row_blocks(n_rows: int, width: int, settings: Execution | None = None) -> Iterator[slice]:
    """Blocks of rows of `width` values that take tens of megabytes, with progress between."""
    step = max(1, _BLOCK_VALUES // width)
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))
        if settings is not None and settings.progress is not None:
            settings.progress(min(1.0, (start + step) / n_rows))


def median_gamma(rows: Matrix) -> float:
    """1 / (2 · 0.1 · median squared distance), over the pairs of distinct rows."""
    squared = euclidean_distances(rows.astype(np.float64), squared=True)
    apart = squared[squared > 1e-12 * squared.max()]
    return 1 / (0.2 * float(np.median(apart))) if apart.size else 1.0


def check_kernel_size(n_rows: int, n_columns: int, real: type[np.floating[Any]]) -> None:
    """Landmarks also need a few square matrices in float64."""
    value_bytes = np.dtype(real).itemsize
    whitening = 24 * n_columns**2 if n_columns < n_rows else 0
    size = (n_rows * n_columns * value_bytes + whitening) / 2**30
    if size > _LIMIT_GIB:
        raise ValueError(
            f"A kernel matrix of {n_rows} x {n_columns} would take {size:.1f} GiB, and the limit "
            f"is {_LIMIT_GIB} GiB. Pass n_landmarks={affordable_landmarks(n_rows, real)} or fewer."
        )


def affordable_landmarks(n_rows: int, real: type[np.floating[Any]]) -> int:
    half_limit = _LIMIT_GIB * 2**29
    return max(1, min(10_000, half_limit // (n_rows * np.dtype(real).itemsize)))


def check_kernel_matrix(matrix: NDArray[Any]) -> None:
    """Refuse what is plainly no kernel, judging by a few hundred evenly spaced rows.

    Only differences of rows matter to CDA, so it is the centred matrix that must be
    positive semi-definite.
    """
    step = -(-len(matrix) // 400)
    part = np.array(matrix[::step, ::step], dtype=np.float64)
    if not np.isfinite(part).all():
        return  # the core names the entry
    rounding = len(part) * np.finfo(real_type(matrix)).eps * np.abs(part).max()
    if np.abs(part - part.T).max() > 1e-3 * np.ptp(part) + rounding:
        raise ValueError(
            "The kernel matrix is not symmetric. Pass the kernel between the training rows and "
            "themselves, in the same order."
        )
    eigenvalues = np.linalg.eigvalsh(centred(part))
    if eigenvalues[0] < -(0.1 * eigenvalues[-1] + rounding):
        raise ValueError(
            f"The kernel matrix is indefinite: its eigenvalues run from {eigenvalues[0]:.3g} to "
            f"{eigenvalues[-1]:.3g}, and a kernel's are not negative. If it holds distances D, "
            "pass np.exp(-gamma * D**2)."
        )


def centred(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """In place, the kernel of the same rows less their mean."""
    matrix -= matrix.mean(axis=0)
    matrix -= matrix.mean(axis=1, keepdims=True)
    return matrix
