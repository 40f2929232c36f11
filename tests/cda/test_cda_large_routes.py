"""What only large or narrow X meets: the compact copy, the spectrum, and empty columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from cda_cases import blobs, run_python
from centroda import CDAClassifier, LogisticCDAClassifier, fit_many
from swept_cases import objective

pytestmark = pytest.mark.filterwarnings("error", "ignore:'C' was deprecated")  # in the oracle
each_model = pytest.mark.parametrize(
    "model",
    [CDAClassifier(), CDAClassifier("margin"), LogisticCDAClassifier()],
    ids=["distance", "margin", "logistic"],
)


def ill_conditioned(n_classes, n_rows=9001, n_features=131):
    """Over 2^20 values, off the origin, whose variance falls a thousandfold over the directions."""
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=n_rows)
    factors = 0.15 * random.normal(size=(n_classes, n_features))[y]
    factors += random.normal(size=factors.shape)
    rotation = np.linalg.qr(random.normal(size=(n_features, n_features)))[0]
    return np.float32(factors * np.logspace(0, -1.5, n_features) @ rotation + 3), y


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float64, np.float16])
def test_a_default_fit_is_within_a_hundredth_of_the_optimum(n_classes, form):
    X, y = ill_conditioned(n_classes)
    given = form(X)
    exact = given.astype(np.float64)
    weights = np.random.default_rng(1).choice([0, 0.5, 2], len(y))

    def objective(model):
        loss = log_loss(y, model.predict_proba(exact), sample_weight=weights, normalize=False)
        return loss + np.square(model.coef_).sum() / 2 / 3

    best = LogisticRegression(C=3, solver="newton-cholesky", tol=1e-9).fit(exact, y, weights)
    assert objective(LogisticCDAClassifier(C=3).fit(given, y, weights)) < 1.01 * objective(best)


def test_a_tight_tolerance_reads_the_exact_values():
    X, y = ill_conditioned(2)
    X = X.astype(np.float64)
    best = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_allclose(LogisticCDAClassifier(C=1, tol=1e-13).fit(X, y).coef_, best.coef_, atol=2e-5)


@each_model
def test_threads_change_no_bit_and_a_small_budget_little(model):
    X, y = ill_conditioned(4)
    one, three = (clone(model).set_params(n_jobs=n).fit(X, y) for n in (1, 3))
    assert_array_equal(one.coef_, three.coef_)
    assert_array_equal(one.predict_proba(X), three.predict_proba(X))
    with config_context(working_memory=3):  # too little for the copy
        assert clone(model).fit(X, y).score(X, y) == pytest.approx(one.score(X, y), abs=0.01)


def test_every_instruction_set_reaches_the_same_accuracy(tmp_path):
    X, y = ill_conditioned(4)
    np.savez(tmp_path / "data.npz", X=X, y=y)
    code = """
        import sys, numpy, centroda
        X, y = numpy.load(sys.argv[1]).values()
        print(centroda.CDAClassifier("margin").fit(X, y).score(X, y))
    """
    score = float(run_python(code, tmp_path / "data.npz", CENTRODA_SIMD="baseline").stdout)
    assert score == pytest.approx(CDAClassifier("margin").fit(X, y).score(X, y), abs=0.003)


def test_targets_with_rows_in_other_units_do_not_share_a_copy():
    X, y = ill_conditioned(2, n_rows=12_000)
    second = np.arange(len(y)) % 2 == 1
    X[second, :60] *= 1e6
    masks = np.column_stack([second, ~second])
    models = fit_many(CDAClassifier("margin"), X, np.column_stack([y, y]), sample_weight=masks)
    for model, rows in zip(models, masks.T, strict=True):
        alone = CDAClassifier("margin").fit(X[rows], y[rows]).score(X[rows], y[rows])
        assert model.score(X[rows], y[rows]) == pytest.approx(alone, abs=0.005)


@each_model
@pytest.mark.parametrize("dtype", [np.int8, np.float16])
@pytest.mark.parametrize("order", ["C", "F"])
def test_narrow_types_give_the_model_of_float32(model, dtype, order):
    X, y = blobs(300, 21, gap=4)
    given = np.asarray(np.round(8 * X), dtype, order=order)[10:, 2:]
    model, expected = (clone(model).fit(rows, y[10:]) for rows in (given, np.float32(given)))
    assert model.coef_.dtype == np.float32
    assert_allclose(
        model.predict_proba(given), expected.predict_proba(np.float32(given)), atol=1e-3
    )


@each_model
def test_infinity_in_float16_is_named(model):
    X, y = blobs()
    X = X.astype(np.float16)
    X[7, 2] = np.inf
    with pytest.raises(ValueError, match="infinity in row 7, feature 2"):
        clone(model).fit(X, y)


@each_model
@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_empty_columns_change_nothing_but_the_places(model, index):
    X, y = blobs(200, 30, density=0.5)
    X[:, 4] *= 1e5
    narrow = sparse.csr_array(X)
    places = np.sort(np.random.default_rng(0).choice(2**17, 30, replace=False))
    parts = narrow.data, places[narrow.indices].astype(index), narrow.indptr.astype(index)
    wide = sparse.csr_array(parts, shape=(200, 2**17))
    model, expected = clone(model).fit(wide, y), clone(model).fit(narrow, y)
    assert_array_equal(model.coef_[:, places], expected.coef_)
    assert not np.delete(model.coef_, places, axis=1).any()
    assert_array_equal(model.feature_scales_[places], expected.feature_scales_)
    assert_allclose(model.predict_proba(wide), expected.predict_proba(narrow))


def test_a_wild_cell_among_empty_columns_is_named_in_its_place():
    X, y = blobs(200, 5)
    X[11, 3] = -9999
    wide = sparse.hstack([sparse.csr_array((200, 100_000)), sparse.csr_array(X)], format="csr")
    with pytest.warns(UserWarning, match="100003"):
        CDAClassifier().fit(wide, y)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float16])
@pytest.mark.parametrize(
    "model",
    [CDAClassifier("margin", tol=1e-5), LogisticCDAClassifier(tol=1e-5)],
    ids=["margin", "logistic"],
)
def test_the_gram_matrix_of_very_few_rows_gives_the_model_of_doubles(model, form):
    X, y = blobs(40, 1100, 8)
    X, weights = np.float32(np.float16(X + 20)), np.arange(40) % 7
    exact = clone(model).fit(X.astype(np.float64), y, weights)
    one, three = (clone(model).set_params(n_jobs=n).fit(form(X), y, weights) for n in (1, 3))
    assert_array_equal(one.coef_, three.coef_)
    assert_allclose(one.coef_, exact.coef_, atol=0.01 * np.abs(exact.coef_).max())


@pytest.mark.parametrize("far", [np.s_[3], np.s_[:, 3]], ids=["row", "column"])
@pytest.mark.parametrize("factor", [1e2, 1e3, 1e4, 1e5])
def test_very_few_rows_that_one_direction_rules_keep_their_objective(far, factor):
    random, y = np.random.default_rng(0), np.arange(12) % 2
    X = np.float32(random.normal(size=(12, 20_000)) + 0.1 * random.normal(size=(2, 20_000))[y])
    X[far] *= factor
    model = LogisticCDAClassifier(C=1, outliers="keep").fit(X, y)
    assert objective(model, X, y, np.ones(12), 1) == pytest.approx(model.objective_, rel=0.1)
