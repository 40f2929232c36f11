"""A linear classifier for each group of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted, validate_data

from centroda import _core, _warnings
from centroda import _parameters as parameters
from centroda._execution import Execution, execution, quiet_execution
from centroda._frames import column_names
from centroda._grouped import keys
from centroda._grouped.columns import as_table, find_columns, listed, split_columns
from centroda._grouped.fitting import GroupFits, fit_groups, splits_within_groups
from centroda._grouped.keys import Keys, Places
from centroda._grouped.models import alone
from centroda._grouped.pooling import Pooling
from centroda._grouped.written_keys import KeyedRows, places_of_rows
from centroda._inputs import Matrix, read_matrix, read_weights, real_type, unchanged_on_failure
from centroda._labels import read_labels
from centroda._linear.base import log_probabilities
from centroda._linear.cda import CDAClassifier
from centroda._linear.logistic import LogisticCDAClassifier
from centroda._linear.targets import Target, count_outputs
from centroda._scoring import AccuracyMixin

_MOST_BYTES = 8 * 2**30  # as for any one model
# One new group is ordinary. So many rows without any known one are more likely a mistake.
_MANY_ROWS = 100


class GroupedClassifier(MetaEstimatorMixin, AccuracyMixin, BaseEstimator):
    """A model for each group of rows, such as each shop or patient, all fitted in one call.

    The columns that `by` names are each row's key, and are no features. A row of a group that
    training did not see gets the *pooled* model, which is that of all rows. `model[key]` is one
    group's model, as an ordinary estimator that takes the features alone.

    The estimator's `n_jobs` sets the threads, and its `verbose` shows one progress bar. Within
    `joblib.parallel_config(backend="dask")`, the groups are spread over the cluster.

    Parameters
    ----------
    estimator : LogisticCDAClassifier or CDAClassifier
        It is left as it is.
    by : str, int or list of them
        Names or positions of columns of X. They may hold text, numbers or dates.
    pooling : "auto" or float, default="auto"
        How strongly each group's logistic regression is drawn towards the pooled one, so that small
        groups borrow from the rest. It is on the scale of `alpha`, and replaces the estimator's
        penalty for the groups, which keep to the features that a sparse pooled model uses. 0 gives
        separate fits. "auto" chooses it on held-out rows, which the estimator's `cv` picks. CDA's
        groups are always separate.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. Every group's model has them all.
    groups_ : list of length n_groups
        The sorted keys. They are tuples if `by` names several columns.
    group_sizes_ : ndarray of shape (n_groups,)
        The training rows of each.
    coef_ : ndarray of shape (n_groups, n_outputs, n_features)
        Each group's `coef_`, for the columns of X that are no key.
    intercept_ : ndarray of shape (n_groups, n_outputs)
    pooled_ : estimator
        The model of all rows.
    pooling_ : float
        The strength that was used.
    poolings_, cv_scores_ : ndarray of shape (n_strengths,)
        The strengths that "auto" tried, and minus the held-out log-loss of each.
    outlier_rows_ : ndarray of shape (n_outliers,)
        The places of the rows that their group's model left out, rising.
    n_features_in_ : int
        The columns of X, with those of the key.
    feature_names_in_ : ndarray of shape (n_columns,)
        Only if X had column names.

    See Also
    --------
    fit_many : A model for each column of labels, on the same rows.

    Notes
    -----
    A missing key in training is an error, and so is a key of text where training had numbers. A
    batch of 100 rows or more in which no key is known draws a warning, unless it is one new group.

    With pooling, ``class_weight="balanced"`` balances the whole table and not each group. The
    pooled model's outliers are left out of their groups, unless they are half of a group or more.
    Without pooling, an estimator that searches for its `alpha` does so in each group, where
    logistic regression always goes by the log-loss. CDA's `coding` cannot be a matrix if a group
    lacks a class.

    Examples
    --------
    >>> from centroda import GroupedClassifier, LogisticCDAClassifier
    >>> X = [[shop, price] for shop in ("north", "south") for price in range(10)]
    >>> bought = [price < (3 if shop == "north" else 8) for shop, price in X]
    >>> model = GroupedClassifier(LogisticCDAClassifier(), by=0).fit(X, bought)
    >>> model.predict([["north", 5], ["south", 5]]).tolist()
    [False, True]
    >>> model["north"].coef_.shape
    (1, 1)
    """

    def __init__(self, estimator: Any, by: Any, *, pooling: float | str = "auto") -> None:
        self.estimator = estimator
        self.by = by
        self.pooling = pooling

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> GroupedClassifier:
        """Train the pooled model and each group's. A fit that fails changes nothing.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (n_rows, n_columns)
            The key's columns and the features. The rows may be in any order.
        y : array of shape (n_rows,)
            Class labels.
        sample_weight : array of shape (n_rows,), optional
            A weight of 2 is as two copies of the row, and 0 drops it.

        Returns
        -------
        self : GroupedClassifier
            The fitted model.
        """
        with unchanged_on_failure(self):
            features, columns = self._take_columns(X)
            self._fit_split(features, columns, y, sample_weight)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's class with its group's model.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (n_rows, n_columns)
            Rows of any groups, with the columns that `fit` had.

        Returns
        -------
        ndarray of shape (n_rows,)
            Values of `classes_`.
        """
        return self._predict(*self._read_rows(X))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Estimate the probability of each class with each row's group's model.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (n_rows, n_columns)
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return self._predict_proba(*self._read_rows(X))

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Compute the logarithm of `predict_proba`.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (n_rows, n_columns)
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            It is finite even where a probability rounds to 0.
        """
        return log_probabilities(self.decision_function(X))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Compute the `decision_function` of each row's group's model.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (n_rows, n_columns)
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or (n_rows,) for two classes
            For two classes, the log odds of the second.
        """
        rows = self._read_rows(X)
        n_classes, is_cda = len(self.classes_), isinstance(self.pooled_, CDAClassifier)
        width = n_classes if is_cda else self.coef_.shape[1]
        scores = self._route(_core.decision_function_by_group, *rows, width)
        if n_classes > 2:
            return scores
        return scores[:, 1] - scores[:, 0] if is_cda else scores[:, 0]

    def __getitem__(self, key: Any) -> Any:
        """A copy of this group's model."""
        check_is_fitted(self)
        if (place := self._keys.place_of(key)) < 0:
            raise KeyError(
                f"{key!r} is none of the groups, such as {self.groups_[0]!r}. Its rows get pooled_."
            )
        return self._models.estimator(place, self.pooled_)

    def __contains__(self, key: Any) -> bool:
        return self.__sklearn_is_fitted__() and self._keys.place_of(key) >= 0

    def __iter__(self) -> Iterator[Any]:
        """The keys, as of a dict."""
        return iter(getattr(self, "groups_", ()))

    @property
    def groups_(self) -> list[Any]:
        check_is_fitted(self)
        return self._keys.listed

    @property
    def coef_(self) -> NDArray[Any]:
        check_is_fitted(self)
        return self._models.coef

    @property
    def intercept_(self) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self._models.intercept

    def __sklearn_is_fitted__(self) -> bool:
        return "_models" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _strength(self) -> float | None:
        """None if it is to be searched."""
        if type(self.estimator) not in (LogisticCDAClassifier, CDAClassifier):
            raise TypeError(
                "GroupedClassifier needs a LogisticCDAClassifier or a CDAClassifier, not "
                f"{self.estimator!r}. They scale the features themselves. Put any other step "
                "before it, in a pipeline."
            )
        is_cda = isinstance(self.estimator, CDAClassifier)
        if not is_cda and _needs_groups(self.estimator.cv):
            raise ValueError(
                f"cv={self.estimator.cv!r} holds out whole groups, but a group's model must be "
                "tested on rows of its own. Pass cv=None, or a TimeSeriesSplit."
            )
        if isinstance(self.pooling, str) and self.pooling == "auto":
            return 0.0 if is_cda else None
        strength = parameters.number(
            "pooling", self.pooling, allow_zero=True, otherwise=" or 'auto'"
        )
        if is_cda and strength > 0:
            raise ValueError(
                f"pooling={self.pooling!r} needs a LogisticCDAClassifier. Pass 0 for CDA."
            )
        return strength

    def _take_columns(self, X: Any) -> tuple[Any, list[Any]]:
        """Record the columns of the training rows, and part the features from the key."""
        if isinstance(X, KeyedRows):  # an array of the same rows has the key's columns last
            width = X.features.shape[1]
            self.n_features_in_ = width + len(X.keys)
            self._by_names = [str(name) for name in listed(self.by)]
            self._by_places = [*range(width, self.n_features_in_)]
            return X
        X = as_table(X)
        places, names = find_columns(X, self.by), column_names(X)
        validate_data(self, X, skip_check_array=True)
        self._by_places = places
        self._by_names = [str(names[place] if names else place) for place in places]
        return split_columns(X, places)

    def _fit_split(self, features: Any, columns: Sequence[Any], y: Any, sample_weight: Any) -> None:
        """With the key's columns apart from the features."""
        strength, pooled = self._strength(), clone(self.estimator)
        options = pooled._options()
        X = read_matrix(pooled, features, reset=True, narrow=True)
        weights = read_weights(sample_weight, X.shape[0])
        target = pooled._read_target(X, read_labels(y, X.shape[0]), weights)
        self._keys, places = self._read_groups(columns, target)
        _check_size(len(self._keys), target, X)

        for name in ("poolings_", "cv_scores_"):
            self.__dict__.pop(name, None)
        with execution(pooled.n_jobs, pooled.verbose, f"{len(self._keys):,} groups") as settings:
            with _warnings.collected() as of_pooled:
                pooled._train([pooled], X, [target], options, settings.part(0, 0.1))
            fits = self._fit_groups(pooled, X, target, places, strength, settings.part(0.1, 1))
        self.pooled_, self.classes_ = pooled, pooled.classes_
        self.group_sizes_ = np.bincount(places + 1)[1:]
        self.outlier_rows_, self._models = fits.outlier_rows, fits.models
        self._warn(of_pooled, fits.flags)

    def _read_groups(self, columns: Sequence[Any], target: Target) -> tuple[Keys, Places]:
        """Those that have a row to train on."""
        found, places = keys.find_groups(columns)
        is_used = target.labels >= 0
        if (missing := np.flatnonzero(is_used & (places < 0))).size:
            raise ValueError(
                f"{len(missing):,} row(s) of X have no value in {self._by_names}, first row "
                f"{missing[0]}. Give them a key, drop them, or give them weight 0."
            )
        if target.class_weights:
            is_used &= np.array(target.class_weights)[target.labels] > 0
        if is_used.all():
            return found, places
        groups, places = keys.renumbered(places, is_used)
        return found.take(groups), places

    def _fit_groups(
        self,
        pooled: Any,
        X: Matrix,
        target: Target,
        places: Places,
        strength: float | None,
        settings: Execution,
    ) -> GroupFits:
        if strength != 0:
            pooling = Pooling(pooled, X, target, places, settings.part(0, 0))
        if strength is None:
            self.poolings_ = pooling.strengths
            self.cv_scores_ = pooling.search(settings.part(0, 0.5))
            strength = float(self.poolings_[self.cv_scores_.argmax()])
            settings = settings.part(0.5, 1)
        self.pooling_ = strength
        if strength > 0:
            return pooling.fit(strength, settings)
        if isinstance(pooled, LogisticCDAClassifier) and pooled._searches():
            target = target._replace(
                splits=splits_within_groups(pooled, X, target, places, "alpha")
            )
        return fit_groups(pooled, X, target, places, None, settings)

    def _warn(self, of_pooled: list[_warnings.Notice], flags: NDArray[np.uint8]) -> None:
        notices = [(f"In the pooled model: {text}", category) for text, category in of_pooled]
        notices += _warnings.notices_of(
            flags, "groups", lambda place: repr(self.groups_[place]), self.pooled_.outliers
        )
        if np.count_nonzero(self.group_sizes_ == 1) > self.group_sizes_.sum() / 2:
            text = f"Most rows are a group of their own. Check that {self._by_names} names groups."
            notices.append((text, UserWarning))
        _warnings.warn_of_all(notices)

    def _read_rows(self, X: Any) -> tuple[Matrix, Places]:
        """A frame may have the key's columns anywhere."""
        check_is_fitted(self)
        if isinstance(X, KeyedRows):
            matrix = read_matrix(self.pooled_, X.features, reset=False, narrow=True)
            return matrix, places_of_rows(self._keys, X.keys, self._by_names)
        X = as_table(X)
        if hasattr(self, "feature_names_in_") and column_names(X) is not None:
            places = find_columns(X, self._by_names)
        elif X.shape[1] == self.n_features_in_:
            places = self._by_places
        else:
            raise ValueError(
                f"X has {X.shape[1]} features, but GroupedClassifier is expecting "
                f"{self.n_features_in_} features as input, counting the key's columns."
            )
        features, columns = split_columns(X, places)
        matrix = read_matrix(self.pooled_, features, reset=False, narrow=True)
        found, of_rows = keys.find_groups(columns)
        known = self._keys.places_of(found, self._by_names)
        if len(found) != 1 and len(of_rows) >= _MANY_ROWS and not (known >= 0).any():
            _warnings.warn(
                f"No row of X has one of the groups' keys, such as {self.groups_[0]!r}, so all get "
                f"the pooled model. Check that {self._by_names} is written as it was in fit."
            )
        return matrix, keys.moved(of_rows, known)

    def _predict(self, X: Matrix, places: Places) -> NDArray[Any]:
        return self.classes_[self._route(_core.predict_by_group, X, places, 1)[:, 0]]

    def _predict_proba(self, X: Matrix, places: Places) -> NDArray[np.float64]:
        return self._route(_core.predict_proba_by_group, X, places, len(self.classes_))

    def _route(
        self, function: Callable[..., Any], X: Matrix, places: Places, width: int
    ) -> NDArray[Any]:
        rest = self.pooled_, width, quiet_execution(self.pooled_.n_jobs)
        results = self._models.apply(function, X, places, *rest)
        if (is_new := places < 0).any():
            only_new = is_new.astype(np.int32) - 1
            results[is_new] = alone(self.pooled_).apply(function, X, only_new, *rest)[is_new]
        return results


def _needs_groups(cv: Any) -> bool:
    return hasattr(cv, "split") and bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def _check_size(n_groups: int, target: Target, X: Matrix) -> None:
    n_values = count_outputs(len(target.classes), target.coding) * X.shape[1]
    if (size := n_groups * n_values * np.dtype(real_type(X)).itemsize) > _MOST_BYTES:
        raise ValueError(
            f"{n_groups:,} groups of {n_values:,} coefficients would take {size / 2**30:.1f} GiB, "
            "and the limit is 8 GiB. Use fewer groups or features, or pass X as float32."
        )
