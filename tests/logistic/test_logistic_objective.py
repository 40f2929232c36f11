"""LogisticCDAClassifier solves the problem that scikit-learn's LogisticRegression does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from cda_cases import assert_same_decisions, blobs
from centroda import LogisticCDAClassifier

each_n_classes = pytest.mark.parametrize("n_classes", [2, 4])


def exact(**arguments):
    return LogisticCDAClassifier(tol=1e-13, **arguments)


def reference(**arguments):
    return LogisticRegression(solver="newton-cg", tol=1e-12, **arguments)


def unequal_classes(n_classes, density=1.0):
    X, y = blobs(200, 8, n_classes + 1, density=density)
    return X, y % n_classes


@each_n_classes
@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 0.2, 1: 3}])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_c_gives_scikit_learns_model(n_classes, as_rows, class_weight, is_weighted):
    X, y = unequal_classes(n_classes, density=0.6)
    X[:, 0] *= 30  # which automatic scaling would undo
    weights = np.random.default_rng(0).choice([0, 0.5, 1, 4], len(y)) if is_weighted else None
    model = exact(C=0.3, class_weight=class_weight).fit(as_rows(X), y, weights)
    # scikit-learn 1.6 balances the classes' rows, and later versions their weights.
    if class_weight == "balanced":
        totals = np.bincount(y, weights)
        class_weight = dict(enumerate(totals.mean() / totals))
    expected = reference(C=0.3, class_weight=class_weight).fit(X, y, weights)
    assert_allclose(model.coef_, expected.coef_, rtol=0, atol=1e-5)
    assert_allclose(model.intercept_, expected.intercept_, rtol=0, atol=1e-5)
    assert_allclose(model.predict_proba(as_rows(X)), expected.predict_proba(X), rtol=0, atol=1e-5)
    assert model.alpha_ is None


@each_n_classes
def test_c_keeps_a_wild_row_as_scikit_learn_does(n_classes):
    X, y = unequal_classes(n_classes)
    X[3, 2] = -999
    with pytest.warns(UserWarning, match="row 3, feature 2. The model may be poor"):
        model = LogisticCDAClassifier(C=1, tol=1e-9).fit(X, y)
    assert_allclose(model.coef_, reference(C=1).fit(X, y).coef_, rtol=0, atol=2e-3)


@each_n_classes
@pytest.mark.parametrize("standardize", [False, True])
def test_alpha_is_relative_to_the_variance_of_the_scaled_features(n_classes, standardize):
    X, y = unequal_classes(n_classes)
    model = exact(alpha=0.5, standardize=standardize).fit(X, y)
    scales = 1 / X.std(axis=0) if standardize else np.ones(X.shape[1])
    expected = reference(C=1 / (0.5 * (X * scales).var(axis=0).sum())).fit(X * scales, y)
    assert_allclose(model.feature_scales_, scales)
    assert_allclose(model.coef_, expected.coef_ * scales, rtol=0, atol=1e-5)


@each_n_classes
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_default_tol_comes_near_the_optimum_on_a_raw_table(n_classes, dtype):
    X, y = load_wine(return_X_y=True)
    y = y % n_classes

    def objective(model):
        return log_loss(y, model.predict_proba(X), normalize=False) + (model.coef_**2).sum() / 2

    model = LogisticCDAClassifier(C=1).fit(X.astype(dtype), y)
    assert model.coef_.dtype == dtype
    assert objective(model) < 1.03 * objective(reference(C=1).fit(X, y))


@each_n_classes
def test_the_default_model_does_not_depend_on_the_unit_or_the_origin(n_classes):
    X, y = unequal_classes(n_classes)
    assert_same_decisions(exact().fit(1e4 * X + 1e6, y), exact().fit(X, y), 1e4 * X + 1e6, X, 1e-5)


@each_n_classes
def test_a_warm_start_reaches_the_same_model_sooner(n_classes):
    X, y = blobs(300, 30, n_classes)
    cold = LogisticCDAClassifier(C=1.1, tol=1e-7).fit(X, y)
    warm = LogisticCDAClassifier(C=1, tol=1e-7, warm_start=True).fit(X, y)
    warm.set_params(C=1.1).fit(X, y)
    assert_same_decisions(warm, cold, X, tol=5e-3)
    assert warm.n_iter_ < cold.n_iter_


def test_a_warm_start_refuses_other_classes_or_features_and_keeps_its_model():
    X, y = blobs()
    model = LogisticCDAClassifier(warm_start=True).fit(X, y)
    before = model.predict_proba(X)
    for rows, labels in ((X, y + 1), (X[:, :3], y), (X, np.eye(3)[y])):
        with pytest.raises(ValueError, match="warm_start=False"):
            model.fit(rows, labels)
    assert_array_equal(model.predict_proba(X), before)


@each_n_classes
def test_running_out_of_rotations_warns(n_classes):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        exact(max_iter=1).fit(*unequal_classes(n_classes))


@each_n_classes
def test_threads_do_not_change_the_model(n_classes):
    X, y = blobs(6000, 40, n_classes)
    one, two = (LogisticCDAClassifier(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert_array_equal(one.coef_, two.coef_)
