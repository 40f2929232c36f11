"""Probabilities that mean what they say, and weights that cannot do what was meant."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight

from cda_cases import assert_identical, assert_same_decisions, blobs, each_estimator, each_weighting
from centroda import CDAClassifier, KernelCDAClassifier, fit_many

pytestmark = pytest.mark.filterwarnings("error")


@each_estimator
@each_weighting
def test_calibrating_on_training_rows_keeps_the_lines_and_is_surer(estimator, weighting):
    X, y = blobs(400, 300, 3)
    held_out, training = (
        estimator(weighting, calibration=rows).fit(X[:90], y[:90])
        for rows in ("held-out", "training")
    )
    assert np.mean(held_out.predict(X) == training.predict(X)) > 0.99
    sureness = [model.predict_proba(X[90:]).max(axis=1).mean() for model in (held_out, training)]
    assert sureness[1] > sureness[0] + 0.05


@each_weighting
def test_many_rows_calibrate_themselves_either_way(weighting):
    X, y = blobs(600, 5)
    expected = CDAClassifier(weighting).fit(X, y)
    assert_identical(CDAClassifier(weighting, calibration="training").fit(X, y), expected)
    with pytest.raises(ValueError, match=r"calibration.*held-out"):
        CDAClassifier(weighting, calibration="heldout").fit(X, y)


@each_estimator
@each_weighting
@pytest.mark.parametrize(
    ("n_rows", "n_features", "n_classes", "gap"),
    [(400, 60, 40, 5), (300, 1000, 2, 2.5), (300, 400, 6, 4), (1200, 10, 12, 3)],
    ids=["few rows a class", "wide pair", "wide", "many classes"],
)
def test_confidence_is_near_accuracy(estimator, weighting, n_rows, n_features, n_classes, gap):
    random = np.random.default_rng(0)
    y = np.arange(n_rows + 2000) % n_classes
    centroids = random.normal(size=(n_classes, n_features)) * gap / np.sqrt(n_features)
    X = random.normal(size=(len(y), n_features)) + centroids[y]
    model = estimator(weighting).fit(X[:n_rows], y[:n_rows])
    probabilities = model.predict_proba(X[n_rows:])
    assert_array_equal(probabilities.argmax(axis=1), model.predict(X[n_rows:]))
    accuracy = model.score(X[n_rows:], y[n_rows:])
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)


@each_estimator
@each_weighting
@pytest.mark.parametrize("standardize", ["auto", False])
def test_probabilities_depend_on_neither_the_unit_nor_the_order(estimator, weighting, standardize):
    X, y = blobs(90, 50, 5, gap=4)
    model = estimator(weighting, standardize=standardize)
    expected = model.fit(X, y).predict_proba(X)
    for unit in (1e-3, 1e3):
        found = model.fit(X[::-1] * unit, y[::-1]).predict_proba(X * unit)
        assert_allclose(found, expected, atol=1e-6)


@each_weighting
def test_a_held_out_row_takes_its_copies_with_it(weighting):
    X, y = blobs(90, 200, 3, gap=4)
    weighted = CDAClassifier(weighting).fit(X, y, np.full(90, 3))
    copied = CDAClassifier(weighting).fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert_same_decisions(copied, weighted, X)


@each_weighting
@pytest.mark.parametrize("n_features", [5, 300])
def test_empirical_priors_do_not_favour_large_classes_twice(weighting, n_features):
    gains = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        y = random.choice(4, 4000, p=[0.6, 0.25, 0.1, 0.05])
        centroids = random.normal(size=(4, n_features)) * 2 / np.sqrt(n_features)
        X = random.normal(size=(4000, n_features)) + centroids[y]
        equal, empirical = (
            CDAClassifier(weighting, priors=priors).fit(X[:800], y[:800]).score(X[800:], y[800:])
            for priors in (None, "empirical")
        )
        gains.append(empirical - equal)
    assert np.mean(gains) > -0.002


@each_weighting
@pytest.mark.parametrize("priors", ["empirical", [0.96, 0.04]], ids=str)
@pytest.mark.parametrize(
    "model",
    [CDAClassifier(), KernelCDAClassifier(), KernelCDAClassifier(n_landmarks=400)],
    ids=["linear", "kernel", "landmarks"],
)
def test_a_rare_class_gets_its_share_of_the_probability(model, priors, weighting):
    random = np.random.default_rng(0)
    y = random.random(6000) < 0.04
    X = random.normal(size=(6000, 25)) + 0.2 * y[:, None]
    model = clone(model).set_params(weighting=weighting, priors=priors).fit(X[:2000], y[:2000])
    rare = model.predict_proba(X[2000:])[:, 1]
    assert 0.025 < rare.mean() < 0.06
    assert log_loss(y[2000:], rare) < 1.02 * log_loss(y[2000:], np.full(4000, 0.04))


def test_auto_alpha_does_not_flood_rare_targets_with_false_alarms():
    random = np.random.default_rng(0)
    topics = random.normal(size=(6000, 8))
    X = topics @ random.normal(size=(8, 200)) + 2 * random.normal(size=(6000, 200))
    tags = topics @ random.normal(size=(8, 6)) / 3 + 0.7 * random.normal(size=(6000, 6))
    tags = tags > np.quantile(tags, 0.98, axis=0)

    def tags_predicted(alpha):
        models = fit_many(CDAClassifier("margin", alpha=alpha), X[:2000], tags[:2000])
        return sum(model.predict(X[2000:]).sum() for model in models)

    assert tags_predicted("auto") < 2 * tags_predicted(0.03) < 2 * tags_predicted(30)


@each_estimator
@each_weighting
def test_class_costs_that_balancing_cancels_are_pointed_out(estimator, weighting):
    X, y = blobs(200)
    X, y = X[(y > 0) | (X[:, 0] > 0)], y[(y > 0) | (X[:, 0] > 0)]
    noise = np.random.default_rng(0).uniform(0.5, 1.5, len(y))
    costs = compute_sample_weight({0: 20, 1: 1, 2: 1}, y)
    for weights in (costs, costs * noise):
        with pytest.warns(UserWarning, match="pass priors"):
            estimator(weighting).fit(X, y, weights)
    estimator(weighting, priors="empirical").fit(X, y, costs)
    estimator(weighting).fit(X, y, compute_sample_weight("balanced", y))
    estimator(weighting).fit(X, y, noise)


@each_estimator
def test_weights_that_the_penalty_swamps_are_pointed_out(estimator):
    X, y = blobs()
    shares = np.full(len(y), 1 / len(y))
    with pytest.warns(UserWarning, match="Divide the weights"):
        estimator("margin").fit(X, y, shares)
    estimator("margin", alpha=0.01 / len(y)).fit(X, y, shares)
    estimator("distance").fit(X, y, shares)
