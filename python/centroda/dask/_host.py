"""The client's end of one worker's part in a fit."""

from __future__ import annotations

import asyncio
import concurrent.futures
from typing import Any

from distributed import Client, Event, Future
from distributed.protocol import to_serialize
from numpy.typing import NDArray

from centroda.dask._evaluation import release
from centroda.dask._graphs import unique_name
from centroda.dask._worker import add_shard, host_shards

_PATIENCE_SECONDS = 0.25  # between checks that the worker is alive


class WorkerLostError(Exception):
    """The worker or its shards are gone, or a request may not have reached them."""


class Host:
    """Starts `host_shards` on a worker. What is sent returns at once; `await_result` waits."""

    def __init__(self, client: Client, address: str) -> None:
        self._client = client
        self.address = address
        self._name = unique_name("shards")
        self._additions: list[Future] = []
        self._task = client.submit(host_shards, self._name, workers=[address], pure=False)

    def await_start(self) -> None:
        started = Event(self._name, self._client)
        while not started.wait(_PATIENCE_SECONDS):
            self._check_alive()
            if self._task.status == "error":
                self._task.result()
        started.clear()

    def add(self, block: Future, classes: NDArray[Any], n_threads: int) -> Any:
        future = self._client.submit(
            add_shard, self._name, block, classes, n_threads, workers=[self.address], pure=False
        )
        self._additions.append(future)
        return self._start(_fetch(future))

    def send(self, positions: list[int], shared: bytes, own: list[bytes], replay: bool) -> Any:
        message = {
            "op": self._name,
            "positions": positions,
            "shared": to_serialize(shared),
            "own": [to_serialize(part) for part in own],
            "replay": replay,
        }
        return self._start(self._call(message))

    def await_result(self, future: Any) -> Any:
        """A call to a dead worker may never return, so wait only while this one is alive."""
        while concurrent.futures.wait([future], _PATIENCE_SECONDS).not_done:
            self._check_alive()
        return future.result()

    def finish(self) -> Any:
        """Ask the task to end now, since Dask warns of one that runs when its cluster closes."""
        return self.send([], b"", [], False)

    def close(self) -> None:
        release([self._task, *self._additions])

    def _start(self, coroutine: Any) -> Any:
        loop: Any = self._client.loop
        return asyncio.run_coroutine_threadsafe(coroutine, loop.asyncio_loop)

    async def _call(self, message: dict[str, Any]) -> Any:
        try:
            if self._client.direct_to_workers:
                reply = await getattr(self._client.rpc(self.address), message.pop("op"))(**message)
            else:
                reply = await self._client.scheduler.proxy(worker=self.address, msg=message)
        except OSError as error:
            raise WorkerLostError from error
        if reply is None:
            raise WorkerLostError
        if "error" in reply:
            raise reply["error"]
        return reply["answer"]

    def _check_alive(self) -> None:
        if self.address not in self._client.nthreads():
            raise WorkerLostError


async def _fetch(future: Future) -> Any:
    """`future.result(timeout)` would cancel a transfer that other futures may share."""
    return await future
