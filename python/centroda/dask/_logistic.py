"""Logistic regression on rows that stay on the workers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

import centroda
from centroda._labels import as_labels
from centroda._linear.label_tables import is_label_table, table_accuracy
from centroda.dask._block import Block
from centroda.dask._cluster import Cluster
from centroda.dask._estimator import DistributedMixin
from centroda.dask._evaluation import gather_vectors
from centroda.dask._graphs import partitioned, unique_name

_PIECE_VALUES = 2**20


class HeldOutRows(da.Array):
    """Rows for a scorer, which needs its predictions at once."""

    # Applies a function to each block's rows, even on workers that the fit's rows have paused.
    apply: Callable[[Callable[[Any], Any]], list[Any]]


class LogisticCDAClassifier(DistributedMixin, centroda.LogisticCDAClassifier):
    """`centroda.LogisticCDAClassifier` for Dask arrays and data frames, on the current client.

    The rows and all per-row vectors stay on the workers, which run the core's passes over their own
    blocks, dense or CSR. `n_jobs` is the threads of each worker, by default its Dask thread count.

    A search for `alpha` brings the labels, weights and groups to the client, so its splits are
    those of a local fit. A scorer is given the held-out rows as a Dask array, on which the model's
    methods return NumPy arrays.

    The fitted model is an ordinary one, and holds nothing of the cluster. Given a Dask collection,
    its prediction methods return lazy Dask arrays; other input is handled locally.
    """

    _local_type = centroda.LogisticCDAClassifier

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> LogisticCDAClassifier:
        """Train on X. The fit goes on if workers are lost and Dask can replace their blocks.

        Parameters
        ----------
        X : Dask array or data frame of shape (n_rows, n_features), or local rows
        y : Dask collection or local array of shape (n_rows,)
            A table of several labels needs local rows.
        sample_weight : Dask collection or local array of shape (n_rows,), optional
        groups : Dask collection or local array of shape (n_rows,), optional
            For `cv`. A collection must give the same rows each time that it is computed.

        Returns
        -------
        self
        """
        if not dask.is_dask_collection(X):
            y, sample_weight, groups = dask.compute(y, sample_weight, groups, traverse=False)
        return self._fit(X, y, sample_weight, groups=groups)

    def _local_target(self, y: Any, sample_weight: Any) -> Any:
        return dask.compute(y, sample_weight, traverse=False)

    def _reading(self, X: Any, y: Any, sample_weight: Any) -> Any:
        if dask.is_dask_collection(X) and is_label_table(y):
            raise ValueError(
                "y has several columns, but a multi-label model needs its rows in memory. "
                "Pass X.compute(), or fit a model to each column of y."
            )
        return super()._reading(X, y, sample_weight)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. It is counted on the workers, unless the model is multi-label."""
        if getattr(self, "multi_label_", False):
            # One computation, so that a source that shuffles keeps rows and labels together.
            local = dask.compute(self.predict(X), y, sample_weight, traverse=False)
            return table_accuracy(*local)
        if isinstance(X, HeldOutRows):
            return centroda.LogisticCDAClassifier.score(
                self, X, *dask.compute(y, sample_weight, traverse=False)
            )
        return super().score(X, y, sample_weight)

    def _search(self, X: Any, task: Any, groups: Any, take: Any = None) -> dict[str, Any]:
        """A splitter is shown the labels, which come from the workers, and zeros for X."""
        if isinstance(X, Cluster):
            parts = X.gather(Block.target, task.classes)
            weights = None if parts[0].weights is None else np.hstack([p.weights for p in parts])
            task = task._replace(labels=np.hstack([p.labels for p in parts]), weights=weights)
            groups, take = _local_groups(X, groups), partial(_held_out, X)
            X = np.broadcast_to(np.zeros((), X.dtype), X.shape)
        return super()._search(X, task, groups, take)

    def _by_blocks(self, method: str, X: Any) -> Any:
        if not isinstance(X, HeldOutRows):
            return super()._by_blocks(method, X)
        self._read_features(X, reset=False)
        model, empty = self._for_blocks(method)
        return np.concatenate([empty, *X.apply(getattr(model, method))])


def _held_out(cluster: Cluster, rows: Any) -> HeldOutRows:
    """`rows` rise."""
    starts, name = np.cumsum([0, *cluster.block_rows[:-1]]), unique_name("held-out")
    parts = np.split(rows, np.searchsorted(rows, starts[1:]))
    own = list(map(np.subtract, parts, starts))
    graph = {(name, place, 0): task for place, task in enumerate(cluster.tasks(_take, own))}
    X = HeldOutRows(graph, name, (tuple(map(len, parts)), cluster.shape[1:]), cluster.dtype)
    X.apply = lambda function: [
        result
        for results in cluster.apply(partial(_in_pieces, function), own)
        for result in results
    ]
    return X


def _take(block: Block, rows: Any) -> Any:
    return block.rows()[rows]


def _in_pieces(function: Callable[[Any], Any], X: Any, rows: Any) -> list[Any]:
    """Taking rows copies them, on a worker that may have little memory to spare."""
    step = max(1, _PIECE_VALUES * X.shape[0] // max(X.size, 1))
    return [function(X[rows[first : first + step]]) for first in range(0, len(rows), step)]


def _local_groups(cluster: Cluster, groups: Any) -> Any:
    """They are computed apart from X, so a source that shuffles would give them to other rows."""
    if not dask.is_dask_collection(groups):
        return groups
    once, again = (
        gather_vectors(partitioned(groups=groups), cluster.get)["groups"] for _ in range(2)
    )
    if not np.array_equal(as_labels(once), as_labels(again)):
        raise ValueError(
            "groups has missing values, or is different each time it is computed, so that it would "
            "not match the rows of X. Fill it in, or persist the data before fitting."
        )
    return once
