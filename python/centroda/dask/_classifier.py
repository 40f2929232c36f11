"""Linear CDA on rows that stay on the workers."""

from __future__ import annotations

from typing import Any

import numpy as np

import centroda
from centroda import _core
from centroda._execution import Execution
from centroda._targets import Target
from centroda.dask._cluster import Cluster
from centroda.dask._estimator import DistributedMixin


class CDAClassifier(DistributedMixin, centroda.CDAClassifier):
    """`centroda.CDAClassifier` for Dask arrays and data frames, on the current distributed client.

    The rows stay on the workers, which run the core's passes over their own blocks, dense or CSR.
    Margin weighting keeps all per-row vectors there too; distance weighting gathers them. `n_jobs`
    is the threads of each worker, by default its Dask thread count.

    The fitted model is an ordinary one, and holds nothing of the cluster. Given a Dask collection,
    its prediction methods return lazy Dask arrays; other input is handled locally.
    """

    _local_type = centroda.CDAClassifier

    def _train_on_cluster(self, cluster: Cluster, options: Any, settings: Execution) -> None:
        classes = cluster.classes
        coding = self._read_coding(len(classes), cluster.shape[1], cluster.dtype)
        result = _core.fit_distributed(
            cluster.exchange,
            cluster.shape,
            cluster.most_rows,
            np.empty((0, 1), cluster.dtype),
            Target(classes, None, None, coding),
            options,
            settings,
        )
        self.coef_ = result["coef"]
        self._adopt(result, classes)
