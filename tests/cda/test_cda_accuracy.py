"""Accuracy and calibration on the suite of real data sets, where it is present."""

import functools
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from centroda import CDAClassifier, KernelCDAClassifier

SUITE = Path(__file__).resolve().parents[3] / "shared" / "suite.py"

pytestmark = pytest.mark.skipif(not SUITE.exists(), reason="the suite in ../shared is absent")


@functools.cache
def suite():
    return runpy.run_path(str(SUITE))


def load(name):
    if name == "fashion_mnist" and not suite()["FASHION"].exists():
        pytest.skip("Debian's dataset-fashion-mnist is absent")
    return suite()["load"](name)


def accuracy(model, data):
    X, y, X_test, y_test = data
    return balanced_accuracy_score(y_test, model.fit(X, y).predict(X_test))


def calibration_error(model, X, y):
    """Over ten bins of confidence, with the classes weighted equally."""
    confidence = model.predict_proba(X).max(axis=1)
    _, place, sizes = np.unique(y, return_inverse=True, return_counts=True)
    gaps = ((model.predict(X) == y) - confidence) / (sizes[place] * len(sizes))
    return np.abs(np.bincount(np.minimum(9, (10 * confidence).astype(int)), gaps)).sum()


@pytest.mark.parametrize(
    ("name", "distance", "margin"),
    [("usps", 0.90, 0.92), ("dry_bean", 0.925, 0.93), ("reuters_r8", 0.83, 0.91)],
)
def test_an_image_a_table_and_a_text_set(name, distance, margin):
    data = load(name)
    assert accuracy(CDAClassifier("distance"), data) >= distance
    assert accuracy(CDAClassifier("margin"), data) >= margin


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "least_mean", "most_error"),
    [
        ({"max_iter": 0}, 0.7185, None),
        ({}, 0.758, 0.07),
        ({"weighting": "margin"}, 0.775, 0.05),
        ({"weighting": "margin", "alpha": "auto"}, 0.781, None),
    ],
    ids=["cdb0", "distance", "margin", "auto"],
)
def test_mean_accuracy_and_calibration(arguments, least_mean, most_error):
    scores, errors = {}, {}
    for name in suite()["NAMES"]:
        data, model = load(name), CDAClassifier(**arguments)
        scores[name] = accuracy(model, data)
        if len(data[3]) >= 1500:
            errors[name] = calibration_error(model, *data[2:])
    assert np.mean(list(scores.values())) >= least_mean, scores
    assert most_error is None or max(errors.values()) <= most_error, errors


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "least"),
    [
        (CDAClassifier(), 0.838),
        (CDAClassifier("margin"), 0.850),
        (KernelCDAClassifier("margin", n_landmarks=2000), 0.880),
    ],
    ids=["distance", "margin", "landmarks"],
)
def test_fashion_mnist(model, least):
    assert accuracy(model, load("fashion_mnist")) >= least
