"""L1 and elastic-net models, models without an intercept, and those without a penalty."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_score

from cda_cases import blobs
from centroda import LogisticCDAClassifier, cross_validate_many, fit_many
from sparse_oracle import Problem
from swept_cases import tall

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

X, y = blobs(120, 40, 3, gap=3, density=0.6)
LASSO = LogisticCDAClassifier(C=0.2, l1_ratio=1, tol=1e-8)


def lasso(**arguments):
    return clone(LASSO).set_params(**arguments)


def value_of(model, rows, labels, weights=None):
    return Problem(rows, labels, model, weights).value(Problem.point_of(model))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize(
    ("labels", "sparsity"), [(y % 2, "coefficients"), (y, "coefficients"), (y, "features")]
)
def test_the_model_and_its_zeros_are_those_of_a_slow_solver(
    labels, sparsity, l1_ratio, fit_intercept
):
    weights = np.random.default_rng(0).uniform(0, 2, len(y))
    model = lasso(l1_ratio=l1_ratio, sparsity=sparsity, fit_intercept=fit_intercept)
    model.fit(X, labels, weights)
    problem = Problem(X, labels, model, weights)
    best = problem.solve(len(model.coef_))
    assert_allclose(Problem.point_of(model), best, atol=1e-4)
    assert_array_equal(model.coef_ == 0, best[:, :-1] == 0)
    assert 0 < np.count_nonzero(model.coef_) < model.coef_.size
    assert model.objective_ == pytest.approx(problem.value(best), rel=1e-7)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("l1_ratio", [1, 0.3])
def test_with_C_the_objective_is_scikit_learn_s(l1_ratio):
    model = lasso(l1_ratio=l1_ratio, class_weight={0: 2}).fit(X, y)
    theirs = model.to_sklearn().set_params(solver="saga", tol=1e-9, max_iter=10_000).fit(X, y)
    assert_allclose(model.coef_, theirs.coef_, atol=1e-4)


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_alpha_is_the_penalty_on_rows_of_total_variance_one(l1_ratio):
    arguments = {"l1_ratio": l1_ratio, "standardize": False, "tol": 1e-9}
    length = np.sqrt(X.var(axis=0).sum())
    expected = LogisticCDAClassifier(C=2, **arguments).fit(X / length, y).coef_ / length
    for unit in (1e-6, 1e6):
        model = LogisticCDAClassifier(alpha=0.5, **arguments).fit(X * unit, y)
        assert_allclose(model.coef_ * unit, expected, atol=1e-5)


def random_table(random):
    n_rows, n_features = random.integers(20, 200), random.integers(1, 90)
    rows = random.normal(size=(n_rows, n_features))
    kind = random.integers(6)
    if kind == 1:
        rows = 0.02 * rows + random.normal(size=(n_rows, 2)) @ random.normal(size=(2, n_features))
    elif kind == 2:
        rows = np.exp(2 * rows)
    elif kind == 3:
        rows = 1.0 * (rows > random.uniform(0, 2.5, n_features))
    elif kind == 4:
        rows = rows[:, np.arange(n_features) // 2]
    n_classes = random.choice([2, 2, 3, 4])
    signal = (rows / (rows.std(axis=0) + 1e-9))[:, :3] @ random.normal(
        size=(min(n_features, 3), n_classes)
    )
    labels = (signal + random.gumbel(size=signal.shape)).argmax(axis=1)
    labels[:n_classes] = range(n_classes)
    if kind == 5:
        rows = rows * 10 ** random.uniform(-2, 2, n_features) + 10 ** random.uniform(0, 2)
    return rows.astype(random.choice(["f4", "f8"])), labels


@pytest.mark.filterwarnings("ignore:The penalty has set")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_the_gap_is_a_true_bound_on_tables_of_many_kinds(seed):
    random = np.random.default_rng(seed)
    rows, labels = random_table(random)
    weights = random.lognormal(size=len(labels))
    model = LogisticCDAClassifier(
        C=10 ** random.uniform(-2, 2),
        l1_ratio=random.choice([1, 0.5, 0.01]),
        sparsity=random.choice(["coefficients", "features"]),
        fit_intercept=random.random() < 0.7,
        outliers="keep",
    )
    exact = clone(model).set_params(tol=1e-8).fit(rows.astype(np.float64), labels, weights)
    least = value_of(exact, rows, labels, weights)
    given_rows = sparse.csr_array(rows) if random.random() < 0.5 else rows
    value = value_of(model.fit(given_rows, labels, weights), rows, labels, weights)
    assert model.objective_ == pytest.approx(value, rel=1e-3)
    assert model.objective_ - model.gap_ <= least * (1 + 1e-12)
    assert value <= 1.02 * least


@pytest.mark.parametrize("labels", [y % 2, y])
@pytest.mark.parametrize("max_iter", [0, 1, 2])
def test_a_fit_that_is_cut_short_warns_and_keeps_a_true_bound(labels, max_iter):
    with pytest.warns(ConvergenceWarning, match="max_iter") as said:
        model = lasso(max_iter=max_iter).fit(X, labels)
    assert any("every coefficient" in str(one.message) for one in said) == (max_iter == 0)
    assert model.n_iter_ == max_iter
    assert model.objective_ == pytest.approx(value_of(model, X, labels))
    assert model.objective_ - model.gap_ <= lasso().fit(X, labels).objective_


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_weak_penalty_on_nearly_equal_features_is_solved(dtype):
    t = np.random.default_rng(0).uniform(0, 3, 300)
    rows = (t[:, None] ** np.arange(1, 7)).astype(dtype)
    labels = (np.sin(3 * t) > np.random.default_rng(1).logistic(size=300) / 2).astype(int)
    model = LogisticCDAClassifier(C=100, l1_ratio=1).fit(rows, labels)
    exact = lasso(C=100).fit(rows.astype(np.float64), labels)
    assert Problem(rows, labels, exact).worst_condition(Problem.point_of(exact)) < 1e-3
    assert value_of(model, rows, labels) < 1.005 * exact.objective_


def test_a_far_row_that_is_kept_does_not_stop_the_descent():
    random = np.random.default_rng(1)
    rows = random.normal(size=(500, 10))
    labels = 1 * (rows[:, :3].sum(axis=1) + random.logistic(size=500) > 0)
    rows[0] = 1e9
    model, ridge = (
        LogisticCDAClassifier(C=1, l1_ratio=ratio, outliers="keep").fit(rows, labels)
        for ratio in (1, 0)
    )
    assert value_of(model, rows, labels) <= 1.005 * Problem(rows, labels, model).value(
        Problem.point_of(ridge)
    )


def test_a_strong_l2_part_leaves_no_feature_at_zero_that_should_move():
    model = LogisticCDAClassifier(C=1e-6, l1_ratio=1e-6).fit(X, y % 2)
    best = Problem(X, y % 2, model).solve(1)[:, :-1]
    assert np.corrcoef(model.coef_[0], best[0])[0, 1] > 0.999


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, np.float32, np.float16, np.uint8, sparse.csr_array, sparse.csc_array],
)
def test_any_rows_give_the_model_of_their_values(form):
    rows = np.abs(np.round(4 * X))
    model, expected = (lasso(C=0.02, tol=1e-6).fit(own, y) for own in (form(rows), rows))
    assert_allclose(model.coef_, expected.coef_, atol=1e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_neither_the_threads_nor_the_room_for_a_copy_change_the_model(form):
    rows, labels = blobs(1500, 300, 3, gap=3, density=0.3)
    one, two = (lasso(C=0.05, n_jobs=n).fit(form(rows), labels) for n in (1, 2))
    assert_array_equal(one.coef_, two.coef_)
    with config_context(working_memory=0.01):
        assert_allclose(lasso(C=0.05).fit(form(rows), labels).coef_, one.coef_, atol=1e-5)


def test_empty_columns_stay_at_zero():
    wide = sparse.hstack([sparse.csr_array((len(y), 9000)), sparse.csr_array(X)], "csr")
    model, expected = lasso().fit(wide, y), lasso().fit(X, y)
    assert_allclose(model.coef_, np.pad(expected.coef_, ((0, 0), (9000, 0))), atol=1e-5)
    assert_allclose(model.feature_importances_[9000:], expected.feature_importances_, atol=1e-5)


def test_models_in_a_batch_are_those_of_separate_fits():
    table = np.column_stack([y == 0, y == 1, X[:, 0] > 0, X[:, 1] > 0, X[:, 2] > 1])
    expected = np.vstack([lasso().fit(X, column).coef_ for column in table.T])
    assert_allclose(lasso().fit(X, table).coef_, expected, atol=1e-5)
    *pairs, several = fit_many(lasso(), X, np.column_stack([table, y]))
    assert_allclose(np.vstack([model.coef_ for model in pairs]), expected, atol=1e-5)
    assert_allclose(several.coef_, lasso().fit(X, y).coef_, atol=1e-5)


def test_cross_validate_many_scores_the_same_models():
    model, options = lasso(sparsity="features", fit_intercept=False), {"scoring": "neg_log_loss"}
    scores = cross_validate_many(model, X, y, **options).scores
    assert_allclose(scores[0], cross_val_score(model, X, y, **options), atol=1e-5)


def test_the_search_scores_the_models_of_its_alphas():
    arguments = {"l1_ratio": 1, "sparsity": "features", "tol": 1e-7}
    search = LogisticCDAClassifier(alpha="auto", cv=KFold(3), **arguments).fit(X, y)
    assert len(search.alphas_) == 9
    model = LogisticCDAClassifier(alpha=search.alpha_, **arguments)
    scores = cross_val_score(model, X, y, cv=KFold(3), scoring="neg_log_loss")
    assert_allclose(search.cv_scores_[search.alphas_ == search.alpha_][0], scores, atol=1e-4)
    assert search.cv_scores_.mean(axis=1).max() == pytest.approx(scores.mean(), abs=1e-4)


@pytest.mark.parametrize("labels", [y % 2, y])
@pytest.mark.parametrize("earlier", [X, -1000 * X[::-1]])
def test_a_warm_start_ends_at_the_fresh_model(labels, earlier):
    model = lasso(C=1, warm_start=True).fit(earlier / np.abs(earlier).max() ** 2 * 100, labels)
    model.set_params(C=0.2).fit(X, labels)
    assert_allclose(model.coef_, lasso().fit(X, labels).coef_, atol=1e-5)


def test_a_penalty_that_removes_every_feature_says_so():
    with pytest.warns(UserWarning, match="every coefficient to zero"):
        model = lasso(C=1e-4).fit(X, y % 2)
    assert_allclose(model.predict_proba(X[:1])[0], np.bincount(y % 2) / len(y))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("labels", [y % 2, y])
@pytest.mark.parametrize("n_rows", [15, 120])
def test_without_an_intercept_a_constant_feature_takes_part(form, labels, n_rows):
    rows, labels = np.column_stack([X + 0.3, np.full(len(y), 2)])[:n_rows], labels[:n_rows]
    model = LogisticCDAClassifier(C=0.5, fit_intercept=False, tol=1e-10).fit(form(rows), labels)
    assert_array_equal(model.intercept_, 0)
    best = Problem(rows, labels, model).solve(len(model.coef_))
    assert_allclose(Problem.point_of(model), best, atol=1e-4)


def test_without_an_intercept_wide_rows_far_from_the_origin_are_fitted():
    rows, labels = blobs(60, 400, 2, gap=4)
    rows = (rows + np.geomspace(1, 1000, 400)).astype(np.float32)
    model = LogisticCDAClassifier(C=0.01, fit_intercept=False)
    least = clone(model).set_params(tol=1e-9).fit(rows.astype(np.float64), labels).objective_
    assert value_of(model.fit(rows, labels), rows, labels) == pytest.approx(model.objective_, 1e-3)
    assert model.objective_ - model.gap_ <= least <= model.objective_ < 1.03 * least


@pytest.mark.parametrize("n_classes", [2, 6])
def test_a_large_fit_without_an_intercept_is_near_its_optimum(n_classes):
    rows, labels = tall(n_classes)
    model = LogisticCDAClassifier(C=1, fit_intercept=False)
    exact = clone(model).set_params(tol=1e-8).fit(rows, labels)
    assert np.abs(
        Problem(rows, labels, exact).gradient(Problem.point_of(exact))
    ).max() < 1e-4 * len(labels)
    model.fit(rows, labels)
    assert_array_equal(model.intercept_, 0)
    assert model.objective_ - model.gap_ <= exact.objective_
    assert value_of(model, rows, labels) < 1.005 * exact.objective_


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("labels", [y % 2, y])
def test_an_infinite_C_is_no_penalty_in_any_units(labels, l1_ratio):
    units = np.array([1e-6, 1, 1e6])
    model = LogisticCDAClassifier(C=np.inf, l1_ratio=l1_ratio, tol=1e-9).fit(
        X[:, :3] * units, labels
    )
    problem = Problem(X[:, :3], labels, model)
    best = problem.solve(len(model.coef_))
    assert_allclose(model.coef_ * units, best[:, :-1], atol=1e-4)
    assert model.gap_ == model.objective_ == pytest.approx(problem.value(best))
