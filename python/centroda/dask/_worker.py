"""What runs on a worker during a fit: the core's passes over the blocks that it holds.

Dask's actors would do as a transport, but a worker that has one cannot be retired.
"""

from __future__ import annotations

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from distributed import Event, Status, get_worker, secede
from distributed.protocol import to_serialize
from numpy.typing import NDArray

from centroda import _core
from centroda.dask._block import Block, Summary

_POLL_SECONDS = 0.25


class Shards:
    """A worker's handler for the requests of one fit."""

    def __init__(self, thread: ThreadPoolExecutor) -> None:
        self.by_position: dict[int, _core.Shard] = {}
        self.finished = threading.Event()
        self._thread = thread

    async def handle(
        self, positions: list[int], shared: bytes, own: list[bytes], replay: bool
    ) -> Any:
        """The sum over these blocks and each one's bytes, or the error that one raised.

        None if the blocks are not here, as when a worker has restarted at the same address. A
        request for no blocks ends the fit.
        """
        if not positions:
            self.finished.set()
            return {"answer": None}
        if not self.by_position.keys() >= set(positions):
            return None
        loop = asyncio.get_running_loop()
        try:
            answer = await loop.run_in_executor(self._thread, self._serve, positions, shared, own)
        except Exception as error:
            return {"error": to_serialize(error)}
        return {"answer": None if replay else to_serialize(answer)}

    def _serve(self, positions: list[int], shared: bytes, own: list[bytes]) -> tuple[Any, Any]:
        replies = []
        total: Any = 0
        for place, position in enumerate(positions):
            try:
                part, reply = self.by_position[position].serve(shared, own[place] if own else b"")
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
        shards = worker.extensions[name] = Shards(thread)
        worker.handlers[name] = shards.handle
        try:
            Event(name).set()
            closed = (Status.closing, Status.closed, Status.failed)
            while task.state in ("executing", "long-running") and worker.status not in closed:
                if shards.finished.wait(_POLL_SECONDS):
                    break
        finally:
            del worker.handlers[name], worker.extensions[name]
            shards.by_position.clear()


def add_shard(name: str, block: Block, classes: NDArray[Any], n_threads: int) -> Summary:
    """Give the host a new shard of this block. With `n_threads` 0, it uses the worker's."""
    worker = get_worker()
    if (shards := worker.extensions.get(name)) is not None:
        shard = block.shard(classes, n_threads or worker.state.nthreads)
        shards.by_position[block.summary.position] = shard
    return block.summary
