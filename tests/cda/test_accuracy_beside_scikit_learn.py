"""Accuracy on the real data sets that come with scikit-learn, so that any clone can check it."""

import functools

import numpy as np
import pytest
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from centroda import (
    LFDA,
    CDAClassifier,
    IncrementalProtoClassifier,
    KernelCDAClassifier,
    LFDProtoClassifier,
    LogisticCDAClassifier,
)

SETS = ["breast_cancer", "digits", "iris", "wine"]
PEERS = {
    "linear": LogisticRegression(class_weight="balanced"),
    "means": LinearDiscriminantAnalysis(),
    "kernel": SVC(class_weight="balanced"),
    "neighbours": KNeighborsClassifier(),
}


def accuracies(model):
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    sets = (getattr(datasets, f"load_{name}")(return_X_y=True) for name in SETS)
    return np.array(
        [
            cross_val_score(model, X, y, cv=folds, scoring="balanced_accuracy").mean()
            for X, y in sets
        ]
    )


@functools.cache
def peer_accuracies(kind):
    return accuracies(make_pipeline(StandardScaler(), PEERS[kind]))


# The peers get a scaler. Ours get the raw columns, unless they are documented not to scale them.
@pytest.mark.parametrize(
    ("model", "peer"),
    [
        (CDAClassifier(), "linear"),
        (CDAClassifier("margin"), "linear"),
        (LogisticCDAClassifier(class_weight="balanced"), "linear"),
        (KernelCDAClassifier("margin"), "kernel"),
        (make_pipeline(LFDA(embedding="weighted"), KNeighborsClassifier()), "neighbours"),
        (LFDProtoClassifier(standardize="auto"), "means"),
        (make_pipeline(StandardScaler(), IncrementalProtoClassifier()), "means"),
    ],
    ids=["distance", "margin", "logistic", "kernel", "lfda", "prototypes", "incremental"],
)
def test_an_untuned_model_keeps_up_with_its_peer(model, peer):
    gaps = peer_accuracies(peer) - accuracies(model)
    # Two standard errors of an accuracy near 0.96 on 150 rows, and of a mean of four such.
    assert gaps.max() < 0.032, dict(zip(SETS, gaps, strict=True))
    assert gaps.mean() < 0.016, dict(zip(SETS, gaps, strict=True))


def test_a_model_that_does_not_rotate_would_be_noticed():
    assert (peer_accuracies("linear") - accuracies(CDAClassifier(max_iter=0))).max() > 0.032
