"""A classifier that can answer "none of these"."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from centroda._few_shot.class_centres import ClassCentres, find_centres, find_frame
from centroda._inputs import Matrix, as_matrix, read_matrix, read_weights, unchanged_on_failure
from centroda._labels import encode_labels, read_labels
from centroda._parameters import integer
from centroda._tensors import from_tensor

# This many held-out rows gives a false rejection of 5% within 0.3 points.
_ENOUGH_ROWS = 5000
# Of a distance, so that classes of equal rows are not rejected.
_ROUNDING = 1e-6


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class OpenSetClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Any classifier, with the answer "none of these" for rows far from every class.

    A row is rejected if its distance to the nearest class's centre is greater than that of nearly
    all held-out training rows. No unknown rows are needed, and five rows a class are enough.

    Parameters
    ----------
    estimator : classifier
        It labels the rows that are kept, and is cloned and fitted once. If it is a `Pipeline`,
        distances are measured on what its last step receives, so X may be text.
    false_rejection : float, default=0.05
        The share of new rows of the known classes that may be rejected. 0 rejects no row at all.
    unknown_label : default="auto"
        The prediction for a rejected row. ``"auto"`` is ``"unknown"`` beside text labels, and
        otherwise -1, or one less than the least label if -1 is a class.
    cv : int, splitter or iterable of splits, default=5
        How rows are held out. A number deals each class's rows into that many folds. Pass splits by
        group if rows come in groups, such as the frames of a film.

    Attributes
    ----------
    estimator_ : classifier
    classes_ : ndarray of shape (n_classes,)
        The known classes.
    unknown_label_ : scalar
    threshold_ : float
        Rows whose `score_samples` is below this are rejected. It may be set.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from centroda import LFDProtoClassifier, OpenSetClassifier
    >>> X = [[0, 0], [1, 0], [0, 1], [1, 1], [8, 8], [9, 8], [8, 9], [9, 9]]
    >>> model = OpenSetClassifier(LFDProtoClassifier()).fit(X, ["cat"] * 4 + ["dog"] * 4)
    >>> model.predict([[0.5, 0.4], [8.2, 8.6], [30, 30]]).tolist()
    ['cat', 'dog', 'unknown']
    """

    estimator_: Any
    classes_: NDArray[Any]
    unknown_label_: Any
    threshold_: float
    _centres: ClassCentres

    def __init__(
        self,
        estimator: Any,
        *,
        false_rejection: float = 0.05,
        unknown_label: Any = "auto",
        cv: Any = 5,
    ) -> None:
        self.estimator = estimator
        self.false_rejection = false_rejection
        self.unknown_label = unknown_label
        self.cv = cv

    def fit(self, X: Any, y: ArrayLike, sample_weight: Any = None) -> OpenSetClassifier:
        """Fit the estimator, the centres and the threshold, to rows of the known classes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features), or a pipeline's input
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            It is also passed to the estimator.

        Returns
        -------
        self
        """
        rate = self.false_rejection
        if not (isinstance(rate, Real) and 0 <= float(rate) < 1):
            raise ValueError(f"false_rejection={rate!r} must be at least 0 and less than 1.")
        X = from_tensor(X, "X")
        with unchanged_on_failure(self):
            is_pipeline = _front_of(self.estimator) is not None
            features = X if is_pipeline else read_matrix(self, X, reset=True)
            n_rows = features.shape[0] if hasattr(features, "shape") else len(features)
            y, given = read_labels(y, n_rows), read_weights(sample_weight, n_rows)
            classes, labels = encode_labels(y, given)
            self.unknown_label_ = _choose_unknown_label(self.unknown_label, classes)
            weights = np.ones(n_rows) if given is None else given
            splits = _splits(self.cv, X, labels)

            passed = {} if given is None else {"sample_weight": given}
            self.estimator_ = clone(self.estimator).fit(X, y, **passed)
            self.classes_ = self.estimator_.classes_
            if is_pipeline:
                features = as_matrix(self.estimator_[:-1].transform(X))
                self._copy_input_attributes()
            frame, weights = find_frame(features, labels, weights)
            self._centres = find_centres(features, labels, weights, frame)

            held_out = [
                (self._held_out_distances(X, y, features, labels, weights, *split), split[1])
                for split in splits
            ]
            self.threshold_ = self._threshold(held_out, weights)
        return self

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Minus the distance to the nearest class's centre, so that unknown rows score low.

        The unit is the root mean squared distance of the training rows from their mean.

        Parameters
        ----------
        X : as in `fit`

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._measure(X)[1]

    def predict(self, X: Any) -> NDArray[Any]:
        """The estimator's prediction, or `unknown_label_`.

        Parameters
        ----------
        X : as in `fit`

        Returns
        -------
        ndarray of shape (n_rows,)
            Of objects, if no plainer type holds both the classes and `unknown_label_`.
        """
        labels, rejected = self._decide(X)
        dtype = _common_type(labels.dtype, self.unknown_label_)
        # astype would turn dates into numbers.
        labels = (
            np.array(list(labels), dtype) if labels.dtype.kind in "Mm" else labels.astype(dtype)
        )
        labels[rejected] = self.unknown_label_
        return labels

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[Any]:
        """The estimator's probabilities, which take each row to be of a known class.

        Parameters
        ----------
        X : as in `fit`

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        check_is_fitted(self, "threshold_")
        return self.estimator_.predict_proba(from_tensor(X, "X"))

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> NDArray[Any]:
        """The estimator's scores for the known classes.

        Parameters
        ----------
        X : as in `fit`

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or (n_rows,) for two classes
        """
        check_is_fitted(self, "threshold_")
        return self.estimator_.decision_function(from_tensor(X, "X"))

    def score(self, X: Any, y: ArrayLike, sample_weight: Any = None) -> float:
        """Accuracy, where a row whose label is not in `classes_` is right if it is rejected.

        Parameters
        ----------
        X : as in `fit`
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        float
        """
        labels, rejected = self._decide(X)
        truth = read_labels(y, len(labels))
        known = set(self.classes_)
        right = [
            true not in known if is_rejected else true == label
            for true, label, is_rejected in zip(truth, labels, rejected, strict=True)
        ]
        return float(np.average(right, weights=read_weights(sample_weight, len(labels))))

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.sparse = inner.sparse
        tags.input_tags.positive_only = inner.positive_only
        tags.input_tags.pairwise = inner.pairwise
        return tags

    def _copy_input_attributes(self) -> None:
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))

    def _held_out_distances(
        self,
        X: Any,
        y: NDArray[Any],
        features: Matrix,
        labels: NDArray[np.int32],
        weights: NDArray[np.float64],
        train: NDArray[np.intp],
        test: NDArray[np.intp],
    ) -> NDArray[np.float64]:
        kept = np.zeros(len(weights))
        kept[train] = weights[train]
        front, frame = _front_of(self.estimator), self._centres[:2]
        if front is not None and _learns(front):  # it would draw its own rows towards their class
            fitted = clone(front).fit(_safe_indexing(X, train), y[train])
            features = as_matrix(fitted.transform(X))
            frame, kept = find_frame(features, labels, kept)
        return find_centres(features, labels, kept, frame).distances(features, test)

    def _threshold(self, held_out: list[Any], weights: NDArray[np.float64]) -> float:
        if self.false_rejection == 0:
            return -np.inf
        if not held_out:
            raise ValueError(
                "No row can be held out to set the threshold. Give the classes at least two rows "
                "each, and better five."
            )
        distances, rows = map(np.concatenate, zip(*held_out, strict=True))
        distances, rows = distances[weights[rows] > 0], rows[weights[rows] > 0]
        order = np.argsort(-distances)
        shares = weights[rows[order]] / weights[rows].mean()
        # A new row falls beyond the k-th farthest of n with the probability k / (n + 1).
        ranks = np.cumsum(shares) + (1 - shares) / 2
        limit = np.interp(self.false_rejection * (len(rows) + 1), ranks, distances[order])
        return -float(limit) - _ROUNDING

    def _measure(self, X: Any) -> tuple[Any, NDArray[np.float64]]:
        """What the last step takes, and its scores."""
        check_is_fitted(self, "threshold_")
        X, front = from_tensor(X, "X"), _front_of(self.estimator_)
        if front is None:
            return X, -self._centres.distances(read_matrix(self, X, reset=False))
        X = front.transform(X)
        return X, -self._centres.distances(as_matrix(X))

    def _decide(self, X: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        X, scores = self._measure(X)
        last = self.estimator_ if _front_of(self.estimator_) is None else self.estimator_[-1]
        return np.asarray(last.predict(X)), scores < self.threshold_


def _front_of(estimator: Any) -> Pipeline | None:
    """The steps before a pipeline's last."""
    return estimator[:-1] if isinstance(estimator, Pipeline) and len(estimator) > 1 else None


