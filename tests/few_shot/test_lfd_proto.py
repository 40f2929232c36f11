import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.preprocessing import StandardScaler

from centroda import LFDProtoClassifier
from lfda_oracle import blobs, prototype_scores

both_prototypes = pytest.mark.parametrize("prototypes", ["mean", "local"])


def assert_same_up_to_a_constant(scores, expected):
    scores, expected = scores - scores[:, :1], expected - expected[:, :1]
    assert_allclose(scores, expected, atol=1e-8 * np.abs(expected).max())


def queries_like(X, count=17):
    return np.random.default_rng(1).normal(X.mean(0), 1.5, (count, X.shape[1]))


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    sizes=st.lists(st.integers(1, 12), min_size=3, max_size=5),
    n_features=st.integers(2, 60),
    n_components=st.sampled_from([None, 1, 2]),
    prototypes=st.sampled_from(["mean", "local"]),
    affinity=st.sampled_from(["local", "uniform", 0.02]),
    n_neighbors=st.integers(1, 9),
    shrinkage=st.sampled_from([0.01, 0.5]),
)
def test_scores_are_distances_along_the_eigenvectors(sizes, n_features, **options):
    X, y = blobs(sizes, n_features)
    queries = queries_like(X)
    scores = LFDProtoClassifier(**options).fit(X, y).decision_function(queries)
    assert_same_up_to_a_constant(scores, prototype_scores(X, y, queries, **options))


@both_prototypes
def test_large_classes_and_many_queries_score_the_same(prototypes):
    X, y = blobs((500, 241, 3), 19)
    queries = queries_like(X, 500)
    scores = LFDProtoClassifier(prototypes=prototypes).fit(X, y).decision_function(queries)
    assert_same_up_to_a_constant(scores, prototype_scores(X, y, queries, prototypes=prototypes))


@both_prototypes
@pytest.mark.parametrize("n_components", [None, 3])
def test_the_row_route_equals_the_feature_route(prototypes, n_components):
    X, y = blobs((8, 9, 10), 20)
    queries, padding = queries_like(X), ((0, 0), (0, 30))
    model = LFDProtoClassifier(n_components, prototypes=prototypes)
    narrow = model.fit(X, y).decision_function(queries)
    wide = model.fit(np.pad(X, padding), y).decision_function(np.pad(queries, padding))
    assert_same_up_to_a_constant(wide, narrow)


@both_prototypes
@pytest.mark.parametrize("n_features", [2, 40])
def test_one_shot_is_the_nearest_row(prototypes, n_features):
    X, y = blobs((1, 1, 1, 1), n_features)
    queries = queries_like(X)
    scores = LFDProtoClassifier(prototypes=prototypes).fit(X, y).decision_function(queries)
    assert_same_up_to_a_constant(scores, -cdist(queries, X[np.argsort(y)], "sqeuclidean"))


@both_prototypes
def test_standardizing_equals_a_scaler_in_front(prototypes):
    X, y = blobs((9, 9, 9), 4)
    X *= [1e-3, 1, 1e4, 5]
    scaled = StandardScaler().fit_transform(X)
    model = LFDProtoClassifier(prototypes=prototypes, standardize=True).fit(X, y)
    expected = prototype_scores(scaled, y, scaled, prototypes=prototypes)
    assert_same_up_to_a_constant(model.decision_function(X), expected)


def test_two_classes_give_one_score_and_softmax_probabilities():
    X, y = blobs((6, 7), 5)
    model, expected = LFDProtoClassifier().fit(X, y), prototype_scores(X, y, X)
    assert_allclose(model.decision_function(X), expected[:, 1] - expected[:, 0])
    assert_allclose(model.predict_proba(X), softmax(expected / model.temperature_, axis=1))
    assert_array_equal(model.predict(X), expected.argmax(1))


def test_local_prototypes_separate_classes_of_two_clusters():
    rng = np.random.default_rng(0)
    corners = rng.choice([-1, 1], (440, 2))
    X, y = corners + 0.2 * rng.normal(size=(440, 2)), corners[:, 0] == corners[:, 1]
    mean, local = (
        LFDProtoClassifier(prototypes=name).fit(X[:40], y[:40]).score(X[40:], y[40:])
        for name in ("mean", "local")
    )
    assert mean < 0.8
    assert local > 0.95


def test_a_query_far_from_every_support_row_has_finite_probabilities():
    X, y = blobs((300, 5, 5), 4)
    probabilities = LFDProtoClassifier(prototypes="local").fit(X, y).predict_proba(X * 1e9)
    assert_allclose(probabilities.sum(1), 1)


def test_it_beats_the_nearest_centroid_on_ten_shot_digits():
    X, y = load_digits(return_X_y=True)
    rng, gains = np.random.default_rng(0), []
    for _ in range(20):
        support = np.array([rng.permutation(np.flatnonzero(y == c))[:10] for c in range(10)])
        rest = np.setdiff1d(np.arange(len(y)), support)
        model = LFDProtoClassifier().fit(X[support.ravel()], y[support.ravel()])
        nearest = cdist(X[rest], X[support].mean(1)).argmin(1)
        gains.append(model.score(X[rest], y[rest]) - np.mean(nearest == y[rest]))
    assert np.mean(gains) > 0.02
