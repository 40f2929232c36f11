import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import eigh, subspace_angles
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from centroda import LFDA, LFDProtoClassifier
from lfda_oracle import blobs, pencil


def assert_solves(model, between, metric, tolerance=1e-8):
    vectors, values = model.components_.T, model.eigenvalues_
    expected = eigh(between, metric, eigvals_only=True)[::-1]
    assert_allclose(values, expected[: len(values)], atol=tolerance * expected[0])
    residual = between @ vectors - metric @ vectors * values
    assert np.linalg.norm(residual) <= tolerance * np.linalg.norm(between)
    assert_allclose(vectors.T @ metric @ vectors, np.eye(len(values)), atol=100 * tolerance)


@pytest.mark.parametrize("affinity", ["local", "uniform", 0.05])
@pytest.mark.parametrize("sizes", [(30, 1, 2, 9), (600, 257, 40)], ids=["small", "tiled"])
def test_scatter_matrices_equal_the_double_sum(sizes, affinity):
    X, y = blobs(sizes, 6)
    model = LFDA(affinity=affinity, standardize=False).fit(X, y)
    between, metric = pencil(X, y, affinity)
    inverse = np.linalg.inv(model.components_)  # V B Vᵀ = I and V S_b Vᵀ = Λ give both back
    assert_allclose(inverse @ inverse.T, metric, atol=1e-10 * metric.max())
    assert_allclose(inverse * model.eigenvalues_ @ inverse.T, between, atol=1e-10 * between.max())


@pytest.mark.parametrize("affinity", ["local", 0.5])
def test_a_class_of_several_chunks_equals_the_double_sum(affinity):
    X, y = blobs((4400, 30), 2)
    assert_solves(LFDA(affinity=affinity, standardize=False).fit(X, y), *pencil(X, y, affinity))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    sizes=st.lists(st.integers(1, 12), min_size=2, max_size=5),
    n_features=st.integers(1, 50),
    share=st.floats(0, 1),
    affinity=st.sampled_from(["local", "uniform", 0.02]),
    n_neighbors=st.integers(1, 15),
    shrinkage=st.sampled_from([0, 0.01, 0.5, 100]),
)
def test_components_solve_the_eigenproblem(sizes, n_features, share, **options):
    X, y = blobs(sizes, n_features)
    model = LFDA(max(1, int(share * n_features)), standardize=False, **options).fit(X, y)
    assert_solves(model, *pencil(X, y, **options), tolerance=1e-7)


@pytest.mark.parametrize("affinity", ["local", "uniform"])
@pytest.mark.parametrize("n_components", [1, 10, 11, 80])
def test_both_of_lapacks_drivers_solve_it(n_components, affinity):
    X, y = blobs((50, 60, 70), 80)
    model = LFDA(n_components, affinity=affinity, standardize=False).fit(X, y)
    assert_solves(model, *pencil(X, y, affinity))


def test_uniform_affinity_spans_ldas_subspace():
    X, y = blobs((80, 50, 120, 60), 10)
    ours = LFDA(3, affinity="uniform", shrinkage=0).fit(X, y).components_.T
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(X, y).scalings_[:, :3]
    assert subspace_angles(ours, theirs).max() < 1e-6


@pytest.mark.parametrize("embedding", ["plain", "weighted", "orthonormal"])
def test_the_span_route_equals_the_feature_route(embedding):
    X, y = blobs((10, 12, 8), 20)
    wide = np.hstack([X, np.zeros((30, 25))])
    narrow, spanned = (LFDA(8, embedding=embedding).fit(rows, y) for rows in (X, wide))
    assert_allclose(spanned.eigenvalues_, narrow.eigenvalues_, rtol=1e-9)
    assert_allclose(spanned.transform(wide), narrow.transform(X), atol=1e-8)


def test_wide_data_with_repeated_rows_keeps_a_full_set_of_components():
    X, y = blobs((4, 4), 30)
    X, y = np.tile(X, (2, 1)), np.tile(y, 2)
    model = LFDA(standardize=False).fit(X, y)
    assert model.components_.shape == (15, 30)
    assert_solves(model, *pencil(X, y))


def test_one_component_separates_a_class_of_two_clusters_where_fda_cannot():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1200)
    X = rng.normal(size=(1200, 10))
    X[:, 0] = 0.5 * X[:, 0] + 4 * y * rng.choice([-1, 1], 1200)

    def accuracy(affinity):
        model = make_pipeline(
            LFDA(1, affinity=affinity, standardize=False), KNeighborsClassifier(1)
        )
        return model.fit(X[:600], y[:600]).score(X[600:], y[600:])

    assert accuracy("local") > 0.98
    assert accuracy("uniform") < 0.65


