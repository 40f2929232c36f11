"""Multinomial logistic regression by CDA's two passes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, log_softmax
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, check_scoring
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from centroda import _core, _warnings
from centroda import _parameters as parameters
from centroda._decoding import read_attribute, scales_or_ones
from centroda._execution import Execution, execution, quiet_execution
from centroda._inputs import Matrix, read_matrix, read_weights, unchanged_on_failure
from centroda._labels import encode_labels, read_labels
from centroda._logistic_path import (
    LabelTable,
    Result,
    Weights,
    fit_paths,
    is_label_table,
    read_indicator,
)
from centroda._logistic_search import AUTO_ALPHAS, best_alpha, score_alphas
from centroda._scoring import AccuracyMixin
from centroda._targets import Target
from centroda._tensors import from_tensor


class LogisticCDAClassifier(AccuracyMixin, BaseEstimator):
    """Logistic regression that keeps scikit-learn's linear contract, trained by CDA's two passes.

    `coef_` has a row for each class, and `decision_function(X)` is `X @ coef_.T + intercept_`.
    float32, float64 and uint8 rows, dense or CSR, are read in place.

    Parameters
    ----------
    alpha : float, "auto" or list of floats, default=0.03
        The L2 penalty, relative to the total variance of the features. The best of a list is found
        by cross-validation; "auto" is the list 30, 3, 0.3, 0.03 and 0.003.
    C : float, optional
        Replaces `alpha` and turns automatic scaling off, which gives the model of scikit-learn's
        `LogisticRegression(C=C)`.
    class_weight : None, "balanced" or dict, default=None
        "balanced" gives every class the same total weight. A dict gives positive factors by class.
    standardize : "auto" or bool, default="auto"
        As in `CDAClassifier`. `coef_` is in the units of X either way.
    cv : int, splitter or iterable of splits, optional
        For a list of alphas. A number gives shuffled, stratified folds that keep any groups whole.
        None is 5.
    scoring : str or callable, optional
        A scorer of scikit-learn. None is minus the log-loss, under the class and sample weights.
    max_iter : int, default=1000
        Most rotations.
    tol : float, default=3e-4
        A fit stops when a rotation gains less than this share of the objective, and a bound shows
        that the optimum is within 100 times it.
    warm_start : bool, default=False
        Whether a fit starts from the last one's coefficients.
    n_jobs : int, optional
        Threads. None uses the cores that the process may use. The model does not depend on it.
    random_state : int or NumPy generator, optional
        Seeds the folds. None is a fixed seed.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        For a multi-label model, the numbers of the columns of y.
    coef_ : array of shape (n_classes, n_features), or (1, n_features) for two classes
        float64 for float64 X and float32 otherwise.
    intercept_ : array of shape (n_classes,), or (1,) for two classes
    multi_label_ : bool
    alpha_ : float or None
        The penalty used; None if `C` was given.
    alphas_ : array of shape (n_alphas,)
        Only after cross-validation: the values tried, from large to small.
    cv_scores_ : array of shape (n_alphas, n_splits)
        Only after cross-validation.
    feature_scales_ : array of shape (n_features,)
        What `standardize` multiplied each feature by.
    n_iter_ : array of shape (1,)
    n_features_in_ : int
    feature_names_in_ : array of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from centroda import LogisticCDAClassifier
    >>> model = LogisticCDAClassifier().fit(*load_wine(return_X_y=True))
    >>> model.coef_.shape
    (3, 13)
    """

    classes_: NDArray[Any]
    coef_: NDArray[Any]
    intercept_: NDArray[np.float64]
    multi_label_: bool

    def __init__(
        self,
        *,
        alpha: float | str | Sequence[float] = 0.03,
        C: float | None = None,
        class_weight: Any = None,
        standardize: bool | str = "auto",
        cv: Any = None,
        scoring: Any = None,
        max_iter: int = 1000,
        tol: float = 3e-4,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.C = C
        self.class_weight = class_weight
        self.standardize = standardize
        self.cv = cv
        self.scoring = scoring
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> LogisticCDAClassifier:
        """Train on the rows of X. A fit that fails or is interrupted changes nothing.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
        y : array of shape (n_rows,), or array or sparse matrix of shape (n_rows, n_labels)
            Class labels, or 0 and 1 for a multi-label model.
        sample_weight : array of shape (n_rows,), optional
            A weight of 2 is as two copies of the row, and 0 drops it.
        groups : array of shape (n_rows,), optional
            For `cv`.

        Returns
        -------
        self
        """
        with unchanged_on_failure(self):
            options = self._options()
            X, y = read_matrix(self, X, reset=True), from_tensor(y, "y")
            weights = read_weights(sample_weight, X.shape[0])
            task: Target | LabelTable
            if is_label_table(y):
                table = read_indicator(y, X.shape[0], weights)
                task = LabelTable(table, weights, self._class_weights(np.arange(2)))
            else:
                task = self._read_target(X, read_labels(y, X.shape[0]), weights)
            with execution(self.n_jobs, self.verbose, type(self).__name__) as settings:
                self._train([self], X, [task], options, settings, groups)
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """`X @ coef_.T + intercept_`, shape (n_rows, n_classes), or (n_rows,) for two classes."""
        scores = self._apply(_core.logistic_scores, X)
        return scores[:, 0] if scores.shape[1] == 1 and not self.multi_label_ else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class, shape (n_rows,); or 0 and 1, shape (n_rows, n_labels)."""
        places = self._apply(_core.logistic_predict, X)
        return places.astype(int) if self.multi_label_ else self.classes_[places[:, 0]]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each class or label, shape (n_rows, n_classes)."""
        return self._apply(_core.logistic_proba, X)

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The logarithm of `predict_proba`, finite even where that rounds to 0."""
        scores = self._apply(_core.logistic_scores, X)
        if self.multi_label_:
            return log_expit(scores)
        return log_expit(scores * [-1, 1]) if scores.shape[1] == 1 else log_softmax(scores, axis=1)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy. A row of a multi-label model is right if all its labels are."""
        check_is_fitted(self)
        if not self.multi_label_:
            return super().score(X, y, sample_weight)
        predicted = self.predict(X)
        weights = read_weights(sample_weight, len(predicted))
        truth = read_indicator(from_tensor(y, "y"), len(predicted), weights).astype(int).toarray()
        return float(accuracy_score(truth, predicted, sample_weight=weights))

    def to_sklearn(self) -> Any:
        """An equal, fitted `LogisticRegression`, for tools that know only scikit-learn's models.

        A multi-label model gives a `OneVsRestClassifier` of them. Only the fitted state carries
        over: the result's own arguments are scikit-learn's defaults.
        """
        check_is_fitted(self)
        coef, intercept = self._lines()
        if not self.multi_label_:
            return self._as_sklearn(self.classes_, coef, intercept)
        model = OneVsRestClassifier(LogisticRegression())
        model.label_binarizer_ = LabelBinarizer(sparse_output=True).fit(
            np.eye(2, len(coef), dtype=int)
        )
        model.estimators_ = [
            self._as_sklearn(np.arange(2), coef[[k]], intercept[[k]]) for k in range(len(coef))
        ]
        vars(model).update(self._inputs_seen(), classes_=self.classes_.copy())
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "intercept_" in vars(self)

    def _options(self) -> _core.LogisticOptions:
        C = None
        if self.C is not None:
            C = parameters.number("C", self.C, allow_zero=False, otherwise=" or None")
            if self._searches():
                raise ValueError(
                    f"C={self.C!r} replaces alpha, so alpha={self.alpha!r} cannot be searched. "
                    "Pass one of them."
                )
        if self.class_weight is not None and not isinstance(self.class_weight, Mapping):
            parameters.choice("class_weight", self.class_weight, ("balanced",), ", None or a dict")
        if not isinstance(self.warm_start, bool | np.bool_):
            raise ValueError(f"warm_start={self.warm_start!r} must be True or False.")
        if self.scoring is not None:
            check_scoring(self, self.scoring)
        return _core.LogisticOptions(
            self._alphas()[0],
            C,
            isinstance(self.class_weight, str),
            parameters.standardize_mode(self.standardize),
            parameters.integer("max_iter", self.max_iter, 0),
            parameters.number("tol", self.tol, allow_zero=True),
        )

    def _searches(self) -> bool:
        return isinstance(self.alpha, str) or np.ndim(self.alpha) > 0

    def _alphas(self) -> Sequence[float]:
        """From large to small."""
        if isinstance(self.alpha, str) and self.alpha == "auto":
            return AUTO_ALPHAS
        is_list = np.ndim(self.alpha) == 1 and np.size(self.alpha) > 0
        values: Any = self.alpha if is_list else [self.alpha]
        otherwise = ", a list of them or 'auto'"
        checked = {
            parameters.number("alpha", v, allow_zero=False, otherwise=otherwise) for v in values
        }
        return sorted(checked, reverse=True)

    def _class_weights(self, classes: NDArray[Any]) -> Sequence[float]:
        """As in scikit-learn, a class that the dict lacks has weight 1, unless a key is unknown."""
        given = self.class_weight
        if not isinstance(given, Mapping):
            return ()
        if len(given) > sum(label in given for label in classes) < len(classes):
            raise ValueError(
                f"class_weight has the keys {list(given)[:10]}, "
                f"but the classes are {classes.tolist()[:10]}."
            )
        hint = ". To drop a class, give its rows a sample_weight of 0"
        return [
            parameters.number(
                f"class_weight[{label}]", given.get(label, 1), allow_zero=False, otherwise=hint
            )
            for label in classes
        ]

    def _read_target(self, X: Matrix, labels: NDArray[Any], weights: Weights) -> Target:
        classes, encoded = encode_labels(labels, weights)
        return Target(classes, encoded, weights, None, self._class_weights(classes))

    def _train(
        self,
        models: Sequence[Any],
        X: Matrix,
        tasks: Sequence[Any],
        options: _core.LogisticOptions,
        settings: Execution,
        groups: Any = None,
    ) -> None:
        """Fit each of `models`, which have this estimator's arguments, to its task."""
        starts = self._starts(tasks[0].classes, isinstance(tasks[0], LabelTable))
        alphas, searching = self._alphas(), 0.9 * self._searches()
        by_alpha: dict[float, list[int]] = {}
        for place, (model, task) in enumerate(zip(models, tasks, strict=True)):
            scores = None
            if searching:
                part = settings.part(*(searching * (place + end) / len(tasks) for end in (0, 1)))
                scores = score_alphas(model, X, task, groups, alphas, options, part)
            by_alpha.setdefault(model._choose_alpha(scores), []).append(place)
        for alpha, places in by_alpha.items():
            own = [tasks[place] for place in places]
            path = [alpha] if searching else []
            results = fit_paths(X, own, options, settings.part(searching, 1), path, starts)
            for place, (result,) in zip(places, results, strict=True):
                models[place]._adopt(result, tasks[place].classes)

    def _choose_alpha(self, scores: NDArray[np.float64] | None) -> float:
        alphas = self._alphas()
        if scores is None:
            for name in ("alphas_", "cv_scores_"):
                self.__dict__.pop(name, None)
        else:
            self.alphas_, self.cv_scores_ = np.array(alphas), scores
        alpha = alphas[0] if scores is None else best_alpha(alphas, scores)
        self.alpha_ = alpha if self.C is None else None
        return alpha

    def _starts(self, classes: NDArray[Any], multi_label: bool) -> list[tuple[Any, Any]]:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return []
        same = self.multi_label_ == multi_label and np.array_equal(self.classes_, classes)
        if not same or np.shape(self.coef_)[-1] != self.n_features_in_:
            raise ValueError(
                "warm_start=True needs the classes and the features of the last fit. Pass "
                "warm_start=False to start afresh."
            )
        return [self._lines()]

    def _adopt(self, result: Result, classes: NDArray[Any]) -> None:
        self.classes_, self.multi_label_ = classes, "constant_labels" in result
        self.coef_, self.intercept_ = result["coef"], result["intercept"]
        self.feature_scales_ = scales_or_ones(result["feature_scales"], self.n_features_in_)
        self.n_iter_ = np.array([result["n_iter"]])
        _warnings.warn_of_wild_rows(result["wild_rows"], getattr(self, "feature_names_in_", None))
        if result["penalty_swamps_weights"]:
            _warnings.warn_of_small_weights()
        if not result["converged"]:
            _warnings.warn_of_max_iter(1, 1, self.max_iter)
        constant = result.get("constant_labels", np.empty(0, int))
        for is_kept, rows, how in ((False, "no row", "never"), (True, "every row", "always")):
            if (labels := constant[(self.intercept_[constant] > 0) == is_kept]).size:
                _warnings.warn(
                    f"{len(labels)} of the labels are in {rows} of y, so they are {how} predicted "
                    f"(first: columns {labels[:10].tolist()})."
                )

    def _lines(self) -> tuple[NDArray[Any], NDArray[np.float64]]:
        n_classes = len(self.classes_)
        n_outputs = 1 if n_classes == 2 and not self.multi_label_ else n_classes
        return (
            read_attribute("coef_", self.coef_, (n_outputs, self.n_features_in_)),
            read_attribute("intercept_", self.intercept_, (n_outputs,), np.float64),
        )

    def _apply(self, function: Callable[..., Any], X: Any) -> NDArray[Any]:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = read_matrix(self, X, reset=False)
        values = function(X, *self._lines(), self.multi_label_, quiet_execution(self.n_jobs))
        return values.reshape(X.shape[0], -1)

    def _inputs_seen(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_in_")}

    def _as_sklearn(self, classes: Any, coef: Any, intercept: Any) -> LogisticRegression:
        model = LogisticRegression()
        model.classes_, model.coef_ = classes.copy(), coef.astype(np.float64)
        model.intercept_, model.n_iter_ = (
            intercept.copy(),
            getattr(self, "n_iter_", np.zeros(1, int)),
        )
        vars(model).update(self._inputs_seen())
        return model
