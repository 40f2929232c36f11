"""From what users pass to what the core reads, with at most one conversion."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from centroda import _core
from centroda._frames import refuse_objects, refuse_times
from centroda._tensors import BFLOAT16, from_tensor

Matrix = Any  # a NumPy array, or a SciPy CSR matrix or array

_NATIVE = (np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.uint8))
_NARROW = (np.dtype(np.int8), np.dtype(np.float16), BFLOAT16)

# float32 holds whole numbers up to 2**24, but it also rounds their products with a coefficient to
# 24 bits, and then neighbours get the same score. Numbers of 16 bits leave 8 to spare: a product is
# off by at most 1/256 of what a step of 1 adds.
_MOST_WHOLE_IN_FLOAT32 = 2**16


def as_matrix(
    X: Any, *, accept_sparse: bool = True, narrow: bool = False, estimator: Any = None
) -> Matrix:
    """X as contiguous float32, float64 or uint8 rows. The core finds NaN and infinity.

    With `narrow`, the rows go to nothing but the core's linear models. Those also read int8,
    float16 and bfloat16, and slices whose rows or columns are contiguous.
    """
    X = in_memory(X, accept_sparse, narrow)
    if narrow and _is_readable(X):
        return np.asarray(X)
    if sparse.issparse(X) and accept_sparse and X.ndim == 2:
        return _as_csr(X)
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        raise ValueError("X has masked values. Drop or impute them first.")
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _NATIVE):
        given, X = X, _converted(X, estimator)
        if sparse.issparse(X):  # from a pandas frame of sparse columns
            if accept_sparse and all(dtype.fill_value == 0 for dtype in given.dtypes):
                return _as_csr(X)
            return as_matrix(given.sparse.to_dense(), estimator=estimator)
    dtype = _exact_dtype(X)
    if X.dtype == dtype and X.flags.aligned and (X.flags.c_contiguous or X.flags.f_contiguous):
        return X
    return np.array(X, dtype=dtype, order="K")


def read_matrix(
    estimator: BaseEstimator,
    X: Any,
    *,
    reset: bool,
    accept_sparse: bool = True,
    narrow: bool = False,
) -> Matrix:
    """`as_matrix`, after recording (`reset`) or checking the names and number of features."""
    X = in_memory(X, accept_sparse, narrow)
    matrix = as_matrix(X, accept_sparse=accept_sparse, narrow=narrow, estimator=estimator)
    known = vars(estimator)
    unnamed = type(X) is np.ndarray and "feature_names_in_" not in known
    if unnamed and reset:
        known["n_features_in_"] = matrix.shape[1]
    elif not (unnamed and known.get("n_features_in_") == matrix.shape[1]):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    return matrix


def real_type(X: Matrix) -> type[np.floating[Any]]:
    """The type of the arithmetic on X, and of a model's coefficients."""
    return np.float64 if X.dtype == np.float64 else np.float32


def read_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    sample_weight = from_tensor(sample_weight, "sample_weight")
    if isinstance(sample_weight, np.ma.MaskedArray) and np.ma.is_masked(sample_weight):
        raise ValueError("sample_weight has masked values. Pass 0 to drop a row.")
    weights = np.asarray(sample_weight, dtype=np.float64, order="C")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {n_rows} rows. "
            "Pass one weight for each row."
        )
    if not (weights.min() >= 0 and np.isfinite(weights.sum())):
        raise ValueError(
            "sample_weight has negative, NaN or infinite values. Pass 0 to drop a row."
        )
    if not weights.any():
        raise ValueError("sample_weight is all zero. At least one weight must be non-zero.")
    return np.require(weights, requirements="A")