@pytest.mark.parametrize("n_features", [7, 70])
def test_embeddings_rescale_or_orthonormalise_the_plain_one(n_features):
    X, y = blobs((15, 20, 10), n_features)
    plain, weighted, orthonormal = (
        LFDA(5, embedding=name, standardize=False).fit(X, y)
        for name in ("plain", "weighted", "orthonormal")
    )
    assert_allclose(weighted.components_, plain.components_ * np.sqrt(plain.eigenvalues_)[:, None])
    factor = np.linalg.qr(plain.components_.T)[0]
    assert_allclose(np.abs(orthonormal.components_ @ factor), np.eye(5), atol=1e-10)
    for model in (plain, weighted, orthonormal):
        assert_array_equal(model.components_.max(1), np.abs(model.components_).max(1))


def test_the_order_of_the_rows_changes_no_component_or_sign():
    X, y = blobs((40, 30, 300), 9)
    assert_allclose(
        LFDA().fit(X[::-1], y[::-1]).components_, LFDA().fit(X, y).components_, atol=1e-10
    )


@pytest.mark.parametrize("standardize", [True, "auto"])
def test_standardizing_equals_a_scaler_in_front(standardize):
    X, y = blobs((40, 30, 20), 5)
    X *= [1e-4, 1, 1e3, 10, 1]
    scaler = StandardScaler().fit(X)
    if standardize == "auto":  # its unit is the deviation only for a normal feature
        scaler.scale_ = np.sqrt(2 / np.pi) * X.var(0) / np.abs(X - X.mean(0)).mean(0)
    scaled = LFDA(standardize=False).fit_transform(scaler.transform(X), y)
    ours = LFDA(standardize=standardize).fit_transform(X, y)
    assert_allclose(ours * np.sign(ours[0] * scaled[0]), scaled, atol=1e-9)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-12)])
def test_transform_is_the_stated_product(dtype, tolerance):
    X, y = blobs((300, 201), 37)
    X = X.astype(dtype)
    model = LFDA(19).fit(X, y)
    embedded = model.transform(X)
    assert embedded.dtype == dtype
    assert_allclose(embedded, (X - model.mean_) @ model.components_.T, atol=tolerance)
    assert_array_equal(model.transform(X[7:8]), embedded[7:8])


@pytest.mark.parametrize("scale", [1, 1e-12, 1e12])
def test_float32_products_give_the_float64_answer(scale):
    X, y = blobs((2500, 2000), 100)
    X = (X * scale).astype(np.float32)
    single, double = (LFDA(5).fit(rows, y) for rows in (X, X.astype(np.float64)))
    assert_allclose(single.eigenvalues_, double.eigenvalues_, rtol=1e-5)
    assert subspace_angles(single.components_.T, double.components_.T).max() < 1e-3


def test_float32_clusters_too_tight_for_float32_products_are_still_solved():
    rng = np.random.default_rng(0)
    cluster = rng.integers(4, size=4800)
    X = (rng.normal(size=(4, 100))[cluster] + 1e-3 * rng.normal(size=(4800, 100))).astype("f4")
    single, double = (LFDA(3).fit(rows, cluster % 2) for rows in (X, X.astype(np.float64)))
    assert_allclose(single.eigenvalues_, double.eigenvalues_, rtol=1e-6)


def test_working_memory_does_not_change_the_model():
    X, y = blobs((900, 300), 8)
    expected = LFDA().fit(X, y).components_
    for megabytes in (0.01, 4):
        with config_context(working_memory=megabytes):
            assert_array_equal(LFDA().fit(X, y).components_, expected)


def test_pandas_output_has_named_components():
    X, y = blobs((10, 10), 3)
    frame = pd.DataFrame(X, columns=list("abc"), index=range(100, 120))
    embedded = LFDA(2).set_output(transform="pandas").fit_transform(frame, y)
    assert list(embedded.columns) == ["lfda0", "lfda1"]
    assert embedded.index.equals(frame.index)


@pytest.mark.filterwarnings("ignore:.*(same centroid|rows of X are equal)")
@parametrize_with_checks([LFDA(), LFDProtoClassifier(), LFDProtoClassifier(prototypes="local")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
