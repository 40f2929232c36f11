"""Dask collections as one task graph, in which what they have in common runs once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple
from uuid import uuid4

import dask
import dask.array as da
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph


class Partitioned(NamedTuple):
    """Blocks of whole rows, yet to be computed."""

    graph: HighLevelGraph
    keys: list[Any]  # in the order of the rows
    sizes: tuple[float, ...]  # NaN where unknown

    def mapped(self, function: Callable[[Any, Any], Any], argument: Any, empty: Any) -> da.Array:
        """The array of `function(argument, block)`, whose rows are like those of `empty`."""
        name, shared = unique_name("map"), unique_name("argument")
        columns = (0,) * (empty.ndim - 1)
        tasks = {(name, i, *columns): (function, shared, key) for i, key in enumerate(self.keys)}
        layers = {**self.graph.layers, name: {shared: argument, **tasks}}
        graph = HighLevelGraph(layers, {**self.graph.dependencies, name: set(self.graph.layers)})
        return da.Array(graph, name, (self.sizes, *((n,) for n in empty.shape[1:])), meta=empty)

    def conversions(self) -> set[str]:
        """The steps that turned a frame into an array, as `values` and `to_dask_array` do."""
        return {name for name in self.graph.layers if "values-" in str(name)}


def unique_name(job: str) -> str:
    return f"centroda_{job}-{uuid4().hex}"


def partitioned(**given: Any) -> dict[str, Partitioned]:
    """Those given that are Dask collections, by blocks, with one key for a task that they share.

    Dask would optimise each collection alone, which gives each its own copy of a common source. If
    that source shuffles, the copies disagree on the order of the rows.
    """
    lazy = {name: values for name, values in given.items() if dask.is_dask_collection(values)}
    plans = iter(_plans([c for c in lazy.values() if _is_table(c) and hasattr(c, "expr")]))
    results = {}
    for name, collection in lazy.items():
        if name != "X" and (collection.ndim == 0 or collection.shape[1:] not in ((), (1,))):
            raise ValueError(f"{name} must be a vector or one column. Pass one entry a row.")
        if not _is_table(collection):
            if collection.ndim == 2 and collection.numblocks[1] > 1:
                collection = collection.rechunk({1: -1})
            sizes = collection.chunks[0]
        else:
            collection = next(plans) if hasattr(collection, "expr") else collection
            sizes = (float("nan"),) * collection.npartitions
        graph = collection.__dask_graph__()
        if not isinstance(graph, HighLevelGraph):
            graph = HighLevelGraph.from_collections(unique_name("table"), graph)
        results[name] = Partitioned(graph, list(flatten(collection.__dask_keys__())), sizes)
    return results


def submit(get: Callable[..., Any], inputs: dict[str, Partitioned]) -> dict[str, list[Any]]:
    """The blocks of each input, from one call of a scheduler's `get`."""
    graph = HighLevelGraph.merge(*(values.graph for values in inputs.values()))
    blocks = iter(get(graph, [key for values in inputs.values() for key in values.keys]))
    return {name: list(islice(blocks, len(values.keys))) for name, values in inputs.items()}


def _is_table(collection: Any) -> bool:
    return hasattr(collection, "map_partitions")


def _plans(tables: list[Any]) -> list[Any]:
    """The tables' query plans, simplified as one so that unused columns are not read."""
    if not tables:
        return []
    first, *others = tables
    given = first.map_partitions(lambda *parts: parts[0], *others, meta=first._meta).expr
    simplified = given.simplify()
    before, after = (
        Counter(type(step).__name__ for step in plan.walk()) for plan in (given, simplified)
    )
    # Choosing columns is the only step that is sure to give the same rows when done twice.
    repeats = any(n > max(before[step], 1) for step, n in after.items() if step != "Projection")
    return [plan.lower_completely() for plan in (given if repeats else simplified).dependencies()]
