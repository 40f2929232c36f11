"""A prototype classifier that learns from a stream and keeps no rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from centroda import _core
from centroda._execution import Execution, quiet_execution
from centroda._few_shot.batches import place_to_drop, read_batch
from centroda._few_shot.class_totals import NO_TOTALS, ClassTotals, FeatureMap, readable
from centroda._few_shot.class_totals import ClassStatistics as ClassStatistics  # for older pickles
from centroda._few_shot.fitting import read_normalize, read_shrinkage, warn_of_degenerate_data
from centroda._few_shot.nearest_prototype import NearestPrototypeMixin
from centroda._few_shot.stream_warnings import Inspection, warn_of_batch
from centroda._few_shot.updates import turn_of, updating
from centroda._inputs import read_matrix
from centroda._labels import check_two_classes
from centroda._parameters import integer, seed
from centroda._warnings import warn


class Prototypes(NamedTuple):
    """It mirrors the struct of centroda/incremental_proto.hpp."""

    mean: NDArray[np.float64]
    weights: NDArray[np.float64]
    biases: NDArray[np.float64]
    temperature: float


class Learnt:
    """The model after some batches. An update makes another, so a prediction sees one throughout.

    Its prototypes are found once they are asked for, since a solve dwarfs a batch.
    """

    inspection = Inspection()

    def __init__(
        self,
        feature_map: FeatureMap,
        totals: ClassTotals,
        shrinkage: float | None,
        prototypes: Prototypes | None = None,
    ) -> None:
        self.map = feature_map
        self.totals = totals
        self.shrinkage = shrinkage  # None stands for "auto" until the solve
        self.prototypes = prototypes

    def __getstate__(self) -> dict[str, Any]:
        """Without the rows that await inspection."""
        self.settle()
        return {name: value for name, value in dict(vars(self)).items() if name != "inspection"}

    def settle(self) -> ClassTotals:
        if self.totals.queue is not None:
            self.totals = self.totals.settled(quiet_execution(1))
        return self.totals

    def solve(self, settings: Execution) -> Prototypes:
        if self.prototypes is None:
            with turn_of(self):
                self.prototypes = self.prototypes or self._solve(settings)
        return self.prototypes

    def _solve(self, settings: Execution) -> Prototypes:
        classes, statistics, _ = self.settle()
        summary, *fields = _core.solve_prototypes(readable(statistics), self.shrinkage, settings)
        if len(classes) > 1:
            warn_of_degenerate_data(summary, classes)
        self.shrinkage = summary["shrinkage"]
        return Prototypes(*fields)

    def scores(self, X: Any, as_probabilities: bool, settings: Execution) -> NDArray[np.float64]:
        prototypes = readable(self.solve(settings))
        return _core.mapped_scores(readable(self.map), prototypes, X, as_probabilities, settings)


class IncrementalProtoClassifier(NearestPrototypeMixin, BaseEstimator):
    """The nearest class mean in the metric of one shared covariance, learnt from a stream.

    `partial_fit` takes any batches, with new classes at any time, and ends at the model that `fit`
    gives whatever their order. Memory does not grow with the rows. Threads may learn and predict
    at the same time.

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
        with updating(self):
            learnt = self._learn(None, X, y, sample_weight, is_whole=True)
            check_two_classes(learnt.totals.classes)
            learnt.solve(quiet_execution(self.n_jobs))
            self._learnt = learnt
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
        with updating(self):
            self._learnt = self._learn(getattr(self, "_learnt", None), X, y, sample_weight)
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
        with updating(self):
            old = self._current()
            totals = old.settle()
            totals = totals.without(place_to_drop(totals.classes, label))
            self._learnt = Learnt(old.map, totals, read_shrinkage(self.shrinkage))
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        learnt = self._current()
        return learnt.settle().classes[self._scores_of(learnt, X, False).argmax(axis=1)]

    predict.__doc__ = NearestPrototypeMixin.predict.__doc__

    @property
    def classes_(self) -> NDArray[Any]:
        return self._current().settle().classes

    @classes_.setter
    def classes_(self, classes: NDArray[Any]) -> None:
        with updating(self):
            old = self._current()
            totals = old.settle()._replace(classes=classes)
            self._learnt = Learnt(old.map, totals, old.shrinkage, old.prototypes)

    @property
    def class_counts_(self) -> NDArray[np.float64]:
        return self._current().settle().statistics.counts

    @property
    def class_means_(self) -> NDArray[np.float64]:
        return self._current().settle().statistics.means

    @property
    def shrinkage_(self) -> float | None:
        learnt = self._current()
        learnt.solve(quiet_execution(self.n_jobs))
        return learnt.shrinkage

    @property
    def temperature_(self) -> float:
        return self._current().solve(quiet_execution(self.n_jobs)).temperature

    def __sklearn_is_fitted__(self) -> bool:
        return "_learnt" in vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "classes_" in state:  # up to format 7
            state = dict(state)
            old, classes = state["_learnt"], state.pop("classes_")
            totals = ClassTotals(classes, old.statistics)
            state["_learnt"] = Learnt(state.pop("_map"), totals, old.shrinkage, old.prototypes)
        super().__setstate__(state)

    def _current(self) -> Learnt:
        check_is_fitted(self)
        return self._learnt

    def _scores(self, X: ArrayLike, *, as_probabilities: bool = False) -> NDArray[np.float64]:
        return self._scores_of(self._current(), X, as_probabilities)

    def _scores_of(
        self, learnt: Learnt, X: ArrayLike, as_probabilities: bool
    ) -> NDArray[np.float64]:
        X = read_matrix(self, X, reset=False, accept_sparse=False)
        return learnt.scores(X, as_probabilities, quiet_execution(self.n_jobs))

    def _learn(
        self, old: Learnt | None, X: Any, y: Any, sample_weight: Any, *, is_whole: bool = False
    ) -> Learnt:
        shrinkage, settings = read_shrinkage(self.shrinkage), quiet_execution(self.n_jobs)
        X = read_matrix(self, X, reset=old is None, accept_sparse=False)
        batch, feature_map = read_batch(X, y, sample_weight), self._choose_map(old)
        totals = old.totals if old else NO_TOTALS
        learnt = Learnt(feature_map, totals.plus(batch, feature_map, settings), shrinkage)
        if is_whole:
            warn_of_batch(self, batch, settings)
        else:
            learnt.inspection = (old or learnt).inspection.after(self, batch, settings)
        if batch.weights is not None:
            _warn_of_small_weights(batch.weights[batch.weights > 0])
        return learnt

    def _choose_map(self, old: Learnt | None) -> FeatureMap:
        unit_length = read_normalize(self.normalize) != "never"
        count = integer("n_random_features", self.n_random_features, 0)
        if old is None:
            drawn = _core.random_directions(self.n_features_in_, count, seed(self.random_state))
            return FeatureMap(unit_length, drawn)
        if (unit_length, count) != (old.map.unit_length, len(old.map.random_directions)):
            raise ValueError(
                "normalize or n_random_features has changed since the first batch, whose rows are "
                "gone. Set it back, or call fit to start anew."
            )
        return old.map


def _warn_of_small_weights(weights: NDArray[np.float64]) -> None:
    if len(weights) > 1 and weights.mean() < 0.1:
        warn(
            f"sample_weight counts rows, and these {len(weights)} rows count as "
            f"{weights.sum():.3g}. The metric and the probabilities will be those of that few "
            "rows. Scale the weights to a mean of 1."
        )
