"""A prototype classifier that learns from a stream and keeps no rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from centroda import _core
from centroda._execution import Execution, quiet_execution
from centroda._few_shot.fitting import (
    read_normalize,
    read_shrinkage,
    warn_of_degenerate_data,
    warn_of_mixed_units,
)
from centroda._few_shot.nearest_prototype import NearestPrototypeMixin
from centroda._inputs import read_matrix, read_weights, unchanged_on_failure
from centroda._labels import check_two_classes, classes_of, read_labels
from centroda._parameters import integer, seed
from centroda._warnings import warn, warn_of_outliers


# These three mirror the structs of centroda/incremental_proto.hpp.
class FeatureMap(NamedTuple):
    unit_length: bool
    random_directions: NDArray[np.float64]


class ClassStatistics(NamedTuple):
    counts: NDArray[np.float64]
    means: NDArray[np.float64]
    scatter: NDArray[np.float64]
    dropped_freedom: float


class Prototypes(NamedTuple):
    mean: NDArray[np.float64]
    weights: NDArray[np.float64]
    biases: NDArray[np.float64]
    temperature: float


class Learnt:
    """Statistics, and their prototypes once they are asked for, since a solve dwarfs a batch."""

    def __init__(
        self,
        statistics: ClassStatistics,
        shrinkage: float | None,
        prototypes: Prototypes | None = None,
    ) -> None:
        self.statistics = statistics
        self.shrinkage = shrinkage  # None stands for "auto" until the solve
        self.prototypes = prototypes

    def solve(self, classes: NDArray[Any], settings: Execution) -> Prototypes:
        if self.prototypes is None:
            statistics = _readable(self.statistics)
            summary, *fields = _core.solve_prototypes(statistics, self.shrinkage, settings)
            if len(classes) > 1:
                warn_of_degenerate_data(summary, classes)
            self.shrinkage, self.prototypes = summary["shrinkage"], Prototypes(*fields)
        return self.prototypes


class IncrementalProtoClassifier(NearestPrototypeMixin, BaseEstimator):
    """The nearest class mean in the metric of one shared covariance, learnt from a stream.

    `partial_fit` takes any batches, with new classes at any time, and ends at the model that `fit`
    gives whatever their order. No row is kept, so memory does not grow with the rows.

    Parameters
    ----------
    shrinkage : float or "auto", default="auto"
        Pulls the metric towards the Euclidean one, as in `LFDProtoClassifier`.
    normalize : bool or "length", default=False
        ``"length"`` scales each row to unit length, which suits the features of a network. ``True``
        does the same: a stream cannot be centred first, since its mean is not known until it ends.
    n_random_features : int, default=0
        Replace each row x by this many values max(0, r · x), with Gaussian r, so that the
        boundaries can curve. Time and memory grow with its square; 2,048 is a good start.
    random_state : int, Generator or RandomState, optional
        Draws the random features. None is a fixed seed.
    n_jobs : int, optional
        As in `LFDA`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes seen so far, sorted. A new one may come before an old one.
    class_counts_ : ndarray of shape (n_classes,)
        The rows of each class, or their total weight.
    class_means_ : ndarray of shape (n_classes, n_random_features or n_features)
        After `normalize` and any random features.
    shrinkage_ : float
        The shrinkage that was used.
    temperature_ : float
        The probabilities are the softmax of the scores divided by this. Since no row can be held
        out, it is estimated from the means and the covariance.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from centroda import IncrementalProtoClassifier
    >>> model = IncrementalProtoClassifier().partial_fit([[0, 0], [1, 1]], ["cat", "cat"])
    >>> model.partial_fit([[5, 0], [6, 1]], ["ant", "ant"]).predict([[5, 1], [1, 0]]).tolist()
    ['ant', 'cat']
    >>> model.drop_class("ant").classes_.tolist()
    ['cat']
    """

    _map: FeatureMap
    _learnt: Learnt

    def __init__(
        self,
        *,
        shrinkage: float | str = "auto",
        normalize: bool | str = False,
        n_random_features: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.normalize = normalize
        self.n_random_features = n_random_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> IncrementalProtoClassifier:
        """Forget all earlier rows, and learn these.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Dense rows. float32, float64 and uint8 arrays are read in place.
        y : array-like of shape (n_rows,)
            The class of each row.
        sample_weight : array-like of shape (n_rows,), optional
            How many rows each one counts as. It does not make a class more likely.

        Returns
        -------
        self
        """
        with unchanged_on_failure(self):
            self._learn(X, y, sample_weight, reset=True)
            check_two_classes(self.classes_)
            self._prototypes()
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> IncrementalProtoClassifier:
        """Add a batch of any size, which may hold one class or new ones.

        A batch that is refused changes nothing. The next prediction solves for the metric.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        classes : ignored
            For callers that must pass it to other classifiers. A class exists once it has a row.
        sample_weight : array-like of shape (n_rows,), optional
            As in `fit`.

        Returns
        -------
        self
        """
        with unchanged_on_failure(self):
            self._learn(X, y, sample_weight, reset=not hasattr(self, "classes_"))
        return self

    def drop_class(self, label: Any) -> IncrementalProtoClassifier:
        """Remove a class, which is then never predicted until it is learnt anew.

        Its mean is forgotten. The spread of its rows about that mean stays in the shared
        covariance, since no class has its own.

        Parameters
        ----------
        label : one of `classes_`

        Returns
        -------
        self
        """
        check_is_fitted(self, "classes_")
        places = [place for place, known in enumerate(self.classes_) if np.all(known == label)]
        if np.ndim(label) != 0 or not places:
            raise ValueError(f"{label!r} is not one of the {len(self.classes_)} in classes_.")
        if len(self.classes_) == 1:
            raise ValueError(f"{label!r} is the only class. Add another first, or start anew.")
        statistics = _core.drop_class(_readable(self._learnt.statistics), places[0])
        self._learnt = Learnt(ClassStatistics(*statistics), read_shrinkage(self.shrinkage))
        self.classes_ = np.delete(self.classes_, places[0])
        return self

    @property
    def class_counts_(self) -> NDArray[np.float64]:
        return self._learnt.statistics.counts

    @property
    def class_means_(self) -> NDArray[np.float64]:
        return self._learnt.statistics.means

    @property
    def shrinkage_(self) -> float | None:
        self._prototypes()
        return self._learnt.shrinkage

    @property
    def temperature_(self) -> float:
        return self._prototypes().temperature

    def _prototypes(self) -> Prototypes:
        check_is_fitted(self, "classes_")
        return self._learnt.solve(self.classes_, quiet_execution(self.n_jobs))

    def _scores(self, X: ArrayLike, *, as_probabilities: bool = False) -> NDArray[np.float64]:
        prototypes = _readable(self._prototypes())
        X = read_matrix(self, X, reset=False, accept_sparse=False)
        return _core.mapped_scores(
            _readable(self._map), prototypes, X, as_probabilities, quiet_execution(self.n_jobs)
        )

    def _learn(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> None:
        shrinkage, settings = read_shrinkage(self.shrinkage), quiet_execution(self.n_jobs)
        X = read_matrix(self, X, reset=reset, accept_sparse=False)
        labels, weights = read_labels(y, len(X)), read_weights(sample_weight, len(X))
        used = slice(None) if weights is None else weights > 0
        classes = classes_of(labels[used])
        self._choose_map(reset=reset)
        if reset:
            statistics = ClassStatistics(np.empty(0), np.empty(0), np.empty(0), 0.0)
        else:
            classes = _union(self.classes_, classes)
            statistics = _spread_out(self._learnt.statistics, self.classes_, classes)
        places = np.zeros(len(X), np.int32)
        places[used] = np.searchsorted(classes, np.asarray(labels[used], classes.dtype))
        summary, fields = _core.add_rows(
            _readable(statistics), _readable(self._map), X, places, weights, settings
        )
        self.classes_, self._learnt = classes, Learnt(ClassStatistics(*fields), shrinkage)
        warn_of_outliers(summary["outliers"], getattr(self, "feature_names_in_", None))
        warn_of_mixed_units(self, summary, "Divide each feature by a fixed scale first")
        if weights is not None:
            _warn_of_small_weights(weights[used])

    def _choose_map(self, *, reset: bool) -> None:
        unit_length = read_normalize(self.normalize) != "never"
        count = integer("n_random_features", self.n_random_features, 0)
        if reset:
            drawn = _core.random_directions(self.n_features_in_, count, seed(self.random_state))
            self._map = FeatureMap(unit_length, drawn)
        elif (unit_length, count) != (self._map.unit_length, len(self._map.random_directions)):
            raise ValueError(
                "normalize or n_random_features has changed since the first batch, whose rows are "
                "gone. Set it back, or call fit to start anew."
            )


def _readable(fields: tuple[Any, ...]) -> tuple[Any, ...]:
    """With aligned arrays, which a memory map may not give."""
    return tuple(
        np.require(field, np.float64, ["C", "A"]) if isinstance(field, np.ndarray) else field
        for field in fields
    )


def _union(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
    """The sorted classes of both, which NumPy alone would merge by turning numbers into text."""
    kinds = _kind_of(old), _kind_of(new)
    if kinds[0] != kinds[1]:
        raise ValueError(
            f"The labels of this batch are {kinds[1]}, such as {new.tolist()[0]!r}, but the "
            f"classes so far are {kinds[0]}, such as {old.tolist()[0]!r}. Convert them."
        )
    if kinds[0] == "numbers" and old.dtype != new.dtype:
        if set(new.tolist()) <= set(old.tolist()):
            return old
        if np.result_type(old, new).kind == "f" and max(abs(old).max(), abs(new).max()) >= 2**53:
            raise ValueError("The labels do not fit one 64-bit type. Pass them in one type.")
    return np.union1d(old, new)


def _kind_of(classes: NDArray[Any]) -> str:
    if isinstance(classes[0], str):
        return "text"
    return {"S": "bytes", "M": "dates", "m": "durations"}.get(classes.dtype.kind, "numbers")


def _spread_out(statistics: ClassStatistics, old: NDArray[Any], new: NDArray[Any]) -> Any:
    """The statistics with an empty class at the place of each new one."""
    if len(new) == len(old):
        return statistics
    places = np.searchsorted(new, old.astype(new.dtype))
    counts, means = np.zeros(len(new)), np.zeros((len(new), statistics.means.shape[1]))
    counts[places], means[places] = statistics.counts, statistics.means
    return statistics._replace(counts=counts, means=means)


def _warn_of_small_weights(weights: NDArray[np.float64]) -> None:
    if len(weights) > 1 and weights.mean() < 0.1:
        warn(
            f"sample_weight counts rows, and these {len(weights)} rows count as "
            f"{weights.sum():.3g}. The metric and the probabilities will be those of that few "
            "rows. Scale the weights to a mean of 1."
        )
