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
from distributed import Client, Future, futures_of
from numpy.typing import NDArray

from centroda._labels import check_two_classes, classes_of
from centroda.dask._block import Block, Summary
from centroda.dask._evaluation import apply_to_each, evaluate, release
from centroda.dask._graphs import partitioned, unique_name
from centroda.dask._host import Host, WorkerLostError

_MOST_ATTEMPTS = 10  # at one request, so that a fit that kills its workers comes to an end
_CLOSING_SECONDS = 0.25  # then the release of its task tells a worker that the fit has ended
_summary = attrgetter("summary")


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
        self._served = 0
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
        totals = []
        replies: dict[int, bytes] = {}
        for _ in range(_MOST_ATTEMPTS):
            # A block that has answered is rebuilt only at the next request, when this one is kept.
            waiting = [block for block in range(len(self._blocks)) if block not in replies]
            self._rebuild([block for block in waiting if block not in self._host_of])
            for blocks, (total, messages) in self._serve(request, waiting):
                totals.append(total)
                replies.update(zip(blocks, messages, strict=True))
            if len(replies) == len(self._blocks):
                self._keep(request, effect)
                return np.add.reduce(totals), [replies[block] for block in sorted(replies)]
        raise RuntimeError(
            f"A Dask worker was lost in each of {_MOST_ATTEMPTS} attempts at one step of the fit. "
            "See the workers' logs; if they run out of memory, add workers or lower "
            "scikit-learn's working_memory."
        )

    def submit(
        self, function: Callable[..., Any], *shared: Any, for_each: Sequence[Any] | None = None
    ) -> list[Future]:
        """`function(block, *shared)` for each block; its item of `for_each` precedes `shared`."""
        name = unique_name("task")
        own = [()] * len(self._blocks) if for_each is None else [(item,) for item in for_each]
        return [
            self._client.submit(function, block, *own[place], *shared, key=(name, place))
            for place, block in enumerate(self._blocks)
        ]

    def gather(self, function: Callable[..., Any], *shared: Any) -> list[Any]:
        """The results of `submit`."""
        futures = self.submit(function, *shared)
        try:
            with _explained_if_lost(self._blocks):
                return self._client.gather(futures)
        finally:
            release(futures)

    def close(self) -> None:
        wait([host.finish() for host in self._hosts.values()], timeout=_CLOSING_SECONDS)
        for host in self._hosts.values():
            host.close()
        release(self._blocks)

    def _keep(self, request: Request, effect: str) -> None:
        """Remember the requests that bring a new shard to the state of the others."""
        self._served += 1
        if effect == "setup":
            self._setup.append(request)
            self._since_open = []
        elif effect == "open":
            self._since_open = [request]
        elif effect == "step":
            self._since_open.append(request)

    def _serve(
        self, request: Request, blocks: list[int], *, replay: bool = False
    ) -> list[tuple[list[int], Any]]:
        """Each worker's share of these blocks and its answer, but for workers that are lost."""
        shares = defaultdict(list)
        for block in blocks:
            if block in self._host_of:
                shares[self._host_of[block]].append(block)
        calls = {
            host: host.send(
                [self._summaries[block].position for block in share],
                request.shared,
                [request.own[block] for block in share] if request.own else [],
                replay,
            )
            for host, share in shares.items()
        }
        answers = []
        for host, call in calls.items():
            with self._dropped_if_lost(host):
                answers.append((shares[host], host.await_result(call)))
        return answers

    def _rebuild(self, blocks: list[int]) -> None:
        """Make shards of these blocks wherever Dask has them now, and bring them up to date."""
        if not blocks:
            return
        if self._served:
            with _explained_if_lost(self._blocks):  # waits for Dask to compute them again
                apply_to_each(self._client, _summary, [self._blocks[block] for block in blocks])
        shares = self._by_holder(blocks)
        started = [Host(self._client, address) for address in shares.keys() - self._hosts.keys()]
        self._hosts.update({host.address: host for host in started})
        for host in started:
            with self._dropped_if_lost(host):
                host.await_start()
        with _explained_if_lost(self._blocks):
            added = [
                (block, host, host.add(self._blocks[block], self.classes, self._n_threads))
                for address, host in self._hosts.items()
                for block in shares.get(address, ())
            ]
        for block, host, future in added:
            if host.address in self._hosts:
                with self._dropped_if_lost(host):
                    with _explained_if_lost(self._blocks):
                        summary = host.await_result(future)
                    _check_unchanged(summary, self._summaries[block])
                    self._host_of[block] = host
        for request in self._setup + self._since_open:
            self._serve(request, blocks, replay=True)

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
            self._hosts.pop(host.address).close()
            self._host_of = {block: h for block, h in self._host_of.items() if h is not host}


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
    except WorkerLostError:
        raise
    except Exception as error:
        if not isinstance(error, CancelledError) and all(b.status == "finished" for b in blocks):
            raise
        raise RuntimeError(
            "A Dask worker was lost, and its blocks of the data cannot be computed again "
            f"({type(error).__name__}: {error}). Data that was scattered has no source to come "
            "back from: read it from storage, or scatter it with broadcast=True."
        ) from error