def _learns(front: Pipeline) -> bool:
    steps = (step for _, step in front.steps if step not in (None, "passthrough"))
    return any(not hasattr(s, "__sklearn_tags__") or get_tags(s).requires_fit for s in steps)


def _splits(cv: Any, X: Any, labels: NDArray[np.int32]) -> list[tuple[Any, Any]]:
    """Training and held-out rows. A row is held out only if the others have its class."""
    splits: Iterable[tuple[Any, Any]]
    if isinstance(cv, Integral):
        n_folds = integer("cv", cv, 2, ", a splitter or a list of splits")
        folds = np.empty(len(labels), np.intp)
        folds[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % n_folds
        needed = min(n_folds, len(labels), -(-_ENOUGH_ROWS * n_folds // len(labels)))
        splits = ((folds != fold, folds == fold) for fold in range(needed))
    else:
        splits = check_cv(cv, labels, classifier=True).split(X, labels)
    rows, usable = np.arange(len(labels)), []
    for split in splits:
        train, test = (rows[part][labels[part] >= 0] for part in split)
        if len(test := test[np.isin(labels[test], labels[train])]):
            usable.append((train, test))
    return usable


def _choose_unknown_label(label: Any, classes: NDArray[Any]) -> Any:
    known = classes.tolist()
    if isinstance(label, str) and label == "auto":
        if isinstance(known[0], str | bytes):
            label = "unknown" if isinstance(known[0], str) else b"unknown"
        else:
            label = known[0] - 1 if -1 in known else -1
    if np.ndim(label) != 0:
        raise ValueError(f"unknown_label={label!r} must be one label.")
    if label in known:
        raise ValueError(
            f"The unknown label {label!r} is also a class in y. Leave its rows out, since only "
            "known rows are needed, or pass another unknown_label."
        )
    return label


def _common_type(dtype: np.dtype[Any], label: Any) -> np.dtype[Any]:
    """A type for the classes and the label that changes neither."""
    other = np.asarray(label).dtype
    numbers = dtype.kind in "iuf" and other.kind in "iuf"
    if dtype.kind == other.kind or (
        numbers and np.result_type(dtype, other).kind in "i" + dtype.kind
    ):
        return np.result_type(dtype, other)
    return np.dtype(object)
