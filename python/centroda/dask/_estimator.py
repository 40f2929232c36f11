"""What the classifiers that train where the rows are have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, ClassVar, TypeVar

import dask
import dask.array as da
import numpy as np
from distributed import Client, get_client

from centroda._execution import Execution, execution
from centroda._frames import refuse_times
from centroda._inputs import as_matrix, read_matrix
from centroda.dask._cluster import Cluster
from centroda.dask._columns import in_order
from centroda.dask._evaluation import gather_vectors
from centroda.dask._graphs import Partitioned, partitioned
from centroda.dask._scoring import accuracy

_Local: Any = object  # for mypy, the local classifier that follows the mixin

Model = TypeVar("Model", bound="DistributedMixin")


class DistributedMixin(_Local):
    """Goes before a local classifier among the bases, and leaves input that is not Dask's to it.

    A subclass names that classifier in `_local_type`.
    """

    _local_type: ClassVar[type]

    def fit(self: Model, X: Any, y: Any, sample_weight: Any = None) -> Model:
        """Train on X. y and `sample_weight` may be Dask collections or local arrays.

        The fit goes on if workers are lost. It raises RuntimeError, and changes nothing, if Dask
        cannot compute their blocks again or they come back different.
        """
        return super().fit(X, y, sample_weight)

    @contextmanager
    def _reading(self, X: Any, y: Any, sample_weight: Any) -> Iterator[tuple[Any, Any, Execution]]:
        if not dask.is_dask_collection(X):
            with super()._reading(X, *self._local_target(y, sample_weight)) as read:
                yield read
            return
        self._read_features(X, reset=True)
        with execution(self.n_jobs, self.verbose, type(self).__name__) as settings:
            n_threads = settings.n_threads if (self.n_jobs or 0) > 0 else 0
            cluster = Cluster(_client(), X, y, sample_weight, _precision(X), n_threads)
            with closing(cluster):
                yield cluster, self._target(cluster, cluster.classes, None, None), settings

    def _local_target(self, y: Any, sample_weight: Any) -> Any:
        return _local(y=y, sample_weight=sample_weight)

    def predict(self, X: Any) -> Any:
        """The class of each row; lazy for a Dask collection."""
        return self._by_blocks("predict", X)

    def decision_function(self, X: Any) -> Any:
        """As the local classifier's `decision_function`; lazy for a Dask collection."""
        return self._by_blocks("decision_function", X)

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class; lazy for a Dask collection."""
        return self._by_blocks("predict_proba", X)

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`; lazy for a Dask collection."""
        return self._by_blocks("predict_log_proba", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. For a Dask collection it is counted on the workers."""
        if not dask.is_dask_collection(X):
            return super().score(X, *_local(y=y, sample_weight=sample_weight))
        predict = self._block_method("predict", X)
        inputs = partitioned(X=X, y=y, sample_weight=sample_weight)
        return accuracy(inputs | partitioned(X=predict(inputs["X"])), y, sample_weight)

    def to_local(self) -> Any:
        """The same model as the classifier of this name in `centroda`, which needs no Dask."""
        model = self._local_type()
        vars(model).update(vars(self))
        return model

    def _by_blocks(self, method: str, X: Any) -> Any:
        if not dask.is_dask_collection(X):
            return getattr(super(), method)(X)
        return self._block_method(method, X)(partitioned(X=X)["X"])

    def _block_method(self, method: str, X: Any) -> Callable[[Partitioned], da.Array]:
        """What applies the method to the blocks of X, once its features are checked."""
        model, empty = self._for_blocks(method)
        self._read_features(X, reset=False)
        function = partial(_predict_block, method, empty, getattr(X, "columns", None))
        return partial(Partitioned.mapped, function=function, argument=model, empty=empty)

    def _for_blocks(self, method: str) -> tuple[Any, Any]:
        """The model that the workers get, and the method's result for no rows."""
        model = self.to_local()
        vars(model).pop("feature_names_in_", None)  # checked once, not for each block
        return model, getattr(model, method)(np.zeros((1, getattr(self, "n_features_in_", 1))))[:0]

    def _read_features(self, X: Any, *, reset: bool) -> None:
        """Record or check the names and number of the features."""
        if X.ndim != 2:
            raise ValueError(f"X has {X.ndim} dimension(s); it must be rows by features.")
        refuse_times(X)
        example = np.zeros((1, X.shape[1]))
        if hasattr(X, "columns"):
            import pandas as pd

            example = pd.DataFrame(example, columns=X.columns)
        read_matrix(self, example, reset=reset)


def _client() -> Client:
    try:
        return get_client()
    except ValueError:
        raise ValueError(
            "Training on Dask data needs a cluster. Create a distributed.Client first."
        ) from None


def _local(**vectors: Any) -> Any:
    return (vectors | gather_vectors(partitioned(**vectors))).values()


def _precision(X: Any) -> np.dtype[Any]:
    """float32 if `as_matrix` would choose it for any values of X's types."""
    given = X.dtypes if hasattr(X, "columns") else [X.dtype]
    types = (getattr(dtype, "numpy_dtype", dtype) for dtype in given)
    narrow = all(t.kind in "biuf" and t.itemsize <= (4 if t.kind == "f" else 2) for t in types)
    return np.dtype(np.float32 if narrow else np.float64)


def _predict_block(method: str, empty: Any, columns: Any, model: Any, block: Any) -> Any:
    return getattr(model, method)(as_matrix(in_order(block, columns))) if block.shape[0] else empty
