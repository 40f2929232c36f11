"""Carries the core's messages to every block, and rebuilds the shards of a lost worker."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from dask.utils import format_bytes
from distributed import Client, Future, futures_of
from numpy.typing import NDArray

from centroda._labels import check_two_classes, classes_of
from centroda.dask._block import Block, Summary
from centroda.dask._evaluation import apply_to_each, collect, evaluate, get_and_forget, release
from centroda.dask._graphs import partitioned, unique_name
from centroda.dask._host import Host, WorkerLostError
from centroda.dask._waiting import ShortOfMemoryError

_MOST_ATTEMPTS = 10  # at one request, so that a fit that kills its workers comes to an end
_CLOSING_SECONDS = 0.25  # then the release of its task tells a worker that the fit has ended
_summary = attrgetter("summary")

Send = Callable[[Host, list[int]], Any]  # starts a call to a worker for some of its blocks
Answer = tuple[list[int], Any]  # those blocks, and what the call returned


class Request(NamedTuple):
    shared: bytes
    own: list[bytes]  # for each block, or empty


class Cluster:
    """The training rows on the workers. Blocks without rows are left out, and the rest numbered.

    Attributes
    ----------
    shape, dtype, is_sparse : those of X, as the core reads it
    block_rows : the rows of each block
    classes : the sorted labels that have weight
    most_rows : the rows of the worker that had the most at the start
    """

    def __init__(
        self, client: Client, X: Any, y: Any, sample_weight: Any, dtype: Any, n_threads: int
    ) -> None:
        """Compute the data. With `n_threads` 0, each worker uses its own number."""
        self._client = client
        self._n_threads = n_threads
        self._hosts: dict[str, Host] = {}
        self._host_of: dict[int, Host] = {}
        self._setup: list[Request] = []
        self._since_open: list[Request] = []
        self._has_built = False
        self._loads: dict[str, str] = {}  # for a message, by worker
        self._last_lost = ""
        persisted = X.name in {f.key[0] for f in futures_of(X)} if hasattr(X, "chunks") else False
        inputs = partitioned(X=X, y=y, sample_weight=sample_weight)
        join = partial(Block, dtype, getattr(X, "columns", None), persisted)
        self._blocks, self._summaries = evaluate(client, inputs, y, sample_weight, join, _summary)
        self.dtype = dtype
        self.block_rows = [summary.n_rows for summary in self._summaries]
        self.shape = (sum(self.block_rows), X.shape[1])
        self.classes = _classes(self._summaries)
        self.is_sparse = self._summaries[0].is_sparse
        self.most_rows = max(
            (
                sum(self._summaries[block].n_rows for block in blocks)
                for blocks in self._by_holder(range(len(self._blocks))).values()
            ),
            default=self.shape[0],
        )

    def exchange(
        self, shared: bytes, own: list[bytes], effect: str
    ) -> tuple[NDArray[np.float64], list[bytes]]:
        """Send one request to every block. `own`, and the bytes returned, are in the order of X."""
        request = Request(shared, own)
        answers = self._ask_all(partial(self._send, request, replay=False))
        self._keep(request, effect)
        replies = _by_block((blocks, messages) for blocks, (_, messages) in answers)
        return np.add.reduce([total for _, (total, _) in answers]), replies

    def apply(self, function: Callable[[Any, Any], Any], own: Sequence[Any]) -> list[Any]:
        """`function(rows, item)` for each block and its item of `own`. It needs no task."""

        def send(host: Host, blocks: list[int]) -> Any:
            return host.apply(self._positions(blocks), function, [own[block] for block in blocks])

        return _by_block(self._ask_all(send))

    def tasks(self, function: Callable[[Block, Any], Any], own: Sequence[Any]) -> list[Any]:
        """For a graph, `function(block, item)` for each block and its item of `own`."""
        return [(function, *pair) for pair in zip(self._blocks, own, strict=True)]

    def gather(self, function: Callable[..., Any], *shared: Any) -> list[Any]:
        """`function(block, *shared)` for each block."""
        name = unique_name("task")
        futures = [
            self._client.submit(function, block, *shared, key=(name, place))
            for place, block in enumerate(self._blocks)
        ]
        with _explained_if_lost(self._blocks):
            return collect(self._client, futures)

    def get(self, graph: Any, keys: list[Any]) -> Any:
        """As a scheduler's `get`."""
        return get_and_forget(self._client, graph, keys)

    def close(self) -> None:
        wait([host.finish() for host in self._hosts.values()], timeout=_CLOSING_SECONDS)
        for host in self._hosts.values():
            host.close()
        release(self._blocks)

    def _keep(self, request: Request, effect: str) -> None:
        """Remember the requests that bring a new shard to the state of the others."""
        if effect == "setup":
            self._setup.append(request)
            self._since_open = []
        elif effect == "open":
            self._since_open = [request]
        elif effect == "step":
            self._since_open.append(request)

    def _positions(self, blocks: list[int]) -> list[int]:
        return [self._summaries[block].position for block in blocks]

    def _send(self, request: Request, host: Host, blocks: list[int], *, replay: bool) -> Any:
        own = [request.own[block] for block in blocks] if request.own else []
        return host.serve(self._positions(blocks), request.shared, own, replay)

    def _ask_all(self, send: Send) -> list[Answer]:
        """Answers that cover every block once, whichever workers are lost meanwhile."""
        answers: list[Answer] = []
        waiting = set(range(len(self._blocks)))
        for _ in range(_MOST_ATTEMPTS):
            # A block that has answered is rebuilt only at the next request, when this one is kept.
            self._rebuild(sorted(waiting - self._host_of.keys()))
            answers += self._ask(send, sorted(waiting))
            waiting.difference_update(*(blocks for blocks, _ in answers))
            if not waiting:
                return answers
        raise RuntimeError(
            f"A Dask worker was lost in each of {_MOST_ATTEMPTS} attempts at one step of the fit. "
            f"{self._last_lost}See the workers' logs; if they run out of memory, add workers, "
            "raise their memory_limit or lower scikit-learn's working_memory."
        )

    def _ask(self, send: Send, blocks: list[int]) -> list[Answer]:
        """Each worker's share of these blocks and its answer, but for workers that are lost."""
        shares = defaultdict(list)
        for block in blocks:
            if block in self._host_of:
                shares[self._host_of[block]].append(block)
        calls = {host: send(host, share) for host, share in shares.items()}
        answers = []
        for host, call in calls.items():
            with self._dropped_if_lost(host):
                answers.append((shares[host], host.await_result(call)))
        return answers

    def _rebuild(self, blocks: list[int]) -> None:
        """Make shards of these blocks wherever Dask has them now, and bring them up to date."""
        if not blocks:
            return
        if self._has_built:
            with _explained_if_lost(self._blocks):  # waits for Dask to compute them again
                apply_to_each(self._client, _summary, [self._blocks[block] for block in blocks])
        self._has_built = True
        shares = self._by_holder(blocks)
        self._note_loads(shares)
        started = [Host(self._client, address) for address in shares.keys() - self._hosts.keys()]
        self._hosts.update({host.address: host for host in started})
        for host in started:
            with self._dropped_if_lost(host):
                host.await_start()
        self._add_shards(shares)
        for request in self._setup + self._since_open:
            self._ask(partial(self._send, request, replay=True), blocks)

    def _add_shards(self, shares: dict[str, list[int]]) -> None:
        block_of = {future.key: block for block, future in enumerate(self._blocks)}
        added = {
            host: host.add(self._sizes(shares[address]), self.classes, self._n_threads)
            for address, host in self._hosts.items()
            if address in shares
        }
        for host, summaries in added.items():
            with self._dropped_if_lost(host):
                for key, summary in summaries().items():
                    _check_unchanged(summary, self._summaries[block_of[key]])
                    self._host_of[block_of[key]] = host

    def _note_loads(self, shares: dict[str, list[int]]) -> None:
        """Now, since the scheduler forgets the limit of a worker that is lost."""
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        for address in shares.keys() & workers.keys():
            held = [block for block, host in self._host_of.items() if host.address == address]
            n_bytes = sum(self._sizes(held + shares[address]).values())
            limit = workers[address]["memory_limit"]
            self._loads[address] = (
                f"The last, {address}, had {format_bytes(n_bytes)} of the rows and "
                + (f"a limit of {format_bytes(limit)}. " if limit else "no memory limit. ")
            )

    def _sizes(self, blocks: list[int]) -> dict[Any, int]:
        return {self._blocks[block].key: self._summaries[block].n_bytes for block in blocks}

    def _by_holder(self, blocks: Iterable[int]) -> dict[str, list[int]]:
        """The blocks that some worker has, each given to the least busy of its holders."""
        futures = {block: self._blocks[block] for block in blocks}
        holders = self._client.who_has(list(futures.values()))
        load = Counter(host.address for host in self._host_of.values())
        shares = defaultdict(list)
        for block, future in futures.items():
            if addresses := holders.get(future.key):
                address = min(sorted(addresses), key=load.__getitem__)
                load[address] += 1
                shares[address].append(block)
        return shares

    @contextmanager
    def _dropped_if_lost(self, host: Host) -> Iterator[None]:
        try:
            yield
        except WorkerLostError:
            self._last_lost = self._loads.get(host.address, "")
            self._hosts.pop(host.address).close()
            self._host_of = {block: h for block, h in self._host_of.items() if h is not host}


