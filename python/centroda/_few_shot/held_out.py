"""Measuring rows against centres, scales and probabilities that were found without them."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv

from centroda._few_shot.batches import Batch
from centroda._few_shot.class_centres import ClassCentres
from centroda._few_shot.novelty import HeldOut, Probabilities, doubt
from centroda._inputs import Matrix

Split = tuple[NDArray[np.intp], NDArray[np.intp]]

# This many held-out rows gives a false rejection of 5% within 0.3 points.
_ENOUGH_ROWS = 5000


def find_splits(cv: Any, X: Any, batch: Batch) -> list[Split]:
    """Training and held-out rows. A row is held out only if the others have its class."""
    labels = np.where(batch.full_weights() > 0, batch.places, -1)
    splits: Iterable[tuple[Any, Any]]
    if isinstance(cv, Integral):
        n_folds = int(cv)
        folds = np.empty(len(labels), np.intp)
        folds[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % n_folds
        folds[np.bincount(batch.places, labels >= 0)[batch.places] == 1] = -1  # always trained on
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


def only(weights: NDArray[np.float64], rows: NDArray[np.intp]) -> NDArray[np.float64]:
    kept = np.zeros(len(weights))
    kept[rows] = weights[rows]
    return kept


def measure(
    X: Matrix,
    labels: NDArray[np.int32],
    split: Split,
    centres: ClassCentres,
    probabilities_of: Probabilities | None,
) -> HeldOut:
    """The centres and any probabilities are those of the classes in the split's training rows.

    A row plays an unknown one when its own class's centre and probability are struck out. That
    chose as well on eleven data sets as fitting the estimator again without the class.
    """
    train, test = split
    own = np.searchsorted(np.unique(labels[train]), labels)
    known, as_unknown, done = np.zeros((len(test), 2)), np.zeros((len(test), 2)), 0
    for rows, distances in centres.distances(X, test):
        part = slice(done, done := done + len(rows))
        known[part, 0] = distances.min(axis=1)
        if probabilities_of is not None:
            others = np.array(probabilities_of(rows), np.float64)
            known[part, 1] = doubt(others)
            struck = np.arange(len(rows)), own[rows]
            distances[struck], others[struck] = np.inf, 0
            totals = others.sum(axis=1, keepdims=True)
            others = np.divide(others, totals, np.ones_like(others), where=totals > 0)
            as_unknown[part] = np.c_[distances.min(axis=1), doubt(others)]
    return HeldOut(test, known, as_unknown)


def together(folds: list[HeldOut]) -> HeldOut:
    nothing = HeldOut(np.empty(0, np.intp), np.empty((0, 2)), np.empty((0, 2)))
    return HeldOut(*map(np.concatenate, zip(nothing, *folds, strict=True)))
