"""Computes X, y and the weights together, and brings each block's three parts to one task."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from dask import threaded
from dask.base import get_scheduler
from distributed import Client, Future

from centroda._inputs import read_weights
from centroda._labels import as_labels, read_labels
from centroda.dask._graphs import Partitioned, submit, unique_name
from centroda.dask._waiting import gather

_MOST_EVALUATIONS = 4


def evaluate(
    client: Client,
    inputs: dict[str, Partitioned],
    y: Any,
    sample_weight: Any,
    join: Callable[..., Any],
    report: Callable[[Any], Any],
) -> tuple[list[Future], list[Any]]:
    """`join(index, rows, labels, weights)` for each block of X that has rows, and its `report`.

    The joins stay on the workers, and only the reports come back. `y` and `sample_weight` are read
    if they are not among the `inputs`.
    """
    given = {"y": y, "sample_weight": sample_weight}
    _check_separate_copies(partial(get_and_forget, client), inputs)
    # If a worker takes a block of X with it and leaves the labels, a source that shuffles gives the
    # rows back in another order. So an evaluation that lost results counts only if another agrees.
    previous = None
    for _ in range(_MOST_EVALUATIONS):
        earlier_losses = _losses(client)
        joined = _submit_joins(client, inputs, given, join)
        reports = apply_to_each(client, report, joined)
        losses = [keys for time, keys in _losses(client).items() if time not in earlier_losses]
        lost = set().union(*losses)
        if (
            reports == previous
            or not lost
            or all(lost.isdisjoint(v.graph) for v in inputs.values())
        ):
            return joined, reports
        previous = reports
        release(joined)
    raise RuntimeError(
        f"Dask workers were lost in each of {_MOST_EVALUATIONS} attempts to compute the data, and "
        "it came back different each time. Write it to storage first, and read it from there."
    )


def gather_vectors(
    inputs: dict[str, Partitioned], get: Callable[..., Any] | None = None
) -> dict[str, Any]:
    """Vectors computed together, by default by Dask's current scheduler, in this process."""
    get = get or get_scheduler() or threaded.get
    _check_separate_copies(get, inputs)
    return {
        name: _concatenated(
            [(part, slice(None)) for part in parts if part.shape[0]] or [(parts[0], slice(None))]
        )
        for name, parts in (submit(get, inputs) if inputs else {}).items()
    }


def apply_to_each(client: Client, function: Callable[[Any], Any], futures: list[Future]) -> Any:
    """The function's results, computed where the futures are."""
    results = client.map(function, futures, key=unique_name("report"), pure=False)
    return collect(client, results)


def get_and_forget(client: Client, graph: Any, keys: list[Any]) -> Any:
    """`client.get`, whose next call computes these keys afresh."""
    results = collect(client, client.get(graph, keys, sync=False))
    client.nthreads()  # lets the release go out, or the next call would find these results
    return results


def collect(client: Client, futures: list[Future]) -> list[Any]:
    """The results of futures that are not needed again."""
    try:
        return gather(client, futures)
    finally:
        release(futures)


def release(futures: list[Future]) -> None:
    """At once: a future left to the garbage collector can keep a worker busy or alive."""
    for future in futures:
        future.release()


def _check_separate_copies(get: Callable[..., Any], inputs: dict[str, Partitioned]) -> None:
    """An array made from a frame has its own copy of the source, which must repeat itself."""
    for name, values in inputs.items():
        if "X" in inputs and values.conversions() != inputs["X"].conversions():
            first = values._replace(keys=values.keys[:1])
            once, again = (submit(get, {name: first})[name][0] for _ in range(2))
            if repr(as_labels(once).tolist()) != repr(as_labels(again).tolist()):
                raise ValueError(
                    f"{name} is different each time it is computed, and to_dask_array or .values "
                    "has parted it from X, so their rows would not match. Pass the data frame and "
                    "its column themselves, or persist the frame before converting it."
                )


def _losses(client: Client) -> dict[float, Any]:
    """The results that went with each lost worker, by the time of the loss."""
    events = client.get_events("all")
    return {
        time: event["lost-computed-tasks"]
        for time, event in events
        if "lost-computed-tasks" in event
    }


def _submit_joins(
    client: Client,
    inputs: dict[str, Partitioned],
    given: dict[str, Any],
    join: Callable[..., Any],
) -> list[Future]:
    parts = submit(partial(client.get, sync=False), inputs)
    every_part = [part for column in parts.values() for part in column]
    counted = iter(apply_to_each(client, _count_rows, every_part))
    edges = {name: np.cumsum([0, *islice(counted, len(parts[name]))]) for name in parts}
    n_rows = int(edges["X"][-1])
    if n_rows == 0:
        raise ValueError("X has no rows.")
    for name, ends in edges.items():
        if ends[-1] != n_rows:
            raise ValueError(
                f"{name} has {ends[-1]} entries, but X has {n_rows} rows. Pass one entry a row."
            )
    readers = {"y": read_labels, "sample_weight": read_weights}
    local: dict[str, Any] = {
        name: read(given[name], n_rows) for name, read in readers.items() if name not in parts
    }

    def pieces(name: str, start: int, stop: int) -> list[Any]:
        if name in local:
            return [] if local[name] is None else [[local[name][start:stop], slice(None)]]
        ends = edges[name].tolist()
        overlapping = range(np.searchsorted(ends, start, "right") - 1, np.searchsorted(ends, stop))
        return [
            [parts[name][i], slice(max(start - ends[i], 0), stop - ends[i])]
            for i in overlapping
            if ends[i] < ends[i + 1]
        ]

    holders, name = client.who_has(parts["X"]), unique_name("block")
    bounds = edges["X"].tolist()
    joined = [
        client.submit(
            _join_pieces,
            join,
            index,
            rows,
            *(pieces(column, *bounds[index : index + 2]) for column in readers),
            key=(name, index),
            workers=list(holders.get(rows.key, ())) or None,  # the labels travel, not X
            allow_other_workers=bool(holders.get(rows.key)),
        )
        for index, rows in enumerate(parts["X"])
        if bounds[index] < bounds[index + 1]
    ]
    release(every_part)
    return joined


def _count_rows(part: Any) -> int:
    return part.shape[0]


def _join_pieces(
    join: Callable[..., Any], index: int, rows: Any, labels: list[Any], weights: list[Any]
) -> Any:
    y = read_labels(_concatenated(labels), rows.shape[0])
    if not weights:
        return join(index, rows, y, None)
    w = np.ma.filled(_concatenated(weights).astype(np.float64), np.nan)
    if not (w.min() >= 0 and np.isfinite(w.sum())):
        raise ValueError(
            f"In block {index}: sample_weight must be finite and at least 0. Pass 0 to drop a row."
        )
    return join(index, rows, y, w)


def _concatenated(pieces: list[Any]) -> Any:
    """Slices of vectors or single columns as one vector, in which missing entries still show."""
    vectors = [
        as_labels(part.squeeze(axis=1) if part.ndim == 2 else part)[span] for part, span in pieces
    ]
    masked = any(isinstance(vector, np.ma.MaskedArray) for vector in vectors)
    return np.ma.concatenate(vectors) if masked else np.concatenate(vectors)
