"""Multinomial logistic regression by CDA's two passes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from centroda import _core, _warnings
from centroda import _parameters as parameters
from centroda._execution import Execution, quiet_execution
from centroda._inputs import Matrix
from centroda._linear.base import LinearClassifier, Result, log_probabilities
from centroda._linear.decoding import Odds, read_attribute
from centroda._linear.export import as_sklearn
from centroda._linear.label_tables import (
    LabelTable,
    Task,
    Weights,
    is_label_table,
    read_indicator,
    table_accuracy,
)
from centroda._linear.scorers import check_scorer, core_scorer
from centroda._linear.splits import make_splits, read_cv
from centroda._linear.targets import Request, Target
from centroda._parameters import Options
from centroda._tensors import from_tensor, widened


class LogisticCDAClassifier(LinearClassifier):
    """Logistic regression that keeps scikit-learn's linear contract, trained by CDA's two passes.

    `coef_` has a row for each class, and `decision_function(X)` is `X @ coef_.T + intercept_`.
    A fit minimises the weighted sum of the rows' log-losses plus a penalty on the coefficients:
    L2 by default, or with `l1_ratio` L1 or the elastic net, which give a sparse model.
    A table of 0 and 1 as y gives a multi-label model. Dense and CSR rows are read in place.

    Parameters
    ----------
    alpha : float, "auto" or list of floats, default=0.03
        The strength of the penalty, relative to the total variance of the features, so that one
        value suits data of any scale. The best of a list is found by cross-validation; "auto" is
        the list 30, 3, 0.3, 0.03 and 0.003, with 10, 1, 0.1 and 0.01 as well if `l1_ratio` is above
        0. **This is not the `alpha` of scikit-learn 1.10**, which is 1 / `C`.
    C : float, optional
        Replaces `alpha` and turns automatic scaling off, which gives the model of scikit-learn's
        `LogisticRegression(C=C)`. `np.inf` is no penalty.
    l1_ratio : float, default=0.0
        The L1 norm's share of the penalty, from 0 to 1. Above 0, coefficients may be exactly zero.
    sparsity : {"coefficients", "features"}, default="coefficients"
        What the L1 norm sets to zero: single coefficients, as scikit-learn's does, or all of a
        feature's at once. They differ only for a softmax, which has three classes or more.
    fit_intercept : bool, default=True
        With False, `intercept_` is 0.
    class_weight : None, "balanced" or dict, default=None
        "balanced" gives every class the same total weight. A dict gives factors by class, and 1
        to a class that it lacks. A class of weight 0 stays in `classes_`, and is never predicted.
        Each label of a multi-label model has the classes 0 and 1.
    standardize : "auto" or bool, default="auto"
        True divides each feature by its standard deviation, and False leaves the sizes alone.
        "auto" evens out mixed units, as far as the labels do not show that they are information.
        `coef_` is always in the units of X.
    outliers : {"auto", "keep"}, default="auto"
        "auto" leaves out a few rows that lie far beyond all the others, with a warning, unless
        they are evidence. "keep" trains on every row, and does not warn.
        With `C`, every row is kept.
    cv : int, splitter or iterable of splits, optional
        How a list of alphas is tried. A number gives shuffled, stratified folds that keep any
        groups whole. None is 5.
    scoring : str or callable, optional
        A scorer of scikit-learn, which chooses among the alphas. None is minus the log-loss, under
        the class and sample weights.
    max_iter : int, default=1000
        The most iterations. Reaching it raises `ConvergenceWarning`.
    tol : float, default=3e-4
        A fit stops when an iteration gains less than this share of the objective, and a bound shows
        that the optimum is within 100 times it. With three classes or more that bound is an
        estimate, and `gap_` is the true one.
    warm_start : bool, default=False
        Whether a fit starts from the last one's coefficients. The classes and the number of
        features must be the same.
    n_jobs : int, optional
        The number of threads. None uses the cores that the process may use. The model does not
        depend on it.
    random_state : int or NumPy generator, optional
        Seeds the folds when `cv` is a number; nothing else is random. None is a fixed seed.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. For a multi-label model, the numbers of the columns of y.
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        The weights of each class, of the second of two, or of each label. They are float64 for
        float64 X or large whole numbers, and otherwise float32.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
        The constant term of each row of `coef_`. It is not penalised.
    multi_label_ : bool
        Whether y was a table of labels.
    alpha_ : float or None
        The penalty used; None if `C` was given.
    alphas_ : ndarray of shape (n_alphas,)
        The values tried, from large to small. Only after cross-validation.
    cv_scores_ : ndarray of shape (n_alphas, n_splits)
        The score of each on each split. Only after cross-validation.
    feature_scales_ : ndarray of shape (n_features,)
        What `standardize` multiplied each feature by.
    feature_importances_ : ndarray of shape (n_features,)
        The length of each column of `coef_`, times that feature's standard deviation in the
        training rows, taken about 0 if there is no intercept. Unlike `coef_`, it does not depend on
        the features' units.
    outlier_rows_ : ndarray of shape (n_outliers,)
        The places of the rows that were left out, rising; of a multi-label model, by any label.
    n_iter_ : ndarray of shape (1,)
        The iterations of the fit to all rows; for a multi-label model, those of its slowest label.
        It is at most `max_iter`.
    objective_ : float
        What the fit minimises, at its end: Σ weight · log-loss + the penalty. For a multi-label
        model, the sum over the labels.
    gap_ : float
        An upper bound on how far `objective_` is above its least value.
    training_scores_ : list of ndarray
        The score on the training rows after each iteration: one array, or one for each label. It
        is the performance score of two classes or of a label, and the weighted accuracy of more.
    n_features_in_ : int
        The number of features of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    See Also
    --------
    CDAClassifier : A line for each pair of classes, with classes weighted equally.
    fit_many : A model for each column of labels, in one batch.
    fit_path : A model for each penalty.
    centroda.linear_model.LogisticRegression : The same solver, with scikit-learn's arguments.

    Notes
    -----
    A search standardises each split on its own training rows, and a tie goes to the larger penalty.
    If a split would not train on some class, that class's rows join its training rows and are not
    scored. A split that the scorer cannot judge is left out. Of two classes, a named scorer such
    as "f1" takes the label 1 for the positive one, or else the second class. With metadata routing,
    only a model that searches must say whether it wants `groups`.

    In a multi-label model, a label that no row has draws a warning and is never predicted. One that
    every row has is always predicted. Both have an intercept, even under `fit_intercept=False`.

    Rows that were left out, and classes of weight 0, have no part in `objective_` or `gap_`. Under
    `C=np.inf`, `gap_` is `objective_`. Where the penalty dwarfs the features, the scores are kept
    from underflowing, and both can be huge.

    A model whose `classes_`, `coef_` and `intercept_` are set by hand predicts with them, and
    starts from them under `warm_start`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from centroda import LogisticCDAClassifier
    >>> model = LogisticCDAClassifier().fit(*load_wine(return_X_y=True))
    >>> model.coef_.shape
    (3, 13)
    """

    coef_: NDArray[Any]
    intercept_: NDArray[np.float64]
    multi_label_: bool

    # For older pickles, which lack these.
    l1_ratio: float = 0.0
    sparsity: str = "coefficients"
    fit_intercept: bool = True

    def __init__(
        self,
        *,
        alpha: float | str | Sequence[float] = 0.03,
        C: float | None = None,
        l1_ratio: float = 0.0,
        sparsity: str = "coefficients",
        fit_intercept: bool = True,
        class_weight: Any = None,
        standardize: bool | str = "auto",
        outliers: str = "auto",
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
        self.l1_ratio = l1_ratio
        self.sparsity = sparsity
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.standardize = standardize
        self.outliers = outliers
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
            Finite numbers.
        y : array of shape (n_rows,), or array or sparse matrix of shape (n_rows, n_labels)
            Class labels, or 0 and 1 for a multi-label model.
        sample_weight : array of shape (n_rows,), optional
            A weight of 2 is as two copies of the row, and 0 drops it.
        groups : array of shape (n_rows,), optional
            The group of each row, for `cv`. It is read only if `alpha` is searched.

        Returns
        -------
        self : LogisticCDAClassifier
            The fitted model.
        """
        return self._fit(X, y, sample_weight, groups)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Compute `X @ coef_.T + intercept_`.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The rows to score.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or (n_rows,) for two classes
            For two classes, and for each label of a multi-label model, these are log odds.
        """
        scores = self._decode(_core.decision_function, X)
        return scores[:, 0] if scores.shape[1] == 1 and not self.multi_label_ else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's likeliest class, or the labels that it more likely has than not.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_labels) for a multi-label model
            Values of `classes_`, or a dense table of 0 and 1.
        """
        places = self._decode(_core.predict, X)
        return places.astype(int) if self.multi_label_ else self.classes_[places[:, 0]]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Estimate the probability of each class or label.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The rows to score.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`. A row sums to 1, unless the model is multi-label.
        """
        return self._decode(_core.predict_proba, X)

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Compute the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The rows to score.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            It is finite even where a probability rounds to 0.
        """
        scores = self._decode(_core.decision_function, X)
        return log_expit(scores) if self.multi_label_ else log_probabilities(scores)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Measure the accuracy. A row of a multi-label model is right if all its labels are.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The rows to classify.
        y : array of shape (n_rows,), or array or sparse matrix of shape (n_rows, n_labels)
            Their true labels.
        sample_weight : array of shape (n_rows,), optional
            What each row counts for.

        Returns
        -------
        float
            The share of the rows, or of their weight, that `predict` gets right.
        """
        check_is_fitted(self)
        if not self.multi_label_:
            return super().score(X, y, sample_weight)
        return table_accuracy(self.predict(X), y, sample_weight)

    def to_sklearn(self) -> Any:
        """Make an equal, fitted `LogisticRegression`, for tools that know only scikit-learn.

        `C`, `l1_ratio`, `fit_intercept` and `class_weight` carry over, under the names that the
        installed scikit-learn gives them. `alpha` does not, so fitting the result again gives the
        same model only if `C` was set, and `standardize` and `sparsity` were left alone.

        Returns
        -------
        LogisticRegression or OneVsRestClassifier
            The second, with a `LogisticRegression` for each label, if there are several labels.

        Examples
        --------
        >>> from centroda import LogisticCDAClassifier
        >>> model = LogisticCDAClassifier().fit([[0], [1], [4], [5]], ["a", "a", "b", "b"])
        >>> model.to_sklearn().predict([[4.5]]).tolist()
        ['b']
        """
        check_is_fitted(self)
        return as_sklearn(self)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """How far one standard deviation of each feature moves the scores."""
        return np.linalg.norm(self._lines()[0] * self._feature_deviations, axis=0)

    def __getattr__(self, name: str) -> Any:
        """What follows from coefficients that were set by hand, and what does not."""
        if "coef_" in vars(self):
            if name == "n_features_in_":
                return np.shape(self.coef_)[-1]
            if name == "multi_label_":
                return False
            if name == "feature_importances_":
                raise AttributeError(
                    "feature_importances_ needs the spread of the training rows, which this model "
                    "does not hold. Fit it again."
                )
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def get_metadata_routing(self) -> Any:
        """Say which metadata `fit` takes. Only a search for `alpha` reads `groups`.

        Returns
        -------
        MetadataRequest
            As for any estimator of scikit-learn.
        """
        request = super().get_metadata_routing()
        if request.fit.requests.get("groups") is None and not self._searches():
            request.fit.add_request(param="groups", alias=False)
        return request

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _options(self) -> Options:
        alphas, C = self._alphas(), None
        if self.C is not None:
            C = read_C("C", self.C, " or None")
            if self._searches():
                raise ValueError(
                    f"C={self.C!r} replaces alpha, so alpha={self.alpha!r} cannot be searched. "
                    "Pass one of them."
                )
        if self.class_weight is not None and not isinstance(self.class_weight, Mapping):
            parameters.choice("class_weight", self.class_weight, ("balanced",), ", None or a dict")
        parameters.choice("warm_start", self.warm_start, (True, False))
        read_cv(self.cv)
        check_scorer(self.scoring)
        if not isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            parameters.seed(self.random_state)
        return {
            "model": "logistic",
            "alpha": alphas[0] if alphas else None,
            "C": C,
            "l1_ratio": parameters.share("l1_ratio", self.l1_ratio),
            "sparsity": parameters.choice("sparsity", self.sparsity, ("coefficients", "features")),
            "fit_intercept": parameters.choice("fit_intercept", self.fit_intercept, (True, False)),
            "class_weight": "balanced" if isinstance(self.class_weight, str) else "none",
            **self._survey_options(),
            "max_iter": parameters.integer("max_iter", self.max_iter, 0),
            "tol": parameters.number("tol", self.tol, allow_zero=True),
        }

    def _searches(self) -> bool:
        return not isinstance(self.alpha, Real)

    def _alphas(self) -> Sequence[float]:
        """From large to small; none for the core's own list."""
        if isinstance(self.alpha, str) and self.alpha == "auto":
            return []
        is_list = not isinstance(self.alpha, Real) and np.ndim(self.alpha) == 1
        values: Any = self.alpha if is_list and np.size(self.alpha) else [self.alpha]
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
        return [
            parameters.number(f"class_weight[{label}]", given.get(label, 1), allow_zero=True)
            for label in classes
        ]

    def _read_task(self, X: Matrix, y: Any, weights: Weights) -> Task:
        if not is_label_table(y := from_tensor(y, "y")):
            return super()._read_task(X, y, weights)
        table = read_indicator(y, X.shape[0], weights)
        return LabelTable(table, weights, self._class_weights(np.arange(2)))

    def _target(self, X: Matrix, classes: NDArray[Any], labels: Any, weights: Weights) -> Target:
        return Target(classes, labels, weights, None, self._class_weights(classes))

    def _train(
        self,
        models: Any,
        X: Any,
        tasks: Any,
        options: Options,
        settings: Execution,
        groups: Any = None,
    ) -> None:
        is_table = isinstance(tasks[0], LabelTable)
        request = Request(options, [], self._alphas() if self._searches() else (), is_table)
        targets, first, room = [], 0, settings.set_aside()[0]
        for end, (model, task) in enumerate(zip(models, tasks, strict=True), 1):
            targets += model._targets(X, task, groups)
            if 8 * X.shape[0] * len(targets) * len(targets[0].splits) < room and end < len(tasks):
                continue  # there is room for the splits of more
            part = settings.part(first / len(tasks), end / len(tasks))
            results = _core.fit(X, request._replace(targets=targets), part)
            for place in range(first, end):
                own = results if is_table else [results[place - first]]
                models[place]._adopt(own, tasks[place].classes, is_table)
                models[place]._warn_of_constant_labels(own)
                if self.l1_ratio > 0 and not models[place].coef_.any():
                    _warnings.warn_of_empty_model()
            targets, first = [], end

    def _targets(self, X: Any, task: Task, groups: Any) -> list[Target]:
        """With their splits and their starts."""
        is_table = isinstance(task, LabelTable)
        targets = task.targets() if isinstance(task, LabelTable) else [task]
        if self._searches():
            search = self._search(X, task, groups)
            targets = [own._replace(**search) for own in targets]
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return targets
        same = self.multi_label_ == is_table and np.array_equal(self.classes_, task.classes)
        if not same or np.shape(self.coef_)[-1] != self.n_features_in_:
            raise ValueError(
                "warm_start=True needs the classes and the features of the last fit. Pass "
                "warm_start=False to start afresh."
            )
        starts = zip(*(np.split(part, len(targets)) for part in self._lines()), strict=True)
        return [own._replace(start=start) for own, start in zip(targets, starts, strict=True)]

    def _search(self, X: Any, task: Task, groups: Any, take: Any = None) -> dict[str, Any]:
        """`take` gives rows of X by their numbers, where X itself cannot."""
        splits = make_splits(self.cv, X, task, groups, self.random_state)
        take = take or (lambda rows: widened(X[rows]))
        scorer = None if self.scoring is None else core_scorer(self, take, task, splits)
        return {"splits": splits, "scorer": scorer}

    def _adopt(self, results: list[Result], classes: NDArray[Any], is_table: bool) -> None:
        """From the core's one result, or from one for each label."""
        first = results[0]
        self.classes_, self.multi_label_ = classes, is_table
        self.coef_, self.intercept_ = first["coef"], first["intercept"]
        self._feature_deviations = first.get("deviations")
        if self._feature_deviations is None:  # no label varies
            self._feature_deviations = np.broadcast_to(0.0, self.n_features_in_)
        self.training_scores_ = [own["scores"] for own in results]
        self.n_iter_ = np.array([min(self.max_iter, max(1, *map(len, self.training_scores_)))])
        if (alphas := first["alphas"]) is not None:
            self.alphas_, self.cv_scores_ = alphas, first["search_scores"].reshape(len(alphas), -1)
        else:
            for name in ("alphas_", "cv_scores_"):
                self.__dict__.pop(name, None)
        self._keep_ending(results)

    def _warn_of_constant_labels(self, results: list[Result]) -> None:
        if self.multi_label_:
            constant = np.flatnonzero([own["objective"] == 0 for own in results])  # nothing to fit
            _warnings.warn_of_labels(constant[self.intercept_[constant] < 0], "no row", "never")
            _warnings.warn_of_labels(constant[self.intercept_[constant] > 0], "every row", "always")

    def _lines(self) -> tuple[NDArray[Any], NDArray[np.float64]]:
        n_classes = len(self.classes_)
        n_outputs = 1 if n_classes == 2 and not self.multi_label_ else n_classes
        # scikit-learn may leave a plain 0 where there is no intercept.
        intercept = self.intercept_ if np.ndim(self.intercept_) else [self.intercept_] * n_outputs
        return (
            read_attribute("coef_", self.coef_, (n_outputs, self.n_features_in_)),
            read_attribute("intercept_", intercept, (n_outputs,), np.float64),
        )

    def _apply(self, function: Callable[..., Any], X: Matrix) -> NDArray[Any]:
        coef, intercept = self._lines()
        values = function(X, coef, Odds(intercept, self.multi_label_), quiet_execution(self.n_jobs))
        return values.reshape(X.shape[0], -1)


def read_C(name: str, value: Any, otherwise: str = "") -> float:
    if isinstance(value, Real) and value == np.inf:
        return np.inf
    return parameters.number(name, value, allow_zero=False, otherwise=otherwise)
