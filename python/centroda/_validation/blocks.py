"""The slices of X and the subsets of its features, cut into blocks that fit the memory."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from centroda._inputs import Matrix, as_matrix
from centroda._tensors import from_tensor

Indices = NDArray[np.int32]


class Block(NamedTuple):
    slices: list[Matrix]
    test_slices: list[Matrix]  # none: each model is scored on its own slice
    subsets: list[Indices]  # none: all features

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.slices), len(self.test_slices) or 1, len(self.subsets) or 1


class Views:
    """All that the models see of X. `shape` counts the slices, test slices and subsets."""

    def __init__(self, X: Any, features: Any, generalize: bool) -> None:
        if not isinstance(generalize, bool | np.bool_):
            raise ValueError(f"generalize={generalize!r} must be True or False.")
        self.X = _read(X)
        self.n_rows, self.n_features = self.X.shape[:2]
        self._slice_shape = self.X.shape[2:]
        if generalize and not self._slice_shape:
            raise ValueError(
                f"generalize=True needs X of rows by features by slices, but X has shape "
                f"{self.X.shape}."
            )
        self.subsets = [] if features is None else _read_subsets(features, self.n_features)
        self.generalize = bool(generalize)
        n_slices = math.prod(self._slice_shape)
        self.shape = n_slices, n_slices if generalize else 1, len(self.subsets) or 1
        # The length of each axis that the result has, by its name.
        own = {f"slice {at}" if at > 1 else "slice": n for at, n in enumerate(self._slice_shape, 1)}
        tests = {f"test {name}": n for name, n in own.items() if generalize}
        self.axes = own | tests | ({"subset": len(self.subsets)} if self.subsets else {})
        self._refuse_non_finite()

    def blocks(
        self, budget: int, n_workers: int, model_bytes: int
    ) -> Iterator[tuple[tuple[slice, ...], Block]]:
        """Each block with its place. There are enough for the workers, which hold one each.

        A model gives `model_bytes` for each test slice, which have a budget of the same size.
        """
        n_slices, n_tests, n_subsets = self.shape
        if sparse.issparse(self.X) and self.subsets:
            by_feature = self.X.tocsc()
            for place, subset in enumerate(self.subsets):
                at = slice(1), slice(1), slice(place, place + 1)
                yield at, Block([as_matrix(by_feature[:, subset])], [], [])
            return
        may_be_double = self.X.dtype.itemsize > (4 if self.X.dtype.kind == "f" else 2)
        slice_bytes = self.n_rows * self.n_features * (8 if may_be_double else 4)
        most = max(1, budget // slice_bytes // (1 + self.generalize) // n_workers)
        n_models = max(1, budget // (model_bytes + 1) // n_workers)
        of_tests = min(n_tests, most * n_workers, n_models)
        of_slices = min(most, -(-n_slices // n_workers), max(1, n_models // of_tests // n_subsets))
        own_parts = parts_of(n_slices, of_slices)
        of_subsets = min(-(-n_subsets * len(own_parts) // n_workers), n_models // of_tests)
        subset_parts = parts_of(n_subsets, of_subsets)
        for tests in parts_of(n_tests, of_tests):
            test_slices = self._slices(tests) if self.generalize else []
            for own, subsets in product(own_parts, subset_parts):
                block = Block(self._slices(own), test_slices, self.subsets[subsets])
                yield (own, tests, subsets), block

    def _slices(self, part: slice) -> list[Matrix]:
        if self.X.ndim == 2:
            return [self.X]
        places = np.unravel_index(np.arange(self.shape[0])[part], self._slice_shape)
        stack = np.ascontiguousarray(np.moveaxis(self.X, (0, 1), (-2, -1))[places])
        return [as_matrix(matrix) for matrix in stack]

    def _refuse_non_finite(self) -> None:
        """Before any work, and in the caller's coordinates. A feature in no subset may hold any."""
        X = self.X
        if X.dtype.kind != "f":
            return
        with np.errstate(all="ignore"):
            sums = np.asarray(X.sum(axis=0)).reshape(self.n_features, -1)
        suspect = ~np.isfinite(sums)
        if self.subsets and suspect.any():
            suspect[np.setdiff1d(np.arange(self.n_features), np.concatenate(self.subsets))] = False
        for feature, place in np.argwhere(suspect):
            at = [int(one) for one in np.unravel_index(place, self._slice_shape)]
            column = X[(slice(None), feature, *at)] if at else X[:, [feature]]
            where = f", slice {at[0] if len(at) == 1 else tuple(at)}" if at else ""
            values = np.ravel(column.toarray() if sparse.issparse(column) else column)
            if (rows := np.flatnonzero(~np.isfinite(values))).size:
                raise ValueError(
                    f"X contains {'NaN' if np.isnan(values[rows[0]]) else 'infinity'} in row "
                    f"{rows[0]}, feature {feature}{where}. "
                    "Drop or impute such values first."
                )


