"""Nearly equal features, rounding and poor starts: a fit reaches the optimum, or warns."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import PolynomialFeatures

from cda_cases import blobs
from centroda import CDAClassifier, LogisticCDAClassifier

pytestmark = pytest.mark.filterwarnings("error")
each_n_classes = pytest.mark.parametrize("n_classes", [2, 3])


def trips(random, Z):
    leaves = 1.6e9 + 1e7 * random.random(len(Z))
    return np.c_[leaves, leaves + 2000 + 600 * Z[:, 0], Z[:, 1:]]


def meters(random, Z):
    reading = random.uniform(1e4, 1e5, len(Z))
    return np.c_[reading, reading + 5 + Z[:, 0], Z[:, 1:]]


def powers(random, Z):
    return PolynomialFeatures(3, include_bias=False).fit_transform(40 + 3 * Z)


def hard_case(make, n_classes, dtype):
    random = np.random.default_rng(0)
    Z = random.normal(size=(1200, 3))
    scores = np.c_[Z, Z[:, 1] ** 2] @ (2 * np.eye(4, n_classes) + np.eye(4, n_classes, -3))
    return make(random, Z).astype(dtype), (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def objective_of(model, X, y):
    """With C=1."""
    coef = model.coef_.astype(float)
    scores = X.astype(float) @ coef.T + model.intercept_
    scores = np.c_[0 * scores, scores] if len(coef) == 1 else scores
    return (coef**2).sum() / 2 - log_softmax(scores, axis=1)[np.arange(len(y)), y].sum()


def least_objective(X, y):
    """By SciPy's BFGS, in a basis that makes the rows and the penalty orthonormal together."""
    X, truth = X.astype(float), np.eye(y.max() + 1)[y]
    stacked = np.r_[np.c_[X - X.mean(axis=0), np.ones(len(X))], np.eye(X.shape[1], X.shape[1] + 1)]
    rows, weights = np.split(np.linalg.qr(stacked / np.linalg.norm(stacked, axis=0))[0], [len(X)])
    penalty = weights.T @ weights * (2 if truth.shape[1] == 2 else 1)

    def with_gradient(flat):
        V = flat.reshape(len(penalty), -1)
        logs = log_softmax(rows @ V, axis=1)
        gradient = rows.T @ (np.exp(logs) - truth) + penalty @ V
        return (V * (penalty @ V)).sum() / 2 - (logs * truth).sum(), gradient.ravel()

    return minimize(with_gradient, np.zeros(len(penalty) * truth.shape[1]), jac=True).fun


@each_n_classes
@pytest.mark.parametrize("make", [trips, meters, powers])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_nearly_equal_features_reach_the_optimum(form, dtype, make, n_classes):
    X, y = hard_case(make, n_classes, dtype)
    model, least = LogisticCDAClassifier(C=1).fit(form(X), y), least_objective(X, y)
    assert objective_of(model, X, y) < 1.01 * least
    assert model.objective_ - model.gap_ <= least
    assert model.coef_.dtype == dtype
    assert len(model.training_scores_[0]) == model.n_iter_[0]


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32])
@pytest.mark.parametrize("n_features", [6, 600])
def test_a_tight_tolerance_goes_on_in_double(dtype, n_features):
    X, y = blobs(700, n_features)
    X = np.clip(X * 4 + 30, 0, 255).astype(dtype)
    model = LogisticCDAClassifier(alpha=3, tol=1e-11)
    exact = model.fit(X.astype(float), y).objective_
    assert_allclose(model.fit(X, y).objective_, exact, rtol=1e-7)
    assert model.gap_ < 1e-5 * exact


def test_newton_steps_do_not_depend_on_the_threads():
    X, y = hard_case(trips, 3, np.float32)
    X, y = np.tile(X, (60, 1)), np.tile(y, 60)
    first, second = (LogisticCDAClassifier(C=1, n_jobs=n).fit(X, y) for n in (1, 3))
    assert_array_equal(first.coef_, second.coef_)


def test_margin_weighting_finishes_each_pair():
    X, y = hard_case(meters, 3, np.float32)
    model = CDAClassifier("margin", alpha=1e-10, standardize=False, max_iter=100).fit(X, y)
    evened = CDAClassifier("margin").fit(np.c_[X[:, 1] - X[:, 0], X[:, 2:]], y)
    assert {problem.stop_reason for problem in model.history_} == {"converged"}
    assert model.score(X, y) > evened.score(np.c_[X[:, 1] - X[:, 0], X[:, 2:]], y) - 0.01


