"""Features in other units, and wild rows and cells."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_selection import RFE

from cda_cases import assert_same_decisions, blobs, each_estimator, each_weighting
from cda_oracle import automatic_scale
from centroda import CDAClassifier, fit_many

pytestmark = pytest.mark.filterwarnings("error")
each_form = pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])


def sensors(n_features, seed=0, n_rows=600):
    y = np.arange(n_rows) % 2
    noise = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    return noise + 3.5 / np.sqrt(n_features) * y[:, None], y


def held_out_score(model, X, y):
    return model.fit(X[:400], y[:400]).score(X[400:], y[400:])


@each_estimator
@pytest.mark.parametrize("seed", range(12))
def test_any_number_of_columns_in_other_units_keeps_the_accuracy(estimator, seed):
    random = np.random.default_rng(seed)
    X, y = sensors(random.choice([8, 40, 150]), seed)
    changed = random.random(X.shape[1]) < random.uniform(0.02, 0.98)
    powers = random.uniform(-4, 4, X.shape[1]) if seed % 2 else random.choice([-5, -2, 2, 5])
    rescaled = X * np.where(changed, 10.0**powers, 1)
    clean = held_out_score(estimator("margin"), X, y)
    assert held_out_score(estimator("margin"), rescaled, y) > clean - 0.04 > 0.8


@each_form
@pytest.mark.parametrize("n_features", [12, 90])
def test_feature_scales_follow_the_rule(form, n_features):
    X, y = sensors(n_features)
    X = X * (X > 0) * np.where(np.arange(n_features) % 6, 1, 500)
    weights = np.arange(len(y)) % 3
    model = CDAClassifier().fit(form(X), y, weights)
    assert_allclose(model.feature_scales_, automatic_scale(X, weights))
    assert (model.feature_scales_[1] == 1) == (n_features == 90)


@each_estimator
def test_feature_scales_without_the_rule(estimator):
    X, y = sensors(5)
    X[:, 0] = 7
    assert_array_equal(estimator(standardize=False).fit(X, y).feature_scales_, np.ones(5))
    expected = [1, *1 / X[:, 1:].std(axis=0)]
    assert_allclose(estimator(standardize=True).fit(X, y).feature_scales_, expected)


def test_rare_flags_are_not_inflated_for_rfe_to_pick():
    X, y = sensors(4, n_rows=2000)
    flags = np.random.default_rng(1).random((len(y), 40)) < np.geomspace(0.002, 0.5, 40)
    X = np.c_[X * [1, 1, 1, 0.2], flags]
    model = CDAClassifier("margin", alpha=1)
    assert_allclose(model.fit(X, y).feature_scales_[4:], np.sqrt(2 * np.pi))
    assert RFE(model, n_features_to_select=4, step=4).fit(X, y).support_[:4].all()
    model.set_params(standardize=True)
    assert not RFE(model, n_features_to_select=4, step=4).fit(X, y).support_[:4].all()


@each_weighting
@each_form
@pytest.mark.parametrize(("dtype", "tiny"), [(np.float32, 1e-41), (np.float64, 1e-160)])
@pytest.mark.parametrize("standardize", ["auto", True])
def test_a_subnormal_column_is_as_a_constant(weighting, form, dtype, tiny, standardize):
    X, y = sensors(5)
    model = CDAClassifier(weighting, standardize=standardize)
    assert held_out_score(model, form((X * [1, 1, 1, 1, tiny]).astype(dtype)), y) > 0.85
    assert model.coef_[0, 4] == 0


def spoil(X, kind):
    """A copy of X with wild values, and their rows."""
    X, rows = X.copy(), [5] if kind != "rows in another unit" else [5, 6, 70, 201]
    if kind == "a cell":
        X[5, 2] = -9999
    elif kind == "a fill value":
        X[5] = 1e30
    else:
        X[rows] *= 1e4
    return X, rows


@each_estimator
@each_weighting
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["a cell", "a fill value", "rows in another unit"])
@pytest.mark.parametrize("standardize", ["auto", True, False])
def test_a_few_wild_rows_give_the_model_without_them(estimator, weighting, form, kind, standardize):
    clean, y = blobs(240, 10)
    X, rows = spoil(clean, kind)
    with pytest.warns(UserWarning, match=f"^{len(rows)} row.*left out"):
        model = estimator(weighting, standardize=standardize).fit(form(X), y)
    expected = estimator(weighting, standardize=standardize)
    expected.fit(form(np.delete(clean, rows, axis=0)), np.delete(y, rows))
    assert_same_decisions(model, expected, clean)


@each_form
@pytest.mark.parametrize("share", [0.1, 0.3])
def test_a_code_for_missing_cells_is_named_with_its_place(form, share):
    X, y = blobs(500, 10)
    X[np.random.default_rng(0).random(500) < share, 3] = -9999
    with pytest.warns(UserWarning, match=r"-9999, in row \d+, feature 3. The model may be") as said:
        CDAClassifier("margin").fit(form(X), y)
    assert X[int(str(said[0].message).split("in row ")[1].split(",")[0]), 3] == -9999


def test_a_frames_wild_column_is_named():
    X, y = blobs()
    frame = pytest.importorskip("pandas").DataFrame(spoil(X, "a cell")[0], columns=list("abcdef"))
    with pytest.warns(UserWarning, match="row 5, feature 'c'"):
        CDAClassifier().fit(frame, y)


@each_estimator
def test_a_class_that_lies_far_out_is_not_wild(estimator):
    X, _ = blobs(400)
    rare = np.arange(400) < 8
    X[rare, 0] += 5000
    assert estimator("margin").fit(X, rare).score(X, rare) == 1
    with pytest.warns(UserWarning, match="8 rows") as caught:
        first, _ = fit_many(estimator("margin"), X, np.c_[rare, np.arange(400) % 2])
    assert len(caught) == 1
    assert first.score(X, rare) == 1


@each_weighting
def test_a_far_cell_that_does_not_dominate_does_not_hide_its_feature(weighting):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 20))
    y = X[:, 0] > 0
    X[0, 0] = 100
    assert CDAClassifier(weighting).fit(X, y).score(X, y) > 0.95
