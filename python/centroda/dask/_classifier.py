"""Linear CDA on rows that stay on the workers."""

from __future__ import annotations

import centroda
from centroda.dask._estimator import DistributedMixin


# Its `fit` takes no groups, since the workers deal their own folds.
class CDAClassifier(DistributedMixin, centroda.CDAClassifier):  # type: ignore[misc]
    """`centroda.CDAClassifier` for Dask arrays and data frames, on the current distributed client.

    The rows stay on the workers, which run the core's passes over their own blocks, dense or CSR.
    Margin weighting keeps all per-row vectors there too; distance weighting gathers them. `n_jobs`
    is the threads of each worker, by default its Dask thread count.

    The fitted model is an ordinary one, and holds nothing of the cluster. Given a Dask collection,
    its prediction methods return lazy Dask arrays; other input is handled locally.
    """

    _local_type = centroda.CDAClassifier
