"""What linear and kernel CDA share: their arguments, their attributes and decoding."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax

from centroda import _core, _warnings
from centroda import _parameters as parameters
from centroda._execution import quiet_execution
from centroda._inputs import Matrix
from centroda._linear.base import LinearClassifier, Model, Result
from centroda._linear.decoding import code_matrix, decoding_of, read_attribute
from centroda._linear.history import STOP_REASONS, History
from centroda._linear.targets import Target, read_coding, read_priors


class BaseCDA(LinearClassifier):
    calibration: str = "held-out"  # for older pickles, which lack it

    # Routed groups are for the splitter, unless set_fit_request asks for them.
    __metadata_request__fit = {"groups": False}  # noqa: RUF012

    def fit(
        self: Model,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Model:
        """Train on the rows of X. A fit that fails or is interrupted changes nothing.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
        y : array of shape (n_rows,)
            Class labels.
        sample_weight : array of shape (n_rows,), optional
            A weight of 2 is as two copies of the row, and 0 drops it.
        groups : array of shape (n_rows,), optional
            The group of each row, such as its subject. It is read only if `alpha` is searched. The
            rows that are held out for that, and for the calibration, are then whole groups.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, groups if self._searches() else None)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row of X, shape (n_rows,)."""
        places = self._decode(_core.predict, X)
        return self.classes_[places]

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The log-probabilities, up to a constant for each row; shape (n_rows, n_classes).

        For two classes, the second column minus the first, shape (n_rows,).
        """
        scores = self._decode(_core.decision_function, X).reshape(-1, len(self.classes_))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each class under `priors`, shape (n_rows, n_classes)."""
        return self._decode(_core.predict_proba, X).reshape(-1, len(self.classes_))

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The logarithm of `predict_proba`, finite even where that rounds to 0."""
        scores = self._decode(_core.decision_function, X).reshape(-1, len(self.classes_))
        return log_softmax(scores, axis=1)

    def _model_width(self, X: Matrix, weights: NDArray[np.float64] | None) -> int:
        """The number of coefficients of a problem."""
        return X.shape[1]

    def _searches(self) -> bool:
        return self.weighting == "margin" and isinstance(self.alpha, str)

    def _options(self) -> parameters.Options:
        searches = isinstance(self.alpha, str) and self.alpha == "auto"
        is_empirical = isinstance(self.priors, str) and self.priors == "empirical"
        return {
            "weighting": parameters.choice("weighting", self.weighting, ("distance", "margin")),
            "alpha": "auto"
            if searches
            else parameters.number("alpha", self.alpha, allow_zero=False, otherwise=" or 'auto'"),
            "max_iter": parameters.integer("max_iter", self.max_iter, 0),
            "tol": parameters.number("tol", self.tol, allow_zero=True),
            **self._survey_options(),
            "seed": parameters.seed(self.random_state),
            "priors": "empirical" if is_empirical else "equal",
            "calibration": parameters.choice(
                "calibration", self.calibration, ("held-out", "training")
            ),
            "search": parameters.choice("search", self.search, ("fibonacci", "bayes")),
            "n_folds": parameters.integer("n_folds", self.n_folds, 1),
            "n_null": parameters.integer("n_null", self.n_null, 0),
        }

    def _target(self, X: Matrix, classes: NDArray[Any], labels: Any, weights: Any) -> Target:
        width, coding = self._model_width(X, weights), read_coding(self.coding, len(classes))
        priors = read_priors(self.priors, classes)
        _core.check_model(len(classes), coding, width, X.dtype == np.float64)
        return Target(
            classes, labels, weights, coding, priors=() if priors is None else priors.tolist()
        )

    def _adopt(self, result: Result, classes: NDArray[Any]) -> None:
        """Keep all that the core returned but the coefficients."""
        self.classes_ = classes
        self.intercept_ = result["intercept"]
        self.code_ = code_matrix(result["code"], len(classes))
        self.temperature_ = result["temperature"]
        self.tail_ = result["tail"]
        self.lean_ = result["lean"]
        self.priors_ = result["priors"]
        self.n_iter_ = result["n_iter"]
        self.history_ = History(
            *(result[name] for name in ("n_iter", "scores", "angles", "stop_reasons", "p_values"))
        )
        self._keep_ending([result])
        if result["class_costs_cancelled"] and self.priors is None:
            _warnings.warn_of_class_costs()
        reasons = result["stop_reasons"].tolist()
        if n_same := reasons.count(same := STOP_REASONS.index("same_centroid")):
            start, stop = self.code_.indptr[reasons.index(same) :][:2]
            names = self.classes_[self.code_.indices[start:stop]].tolist()
            _warnings.warn(
                f"In {n_same} of {len(reasons)} problems both sides have the same centroid, so no "
                f"line separates them (first: classes {names[:10]}). "
                "Check that X varies between the classes."
            )

    def _apply_linear(self, function: Callable[..., Any], X: Matrix, name: str) -> NDArray[Any]:
        """With the coefficients in the attribute `name`."""
        coef = read_attribute(name, getattr(self, name), (self.code_.shape[1], X.shape[1]))
        return function(X, coef, decoding_of(self), quiet_execution(self.n_jobs))
