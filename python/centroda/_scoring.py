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
    given = classes_of(labels)
    is_text = [any(isinstance(label, str) for label in part[:1]) for part in (given, predicted)]
    if is_text[0] != is_text[1]:
        raise ValueError(
            f"y holds labels such as {given.tolist()[0]!r}, but the model's are like "
            f"{predicted[:1].tolist()[0]!r}. Pass y as text or as numbers, as it was in fit."
        )
    return np.asarray(predicted == np.asarray(labels))
