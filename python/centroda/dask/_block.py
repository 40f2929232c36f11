"""A block of training rows with its labels and weights, as a worker holds it."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from centroda._inputs import Matrix, as_matrix
from centroda._labels import classes_of
from centroda._linear.targets import Target
from centroda.dask._columns import in_order


@dataclass(frozen=True)
class Summary:
    """What the client knows of a block. Summaries are equal if the block came back the same."""

    position: int  # among the blocks of X
    n_rows: int
    is_sparse: bool
    checksum: int  # of the rows, labels and weights
    classes: NDArray[Any] = field(compare=False)
    n_bytes: int = field(compare=False)


class Block:
    """Dask keeps or loses the three parts as one, and so computes them again from one source."""

    def __init__(
        self,
        dtype: np.dtype[Any],
        columns: Any,
        persisted: bool,
        index: int,
        given: Any,
        labels: NDArray[Any],
        weights: NDArray[np.float64] | None,
    ) -> None:
        rows = as_matrix(in_order(given, columns))
        # Every block is read in one precision, whatever its own values would allow.
        if (rows.dtype == np.float64) != (dtype == np.float64):
            rows = rows.astype(dtype)
        used = slice(None) if weights is None else weights != 0
        classes = classes_of(labels[used]) if len(labels[used]) else np.asarray(labels[:0])
        places = np.full(len(labels), -1, dtype=np.int32)
        places[used] = np.searchsorted(classes, labels[used])
        self._rows, self._places, self._weights = rows, places, weights

        stored = [rows.data, rows.indices, rows.indptr] if sparse.issparse(rows) else [rows]
        vectors: list[Any] = [places] if weights is None else [places, weights]
        checksum = zlib.crc32(ascii(classes.tolist()).encode())
        for array in stored + vectors:
            checksum = zlib.crc32(array.ravel("K").data, checksum)
        n_bytes = sum(array.nbytes for array in stored + vectors)
        self.summary = Summary(
            index, len(places), sparse.issparse(rows), checksum, classes, n_bytes
        )
        counted = vectors if persisted and rows is given else stored + vectors
        self._n_bytes = sum(array.nbytes for array in counted)

    def __sizeof__(self) -> int:
        """For Dask's account of memory, in which persisted rows stand already."""
        return self._n_bytes

    def rows(self) -> Matrix:
        """Arrays that came from another worker may not be aligned."""
        return as_matrix(self._rows)

    def target(self, classes: NDArray[Any]) -> Target:
        """The labels and weights of these rows, given the classes of all blocks."""
        among_all = np.append(np.searchsorted(classes, self.summary.classes), -1).astype(np.int32)
        weights = None if self._weights is None else np.require(self._weights, None, ["C", "A"])
        return Target(classes, among_all[self._places], weights, "ovo")
