"""Files without a header: npy, npz and svmlight."""

from __future__ import annotations

import warnings
import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from centroda._cli.request import Data, Request, listing, not_found

SVMLIGHT_LABEL = "label"


def read_label_file(request: Request) -> NDArray[Any]:
    return _vector(open_memmap(request.path, "r"))


def read_npy(request: Request) -> Data:
    """Columns are named by their position. A matrix of features alone stays on the disk."""
    matrix = _matrix(open_memmap(request.path, "r"))
    width = matrix.shape[1]
    labels = [_position(name, width) for name in request.labels]
    others = [*labels, *(_position(name, width) for name in request.ignored)]
    if width - len(set(others)) != request.n_features:
        others += [_position(name, width) for name in request.spare if _is_position(name, width)]
    X = np.delete(matrix, others, axis=1) if others else matrix
    return Data(X, [_whole(matrix[:, column]) for column in labels])


def read_npz(request: Request) -> Data:
    try:
        with request.path.open("rb") as file, NpzFile(file) as arrays:
            for name in (*request.labels, *request.ignored):
                if name not in arrays.files:
                    raise not_found("array", name, arrays.files)
            labels = [_vector(arrays[name]) for name in request.labels]
            if {"format", "shape", "data"} <= set(arrays.files):
                return Data(sparse.load_npz(request.path), labels)
            others = {*request.labels, *request.ignored, *request.spare}
            names = [name for name in arrays.files if name not in others]
            matrices = ["X"] if "X" in names else [n for n in names if np.ndim(arrays[n]) == 2]
            if len(matrices) != 1:
                raise ValueError(
                    f"It holds {listing(arrays.files)}. The features must be the array 'X', or "
                    "the only matrix that --label and --ignore leave."
                )
            return Data(_matrix(arrays[matrices[0]]), labels)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError) as error:
        raise ValueError(f"It is damaged, or no npz file: {error}") from None


def read_svmlight(request: Request) -> Data:
    if request.ignored or any(name != SVMLIGHT_LABEL for name in request.labels):
        raise ValueError("An svmlight file has no named columns. Leave out --label and --ignore.")
    try:
        X, y = load_svmlight_file(str(request.path), zero_based=True)
    except (ValueError, OverflowError, EOFError) as error:
        raise ValueError(
            f"Each line must read LABEL INDEX:VALUE ..., in numbers: {error}"
        ) from None
    first = _first_index(X, request)
    width = X.shape[1] - first if request.n_features is None else request.n_features
    X.resize(X.shape[0], max(X.shape[1], first + width))
    kept = X[:, first : first + width]
    if kept.nnz < X.nnz:
        warnings.warn(
            f"{X.nnz - kept.nnz} values of {request.path} have an index outside {first} to "
            f"{first + width - 1}, the model's features, and are left out.",
            stacklevel=1,
        )
    return Data(kept, [_whole(y) for _ in request.labels], first_index=first)


def _first_index(X: Any, request: Request) -> int:
    """A file that happens not to use feature 0 looks as if it counted from 1."""
    if request.first_index is not None:
        return request.first_index
    if (X.indices == 0).any():
        return 0
    if request.n_features in (None, X.shape[1] - 1):
        return 1
    raise ValueError("Its indices could start at 0 or at 1. Pass --first-index 0 or 1.")


def _matrix(array: Any) -> NDArray[Any]:
    array = np.asarray(array)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise ValueError(
            f"It holds {array.dtype} values of shape {array.shape}, but the features must be "
            "numbers, as rows by columns."
        )
    return array


def _vector(array: Any) -> NDArray[Any]:
    array = np.array(array)
    return array[:, 0] if array.shape[1:] == (1,) else array


def _is_position(name: str, width: int) -> bool:
    return name.removeprefix("-").isdecimal() and -width <= int(name) < width


def _position(name: str, width: int) -> int:
    if not _is_position(name, width):
        raise ValueError(
            f"It has no column {name!r}. Give a position from 0 to {width - 1} (-1 is the last), "
            "or an npy file of labels."
        )
    return int(name) % width


def _whole(values: NDArray[Any]) -> NDArray[Any]:
    """Labels that were stored among real numbers, so that 3 is not written as 3.0."""
    is_whole = (
        values.dtype.kind == "f" and (np.abs(values) < 2.0**53).all() and not (values % 1).any()
    )
    return values.astype(np.int64) if is_whole else np.array(values)
