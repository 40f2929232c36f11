"""A classifier that can answer "none of these"."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from centroda._few_shot.batches import read_batch
from centroda._few_shot.held_out import find_splits
from centroda._few_shot.known_classes import (
    Known,
    Rules,
    can_keep_rows,
    fit_gate,
    keep_rows,
    learns,
    parts_of,
)
from centroda._few_shot.novelty import DISTANCE, PROBABILITY, Gate
from centroda._few_shot.unknown_label import check_true_labels, choose_unknown_label, common_type
from centroda._few_shot.updates import updating
from centroda._inputs import Matrix, as_matrix, read_matrix, read_weights
from centroda._labels import check_two_classes, read_labels
from centroda._parameters import choice, integer
from centroda._tensors import from_tensor
from centroda._warnings import warn

_WEIGHTS = {"auto": None, "distance": DISTANCE, "probability": PROBABILITY}

BYPASSED = (
    "The classes of estimator_ were changed directly, and the threshold does not know of it. "
    "Call partial_fit and drop_class on the OpenSetClassifier itself."
)


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


def _can_update(method: str) -> Callable[[Any], bool]:
    """Earlier steps that learn would know the first rows better than the later ones."""

    def check(self: Any) -> bool:
        front, last = parts_of(getattr(self, "estimator_", self.estimator))
        return hasattr(last, method) and not learns(front)

    return check


class OpenSetClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Any classifier, with the answer "none of these" for rows unlike every class.

    A row is rejected if it is more novel than nearly all held-out training rows. No unknown rows
    are needed, and five rows a class are enough.

    Parameters
    ----------
    estimator : classifier
        It labels the rows that are kept. If it is a `Pipeline`, novelty is measured on what its
        last step receives, so X may be text.
    false_rejection : float, default=0.05
        The share of new rows of the known classes that may be rejected. 0 rejects no row at all.
    unknown_label : default="auto"
        The prediction for a rejected row. ``"auto"`` is ``"unknown"`` beside text labels, and
        otherwise -1, or one less than the least label if -1 is a class.
    cv : int, splitter or iterable of splits, default=5
        How rows are held out. A number deals each class's rows into that many folds. Pass splits by
        group if rows come in groups, such as the frames of a film.
    novelty : {"auto", "distance", "probability"}, default="auto"
        What makes a row novel: its distance to the nearest class's centre, or a low top
        probability from the estimator. ``"auto"`` mixes the two so as to catch most rows whose own
        class is left out. All but ``"distance"`` fit the estimator again for each fold.
    kept_rows : int, default=2000
        If the estimator has `partial_fit`, the model keeps a sample of this many training rows,
        and at least ten of each class, to set the threshold after an update. With 0 it keeps
        none, and cannot be updated.

    Attributes
    ----------
    estimator_ : classifier
    classes_ : ndarray of shape (n_classes,)
        The known classes.
    unknown_label_ : scalar
    threshold_ : float
        Rows whose `score_samples` is below this are rejected. It may be set, until the next update.
    novelty_weights_ : tuple of two floats
        The factors in `score_samples` on the distance and on the top probability's logarithm.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Notes
    -----
    The probability needs five rows a class, and ``"auto"`` does without it if the estimator cannot
    be fitted on a fold. A pipeline's earlier steps are fitted again for each fold.

    A row of zeros counts as any other row if X has at most five features, or if such rows are more
    than `false_rejection` of the training rows or half of a class. There is a warning if so many
    rows are far out that the threshold must accept them. A class with far fewer rows than the
    others has a rougher centre, and more of its rows are rejected.

    Updates need a number for `cv`. Around `IncrementalProtoClassifier` they keep the mixed score,
    for which the model holds a second scatter matrix. Any other estimator with `partial_fit` goes
    by the distance alone. A pipeline can be updated if its earlier steps learn nothing, or are
    wrapped in `FrozenEstimator`. Threads may update and predict at the same time.

    Examples
    --------
    >>> from centroda import LFDProtoClassifier, OpenSetClassifier
    >>> X = [[0, 0], [1, 0], [0, 1], [1, 1], [8, 8], [9, 8], [8, 9], [9, 9]]
    >>> model = OpenSetClassifier(LFDProtoClassifier()).fit(X, ["cat"] * 4 + ["dog"] * 4)
    >>> model.predict([[0.5, 0.4], [8.2, 8.6], [30, 30]]).tolist()
    ['cat', 'dog', 'unknown']
    """

    unknown_label_: Any
    _known: Known

    def __init__(
        self,
        estimator: Any,
        *,
        false_rejection: float = 0.05,
        unknown_label: Any = "auto",
        cv: Any = 5,
        novelty: str = "auto",
        kept_rows: int = 2000,
    ) -> None:
        self.estimator = estimator
        self.false_rejection = false_rejection
        self.unknown_label = unknown_label
        self.cv = cv
        self.novelty = novelty
        self.kept_rows = kept_rows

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
        rules, X = self._rules(), from_tensor(X, "X")
        with updating(self):
            estimator = clone(self.estimator)
            is_pipeline = parts_of(estimator)[0] is not None
            features = X if is_pipeline else read_matrix(self, X, reset=True)
            batch = read_batch(features, y, sample_weight)
            check_two_classes(batch.classes)
            self.unknown_label_ = choose_unknown_label(self.unknown_label, batch.classes)
            y, splits = read_labels(y, len(batch.places)), find_splits(rules.cv, X, batch)

            estimator.fit(X, y, **_passed(sample_weight=batch.weights))
            (front, last), inputs, kept = parts_of(estimator), X, None
            if front is not None:
                batch = batch._replace(X=as_matrix(inputs := front.transform(X)))
                self._copy_input_attributes(estimator)
            gate = fit_gate(estimator, X, y, inputs, batch, splits, rules)
            if hasattr(last, "partial_fit") and not learns(front) and can_keep_rows(rules):
                kept = keep_rows(estimator, batch, rules)
            self._known = Known(estimator, gate, kept)
        return self

    @available_if(_can_update("partial_fit"))
    def partial_fit(
        self, X: Any, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: Any = None
    ) -> OpenSetClassifier:
        """Add a batch, which may hold new classes if the estimator takes them.

        A batch that is refused changes nothing. The next prediction sets the threshold anew.

        Parameters
        ----------
        X : as in `fit`
        y : array-like of shape (n_rows,)
        classes : array-like, optional
            For an estimator that must know all of them from its first batch.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self
        """
        rules, X = self._rules(), from_tensor(X, "X")
        with updating(self):
            old = getattr(self, "_known", None)
            estimator = clone(self.estimator) if old is None else old.estimator
            front, last = parts_of(estimator)
            if old is None and front is not None:
                self._copy_input_attributes(front.fit(X, y))
            inputs, features = self._read(front, X, reset=old is None)
            batch = read_batch(features, y, sample_weight)
            passed = _passed(classes=classes, sample_weight=batch.weights)
            label = self.unknown_label if old is None else self.unknown_label_
            named = batch.classes if classes is None else np.unique(classes)
            self.unknown_label_ = choose_unknown_label(label, named)
            y = read_labels(y, len(batch.places))
            if old is None:
                last.partial_fit(inputs, y, **passed)
                known = Known(estimator, None, keep_rows(estimator, batch, rules), rules)
                known.settle(rules)
            else:
                known = old.plus(inputs, y, passed, batch, rules)
            self._known = known
        return self

    @available_if(_can_update("drop_class"))
    def drop_class(self, label: Any) -> OpenSetClassifier:
        """Remove a class and its kept rows. Rows like them are then unknown.

        Parameters
        ----------
        label : one of `classes_`

        Returns
        -------
        self
        """
        with updating(self):
            self._known = self._current().without(label, self._rules())
        return self

    @property
    def estimator_(self) -> Any:
        return self._current().estimator

    @estimator_.setter
    def estimator_(self, estimator: Any) -> None:
        with updating(self):
            self._known = Known(estimator, self._current().gate)

    @property
    def classes_(self) -> NDArray[Any]:
        return self.estimator_.classes_

    @classes_.setter
    def classes_(self, classes: NDArray[Any]) -> None:
        with updating(self):
            if not np.array_equal(classes, self.classes_):
                self._known = self._current().renamed(classes)

    @property
    def threshold_(self) -> float:
        return self._current().gate.threshold

    @threshold_.setter
    def threshold_(self, threshold: float) -> None:
        with updating(self):
            old = self._current()
            gate = old.gate._replace(threshold=threshold)
            self._known = Known(old.estimator, gate, old.kept)

    @property
    def novelty_weights_(self) -> tuple[float, float]:
        return self._current().gate.weights

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Minus each row's novelty, so that unknown rows score low.

        With `novelty_weights_` (a, b), that is b log(top probability) - a (distance to the nearest
        class's centre). The distance's unit is the root mean squared distance of the training
        rows from their mean. A row of zeros scores below all held-out rows.

        Parameters
        ----------
        X : as in `fit`

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._measure(self._current(), X)[1]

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
        labels, rejected = self._decide(self._current(), X)
        dtype = common_type(labels.dtype, self.unknown_label_)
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
        known = self._current()
        labels, rejected = self._decide(known, X)
        truth, weights = read_labels(y, len(labels)), read_weights(sample_weight, len(labels))
        classes = set(known.estimator.classes_)
        check_true_labels(set(truth) - {self.unknown_label_}, classes)
        right = [
            true not in classes if is_rejected else true == label
            for true, label, is_rejected in zip(truth, labels, rejected, strict=True)
        ]
        return float(np.average(right, weights=weights))

    def __sklearn_is_fitted__(self) -> bool:
        return "_known" in vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {"novelty": "auto", "kept_rows": 2000, **state}
        if "_centres" in state:  # up to format 7
            del state["classes_"]
            gate = Gate(state.pop("_centres"), DISTANCE, None, state.pop("threshold_"))
            state["_known"] = Known(state.pop("estimator_"), gate)
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.sparse = inner.sparse
        tags.input_tags.positive_only = inner.positive_only
        tags.input_tags.pairwise = inner.pairwise
        return tags

    def _current(self) -> Known:
        check_is_fitted(self)
        return self._known

    def _rules(self) -> Rules:
        rate = self.false_rejection
        if not (isinstance(rate, Real) and 0 <= float(rate) < 1):
            raise ValueError(f"false_rejection={rate!r} must be at least 0 and less than 1.")
        weights = _WEIGHTS[choice("novelty", self.novelty, _WEIGHTS)]
        if not hasattr(self.estimator, "predict_proba"):
            if weights == PROBABILITY:
                raise ValueError(
                    f"novelty='probability' needs predict_proba, which {self.estimator!r} lacks. "
                    "Pass 'auto' or 'distance'."
                )
            weights = DISTANCE
        cv = self.cv
        if isinstance(cv, Integral):
            cv = integer("cv", cv, 2, ", a splitter or a list of splits")
        return Rules(float(rate), weights, cv, integer("kept_rows", self.kept_rows, 0))

    def _copy_input_attributes(self, pipeline: Any) -> None:
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(pipeline, name):
                setattr(self, name, getattr(pipeline, name))

    def _read(self, front: Any, X: Any, *, reset: bool = False) -> tuple[Any, Matrix]:
        """What the last step takes, and the same as a matrix."""
        if front is None:
            return X, read_matrix(self, X, reset=reset)
        X = front.transform(X)
        return X, as_matrix(X)

    def _measure(self, known: Known, X: Any) -> tuple[Any, NDArray[np.float64]]:
        """What the last step takes, and its scores."""
        front, last = parts_of(known.estimator)
        inputs, features = self._read(front, from_tensor(X, "X"))
        if known.was_bypassed():
            warn(BYPASSED)
        probabilities = last.predict_proba(inputs) if known.gate.weights[1] else None
        return inputs, known.gate.scores(features, probabilities)

    def _decide(self, known: Known, X: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        inputs, scores = self._measure(known, X)
        labels = np.asarray(parts_of(known.estimator)[1].predict(inputs))
        return labels, scores < known.gate.threshold


def _passed(**arguments: Any) -> dict[str, Any]:
    """An estimator need not take what is not given."""
    return {name: value for name, value in arguments.items() if value is not None}
