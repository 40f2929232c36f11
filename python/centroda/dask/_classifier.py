"""The estimator that trains where the rows are."""

from __future__ import annotations

from contextlib import closing
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import get_client
from sklearn.metrics import accuracy_score

import centroda
from centroda import _core
from centroda._execution import execution
from centroda._inputs import read_matrix, read_weights, unchanged_on_failure
from centroda._labels import as_labels, read_labels
from centroda._targets import Target
from centroda.dask._cluster import Cluster


class CDAClassifier(centroda.CDAClassifier):
    """`centroda.CDAClassifier` for Dask arrays and data frames, on the current distributed client.

    The rows stay on the workers, which run the core's passes over their own blocks, dense or CSR.
    Margin weighting keeps all per-row vectors there too; distance weighting gathers them. `n_jobs`
    is the threads of each worker, by default its Dask thread count.

    The fitted model is an ordinary one, and holds nothing of the cluster. Given a Dask collection,
    its prediction methods return lazy Dask arrays; other input is handled locally.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> CDAClassifier:
        """Train on X. y and `sample_weight` may be Dask collections or local arrays.

        Raises RuntimeError, and changes nothing, if a worker is lost meanwhile.
        """
        if not dask.is_dask_collection(X):
            return super().fit(X, *dask.compute(y, sample_weight))
        with unchanged_on_failure(self):
            options = self._options()
            X = self._read_rows(X, reset=True)
            if not dask.is_dask_collection(y):
                y = read_labels(y, X.shape[0])
            elif hasattr(y, "map_partitions") and y.ndim == 1:
                # Dask's own conversion would make objects of nullable numbers and booleans.
                y = y.map_partitions(as_labels, meta=np.empty(0, object))
            if not dask.is_dask_collection(sample_weight):
                sample_weight = read_weights(sample_weight, X.shape[0])
            y = _aligned(y, X, "y")
            weights = None if sample_weight is None else _aligned(sample_weight, X, "sample_weight")
            dtype = _precision(X.dtype)
            try:
                client = get_client()
            except ValueError:
                raise ValueError(
                    "Training on Dask data needs a cluster. Create a distributed.Client first."
                ) from None
            with (
                execution(self.n_jobs, self.verbose, type(self).__name__) as settings,
                closing(Cluster(client, X, y, weights, dtype)) as cluster,
            ):
                classes = cluster.start(settings.n_threads if (self.n_jobs or 0) > 0 else 0)
                coding = self._read_coding(len(classes), X.shape[1], dtype)
                result = _core.fit_distributed(
                    cluster.exchange,
                    X.shape,
                    cluster.most_rows,
                    np.empty((0, 1), dtype),
                    Target(classes, None, None, coding),
                    options,
                    settings,
                )
            self.coef_ = result["coef"]
            self._adopt(result, classes)
        return self

    def predict(self, X: Any) -> Any:
        """The class of each row; lazy for a Dask collection."""
        return self._by_blocks("predict", X)

    def decision_function(self, X: Any) -> Any:
        """As `centroda.CDAClassifier.decision_function`; lazy for a Dask collection."""
        return self._by_blocks("decision_function", X)

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class; lazy for a Dask collection."""
        return self._by_blocks("predict_proba", X)

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`; lazy for a Dask collection."""
        return self._by_blocks("predict_log_proba", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Predictions and labels are gathered on the client; X is not."""
        predicted, y, sample_weight = (
            values.compute() if dask.is_dask_collection(values) else values
            for values in (self.predict(X), y, sample_weight)
        )
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def to_local(self) -> centroda.CDAClassifier:
        """The same model as a `centroda.CDAClassifier`, which can be used without Dask."""
        model = centroda.CDAClassifier()
        model.__dict__.update(vars(self))
        return model

    def _by_blocks(self, method: str, X: Any) -> Any:
        if not dask.is_dask_collection(X):
            return getattr(super(), method)(X)
        model = self.to_local()
        model.__dict__.pop("feature_names_in_", None)  # checked once, not for each block
        example = getattr(model, method)(np.zeros((1, getattr(self, "n_features_in_", 1))))[:0]
        X = self._read_rows(X, reset=False)
        return da.blockwise(
            partial(_predict_block, method),
            "ic"[: example.ndim],
            dask.delayed(model),
            None,
            X,
            "ij",
            example,
            None,
            new_axes=dict(zip("c", example.shape[1:], strict=False)),
            meta=example,
        )

    def _read_rows(self, X: Any, *, reset: bool) -> da.Array:
        """X as an array of whole rows, after recording or checking its features."""
        if X.ndim != 2:
            raise ValueError(f"X has {X.ndim} dimension(s); it must be rows by features.")
        if hasattr(X, "columns"):
            import pandas as pd

            example = pd.DataFrame(np.zeros((1, len(X.columns))), columns=X.columns)
            X = X.to_dask_array(lengths=True if reset else None)
        else:
            example = np.zeros((1, X.shape[1]))
        read_matrix(self, example, reset=reset)
        if reset and np.isnan(X.shape[0]):
            X = X.copy().compute_chunk_sizes()
        if reset and X.shape[0] == 0:
            raise ValueError("X has no rows.")
        return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def _aligned(values: Any, X: da.Array, name: str) -> da.Array:
    """A vector as a Dask array with the row chunks of X."""
    if hasattr(values, "to_dask_array"):
        values = values.to_dask_array(lengths=True)
    elif not isinstance(values, da.Array):
        values = da.from_array(values, chunks=-1, name=False, asarray=False)
    if np.isnan(values.size):
        values = values.copy().compute_chunk_sizes()
    if values.shape not in (X.shape[:1], (X.shape[0], 1)):
        raise ValueError(
            f"{name} has shape {values.shape}, but X has {X.shape[0]} rows. Pass one entry a row."
        )
    return (values if values.ndim == 1 else values[:, 0]).rechunk((X.chunks[0],))


def _precision(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float32 where that holds every value of the type."""
    narrow = dtype.itemsize <= (4 if dtype.kind == "f" else 2)
    return np.dtype(np.float32 if narrow else np.float64)


def _predict_block(method: str, model: Any, blocks: list[Any], empty: Any) -> Any:
    (block,) = blocks
    return getattr(model, method)(block) if block.shape[0] else empty
