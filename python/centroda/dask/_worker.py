"""What runs on a worker: the core's passes over the blocks that it already holds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from centroda import _core
from centroda._inputs import as_matrix
from centroda._labels import classes_of, read_labels
from centroda._targets import Target


class Shards:
    """A Dask actor. Block i of X is `blocks[indices.index(i)]`, and likewise y and the weights."""

    def __init__(
        self,
        indices: list[int],
        blocks: list[Any],
        labels: list[Any],
        weights: list[Any],
        dtype: np.dtype[Any],
    ) -> None:
        self._indices = indices
        self._blocks = [_as_block(block, dtype) for block in blocks]
        self._weights = [w if w is None else np.require(w, np.float64, ["C", "A"]) for w in weights]
        self._labels = [read_labels(y, X.shape[0]) for y, X in zip(labels, blocks, strict=True)]
        self._shards: list[_core.Shard] = []
        self._served = 0

    def describe(self) -> tuple[list[NDArray[Any]], set[bool]]:
        """The classes of each block that has weight, and whether the blocks are sparse."""
        used = [
            y if w is None else y[w != 0] for y, w in zip(self._labels, self._weights, strict=True)
        ]
        return [classes_of(y) for y in used if len(y)], set(map(sparse.issparse, self._blocks))

    def start(self, classes: NDArray[Any], n_threads: int) -> None:
        parts = zip(self._indices, self._blocks, self._labels, self._weights, strict=True)
        for index, block, labels, weights in parts:
            used = slice(None) if weights is None else weights != 0
            encoded = np.full(len(labels), -1, dtype=np.int32)
            encoded[used] = np.searchsorted(classes, labels[used])
            target = Target(classes, encoded, weights, "ovo")
            self._shards.append(_core.Shard(block, target, index, n_threads))

    def serve(self, number: int, shared: bytes, own: list[bytes]) -> tuple[Any, list[bytes]]:
        """Answer the request with this number: the sum over the blocks, and each one's bytes."""
        # An actor that Dask made again after a failure has lost the fit's state.
        if number != self._served or not self._shards:
            raise OSError("The worker's part of the fit was restarted.")
        self._served += 1
        replies = []
        total: Any = 0
        for place, shard in enumerate(self._shards):
            try:
                part, reply = shard.serve(shared, own[place] if own else b"")
            except ValueError as error:
                raise ValueError(f"In block {self._indices[place]}: {error}") from None
            total = total + part if place else part
            replies.append(reply)
        return total, replies


def _as_block(block: Any, dtype: np.dtype[Any]) -> Any:
    """Every block is read in one precision, whatever its own values would allow."""
    block = as_matrix(block)
    same_precision = (block.dtype == np.float64) == (dtype == np.float64)
    return block if same_precision else block.astype(dtype)
