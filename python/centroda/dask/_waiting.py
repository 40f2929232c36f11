"""Waits for the cluster, but not for ever for a worker that is short of memory.

Dask pauses a worker whose process nears its limit, and the worker then starts no task until the
memory goes down. That may never happen, and Dask does not count it as a failure.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import time
from collections.abc import Callable, Coroutine
from typing import Any

from dask.utils import format_bytes
from distributed import Client, Future

POLL_SECONDS = 0.25
HOST_TASK = "centroda_host"  # starts the key of a task that only keeps a worker's shards alive

# Spilling and garbage collection end a pause within seconds. Progress starts the count again.
_PATIENCE_SECONDS = 30.0
_SURVEY_SECONDS = 1.0  # between questions to the scheduler, whose answer covers every worker


class ShortOfMemoryError(MemoryError):
    """A worker stands still for lack of memory."""


class MemoryWatch:
    """Watches one wait: for the worker at `address`, or else for tasks that any worker may run."""

    def __init__(self, client: Client, address: str | None = None) -> None:
        self._client, self._address = client, address
        self._surveyed = self._moved = time.monotonic()
        self._spilled: list[Any] = []

    def check(self, lacking: int = 0) -> None:
        """`lacking` is the bytes of rows for which the worker has said that it has no room."""
        now = time.monotonic()
        if now - self._surveyed < _SURVEY_SECONDS:
            return
        self._surveyed = now
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        short = {
            address: worker
            for address, worker in sorted(workers.items())
            if self._address in (None, address) and (lacking or worker["status"] == "paused")
        }
        spilled = [worker["metrics"].get("spilled_bytes") for worker in short.values()]
        if not short or spilled != self._spilled or self._is_working(short):
            self._moved, self._spilled = now, spilled
        elif now - self._moved >= _PATIENCE_SECONDS:
            raise ShortOfMemoryError(_shortage(short, lacking))

    def _is_working(self, short: dict[str, Any]) -> bool:
        """A task that still runs may free memory, and other workers may do without these."""
        if any(worker["metrics"]["task_counts"].get("executing") for worker in short.values()):
            return True
        return self._address is None and any(
            HOST_TASK not in str(key)
            for address, keys in self._client.processing().items()
            if address not in short
            for key in keys
        )


def start(client: Client, coroutine: Coroutine[Any, Any, Any]) -> concurrent.futures.Future[Any]:
    """Run it on the client's event loop, and return at once."""
    loop: Any = client.loop
    return asyncio.run_coroutine_threadsafe(coroutine, loop.asyncio_loop)


def await_result(call: concurrent.futures.Future[Any], check: Callable[[], None]) -> Any:
    """`check` ends the wait by raising. The call goes on, as others may share its transfer."""
    while concurrent.futures.wait([call], POLL_SECONDS).not_done:
        check()
    return call.result()


def gather(client: Client, futures: list[Future]) -> list[Any]:
    """`client.gather`, unless paused workers hold it up for good."""

    async def gathered() -> list[Any]:
        return await client.gather(futures, asynchronous=True)

    return await_result(start(client, gathered()), MemoryWatch(client).check)


def _shortage(short: dict[str, Any], lacking: int) -> str:
    (address, worker), *others = short.items()
    finding = (
        f"has no room for another {format_bytes(lacking)} of the rows of X, whose blocks take "
        "twice their size as they come back from disk"
        if lacking
        else "has paused, and starts no task"
    )
    return (
        f"The Dask worker {address} {finding}: its process holds "
        f"{format_bytes(worker['metrics']['memory'])} of a limit of "
        f"{format_bytes(worker['memory_limit'] or 0)}"
        + (f", and {len(others)} more have paused" if others else "")
        + f". That has not changed in {_PATIENCE_SECONDS:.0f} seconds. A fit keeps all rows in the "
        "workers' memory. Add workers, raise their memory_limit, release other data, or store X "
        "in smaller blocks or a narrower type."
    )
