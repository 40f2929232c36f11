"""Accuracy on every kind of label that a fit accepts."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from centroda._inputs import read_weights
from centroda._labels import classes_of, read_labels


class AccuracyMixin(ClassifierMixin):
    """scikit-learn's mixin, whose `score` refuses some labels, such as numbers held as objects."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows of X, or of their weight, that `predict` gets right.

        The label of a row of weight 0 is ignored.
        """
        predicted = self.predict(X)
        labels = read_labels(y, len(predicted))
        weights = read_weights(sample_weight, len(predicted))
        if weights is not None:
            predicted, labels, weights = (
                part[weights > 0] for part in (predicted, labels, weights)
            )
        return float(np.average(are_right(predicted, labels), weights=weights))


def are_right(predicted: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.bool_]:
    for given, own in zip(classes_of(labels)[:1], predicted, strict=False):
        check_same_kind(given, own)
    return np.asarray(predicted == np.asarray(labels))


def check_same_kind(given: Any, own: Any) -> None:
    """Of a label in y and one of the model's."""
    if isinstance(given, str) != isinstance(own, str):
        given, own = (np.asarray(label).item() for label in (given, own))
        raise ValueError(
            f"y holds labels such as {given!r}, but the model's are like {own!r}. Pass y as text "
            "or as numbers, as it was in fit."
        )
