"""`objective_` is the objective of the stored model, and `gap_` bounds what is left to gain."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_expit

from cda_cases import blobs
from centroda import CDAClassifier, KernelCDAClassifier, LogisticCDAClassifier, fit_many, load, save
from swept_cases import least_objective, objective

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def random_case(seed):
    """Tall and wide, in units that differ, with rare classes and uneven weights."""
    random = np.random.default_rng(seed)
    n_rows, n_features = [(300, 8), (40, 200), (150, 40)][seed % 3]
    n_classes = random.choice([2, 2, 3, 6])
    X, y = blobs(n_rows, n_features, n_classes + 2, gap=random.uniform(0.5, 6), seed=seed)
    X = X * np.exp(random.uniform(0, 1.5) * random.normal(size=n_features)) + random.normal()
    weights = random.choice([0.3, 1, 7], n_rows) if random.random() < 0.5 else np.ones(n_rows)
    dtype = random.choice([np.float32, np.float64])
    return X.astype(dtype), y % n_classes, weights, 10 ** random.uniform(-3, 1)


@pytest.mark.parametrize("seed", range(24))
def test_the_optimum_lies_within_the_gap_wherever_the_fit_stops(seed):
    X, y, weights, C = random_case(seed)
    least = least_objective(X, y, weights, C)
    rounding = 1e-4 if X.dtype == np.float32 else 1e-9
    rows = sparse.csr_array(X) if seed % 4 == 0 else X
    for stop in ({"max_iter": 0}, {"max_iter": 3}, {}, {"tol": 1e-9}):
        model = LogisticCDAClassifier(C=C, **stop).fit(rows, y, weights)
        assert model.objective_ == pytest.approx(objective(model, X, y, weights, C), rel=rounding)
        assert 0 <= model.gap_ <= model.objective_
        assert model.objective_ - model.gap_ <= least * (1 + 1e-12)


@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [30, 2e4, 2e6])
def test_the_gap_allows_for_the_rounding_of_a_far_mean(as_rows, offset):
    for seed in range(12):
        X, y = blobs(500, 3, 2 + seed % 2, seed=seed)
        X = (X + np.array([offset, 0, 0])).astype(np.float32)
        model = LogisticCDAClassifier(C=1, tol=1e-6).fit(as_rows(X), y)
        centred = X - X.mean(axis=0, dtype=np.float64)
        assert model.objective_ - model.gap_ <= least_objective(centred, y, np.ones(500), 1)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("unit", [1e-6, 1e-15, 1e-24])
def test_a_penalty_that_dwarfs_the_features_is_in_the_objective(unit, dtype, n_classes):
    X, y = blobs(300, 5, n_classes)
    X, weights = (X * unit).astype(dtype), np.ones(300)
    model = LogisticCDAClassifier(C=1).fit(X, y)
    assert model.objective_ == pytest.approx(objective(model, X, y, weights, 1), rel=1e-4)
    assert model.objective_ - model.gap_ <= 300 * np.log(n_classes)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_gap_closes_with_tol(n_classes):
    X, y = blobs(300, 8, n_classes)
    usual, exact = (LogisticCDAClassifier(tol=tol).fit(X, y) for tol in (3e-4, 1e-12))
    assert usual.gap_ < 0.05 * usual.objective_
    assert exact.gap_ < 1e-4 * exact.objective_


@pytest.mark.parametrize("n_classes", [2, 4])
def test_alpha_and_class_weights_enter_the_objective(n_classes):
    X, y = blobs(200, 5, n_classes)
    model = LogisticCDAClassifier(alpha=2, class_weight={1: 3}, standardize=False).fit(X, y)
    weights, C = np.where(y == 1, 3.0, 1.0), 1 / (2 * X.var(axis=0).sum())
    assert model.objective_ == pytest.approx(objective(model, X, y, weights, C))
    assert model.objective_ - model.gap_ <= least_objective(X, y, weights, C)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_warm_start_keeps_the_bound(n_classes):
    X, y = blobs(200, 5, n_classes)
    model = LogisticCDAClassifier(C=5, warm_start=True).fit(X[:50], y[:50])
    model.set_params(C=0.1, max_iter=2).fit(X, y)
    assert model.objective_ == pytest.approx(objective(model, X, y, np.ones(200), 0.1))
    assert model.objective_ - model.gap_ <= least_objective(X, y, np.ones(200), 0.1)


def test_a_table_adds_up_its_labels_and_a_batch_keeps_them_apart():
    X, y = blobs(200, 5, 4)
    Y = np.column_stack([y == 0, y > 1, y % 2]).astype(int)
    estimator = LogisticCDAClassifier(C=0.5, tol=1e-10)
    each = [least_objective(X, column, np.ones(200), 0.5) for column in Y.T]
    assert [model.objective_ for model in fit_many(estimator, X, Y)] == pytest.approx(each)
    assert estimator.fit(X, Y).objective_ == pytest.approx(sum(each))


def test_margin_weighting_adds_up_its_balanced_problems():
    X, y = blobs(200, 5, 4)
    y %= 3
    model = CDAClassifier("margin", alpha=1, standardize=False, max_iter=2).fit(X, y)
    penalty, reached, least = X.var(axis=0).sum(), 0, 0
    for code, w, bias in zip(model.code_.toarray().T, model.coef_, model.intercept_, strict=True):
        rows, signs = X[code[y] != 0], code[y][code[y] != 0]
        sides = (signs > 0).astype(int)
        weights = (len(rows) / 2 / np.bincount(sides))[sides]
        reached += -weights @ log_expit(signs * (rows @ w + bias)) + penalty * w @ w / 2
        least += least_objective(rows, sides, weights, 1 / penalty)
    assert model.objective_ == pytest.approx(reached)
    assert model.objective_ - model.gap_ <= least < model.objective_


def test_the_linear_kernel_reaches_the_linear_objective():
    X, y = blobs(100, 5, 3)
    linear = CDAClassifier("margin", tol=1e-10).fit(X, y)
    kernel = KernelCDAClassifier("margin", kernel="linear", alpha=0.03, tol=1e-10).fit(X, y)
    assert kernel.objective_ == pytest.approx(linear.objective_)


@pytest.mark.parametrize(
    "model",
    [
        LogisticCDAClassifier(),
        CDAClassifier("margin"),
        KernelCDAClassifier("margin"),
        CDAClassifier("distance"),
    ],
)
def test_a_file_keeps_them_and_distance_weighting_has_none(model, tmp_path):
    save(model.fit(*blobs()), tmp_path / "model.cda")
    loaded = load(tmp_path / "model.cda")
    assert (loaded.objective_, loaded.gap_) == (model.objective_, model.gap_)
    assert (model.objective_ is None) == (getattr(model, "weighting", "") == "distance")