def test_a_flat_stretch_is_not_convergence_without_a_hessian():
    X, y = hard_case(trips, 2, np.float64)
    random = np.random.default_rng(1)
    factors = random.normal(size=(len(X), 60)) * np.geomspace(1e3, 1, 60)
    X = np.c_[X, factors @ random.normal(size=(60, 1050))]
    with pytest.warns(ConvergenceWarning):
        model = LogisticCDAClassifier(C=1, max_iter=60).fit(X, y)
    assert model.objective_ > 1.1 * least_objective(X[:, :4], y)


@pytest.mark.parametrize("size", [1e5, 1e9, 1e14, 1e20])
def test_rows_that_pin_a_coefficient_do_not_pass_for_convergence(size):
    y = np.arange(1000) % 2
    X = np.random.default_rng(0).normal(size=(1000, 3)) + np.outer(y, [2, 0, 0])
    least = least_objective(X[20:], y[20:])
    X[:20, 0] = size * (2 * y[:20] - 1)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", ConvergenceWarning)
        model = LogisticCDAClassifier(C=1, outliers="keep").fit(X, y)
    assert objective_of(model, X, y) < 1.01 * least or (said and size > 1e9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(10))
def test_skewed_classes_that_meet_far_from_the_mean_reach_the_optimum(seed, dtype):
    random = np.random.default_rng(seed)
    y = np.arange(600) % 3
    X = np.exp(6 * (random.normal(size=(3, 3))[y] + random.normal(size=(600, 3)) / 20))
    X = (100 * X / X.std()).astype(dtype)
    model = LogisticCDAClassifier(C=1).fit(X, y)
    assert objective_of(model, X, y) < 1.02 * least_objective(X, y)


@each_n_classes
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_penalty_that_is_huge_only_beside_the_near_rows_does_not_shrink_the_model(
    dtype, n_classes
):
    random = np.random.default_rng(0)
    y = np.where(np.arange(600) % 4 == 0, 0, 1 + np.arange(600) % (n_classes - 1))
    X = 1e-4 * random.normal(size=(600, 3))
    X[y == 0, 0] = random.normal(300, 10, 150)
    model = LogisticCDAClassifier(C=1).fit(X.astype(dtype), y)
    assert objective_of(model, X, y) < 1.02 * least_objective(X, y)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_wide_skewed_rows_end_with_a_small_gap_and_no_warning(seed):
    random = np.random.default_rng(seed)
    y = np.arange(60) % 4
    X = np.exp(4 * random.normal(size=(4, 1000))[y] + random.normal(size=(60, 1000)))
    model = LogisticCDAClassifier().fit(X, y)
    assert model.gap_ < 0.2 * model.objective_


def test_a_stalled_fit_says_so():
    random = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = np.repeat(random.normal(size=(20, 400)), 2, axis=0)[random.permutation(40)]
    X[0] = X[1]
    with pytest.warns(ConvergenceWarning, match="The fit stalled on rounding"):
        model = CDAClassifier("margin", alpha=1e-40, max_iter=5000).fit(X, y)
    assert model.history_[0].stop_reason == "stalled"


CHANGES = {
    "origin": lambda X: X + np.geomspace(1e4, 1, X.shape[1]),
    "unit": lambda X: X * np.geomspace(1e3, 1e-3, X.shape[1]),
    "sign": lambda X: 50 - X,
    "order": lambda X: X[:, ::-1],
}


@each_n_classes
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES.keys())
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(900, 8), (60, 200)], ids=str)
def test_a_warm_start_ends_at_the_cold_model(shape, dtype, change, n_classes):
    X, y = blobs(*shape, n_classes)
    moved = change(X).astype(dtype)
    warm = LogisticCDAClassifier(warm_start=True).fit(X.astype(dtype), y).fit(moved, y)
    cold = LogisticCDAClassifier(tol=1e-8).fit(moved, y)
    assert warm.objective_ < 1.01 * cold.objective_
    assert np.abs(warm.predict_proba(moved) - cold.predict_proba(moved)).mean() < 0.01


@pytest.mark.parametrize("max_iter", [0, 1, 4])
def test_a_short_fit_is_the_start_of_a_long_one(max_iter):
    X, y = blobs(6000, 200, 12, gap=3)
    with pytest.warns(ConvergenceWarning):
        short = LogisticCDAClassifier(max_iter=max_iter).fit(X, y)
    long = LogisticCDAClassifier().fit(X, y)
    assert_allclose(short.training_scores_[0], long.training_scores_[0][: max_iter + 1], atol=2e-3)
