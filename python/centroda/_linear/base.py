"""What every linear classifier does before the core's fit and after it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from centroda import _warnings
from centroda._execution import Execution, execution
from centroda._inputs import Matrix, read_matrix, read_weights, unchanged_on_failure
from centroda._labels import encode_labels, read_labels
from centroda._linear.decoding import scales_or_ones
from centroda._linear.history import STOP_REASONS
from centroda._parameters import Options
from centroda._scoring import AccuracyMixin
from centroda._survey import SurveyMixin

Model = TypeVar("Model", bound="LinearClassifier")
Result = dict[str, Any]  # of the core, for one target


def log_probabilities(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """From a score for each class, or from one for each row: the log odds of the second of two."""
    if scores.size == len(scores):
        return log_expit(scores.reshape(-1, 1) * [-1, 1])
    return log_softmax(scores, axis=1)


class LinearClassifier(SurveyMixin, AccuracyMixin, BaseEstimator):
    classes_: NDArray[Any]
    _reads_narrow_rows = True  # see `as_matrix`

    _options: Callable[[], Options]
    # From X, the classes, each row's place among them and the weights, after every check of them.
    _target: Callable[..., Any]
    # Fits each of some models, which have this estimator's arguments, to its target.
    _train: Callable[..., None]
    # One of the core's decoding functions on checked rows.
    _apply: Callable[..., NDArray[Any]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "intercept_" in vars(self)

    def _fit(self: Model, X: Any, y: Any, sample_weight: Any, groups: Any) -> Model:
        with unchanged_on_failure(self):
            options = self._options()
            with self._reading(X, y, sample_weight) as (rows, task, settings):
                self._train([self], rows, [task], options, settings, groups)
        return self

    @contextmanager
    def _reading(self, X: Any, y: Any, sample_weight: Any) -> Iterator[tuple[Any, Any, Execution]]:
        """The rows and the task as the core takes them, and the settings of its call."""
        X = read_matrix(self, X, reset=True, narrow=self._reads_narrow_rows)
        task = self._read_task(X, y, read_weights(sample_weight, X.shape[0]))
        with execution(self.n_jobs, self.verbose, type(self).__name__) as settings:
            yield X, task, settings

    def _read_task(self, X: Matrix, y: Any, weights: Any) -> Any:
        return self._read_target(X, read_labels(y, X.shape[0]), weights)

    def _read_target(self, X: Matrix, labels: NDArray[Any], weights: Any) -> Any:
        return self._target(X, *encode_labels(labels, weights), weights)

    def _keep_ending(self, results: Sequence[Result]) -> None:
        """Keep where the fit ended, and warn of it. A table has a result for each label."""

        def found(name: str) -> list[Any]:
            return [result[name] for result in results if result[name] is not None] or [None]

        self.feature_scales_ = scales_or_ones(results[0]["feature_scales"], self.n_features_in_)
        self.alpha_, self.objective_, self.gap_ = found("alpha")[0], None, None
        if results[0]["objective"] is not None:
            self.objective_, self.gap_ = sum(found("objective")), sum(found("gap"))
        self._keep_outliers(found("outliers"))
        if any(found("penalty_swamps_weights")):
            _warnings.warn_of_small_weights()
        if any(found("unfinished")):
            reasons = np.concatenate(found("stop_reasons"))
            counts = dict(
                zip(STOP_REASONS, np.bincount(reasons, minlength=len(STOP_REASONS)), strict=True)
            )
            _warnings.warn_of_unfinished(counts, self.max_iter)

    def _decode(self, function: Callable[..., Any], X: Any) -> NDArray[Any]:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = read_matrix(self, X, reset=False, narrow=self._reads_narrow_rows)
        return self._apply(function, X)