@contextmanager
def unchanged_on_failure(estimator: BaseEstimator) -> Iterator[None]:
    """Put the estimator back as it was if a fit fails or is interrupted."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).update(before)  # without clearing, since another thread may be predicting
        for name in vars(estimator).keys() - before.keys():
            del vars(estimator)[name]
        raise


def _is_readable(X: Any) -> bool:
    if type(X) not in (np.ndarray, np.memmap) or X.ndim != 2 or not X.size or not X.flags.aligned:
        return False
    if X.dtype not in _NATIVE + _NARROW:
        return False
    by_rows = X.strides[1] == X.itemsize and X.strides[0] >= X.shape[1] * X.itemsize
    by_columns = X.strides[0] == X.itemsize and X.strides[1] >= X.shape[0] * X.itemsize
    return bool(by_rows or by_columns or X.flags.forc)


def in_memory(X: Any, accept_sparse: bool, narrow: bool) -> Any:
    """Tensors, and matrices on disk that NumPy cannot read as it does h5py's and Zarr's arrays."""
    if type(X) is np.ndarray:
        return X
    kind = type(X)  # a data frame would answer for its columns' names
    if hasattr(kind, "obs") and hasattr(kind, "X"):
        raise TypeError("X is an AnnData object. Pass its matrix, adata.X, or one of its layers.")
    if hasattr(kind, "collect") and hasattr(kind, "collect_schema"):
        raise TypeError("X is a lazy frame, which holds no values yet. Pass X.collect().")
    if hasattr(kind, "to_memory"):  # AnnData's sparse matrix on disk
        if not accept_sparse:
            raise TypeError("X is sparse, but dense rows are needed. Pass X.to_memory().toarray().")
        return X.to_memory()
    if hasattr(kind, "create_group"):
        raise TypeError(
            f"X is a group in a file, with members {list(X)[:10]}. Pass one array, as group[name], "
            "or read a sparse matrix of AnnData's with anndata.io.read_elem(group)."
        )
    return from_tensor(X, "X", narrow=narrow)


def _converted(X: Any, estimator: Any) -> Matrix:
    """X as numbers, naming the column of a data frame that has none."""
    refuse_times(X)
    is_frame = hasattr(X, "columns") and hasattr(X, "dtypes")
    try:
        matrix = check_array(
            X, accept_sparse=is_frame, ensure_all_finite=False, estimator=estimator, input_name="X"
        )
        return matrix.astype(np.float64) if matrix.dtype == object else matrix
    except (TypeError, ValueError):
        refuse_objects(X)
        raise


def _exact_dtype(values: NDArray[Any]) -> np.dtype[Any]:
    """The type that the core reads `values` in: float32 for numbers of up to 16 bits."""
    dtype = values.dtype.newbyteorder("=")
    if dtype in _NATIVE:
        return dtype
    if dtype.kind not in "biuf":
        raise ValueError(f"X holds {values.dtype} values. Convert them to real numbers first.")
    if dtype.itemsize <= 2 or not values.size:
        return _NATIVE[0]
    most = _MOST_WHOLE_IN_FLOAT32
    small = dtype.kind in "iu" and -most <= int(values.min()) and int(values.max()) <= most
    return _NATIVE[0] if small else _NATIVE[1]


def _as_csr(X: Any) -> Matrix:
    if 0 in X.shape:
        raise ValueError(f"X has shape {X.shape}; it needs at least one row and one feature.")
    if X.format == "csc":  # SciPy's conversion trusts the indices
        _core.check_matrix(_as_csr(X.T))
    X = X.tocsr()
    dtype = _exact_dtype(X.data)
    index = np.promote_types(np.promote_types(X.indices.dtype, X.indptr.dtype), np.int32)
    arrays = [
        np.require(array, kind, ["C", "A"])
        for array, kind in ((X.data, dtype), (X.indices, index), (X.indptr, index))
    ]
    if all(new is old for new, old in zip(arrays, (X.data, X.indices, X.indptr), strict=True)):
        return X
    converted = sparse.csr_array(X.shape, dtype=dtype)
    converted.data, converted.indices, converted.indptr = arrays
    return converted
