"""Files without a header: npy, npz and svmlight."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap, read_array
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from centroda._cli.streams import is_compressed, read_text, seekable
from centroda._tables.columns import Columns
from centroda._tables.request import Data, Request, listing, not_found

SVMLIGHT_LABEL = "label"

_MOST_FEATURES = 2**31 - 2
_PAST_THE_LIMIT = (
    f"It has an index past the limit of 2^31 - 2 features, {_MOST_FEATURES}. Number its features "
    "without gaps, or hash them to fewer bits."
)
_MULTI_LABEL = re.compile(rb"^[ \t]*[-+\d.]+(,[-+\d.]+)+\s", re.MULTILINE)


def read_label_file(request: Request) -> NDArray[Any]:
    return _vector(_npy_array(request))


def read_npy(request: Request) -> Data:
    """Columns are named by their position. A matrix of features alone stays on the disk."""
    matrix = _matrix(_npy_array(request))
    width = matrix.shape[1]
    columns = Columns(None, width)
    labels, kept = columns.find(request.labels), columns.find(request.kept)
    others = {*labels, *(column for name in request.ignored for column in columns.find([name]))}
    for names in (request.spare, request.kept):
        if width - len(others) != request.n_features:
            others.update(column for name in names for column in columns.matching(name))
    return Data(
        np.delete(matrix, [*others], axis=1) if others else matrix,
        [_whole(matrix[:, column]) for column in labels],
        kept=[_whole(matrix[:, column]) for column in kept],
    )


def read_npz(request: Request) -> Data:
    with seekable(request) as file, _as_numpy("npz"):
        arrays = NpzFile(file)
        named = (*request.labels, *request.ignored, *request.kept)
        names = [name for name in arrays.files if name not in (*named, *request.spare)]
        absent = [name for name in named if name not in arrays.files]
        vectors = {n: arrays[n] for n in (*request.labels, *request.kept) if n not in absent}
        if {"format", "shape", "data"} <= set(arrays.files):
            file.seek(0)
            matrices = [sparse.load_npz(file)]
        elif "X" in names:
            matrices = [arrays["X"]]
        else:
            matrices = [array for array in (arrays[name] for name in names) if np.ndim(array) == 2]
    if absent:
        raise not_found("array", absent[0], arrays.files)
    if len(matrices) != 1:
        raise ValueError(
            f"It holds {listing(arrays.files)}. The features must be the array 'X', or the only "
            "matrix that --label and --ignore leave."
        )
    X = matrices[0] if sparse.issparse(matrices[0]) else _matrix(matrices[0])
    kept = [_vector(vectors[name]) for name in request.kept]
    if any(column.shape != X.shape[:1] for column in kept):
        raise ValueError(f"--keep must name an array with one value for each of {X.shape[0]} rows.")
    return Data(X, [_vector(vectors[name]) for name in request.labels], kept=kept)


def read_svmlight(request: Request) -> Data:
    if request.ignored or request.kept or any(name != SVMLIGHT_LABEL for name in request.labels):
        raise ValueError(
            "An svmlight file has no named columns. Leave out --label, --ignore and --keep."
        )
    text = read_text(request, errors="replace")  # only a comment can hold more than ASCII
    try:
        X, y = load_svmlight_file(io.BytesIO(text), zero_based=True)
    except OverflowError:
        raise ValueError(_PAST_THE_LIMIT) from None
    except ValueError as error:
        if _MULTI_LABEL.search(text):
            raise ValueError(
                "It is multi-label svmlight, which is not read. Give each line one label, and pass "
                "any others as files with --label."
            ) from None
        raise ValueError(
            f"Each line must read LABEL INDEX:VALUE ..., in numbers: {error}"
        ) from None
    if not X.shape[0]:
        raise ValueError("It is empty.")
    first = _first_index(X, request)
    width = X.shape[1] - first if request.n_features is None else request.n_features
    if width > _MOST_FEATURES:
        raise ValueError(_PAST_THE_LIMIT)
    X.resize(X.shape[0], max(X.shape[1], first + width))
    kept = X[:, first : first + width]
    if kept.nnz < X.nnz:
        request.warn(
            f"{X.nnz - kept.nnz} values have an index outside {first} to {first + width - 1}, "
            "the model's features, and are left out."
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


def _npy_array(request: Request) -> NDArray[Any]:
    if request.is_file and not is_compressed(request.path):
        with _as_numpy("npy"):
            return open_memmap(request.path, "r")
    with seekable(request) as file, _as_numpy("npy"):
        return read_array(file)


@contextmanager
def _as_numpy(kind: str) -> Iterator[None]:
    """NumPy's errors, less its advice on options that the command lacks."""
    try:
        yield
    except (
        *(ValueError, TypeError, SyntaxError, TokenError, OverflowError),  # from an array's header
        *(zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError),  # from the archive
    ) as error:
        if re.search("Python objects|Object arrays", str(error)):
            raise ValueError(
                "It holds pickled Python objects, which are not read. Save numbers, or text as "
                "array.astype(str)."
            ) from None
        cause = str(error).partition("\n")[0][:200]
        raise ValueError(f"It is damaged, or no {kind} file: {cause}") from None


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


def _whole(values: NDArray[Any]) -> NDArray[Any]:
    """Labels that were stored among real numbers, so that 3 is not written as 3.0."""
    is_whole = (
        values.dtype.kind == "f" and (np.abs(values) < 2.0**53).all() and not (values % 1).any()
    )
    return values.astype(np.int64) if is_whole else np.array(values)