def _by_block(answers: Iterable[Answer]) -> list[Any]:
    """The items of answers that have one for each block, in the order of X."""
    items = {block: item for answer in answers for block, item in zip(*answer, strict=True)}
    return [items[block] for block in sorted(items)]


def _classes(summaries: list[Summary]) -> NDArray[Any]:
    if len({summary.is_sparse for summary in summaries}) > 1:
        raise ValueError("X mixes dense and sparse blocks. Convert them all to one kind.")
    present = [summary.classes for summary in summaries if len(summary.classes)]
    if not present:
        raise ValueError("sample_weight is all zero. At least one weight must be non-zero.")
    classes = classes_of(np.concatenate(present))
    check_two_classes(classes)
    return classes


def _check_unchanged(summary: Summary, first: Summary) -> None:
    if summary != first:
        raise RuntimeError(
            f"A Dask worker was lost, and block {first.position} of the data came back different "
            "when Dask computed it again. Seed any random step that makes it, keep its files "
            "unchanged during the fit, or write it to storage first and read it from there."
        )


@contextmanager
def _explained_if_lost(blocks: list[Future]) -> Iterator[None]:
    try:
        yield
    except ShortOfMemoryError:
        raise
    except Exception as error:
        if not isinstance(error, CancelledError) and all(b.status == "finished" for b in blocks):
            raise
        raise RuntimeError(
            "A Dask worker was lost, and its blocks of the data cannot be computed again "
            f"({type(error).__name__}: {error}). Data that was scattered has no source to come "
            "back from: read it from storage, or scatter it with broadcast=True."
        ) from error
