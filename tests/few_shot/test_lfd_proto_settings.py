"""Probabilities, normalising, automatic shrinkage, units and wild rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import norm
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from sklearn.preprocessing import normalize
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import parametrize_with_checks

from centroda import LFDA, IncrementalProtoClassifier, LFDProtoClassifier, load, save
from lfda_oracle import blobs, epsilon, pair_weights, prototype_scores

ROUTES = [
    {},
    {"affinity": "uniform"},
    {"prototypes": "local"},
    {"n_components": 4},
    {"normalize": "length", "shrinkage": "auto"},
]
each_route = pytest.mark.parametrize("options", ROUTES, ids=str)


def gaussian_classes(sizes, n_features, separation, seed=0):
    """Training rows and labels, and 100 new rows of each class."""
    random = np.random.default_rng(seed)
    centres = separation * random.normal(size=(len(sizes), n_features)) + 1
    y, y_new = (np.repeat(np.arange(len(sizes)), counts) for counts in (sizes, 100))
    X, X_new = (centres[c] + random.normal(size=(len(c), n_features)) for c in (y, y_new))
    return X, y, X_new, y_new


def confidence_gap(model, X, y, X_new, y_new):
    confidence = model.fit(X, y).predict_proba(X_new).max(axis=1).mean()
    return confidence - model.score(X_new, y_new)


@each_route
@pytest.mark.parametrize(
    "data",
    [
        ([5] * 40, 100, 0.6),
        ([30] * 6, 400, 0.2),
        ([1500] * 5, 8, 0.7),
        ([1000, 60, 200, 60], 10, 0.5),
    ],
    ids=["few rows", "wide", "large", "uneven"],
)
def test_confidence_is_near_the_accuracy(options, data):
    gaps = [
        confidence_gap(LFDProtoClassifier(**options), *gaussian_classes(*data, seed))
        for seed in range(3)
    ]
    assert abs(np.mean(gaps)) < 0.08


@pytest.mark.parametrize("shots", [2, 5])
def test_small_episodes_of_digits_are_calibrated_on_average(shots):
    X, y = load_digits(return_X_y=True)
    random, gaps = np.random.default_rng(0), []
    for _ in range(40):
        classes = random.permutation(10)[:5]
        rows = np.array([random.permutation(np.flatnonzero(y == c))[:60] for c in classes])
        support, query = rows[:, :shots].ravel(), rows[:, shots:].ravel()
        gaps.append(
            confidence_gap(LFDProtoClassifier(), X[support], y[support], X[query], y[query])
        )
    assert abs(np.mean(gaps)) < 0.06


def scores_without_each_row(X, y, affinity, shrinkage):
    """Eliminate the row from the graph of classmates, and invert the metric anew."""
    weights = pair_weights(X, y, affinity, 7)[0]
    laplacian = np.diag(weights.sum(1)) - weights
    rho = shrinkage * np.trace(X.T @ laplacian @ X) / (len(y) - y.max() - 1) + epsilon(X)
    for i, others in enumerate(~np.eye(len(y), dtype=bool)):
        reduced = laplacian - np.outer(laplacian[i], laplacian[i]) / laplacian[i, i]
        metric = np.linalg.inv(np.eye(X.shape[1]) + X.T @ reduced @ X / rho)
        offsets = X[i] - [X[others & (y == c)].mean(0) for c in np.unique(y)]
        distances = np.sum(offsets @ metric * offsets, axis=1)
        distances[y[i]] *= 1 - np.sum(y == y[i]) ** -2.0
        yield -distances


@pytest.mark.parametrize("affinity", ["local", "uniform", 0.02])
@pytest.mark.parametrize("shape", [((9, 4, 12), 3), ((3, 5, 2), 15), ((140, 150), 2)])
def test_the_temperature_matches_confidence_and_accuracy_of_rows_left_out(affinity, shape):
    X, y = blobs(*shape)
    model = LFDProtoClassifier(affinity=affinity, shrinkage=0.1).fit(X, y)
    scores = np.array(list(scores_without_each_row(X, y, affinity, 0.1)))
    own = np.eye(len(shape[0]), dtype=bool)[y]
    margins = scores[own] - np.where(own, -np.inf, scores).max(1)
    weights = compute_sample_weight("balanced", y) / len(y)
    n, mean, chance = 1 / (weights @ weights), weights @ margins, 1 / own.shape[1]
    spread = np.sqrt(weights @ (margins - mean) ** 2 * (n + 1) / (n - 1))
    blend = (n * weights @ (margins > 0) + 20 * norm.cdf(mean / spread) + chance / 2) / (n + 20.5)
    accuracy = max(blend, chance + (1 - chance) / np.sqrt(n + 1))
    assert weights @ softmax(scores / model.temperature_, 1).max(1) == pytest.approx(accuracy)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    sizes=st.lists(st.integers(1, 12), min_size=2, max_size=5),
    n_features=st.integers(4, 40),
    exponent=st.integers(-12, 12),
    options=st.sampled_from(ROUTES),
)
def test_probabilities_ignore_the_unit_and_agree_with_predict(sizes, n_features, exponent, options):
    X, y = blobs(sizes, n_features)
    queries, unit = blobs((9, 9), n_features, seed=1)[0], 10.0**exponent
    expected = LFDProtoClassifier(**options).fit(X, y).predict_proba(queries)
    model = LFDProtoClassifier(**options).fit(X * unit, y)
    probabilities = model.predict_proba(queries * unit)
    assert_allclose(probabilities, expected, atol=1e-5)
    assert_array_equal(probabilities.argmax(1), model.predict(queries * unit))


def test_probabilities_that_round_to_a_tie_still_agree_with_predict():
    X, y = blobs((5, 5, 5), 4)
    model = LFDProtoClassifier().fit(X, y)
    model.temperature_ = 1e30
    assert_array_equal(model.predict_proba(X).argmax(1), model.predict(X))


@pytest.mark.parametrize("prototypes", ["mean", "local"])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("kind", ["length", True])
def test_normalizing_equals_unit_rows_in_front(kind, standardize, prototypes, tmp_path):
    X, y = blobs((9, 8, 7), 5)
    X[0] = 0
    rows = (X - (kind is True) * X.mean(0)) / (X.std(0) if standardize else 1)
    expected = prototype_scores(normalize(rows), y, normalize(rows), prototypes=prototypes)
    model = LFDProtoClassifier(prototypes=prototypes, standardize=standardize, normalize=kind)
    scores = model.fit(X, y).decision_function(X)
    assert_allclose(scores - scores[:, :1], expected - expected[:, :1], atol=1e-9)
    save(model, tmp_path / "model.cda")
    assert_array_equal(load(tmp_path / "model.cda").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("length", [1e-200, 3, 1e200])
def test_the_length_of_a_query_does_not_count(length):
    X, y = blobs((9, 8, 7), 5)
    model = LFDProtoClassifier(normalize="length").fit(X, y)
    assert_allclose(model.predict_proba(X * length), model.predict_proba(X))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_normalizing_hides_no_missing_value(value):
    X, y = blobs((9, 8, 7), 5)
    model = LFDProtoClassifier(normalize="length").fit(X, y)
    X[3] = [0, 0, value, 0, 0]
    for call in (lambda: model.predict(X)), (lambda: model.fit(X, y)):
        with pytest.raises(ValueError, match=r"NaN|inf"):
            call()


def test_automatic_shrinkage_is_reported_and_helps_many_classes_of_few_rows():
    X, y, X_new, y_new = gaussian_classes([3] * 60, 80, 0.7)
    model = LFDProtoClassifier(shrinkage="auto").fit(X, y)
    same = LFDProtoClassifier(shrinkage=model.shrinkage_).fit(X, y)
    assert_array_equal(model.predict_proba(X_new), same.predict_proba(X_new))
    assert model.score(X_new, y_new) > LFDProtoClassifier().fit(X, y).score(X_new, y_new) + 0.05
    assert model.fit(*gaussian_classes([900] * 2, 5, 1)[:2]).shrinkage_ < 0.1


@pytest.mark.parametrize("options", [{"normalize": "l2"}, {"shrinkage": "best"}])
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}=.*must be"):
        LFDProtoClassifier(**options).fit(*blobs((3, 3), 2))


@pytest.mark.parametrize("estimator", [LFDA, LFDProtoClassifier])
def test_feature_scales_are_what_the_features_were_multiplied_by(estimator):
    X, y = load_wine(return_X_y=True)
    X[:, 1] = 7
    scales = estimator(standardize=True).fit(X, y).feature_scales_
    assert_allclose(scales, 1 / np.where(np.arange(13) == 1, 1, X.std(0)))
    model = estimator(standardize="auto").fit(X, y)
    plain = estimator(standardize=False).fit(X * model.feature_scales_, y)
    assert_array_equal(plain.feature_scales_, np.ones(13), strict=True)
    if estimator is LFDA:
        assert_allclose(model.eigenvalues_, plain.eigenvalues_, atol=1e-8)
    else:
        assert_allclose(model.predict_proba(X), plain.predict_proba(X * model.feature_scales_))


@pytest.mark.parametrize("n_large", [1, 35, 110])
def test_mixed_units_are_pointed_out_and_standardizing_mends_them(n_large):
    X, y, X_new, y_new = gaussian_classes([100] * 2, 135, 0.4)
    units = np.where(np.arange(135) < n_large, 1000, 1)
    for model, advice in (
        (LFDProtoClassifier(), "standardize"),
        (IncrementalProtoClassifier(), "Div"),
    ):
        with pytest.warns(UserWarning, match=rf"different units: feature 'x\d+' .*{advice}"):
            model.fit(pd.DataFrame(X * units).add_prefix("x"), y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = LFDProtoClassifier(standardize="auto").fit(X * units, y)
    assert model.score(X_new * units, y_new) > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rows", [10, 20, 50, 1797])
def test_pixels_with_rare_and_dead_columns_raise_no_warning(n_rows):
    X, y = load_digits(return_X_y=True)
    X[:, 0] = 1e-30 * X[:, 30]
    for model in LFDA(2), LFDProtoClassifier(), IncrementalProtoClassifier():
        model.fit(X[:n_rows], y[:n_rows])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "model", [LFDA(3), LFDProtoClassifier(), LFDProtoClassifier(normalize=True, prototypes="local")]
)
def test_a_wild_row_is_named_and_left_out(model, order):
    X, y = blobs((30, 30, 30), 6)
    clean = clone(model).fit(np.delete(X, 5, axis=0), np.delete(y, 5))
    wild = X.copy(order)
    wild[5, 2] = -9999
    with pytest.warns(UserWarning, match="-9999, in row 5, feature 2. It was left out"):
        model = clone(model).fit(wild, y)
    method = "transform" if isinstance(model, LFDA) else "predict_proba"
    assert_allclose(getattr(model, method)(X), getattr(clean, method)(X), atol=0.02)


@pytest.mark.parametrize("model", [LFDA(3), LFDProtoClassifier(), IncrementalProtoClassifier()])
def test_a_code_for_missing_cells_is_pointed_out(model):
    X, y = load_digits(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.003] = -9999
    with pytest.warns(UserWarning, match="-9999, in row .*may be poor"):
        clone(model).fit(X, y)


def test_a_subnormal_column_does_not_stop_a_fit():
    X, y = blobs((20, 20), 12)
    X[:, 0] *= 1e-310
    assert np.isfinite(LFDA(standardize=True).fit_transform(X, y)).all()
    assert LFDProtoClassifier(standardize="auto").fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("estimator", [LFDProtoClassifier, IncrementalProtoClassifier])
@pytest.mark.parametrize("dtype", [object, "datetime64[D]", "S", bool])
def test_score_takes_the_labels_that_fit_takes(estimator, dtype):
    X, y = blobs((20, 20), 12)
    expected = np.mean(estimator().fit(X, y).predict(X) == y)
    assert estimator().fit(X, y.astype(dtype)).score(X, y.astype(dtype)) == expected


@pytest.mark.filterwarnings("ignore:.*(same centroid|rows of X are equal)")
@parametrize_with_checks([LFDProtoClassifier(normalize="length", shrinkage="auto")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
