"""The CDA paper's metrics: from predicted labels, each class against the rest, then averaged."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import column_or_1d

from centroda._inputs import read_weights
from centroda._labels import encode_labels


def performance_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """(F⁺ + F⁻ + ACscore) / 3, the score that CDA's operating point maximises.

    Each class of `y_true` is scored against the rest, and the classes are averaged. For a
    scikit-learn scorer, pass this or any of the paper's metrics to `sklearn.metrics.make_scorer`.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true labels, of two or more classes.
    y_pred : array-like of shape (n_rows,)
        The predicted labels. One that `y_true` lacks is a miss, and adds no class.
    sample_weight : array-like of shape (n_rows,), optional
        A weight of 2 is as two copies of the row, and 0 drops it.

    Returns
    -------
    float
        From 0 to 1; higher is better.

    Examples
    --------
    >>> from centroda.metrics import performance_score
    >>> round(performance_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0]), 3)
    0.617
    """
    counts = _count(y_true, y_pred, sample_weight)
    return float(np.mean(counts.f1() + counts.flipped().f1() + counts.ac()) / 3)


def ac_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """ACscore, 2 · TPR · TNR / (TPR + TNR). A classifier that always gives one class scores 0.

    Arguments and averaging are those of `performance_score`.

    Examples
    --------
    >>> from centroda.metrics import ac_score
    >>> round(ac_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0]), 3)
    0.6
    """
    return float(_count(y_true, y_pred, sample_weight).ac().mean())


def label_auroc(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The paper's "AUROC", (TPR + TNR) / 2. It is not `roc_auc_score`.

    It is the area under a curve with one point, that of the predicted labels, so it says nothing of
    how scores rank the rows. For two classes it equals balanced accuracy. Arguments and averaging
    are those of `performance_score`.

    Examples
    --------
    >>> from centroda.metrics import label_auroc
    >>> label_auroc([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    0.625
    """
    counts = _count(y_true, y_pred, sample_weight)
    return float(np.mean(counts.recall() + counts.flipped().recall()) / 2)


def label_aupr(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    both_sides: bool = False,
) -> float:
    """The paper's "AUPR", (recall + precision) / 2. It is not `average_precision_score`.

    It is the area under the line through (0, 1), (recall, precision) and (1, 0). A class that is
    never predicted has precision 0. Arguments and averaging are those of `performance_score`.

    Parameters
    ----------
    both_sides : bool, default=False
        Also take each class's rest as the positive side and average the two areas, as the authors'
        code does. It changes nothing for two classes.

    Examples
    --------
    >>> from centroda.metrics import label_aupr
    >>> round(label_aupr([0, 0, 0, 1], [0, 0, 1, 1]), 3)
    0.792
    """
    counts = _count(y_true, y_pred, sample_weight)
    sides = [counts, counts.flipped()] if both_sides else [counts]
    return float(np.mean([side.recall() + side.precision() for side in sides]) / 2)


def label_f_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The paper's F-score, (F⁺ + F⁻) / 2: the mean of a class's F1 and that of the rest.

    It equals macro-averaged `f1_score` for two classes only. Arguments and averaging are those of
    `performance_score`.

    Examples
    --------
    >>> from centroda.metrics import label_f_score
    >>> round(label_f_score([0, 0, 0, 1], [0, 0, 1, 1]), 3)
    0.733
    """
    counts = _count(y_true, y_pred, sample_weight)
    return float(np.mean(counts.f1() + counts.flipped().f1()) / 2)


class _Counts(NamedTuple):
    """For each class against the rest."""

    tp: NDArray[Any]
    fn: NDArray[Any]
    fp: NDArray[Any]
    tn: NDArray[Any]

    def flipped(self) -> _Counts:
        return _Counts(tp=self.tn, fn=self.fp, fp=self.fn, tn=self.tp)

    def recall(self) -> NDArray[np.float64]:
        return _share(self.tp, self.tp + self.fn)

    def precision(self) -> NDArray[np.float64]:
        return _share(self.tp, self.tp + self.fp)

    def f1(self) -> NDArray[np.float64]:
        return _share(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    def ac(self) -> NDArray[np.float64]:
        tpr, tnr = self.recall(), self.flipped().recall()
        return _share(2 * tpr * tnr, tpr + tnr)


def _share(part: NDArray[Any], whole: NDArray[Any]) -> NDArray[np.float64]:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)


def _count(y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None) -> _Counts:
    truth, guess = column_or_1d(y_true), column_or_1d(y_pred)
    check_consistent_length(truth, guess)
    if not len(truth):
        raise ValueError("y_true is empty. Pass a label for each row.")
    weights = read_weights(sample_weight, len(truth))
    if weights is not None:
        truth, guess, weights = (values[weights > 0] for values in (truth, guess, weights))
    classes, actual = encode_labels(truth)
    n = len(classes)
    predicted = _places_among(classes, guess)
    hit = predicted == actual

    def total(places: NDArray[Any], rows: NDArray[np.bool_]) -> NDArray[Any]:
        return np.bincount(places[rows], None if weights is None else weights[rows], n + 1)[:n]

    tp, fn, fp = total(actual, hit), total(actual, ~hit), total(predicted, ~hit)
    # The rest is summed on either side of a class, since subtracting a heavy class would cancel it.
    sizes = tp + fn
    rest = np.r_[0, sizes[:-1].cumsum()] + np.r_[sizes[:0:-1].cumsum()[::-1], 0]
    return _Counts(tp, fn, fp, np.maximum(rest - fp, 0))


def _places_among(classes: NDArray[Any], guess: NDArray[Any]) -> NDArray[np.intp]:
    """Each prediction's place among the classes, or one past them if it is none of them."""
    names = classes.tolist()
    places = {name: place for place, name in enumerate(names)}
    guesses = guess.tolist()
    for stray in set(guesses) - places.keys():
        if isinstance(names[0], str) != isinstance(stray, str) or not _is_label(stray):
            raise ValueError(
                f"y_pred holds {stray!r}, but the labels of y_true are like {names[0]!r}. These "
                "metrics take predicted labels, not scores: pass the result of predict."
            )
    return np.array([places.get(name, len(names)) for name in guesses], dtype=np.intp)


def _is_label(value: Any) -> bool:
    return value.is_integer() if isinstance(value, float) else value is not None
