"""How the prototype classifiers predict."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from centroda._scoring import AccuracyMixin


class NearestPrototypeMixin(AccuracyMixin):
    classes_: NDArray[Any]

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Minus the squared distance to each prototype, up to a constant for each query.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            For two classes, of shape (n_queries,): the second's score less the first's.
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of the nearest prototype.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        nearest = self._scores(X).argmax(axis=1)
        return self.classes_[nearest]

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The probability of each class, taking the classes to be equally common.

        They do not depend on the unit of X. `temperature_` says how they are calibrated.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
        """
        return self._scores(X, as_probabilities=True)

    def _scores(self, X: ArrayLike, *, as_probabilities: bool = False) -> NDArray[np.float64]:
        raise NotImplementedError