def parts_of(count: int, step: int) -> list[slice]:
    return [slice(first, first + step) for first in range(0, count, step)]


def _read(X: Any) -> Any:
    """A matrix as the core reads it, or more dimensions in any type and layout."""
    if hasattr(type(X), "get_data"):
        raise TypeError(f"X is a {type(X).__name__}. Pass its array, X.get_data().")
    X = from_tensor(X, "X")
    if isinstance(X, list | tuple):
        X = np.asarray(X)
    shape = getattr(X, "shape", ())
    if len(shape) <= 2:
        return as_matrix(X)
    if 0 in shape or sparse.issparse(X):
        raise ValueError(
            f"X has shape {tuple(shape)}. Pass rows by features, or a dense array of rows by "
            "features by slices with at least one of each."
        )
    if np.ma.is_masked(X):
        raise ValueError("X has masked values. Drop or impute them first.")
    X = np.asarray(X)
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X holds {X.dtype} values. Convert them to real numbers first.")
    return X


def _read_subsets(features: Any, n_features: int) -> list[Indices]:
    features = from_tensor(features, "features")
    if sparse.issparse(features):
        if features.ndim != 2 or features.shape[1] != n_features:
            raise ValueError(
                f"The mask in features has shape {features.shape}, but X has {n_features} "
                "features. It needs a row for each subset and a column for each feature."
            )
        mask = sparse.csr_array(features != 0)
        mask.sort_indices()
        indices, ends = mask.indices.astype(np.int32), mask.indptr.tolist()
        subsets = [indices[begin:end] for begin, end in pairwise(ends)]
    elif np.iterable(features) and not hasattr(features, "keys"):
        subsets = [_read_subset(place, own, n_features) for place, own in enumerate(features)]
    else:
        subsets = []
    if not subsets:
        raise ValueError(
            "features must be a list of one or more lists of column indices, or a sparse mask."
        )
    if empty := [place for place, subset in enumerate(subsets) if not subset.size]:
        raise ValueError(f"features[{empty[0]}] is empty. Each subset needs at least one feature.")
    return subsets


def _read_subset(place: int, given: Any, n_features: int) -> Indices:
    subset = np.asarray(given)
    if subset.dtype == bool and subset.shape == (n_features,):
        subset = np.flatnonzero(subset)
    if subset.ndim != 1 or (subset.size and subset.dtype.kind not in "iu"):
        raise ValueError(
            f"features[{place}] has shape {subset.shape} and type {subset.dtype}. Each subset is "
            f"a list of column indices, as in features=[[0, 1], [1, 2]], or {n_features} booleans."
        )
    if subset.size and not -n_features <= int(subset.min()) <= int(subset.max()) < n_features:
        raise ValueError(
            f"features[{place}] has indices from {subset.min()} to {subset.max()}, but X has "
            f"{n_features} features."
        )
    if subset.size == n_features > 2 and subset.min() >= 0 and subset.max() <= 1:
        raise ValueError(
            f"features[{place}] holds only 0 and 1. Pass a mask as booleans or as a sparse matrix."
        )
    return subset.astype(np.int32) % n_features
