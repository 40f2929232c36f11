"""Carries the core's messages to the workers, and notices when one is lost."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, futures_of, wait
from numpy.typing import NDArray

from centroda._labels import check_two_classes, classes_of
from centroda.dask._worker import Shards

_PATIENCE_SECONDS = 0.25  # between checks that the workers are alive


class Cluster:
    """One actor on each worker that holds blocks of X. The arrays are chunked alike by rows."""

    def __init__(
        self,
        client: Client,
        X: da.Array,
        y: da.Array,
        weights: da.Array | None,
        dtype: np.dtype[Any],
    ) -> None:
        self._client = client
        self._served = 0
        self._addresses: list[str] = []
        self._creations: list[Any] = []
        blocks, labels = _persist_blocks(client, X), _persist_blocks(client, y)
        row_weights = [None] * len(blocks) if weights is None else _persist_blocks(client, weights)
        inputs = [*blocks, *labels, *filter(None, row_weights)]
        wait(inputs)
        for block in inputs:  # or an OSError in reading one would pass for a lost worker
            if block.status == "error":
                block.result()

        holders = client.who_has(blocks)
        sizes = X.chunks[0]
        placed: dict[str, list[int]] = defaultdict(list)
        for index in np.flatnonzero(sizes).tolist():
            if not holders.get(blocks[index].key):
                raise _lost_worker()
            placed[
                min(holders[blocks[index].key], key=lambda a: (len(placed.get(a, ())), a))
            ].append(index)
        self._addresses = sorted(placed, key=lambda address: placed[address][0])
        self._indices = [placed[address] for address in self._addresses]
        self._order = np.argsort(np.concatenate(self._indices))
        self._places = np.split(
            np.argsort(self._order), np.cumsum([len(i) for i in self._indices])[:-1]
        )
        self.most_rows = max(sum(sizes[i] for i in indices) for indices in self._indices)
        self._creations = [
            client.submit(
                Shards,
                indices,
                *([column[i] for i in indices] for column in (blocks, labels, row_weights)),
                dtype,
                actor=True,
                workers=[address],
                pure=False,
            )
            for address, indices in zip(self._addresses, self._indices, strict=True)
        ]
        self._actors = self._gather(self._creations)

    def start(self, n_threads: int) -> NDArray[Any]:
        """Agree on the classes, and return them. With `n_threads` 0, workers use their own."""
        found = self._gather([actor.describe() for actor in self._actors])
        if len(set().union(*(kinds for _, kinds in found))) > 1:
            raise ValueError("X mixes dense and sparse blocks. Convert them all to one kind.")
        present = [classes for blocks, _ in found for classes in blocks]
        if not present:
            raise ValueError("sample_weight is all zero. At least one weight must be non-zero.")
        classes = classes_of(np.concatenate(present))
        check_two_classes(classes)
        threads = self._client.nthreads()
        self._gather(
            [
                actor.start(classes, n_threads or threads.get(address, 1))
                for actor, address in zip(self._actors, self._addresses, strict=True)
            ]
        )
        return classes

    def exchange(
        self, shared: bytes, own: list[bytes], effect: str
    ) -> tuple[NDArray[np.float64], list[bytes]]:
        """Send one request to every block. `own`, and the bytes returned, are in the order of X."""
        number = self._served
        self._served += 1
        try:
            calls = [
                actor.serve(number, shared, [own[place] for place in places] if own else [])
                for actor, places in zip(self._actors, self._places, strict=True)
            ]
        except RuntimeError as error:  # Dask knows that the actor is gone
            raise _lost_worker() from error
        replies = self._gather(calls)
        messages = [message for _, worker_messages in replies for message in worker_messages]
        total = np.add.reduce([part for part, _ in replies])
        return total, [messages[place] for place in self._order]

    def close(self) -> None:
        self._actors = []
        for creation in self._creations:
            creation.release()

    def _gather(self, futures: list[Any]) -> list[Any]:
        """A call to a dead worker may never return, so wait only while all are alive."""
        results: list[Any] = []
        while len(results) < len(futures):
            try:
                results.append(futures[len(results)].result(timeout=_PATIENCE_SECONDS))
            except (TimeoutError, asyncio.TimeoutError):
                if not set(self._addresses) <= set(self._client.nthreads()):
                    raise _lost_worker() from None
            except OSError as error:
                raise _lost_worker() from error
        return results


def _persist_blocks(client: Client, array: da.Array) -> list[Any]:
    """The futures of an array's blocks, in the order of the rows."""
    return sorted(futures_of(client.persist(array)), key=lambda future: future.key[1])


def _lost_worker() -> RuntimeError:
    return RuntimeError(
        "A Dask worker was lost during the fit, with its per-row state. Nothing was changed; "
        "call fit again."
    )
