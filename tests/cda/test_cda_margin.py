"""Margin weighting against scikit-learn's logistic regression, and alpha="auto"."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from cda_cases import assert_same_decisions, blobs, each_estimator
from cda_oracle import score_of, standardised
from centroda import CDAClassifier


def logistic_scores(X, own, positive, weights, alpha, standardize):
    """On all rows, for a problem that holds the rows `own`."""
    Z, _, _ = standardised(X, weights, standardize)
    penalty = alpha * np.average(Z**2, axis=0, weights=weights).sum()
    sides, given = positive[own].astype(int), weights[own]
    balanced = given * given.sum() / 2 / np.bincount(sides, given)[sides]
    peer = LogisticRegression(C=1 / penalty, solver="newton-cg", tol=1e-12, max_iter=200)
    return peer.fit(Z[own], sides, balanced).decision_function(Z)


@pytest.mark.filterwarnings("ignore:.*[Ll]ine.[Ss]earch", "ignore:Rounding errors")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("shape", "arguments"),
    [
        ((300, 8, 2), {}),
        ((300, 8, 2), {"alpha": 30, "standardize": False}),
        ((300, 8, 4), {"alpha": 0.003}),
        ((300, 8, 5), {"coding": "ovr"}),
        ((20_000, 3, 2), {}),
        ((300, 100, 2), {}),
        ((40, 500, 3), {}),
    ],
    ids=str,
)
def test_each_problem_is_balanced_logistic_regression(shape, arguments, weighted):
    X, y = blobs(*shape)
    weights = np.random.default_rng(1).uniform(1, 9, len(y)) if weighted else np.ones(len(y))
    model = CDAClassifier("margin", tol=0, max_iter=500, **arguments)
    model.fit(X, y, weights if weighted else None)
    assert model.alpha_ == model.alpha
    for problem, signs in enumerate(model.code_.toarray()[y].T):
        expected = logistic_scores(
            X, signs != 0, signs > 0, weights, model.alpha, model.standardize
        )
        assert_allclose(X @ model.coef_[problem] + model.intercept_[problem], expected, atol=2e-5)
        assert model.history_[problem].stop_reason == "converged"


@pytest.mark.parametrize("shape", [(3000, 20, 2), (40, 500, 2)], ids=str)
def test_float32_reaches_the_float64_optimum(shape):
    X, y = blobs(*shape)
    single, double = (
        CDAClassifier("margin", tol=0, max_iter=200).fit(X.astype(real), y)
        for real in (np.float32, np.float64)
    )
    assert_same_decisions(single, double, X, tol=5e-3)


def test_the_first_direction_is_cdb0():
    X, y = blobs(200, 6, 2)
    coef = CDAClassifier("margin", max_iter=0, standardize=False).fit(X, y).coef_[0]
    cdb0 = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    assert_allclose(coef / np.linalg.norm(coef), cdb0 / np.linalg.norm(cdb0))


def test_history_holds_the_score_and_turn_of_each_step():
    X, y = blobs(300, 6, 2)
    steps = [
        CDAClassifier("margin", max_iter=n, tol=0, standardize=False).fit(X, y) for n in range(4)
    ]
    lines = np.array([step.coef_[0] / np.linalg.norm(step.coef_) for step in steps])
    turns = np.degrees(np.arccos(np.sum(lines[1:] * lines[:-1], axis=1)))
    history = steps[-1].history_[0]
    assert_allclose(history.angles, [0, *turns], atol=1e-5)
    assert_allclose(history.scores, [score_of(step.predict(X) == 1, y == 1) for step in steps])


@each_estimator
def test_auto_alpha_is_reported_and_refitted(estimator):
    X, y = blobs()
    auto = estimator("margin", alpha="auto").fit(X, y)
    assert_same_decisions(auto, estimator("margin", alpha=auto.alpha_).fit(X, y), X)
    assert estimator("distance", alpha="auto").fit(X, y).alpha_ is None


def test_auto_alpha_is_larger_for_weak_isotropic_signal_than_for_a_narrow_margin():
    random = np.random.default_rng(0)
    y = np.arange(300) % 2
    weak = random.normal(size=(300, 200)) + 0.12 * y[:, None]
    narrow = random.normal(size=(300, 1)) + 0.01 * random.normal(size=(300, 5))
    narrow[:, 0] += 0.05 * y
    first, second = (CDAClassifier("margin", alpha="auto").fit(X, y) for X in (weak, narrow))
    assert first.alpha_ >= 10 * second.alpha_


@each_estimator
@pytest.mark.parametrize("sizes", [(1, 1), (1, 30), (2, 2), (1, 2, 30), (1, 1, 1)], ids=str)
def test_auto_alpha_copes_with_classes_smaller_than_the_folds(estimator, sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.eye(3)[y] + 0.05 * np.random.default_rng(0).normal(size=(len(y), 3))
    model = estimator("margin", alpha="auto", standardize=False).fit(X, y)
    assert model.alpha_ > 0
    assert model.score(X, y) == 1
