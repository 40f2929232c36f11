"""The LFD-ProtoNet classifier on fixed features."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from centroda import _core
from centroda._execution import quiet_execution
from centroda._few_shot.fitting import (
    fit_in_core,
    read_normalize,
    read_shrinkage,
    warn_of_mixed_units,
)
from centroda._few_shot.nearest_prototype import NearestPrototypeMixin
from centroda._inputs import read_matrix, unchanged_on_failure
from centroda._parameters import choice
from centroda._survey import SurveyMixin

# The attributes that hold the core's LfdProtoModel, in the order of its fields.
MODEL_ARRAYS = (
    "mean_",
    "_weights",
    "_biases",
    "_class_offsets",
    "_components",
    "_embedded_support",
    "_origin",
    "_scales",
)


class LFDProtoClassifier(SurveyMixin, NearestPrototypeMixin, BaseEstimator):
    """A few-shot classifier: the nearest class prototype, in the metric that LFDA fits.

    This is the head of LFD-ProtoNet (Mukaiyama, Sato and Sugiyama, 2020) on fixed features. It
    works from one row a class, where it is the nearest centroid, up to large training sets.

    Parameters
    ----------
    n_components : int, optional
        Measure distances along the leading directions only. By default all are kept.
    n_neighbors : int, default=7
        The classmate whose distance is a row's local scale; in a smaller class, the farthest.
    affinity : {"local", "uniform"} or float, default="local"
        The weight of two classmates, as in `LFDA`.
    shrinkage : float or "auto", default=0.5
        Pulls the metric towards the Euclidean one. ``"auto"`` chooses it from the numbers of
        rows, classes and features: more for many classes of few rows, less for large data. With
        ``normalize="length"`` and one row a class, it moves mean prototypes half-way to their mean.
    prototypes : {"mean", "local"}, default="mean"
        ``"local"`` gives each query its own class means, weighted towards the training rows near
        it. It helps when a class has several clusters, and keeps the training rows in the model.
    standardize : bool or "auto", default=False
        As in `LFDA`. It is off because a few rows cannot give the features' scales. A fit
        warns if their units plainly differ.
    outliers : {"auto", "keep"}, default="auto"
        As in `LFDA`. Under ``normalize="length"`` alone they are reported but kept.
    normalize : bool or "length", default=False
        Scale each row to unit length, after any standardising. ``True`` first subtracts the mean
        of the training rows. ``"length"`` does not, and suits the features of a network.
    n_jobs : int, optional
        As in `LFDA`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    mean_ : ndarray of shape (n_features,)
        The mean of the training rows, after `normalize`.
    feature_scales_ : ndarray of shape (n_features,)
        What standardising multiplied each feature by; 1 where it did nothing.
    outlier_rows_ : ndarray of shape (n_outliers,)
        The places of the rows that were left out, rising.
    shrinkage_ : float
        The shrinkage that was used.
    temperature_ : float
        The probabilities are the softmax of the scores divided by this. It is calibrated on
        held-out training rows. With one row a class nothing can be held out, and it is a guess.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from centroda import LFDProtoClassifier
    >>> support = [[-4.0, 0.0], [2.0, 0.0], [-2.0, 1.0], [4.0, 1.0]]
    >>> model = LFDProtoClassifier(shrinkage=0.01).fit(support, ["low", "low", "high", "high"])
    >>> model.predict([[3.0, 0.0], [-3.0, 1.0]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 7,
        affinity: str | float = "local",
        shrinkage: float | str = 0.5,
        prototypes: str = "mean",
        standardize: bool | str = False,
        outliers: str = "auto",
        normalize: bool | str = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.affinity = affinity
        self.shrinkage = shrinkage
        self.prototypes = prototypes
        self.standardize = standardize
        self.outliers = outliers
        self.normalize = normalize
        self.n_jobs = n_jobs

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of version 0.1 lack these.
        added: dict[str, Any] = {"normalize": False}
        if "classes_" in state:
            added.update(temperature_=1.0, _origin=np.empty(0), _scales=np.empty(0))
        super().__setstate__(added | state)

    def fit(self, X: ArrayLike, y: ArrayLike) -> LFDProtoClassifier:
        """Fit the metric and the prototypes to a support set.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Dense rows. float32, float64 and uint8 arrays are read in place.
        y : array-like of shape (n_rows,)
            The class of each row.

        Returns
        -------
        self
        """
        options = {
            "prototypes": choice("prototypes", self.prototypes, ("mean", "local")),
            "normalize": read_normalize(self.normalize),
            "shrinkage": (shrinkage := read_shrinkage(self.shrinkage)),
            "automatic_shrinkage": float(shrinkage is None),
        }
        with unchanged_on_failure(self):
            self.classes_, summary, fields = fit_in_core(self, _core.fit_lfd_proto, options, X, y)
            self.feature_scales_, self.shrinkage_ = summary["feature_scales"], summary["shrinkage"]
            warn_of_mixed_units(self, summary, "Pass standardize='auto'")
            *arrays, self.temperature_ = fields
            for name, array in zip(MODEL_ARRAYS, arrays, strict=True):
                setattr(self, name, array)
        return self

    def _scores(self, X: ArrayLike, *, as_probabilities: bool = False) -> NDArray[np.float64]:
        check_is_fitted(self, "classes_")
        X = read_matrix(self, X, reset=False, accept_sparse=False)
        arrays = [np.require(getattr(self, name), requirements=["C", "A"]) for name in MODEL_ARRAYS]
        temperature = self.temperature_ if as_probabilities else None
        return _core.prototype_scores(X, *arrays, temperature, quiet_execution(self.n_jobs))
