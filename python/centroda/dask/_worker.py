"""What runs on a worker during a fit: the core's passes over the blocks that it holds.

Dask's actors would do as a transport, but a worker that has one cannot be retired. Nor do
tasks: the shards keep their rows in memory, for which Dask may pause the worker, and a paused
worker starts no task. It does answer requests.
"""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import dask
from distributed import Event, Status, Worker, get_worker, secede
from distributed.protocol import to_serialize
from numpy.typing import NDArray

from centroda import _core
from centroda._inputs import Matrix
from centroda.dask._block import Block, Summary
from centroda.dask._waiting import POLL_SECONDS

# The share of a worker's limit that its rows must leave for the fit's own vectors.
_SPARE_SHARE = 0.02


class Added(NamedTuple):
    summaries: dict[Any, Summary]  # of the new shards, by their blocks' keys
    lacking: int  # the bytes of the blocks that found no room


class Shards:
    """A worker's handler for the requests of one fit."""

    def __init__(self, worker: Worker, thread: ThreadPoolExecutor) -> None:
        self.finished = threading.Event()
        self._worker, self._thread = worker, thread
        self._shards: dict[int, _core.Shard] = {}  # by the block's position
        self._rows: dict[int, Matrix] = {}

    async def handle(self, method: str, positions: list[int], arguments: list[Any]) -> Any:
        """The answer of the method for these blocks, or the error that it raised.

        None if the blocks are not here, as when a worker has restarted at the same address.
        """
        if not self._shards.keys() >= set(positions):
            return None
        try:
            answer = await getattr(self, method)(positions, *arguments)
        except Exception as error:
            return {"error": to_serialize(error)}
        return {"answer": None if answer is None else to_serialize(answer)}

    async def add(
        self, _: list[int], sizes: dict[Any, int], classes: NDArray[Any], n_threads: int
    ) -> Added:
        """Make shards of the blocks of these keys and bytes, as far as there is room."""
        summaries: dict[Any, Summary] = {}
        for key, n_bytes in sizes.items():
            if key not in self._worker.data:  # Dask has moved it, and the client will ask again
                continue
            if not _make_room(self._worker, key, n_bytes):
                return Added(summaries, sum(n for k, n in sizes.items() if k not in summaries))
            threads = n_threads or self._worker.state.nthreads
            summaries[key] = await self._run(self._add, self._worker.data[key], classes, threads)
        return Added(summaries, 0)

    async def serve(self, positions: list[int], replay: bool, shared: bytes, *own: bytes) -> Any:
        """The sum of the core's answers over these blocks, and each one's bytes."""
        answer = await self._run(self._serve, positions, shared, own)
        return None if replay else answer

    async def apply(
        self, positions: list[int], function: Callable[[Matrix, Any], Any], own: list[Any]
    ) -> list[Any]:
        """`function(rows, item)` for each block and its item of `own`."""
        rows = [self._rows[position] for position in positions]
        return await self._run(list, map(function, rows, own))

    async def finish(self, _: list[int]) -> None:
        self.finished.set()

    def clear(self) -> None:
        self._shards.clear()
        self._rows.clear()

    def _run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    def _add(self, block: Block, classes: NDArray[Any], n_threads: int) -> Summary:
        position = block.summary.position
        rows = self._rows[position] = block.rows()
        self._shards[position] = _core.Shard(rows, block.target(classes), position, n_threads)
        return block.summary

    def _serve(self, positions: list[int], shared: bytes, own: Sequence[bytes]) -> tuple[Any, Any]:
        replies = []
        total: Any = 0
        for place, position in enumerate(positions):
            try:
                part, reply = self._shards[position].serve(shared, own[place] if own else b"")
            except ValueError as error:
                raise ValueError(f"In block {position}: {error}") from None
            total = total + part if place else part
            replies.append(reply)
        return total, replies


def host_shards(name: str) -> None:
    """A task that answers requests of this name until the fit ends or it is released.

    An adaptive cluster does not close a worker with a seceded task. Dask also releases the task if
    the client disappears, so no shard outlives its fit.
    """
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    secede()
    with ThreadPoolExecutor(1, "centroda") as thread:
        shards = worker.extensions[name] = Shards(worker, thread)
        worker.handlers[name] = shards.handle
        try:
            Event(name).set()
            closed = (Status.closing, Status.closed, Status.failed)
            while task.state in ("executing", "long-running") and worker.status not in closed:
                if shards.finished.wait(POLL_SECONDS):
                    break
        finally:
            del worker.handlers[name], worker.extensions[name]
            shards.clear()


def _make_room(worker: Worker, key: Any, n_bytes: int) -> bool:
    """Whether a block is in memory, or can come back from the disk once others are spilled."""
    data: Any = worker.data
    limit = worker.memory_manager.memory_limit
    if not limit or key in getattr(data, "fast", data):
        return True
    if worker.nanny and (fatal := dask.config.get("distributed.worker.memory.terminate")):
        limit *= fatal
    elif worker.status != Status.paused:  # nothing holds this worker to its limit
        return True
    # Rows that come back from the disk are seldom aligned, so for a moment they are there twice.
    needed = n_bytes + max(n_bytes, _SPARE_SHARE * limit)
    while worker.monitor.get_process_memory() + needed > limit:
        if not data.fast or data.evict() == -1:
            return False
    return True
