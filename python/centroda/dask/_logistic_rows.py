"""What logistic regression and its search ask of X, answered by the workers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from centroda import _core
from centroda._execution import Execution
from centroda._logistic_path import Lines, Path
from centroda._logistic_rows import LocalRows
from centroda._targets import Target
from centroda.dask._block import Block
from centroda.dask._cluster import Cluster
from centroda.dask._graphs import unique_name

Counts = NDArray[np.unsignedinteger[Any]]  # how often a subset has each row of a block


class HeldOutRows(da.Array):
    """Rows for a scorer, which needs its predictions at once."""


class RemoteRows:
    """The `Rows` of `centroda._logistic_rows`, for the one target that the cluster holds."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.X = np.broadcast_to(np.zeros((), cluster.dtype), cluster.shape)  # takes no memory

    def with_labels(self, task: Target) -> Target:
        """The task with every row's label and weight, brought from the workers."""
        parts = self._cluster.gather(Block.target, task.classes)
        labels = np.concatenate([part.labels for part in parts])
        weights = None if parts[0].weights is None else np.concatenate([p.weights for p in parts])
        return task._replace(labels=labels, weights=weights)

    def fit(
        self,
        tasks: Sequence[Any],
        options: _core.LogisticOptions,
        settings: Execution,
        alphas: Sequence[float],
        starts: Sequence[Lines],
    ) -> list[Path]:
        (task,) = tasks
        self._cluster.await_blocks()  # a worker may have been lost in the search
        return [_fit_path(self._cluster, task, options, settings, alphas, starts)]

    def fit_subsets(
        self,
        task: Any,
        subsets: Sequence[NDArray[np.intp]],
        options: _core.LogisticOptions,
        settings: Execution,
        alphas: Sequence[float],
    ) -> list[Path]:
        paths = []
        for place, subset in enumerate(subsets):
            part = settings.part(place / len(subsets), (place + 1) / len(subsets))
            with closing(self._cluster.derive(Block.reweighted, self._counts(subset))) as cluster:
                cluster.await_blocks()
                paths.append(_fit_path(cluster, task, options, part, alphas, ()))
        return paths

    def sum_losses(
        self, task: Any, subset: NDArray[np.intp], path: Path, settings: Execution
    ) -> NDArray[np.float64]:
        models = [{name: model[name] for name in ("coef", "intercept")} for model in path]
        own = Execution(1, settings.memory_budget)  # Dask runs a block on each of its threads
        sums = self._cluster.gather(
            _sum_losses, task.classes, models, own, for_each=self._counts(subset)
        )
        return np.asarray(sum(sums))

    def take(self, subset: NDArray[np.intp]) -> HeldOutRows:
        counts, name = self._counts(subset), unique_name("held-out")
        blocks = self._cluster.submit(_take, for_each=counts)
        graph = {(name, place, 0): block for place, block in enumerate(blocks)}
        chunks = (tuple(int(own.sum()) for own in counts), self._cluster.shape[1:])
        return HeldOutRows(graph, name, chunks, self._cluster.dtype)

    def _counts(self, subset: NDArray[np.intp]) -> list[Counts]:
        counts = np.bincount(subset, minlength=self._cluster.shape[0])
        narrow = counts.astype(np.min_scalar_type(counts.max()))
        return np.split(narrow, np.cumsum(self._cluster.block_rows)[:-1])


def _fit_path(
    cluster: Cluster,
    task: Target,
    options: _core.LogisticOptions,
    settings: Execution,
    alphas: Sequence[float],
    starts: Sequence[Lines],
) -> Path:
    return _core.fit_distributed_logistic(
        cluster.exchange,
        cluster.shape,
        cluster.most_rows,
        np.empty((0, 1), cluster.dtype),
        task._replace(labels=None, weights=None),
        options,
        settings,
        alphas,
        starts,
    )


def _listed(counts: Counts) -> NDArray[np.intp]:
    return np.repeat(np.arange(len(counts)), counts)


def _sum_losses(
    block: Block, counts: Counts, classes: NDArray[Any], path: Path, settings: Execution
) -> NDArray[np.float64]:
    rows = LocalRows(block.rows())
    return rows.sum_losses(block.target(classes), _listed(counts), path, settings)


def _take(block: Block, counts: Counts) -> Any:
    return block.rows()[_listed(counts)]
