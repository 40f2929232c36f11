"""The client's end of one worker's part in a fit."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from distributed import Client, Event
from distributed.protocol import to_serialize
from numpy.typing import NDArray

from centroda.dask._block import Summary
from centroda.dask._evaluation import release
from centroda.dask._graphs import unique_name
from centroda.dask._waiting import HOST_TASK, POLL_SECONDS, MemoryWatch, await_result, start
from centroda.dask._worker import host_shards


class WorkerLostError(Exception):
    """The worker or its shards are gone, or a request may not have reached them."""


class Host:
    """Starts `host_shards` on a worker. What is sent returns at once; `await_result` waits."""

    def __init__(self, client: Client, address: str) -> None:
        self._client = client
        self.address = address
        self._name = unique_name("shards")
        key = f"{HOST_TASK}-{self._name}"
        self._task = client.submit(host_shards, self._name, workers=[address], key=key)

    def await_start(self) -> None:
        started, watch = Event(self._name, self._client), MemoryWatch(self._client, self.address)
        while not started.wait(POLL_SECONDS):
            self._check_alive()
            if self._task.status == "error":
                self._task.result()
            watch.check()
        started.clear()

    def add(
        self, sizes: dict[Any, int], classes: NDArray[Any], n_threads: int
    ) -> Callable[[], dict[Any, Summary]]:
        """Ask for shards of the blocks of these keys and bytes, and return what waits for them.

        That gives the summaries of the blocks that were still on this worker.
        """
        call = self._request("add", [], sizes, classes, n_threads)

        def summaries() -> dict[Any, Summary]:
            found, lacking = self.await_result(call)
            watch = MemoryWatch(self._client, self.address)
            while lacking:
                watch.check(lacking)
                time.sleep(POLL_SECONDS)
                rest = {key: n_bytes for key, n_bytes in sizes.items() if key not in found}
                more, lacking = self.await_result(
                    self._request("add", [], rest, classes, n_threads)
                )
                found |= more
            return found

        return summaries

    def serve(self, positions: list[int], shared: bytes, own: list[bytes], replay: bool) -> Any:
        return self._request("serve", positions, replay, shared, *own)

    def apply(self, positions: list[int], function: Callable[..., Any], own: list[Any]) -> Any:
        return self._request("apply", positions, function, own)

    def await_result(self, call: Any) -> Any:
        """A call to a dead worker may never return, so wait only while this one is alive."""
        return await_result(call, self._check_alive)

    def finish(self) -> Any:
        """Ask the task to end now, since Dask warns of one that runs when its cluster closes."""
        return self._request("finish", [])

    def close(self) -> None:
        release([self._task])

    def _request(self, method: str, positions: list[int], *arguments: Any) -> Any:
        """Call this method of the worker's `Shards`."""
        message = {
            "op": self._name,
            "method": method,
            "positions": positions,
            "arguments": [to_serialize(argument) for argument in arguments],
        }
        return start(self._client, self._call(message))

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
