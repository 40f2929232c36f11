"""Kernel CDA against linear CDA on explicit features, and against precomputed kernels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels, rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_predict

from cda_cases import assert_identical, assert_same_decisions, blobs, each_weighting
from centroda import CDAClassifier, KernelCDAClassifier, load, save

each_mode = pytest.mark.parametrize("n_landmarks", [None, 40])


def with_link_of(source, model):
    """A kernel model is always calibrated on held-out rows, and a linear one need not be."""
    model.temperature_, model.tail_, model.lean_ = source.temperature_, source.tail_, source.lean_
    return model


@each_weighting
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "arguments",
    [{}, {"coding": "ovr", "standardize": False}, {"search": "bayes", "n_folds": 3, "n_null": 9}],
    ids=str,
)
@each_mode
def test_the_linear_kernel_equals_linear_cda(weighting, form, arguments, n_landmarks):
    X, y = blobs()
    X = form(X * np.arange(1, 7) + 3)
    weights = np.arange(len(y)) % 3
    shared = {"weighting": weighting, "alpha": 0.03, "max_iter": 15, **arguments}
    linear = CDAClassifier(**shared).fit(X, y, weights)
    model = KernelCDAClassifier(kernel="linear", n_landmarks=n_landmarks, **shared)
    assert_same_decisions(with_link_of(linear, model.fit(X, y, weights)), linear, X)
    assert_allclose(model.coef_, linear.coef_, atol=1e-6)


@each_weighting
def test_a_quadratic_kernel_equals_linear_cda_on_all_products(weighting):
    X, y = blobs(200, 3)
    padded = np.column_stack([np.sqrt(0.5) * X, np.full(200, np.sqrt(2))])
    products = np.einsum("ij,ik->ijk", padded, padded).reshape(200, -1)
    shared = {"weighting": weighting, "alpha": 0.03, "max_iter": 10, "standardize": False}
    model = KernelCDAClassifier(kernel="poly", degree=2, gamma=0.5, coef0=2, **shared)
    linear = CDAClassifier(**shared).fit(products[:150], y[:150])
    assert_same_decisions(with_link_of(linear, model.fit(X[:150], y[:150])), linear, X, products)


@each_weighting
@each_mode
@pytest.mark.parametrize("name", sorted(kernel_metrics()))
def test_a_name_a_callable_and_a_precomputed_matrix_agree(weighting, n_landmarks, name):
    X, y = blobs(140)
    X = np.abs(X)

    def kernel(A, B):
        return pairwise_kernels(A, B, name, filter_params=True, gamma=0.01, degree=2, coef0=0.1)

    def fit(kernel, X):
        model = KernelCDAClassifier(weighting, kernel=kernel, gamma=0.01, degree=2, coef0=0.1)
        model.set_params(n_landmarks=n_landmarks, standardize=False, max_iter=4)
        return model.fit(X[:100], y[:100])

    K = kernel(X, X[:100])
    expected = fit("precomputed", K)
    assert_same_decisions(fit(name, X), expected, X, K, tol=1e-4)
    assert_same_decisions(fit(kernel, X), expected, X, K, tol=1e-4)
    csr = sparse.csr_array(X)
    assert_same_decisions(fit(name, csr), expected, csr, K, tol=1e-4)


@each_mode
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear"])
def test_a_sparse_column_far_from_zero_costs_no_precision(n_landmarks, kernel):
    X, y = blobs(density=0.5)
    X[:, 2] += 1e9
    csr = sparse.csr_array(X)
    dense, model = (
        KernelCDAClassifier("margin", kernel=kernel, n_landmarks=n_landmarks).fit(given, y)
        for given in (X, csr)
    )
    assert sparse.issparse(model.landmarks_)
    assert_same_decisions(model, dense, csr, X, tol=1e-5)
    assert_same_decisions(model, dense, X, tol=1e-5)


@each_weighting
def test_precomputed_forms_and_weights(weighting):
    X, y = blobs()
    K, weights = rbf_kernel(X, gamma=0.1), np.arange(len(y)) % 3
    expected = KernelCDAClassifier(weighting, gamma=0.1, standardize=False, max_iter=8)
    expected.fit(X, y, weights)
    for form in (np.asarray, np.asfortranarray, sparse.csr_array, np.ndarray.tolist):
        model = KernelCDAClassifier(weighting, kernel="precomputed", max_iter=8)
        assert_same_decisions(model.fit(form(K), y, weights), expected, form(K), X)


@each_weighting
def test_a_precomputed_kernel_works_in_cross_validation(weighting):
    X, y = blobs()
    K = rbf_kernel(X, gamma=0.1)
    named = KernelCDAClassifier(weighting, gamma=0.1, standardize=False)
    given = KernelCDAClassifier(weighting, kernel="precomputed")
    assert_array_equal(cross_val_predict(given, K, y), cross_val_predict(named, X, y))
    search = GridSearchCV(given, {"n_landmarks": [2, None]}, cv=3, error_score="raise")
    assert search.fit(K, y).best_params_ == {"n_landmarks": None}


@each_weighting
@each_mode
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("gamma", ["scale", "median"])
def test_rbf_separates_circles(weighting, n_landmarks, dtype, gamma):
    X, y = make_circles(400, noise=0.08, factor=0.4, random_state=0)
    X = X.astype(dtype)
    model = KernelCDAClassifier(weighting, n_landmarks=n_landmarks, gamma=gamma)
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.97
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("standardize", [False, True])
def test_gamma_rules(standardize):
    X, y = blobs()
    Z = X / X.std(axis=0) if standardize else X
    rules = {"scale": 1 / Z.var(axis=0).sum(), "median": 5 / np.median(pdist(Z, "sqeuclidean"))}
    for rule, expected in rules.items():
        model = KernelCDAClassifier(gamma=rule, standardize=standardize).fit(X, y)
        assert model.gamma_ == pytest.approx(expected)


@each_weighting
def test_landmarks_equal_linear_cda_on_nystroem_features(weighting):
    X, y = blobs(200)
    shared = {"weighting": weighting, "alpha": 0.01, "max_iter": 8, "standardize": False}
    model = KernelCDAClassifier(gamma=0.1, n_landmarks=25, **shared).fit(X, y)
    assert len(set(model.landmark_indices_)) == 25
    K = rbf_kernel(X, X[model.landmark_indices_], gamma=0.1)
    centring = np.eye(25) - 1 / 25
    values, vectors = np.linalg.eigh(centring @ K[model.landmark_indices_] @ centring)
    features = K @ vectors[:, 1:] / np.sqrt(values[1:])
    assert_same_decisions(model, CDAClassifier(**shared).fit(features, y), X, features)


def test_landmarks_are_seeded_and_enough_of_them_are_exact():
    X, y = blobs()

    def fit(**arguments):
        return KernelCDAClassifier(**arguments).fit(X, y)

    assert_identical(fit(n_landmarks=20), fit(n_landmarks=20))
    other = fit(n_landmarks=20, random_state=1)
    assert set(other.landmark_indices_) != set(fit(n_landmarks=20).landmark_indices_)
    assert_identical(fit(n_landmarks=1000), fit(n_landmarks=None))
    assert_identical(fit(n_landmarks="auto"), fit(n_landmarks=None))


def test_prediction_works_in_blocks():
    X, y = blobs(300, 2)
    sizes = []

    def kernel(A, B):
        sizes.append(len(A))
        return A @ B.T

    model = KernelCDAClassifier(kernel=kernel).fit(X, y)
    expected = np.tile(model.predict_proba(X), (100, 1))
    assert_allclose(model.predict_proba(np.tile(X, (100, 1))), expected, atol=1e-9)
    assert max(sizes) < 30_000


def test_the_model_does_not_alias_the_training_rows():
    X, y = blobs()
    given = X.copy()
    model = KernelCDAClassifier(kernel="poly", standardize=False).fit(given, y)
    expected = model.decision_function(X)
    given[:] = 0
    assert_array_equal(model.decision_function(X), expected)


@each_weighting
@each_mode
def test_what_is_no_kernel_is_refused(weighting, n_landmarks):
    X, y = blobs()
    K = rbf_kernel(X, gamma=0.1)
    holed = K.copy()
    holed[3, 3] = np.nan
    for kernel, given, message in (
        ("precomputed", X, "square"),
        ("precomputed", squareform(pdist(X)), "indefinite"),
        ("precomputed", -K, "indefinite"),
        ("precomputed", K[::-1], "not symmetric"),
        ("precomputed", holed, "NaN"),
        (lambda A, B: -A @ B.T, X, "indefinite"),
        (lambda A, B: np.ones(len(A)), X, "must return a matrix"),
        (lambda A, B: A @ B.T * np.nan, X, "NaN"),
        ("chi2", X, "[Nn]egative"),
    ):
        with pytest.raises(ValueError, match=message):
            KernelCDAClassifier(weighting, kernel=kernel, n_landmarks=n_landmarks).fit(given, y)
    with pytest.raises(ValueError, match="150 features"):
        KernelCDAClassifier(weighting, kernel="precomputed").fit(K, y).predict(K[:, :100])


@each_weighting
@each_mode
@pytest.mark.parametrize("gamma", ["scale", 1.0, 10.0])
def test_the_indefinite_sigmoid_kernel_gives_a_finite_model(weighting, n_landmarks, gamma):
    X, y = blobs(gap=6)
    model = KernelCDAClassifier(weighting, kernel="sigmoid", gamma=gamma, n_landmarks=n_landmarks)
    assert np.isfinite(model.fit(X, y).decision_function(X)).all()
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize(
    "change", [{"degree": 2}, {"coef0": 9}, {"kernel": "precomputed"}], ids=str
)
def test_set_params_leaves_a_fitted_model_as_it_is(change, tmp_path):
    X, y = blobs(60, 4, 3)
    model = KernelCDAClassifier(kernel="poly").fit(X, y)
    expected = model.decision_function(X)
    save(model.set_params(**change), tmp_path / "model")
    assert_array_equal(model.decision_function(X), expected)
    assert_array_equal(load(tmp_path / "model").decision_function(X), expected)
