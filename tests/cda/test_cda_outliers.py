"""Far rows, which their labels show to be outliers or evidence."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from cda_cases import assert_same_decisions, blobs, each_estimator, each_weighting
from centroda import (
    LFDA,
    CDAClassifier,
    KernelCDAClassifier,
    LFDProtoClassifier,
    LogisticCDAClassifier,
    cross_validate_many,
    fit_many,
    load,
    save,
)

pytestmark = pytest.mark.filterwarnings("error")
each_form = pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
MODELS = {
    "distance": CDAClassifier(),
    "margin": CDAClassifier("margin"),
    "logistic": LogisticCDAClassifier(),
    "kernel": KernelCDAClassifier("margin", n_landmarks=200),
    "prototypes": LFDProtoClassifier(standardize="auto"),
    "lfda": LFDA(2),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS.keys())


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
    assert_array_equal(model.outlier_rows_, rows)


@each_form
@pytest.mark.parametrize("share", [0.1, 0.3])
def test_a_code_for_missing_cells_is_named_with_its_place(form, share):
    X, y = blobs(500, 10)
    X[np.random.default_rng(0).random(500) < share, 3] = -9999
    with pytest.warns(UserWarning, match=r"-9999, in row \d+, feature 3. The model may be") as said:
        CDAClassifier("margin").fit(form(X), y)
    assert X[int(str(said[0].message).split("in row ")[1].split(",")[0]), 3] == -9999


@pytest.mark.parametrize(("n_rare", "left_out"), [(4, []), (5, [0, 1])])
def test_a_class_keeps_most_of_its_rows(n_rare, left_out):
    X, y = blobs(300, 10)
    y = np.where(np.arange(300) < n_rare, 9, y)
    X[0, 2], X[1, 4] = -9999, 9999
    with pytest.warns(UserWarning, match="^2 rows"):
        assert CDAClassifier().fit(X, y).outlier_rows_.tolist() == left_out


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


def claims(seed, n_rows=2000, size=3e3):
    """A tenth of the claims are false, and a fifth of those are huge. Small ones tell too."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 6))
    y = 2 * X[:, 0] + X[:, 1] + random.logistic(size=n_rows) > 3.7
    huge = y & (random.random(n_rows) < 0.2)
    X[huge, 0] = size * random.uniform(1, 3, huge.sum())
    return X, y, huge


@each_model
def test_far_rows_whose_labels_agree_stay(model):
    model = clone(model).fit(*claims(0)[:2])
    assert model.outlier_rows_.shape == (0,)
    X, _, huge = claims(1)
    assert isinstance(model, LFDA) or model.predict(X[huge]).mean() > 0.95


@each_form
@pytest.mark.parametrize("size", [100, 1e4])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["margin", "logistic"])
def test_far_evidence_does_not_silence_the_other_values_of_its_feature(name, dtype, size, form):
    (X, y, huge), (X_new, y_new, _) = claims(0, size=size), claims(1, size=size)
    model = clone(MODELS[name]).fit(form(X.astype(dtype)), y)
    peer = LogisticRegression().fit(X[~huge], y[~huge])
    ours, theirs = (roc_auc_score(y_new, own.decision_function(X_new)) for own in (model, peer))
    assert ours > theirs - 0.005


@each_model
def test_a_code_goes_while_evidence_in_another_feature_stays(model):
    X, y, huge = claims(0)
    coded = np.flatnonzero(~huge)[::90]
    X[coded, 1] = -9999
    with pytest.warns(UserWarning, match=f"^{len(coded)} rows.*-9999.*feature 1.*outlier_rows_"):
        model = clone(model).fit(X, y)
    assert_array_equal(model.outlier_rows_, coded)


@each_model
@pytest.mark.parametrize("code", [-9999, 2.0**31])
def test_a_code_in_one_class_goes_if_it_would_silence_a_telling_feature(model, code):
    y = np.arange(3000) % 2
    X = np.random.default_rng(0).normal(size=(3000, 4)) + np.outer(y, [1.5, 0, 0, 0])
    X[1:25:2, 0] = code
    with pytest.warns(UserWarning, match="^12 rows.*left out"):
        assert_array_equal(clone(model).fit(X, y).outlier_rows_, np.arange(1, 25, 2))


@pytest.mark.parametrize("standardize", ["auto", False])
@pytest.mark.parametrize("name", ["margin", "logistic"])
def test_far_rows_stay_where_a_rare_class_is_only_commoner_among_them(name, standardize):
    random = np.random.default_rng(0)
    y = random.random(20_000) < 0.015
    X = random.normal(size=(20_000, 4)) + 0.5 * np.outer(y, [0, 1, 1, 0])
    X[random.random(20_000) < np.where(y, 0.3, 0.015), 0] += 5000
    model = clone(MODELS[name]).set_params(standardize=standardize).fit(X[:8000], y[:8000])
    peer = LogisticRegression(solver="newton-cholesky").fit(X[:8000], y[:8000])
    ours, theirs = (
        roc_auc_score(y[8000:], own.decision_function(X[8000:])) for own in (model, peer)
    )
    assert ours > theirs - 0.01


@pytest.mark.parametrize("seed", range(20))
def test_a_code_is_found_beside_a_skewed_feature(seed):
    X, y = blobs(3000, seed=seed)
    X[:, 0] = np.random.default_rng(seed).lognormal(0, 2, 3000)
    X[::100, 2] = -999
    with pytest.warns(UserWarning, match="left out"):
        assert_array_equal(CDAClassifier().fit(X, y).outlier_rows_, np.arange(0, 3000, 100))


@each_model
def test_keep_trains_on_every_row_and_a_file_holds_both(model, tmp_path):
    X, y = blobs(240)
    X, rows = spoil(X, "a cell")
    with pytest.warns(UserWarning, match="left out"):
        without = clone(model).fit(X, y)
    kept = clone(model).set_params(outliers="keep").fit(X, y)
    assert kept.feature_scales_[2] < without.feature_scales_[2] / 100
    for own, expected in ((without, rows), (kept, [])):
        save(own, tmp_path / "model.cda")
        for opened in (own, load(tmp_path / "model.cda"), pickle.loads(pickle.dumps(own))):
            assert opened.outlier_rows_.tolist() == expected
            assert opened.outliers == own.outliers
    with pytest.raises(ValueError, match=r"outliers='drop'.*'keep'"):
        clone(model).set_params(outliers="drop").fit(X, y)


def test_rows_without_weight_do_not_shift_the_places():
    X, y = blobs(240)
    X[[2, 100]] = 1e6
    with pytest.warns(UserWarning, match="^1 row"):
        model = LogisticCDAClassifier().fit(X, y, np.arange(240) > 20)
    assert model.outlier_rows_.tolist() == [100]


def test_a_table_lists_the_rows_that_any_label_left_out():
    X, y, huge = claims(0)
    with pytest.warns(UserWarning, match="left out"):
        model = LogisticCDAClassifier().fit(X, np.c_[y, X[:, 3] > 0])
    assert_array_equal(model.outlier_rows_, np.flatnonzero(huge))
    assert model.predict(X[huge])[:, 0].all()


def test_cross_validation_follows_the_argument():
    X, y = blobs(240)
    X, _ = spoil(X, "a cell")
    with pytest.warns(UserWarning, match="In 4 of 5 fits some rows"):
        without = cross_validate_many(CDAClassifier(), X, y, scoring="neg_log_loss")
    kept = cross_validate_many(CDAClassifier(outliers="keep"), X, y, scoring="neg_log_loss")
    assert not np.allclose(kept.scores, without.scores)


SKEWED = {
    "amounts": lambda random, shape: random.lognormal(3, 1.4, shape),
    "rare amounts": lambda random, shape: (
        (random.random(shape) < 0.07) * random.lognormal(1, 1, shape).round(2)
    ),
    "counts": lambda random, shape: random.negative_binomial(0.1, 0.02, shape),
    "documents": lambda random, shape: random.poisson(
        random.lognormal(0, 1.6, (shape[0], 1)) / np.arange(1, shape[1] + 1)
    ),
    "squashed": lambda random, shape: 3 * np.tanh(random.standard_cauchy(shape) ** 3 / 300),
}


@pytest.mark.parametrize("kind", SKEWED)
@pytest.mark.parametrize("shape", [(80, 5), (1500, 3), (1500, 40)], ids=str)
@pytest.mark.parametrize("C", [None, 1])
def test_skewed_features_have_no_outliers(kind, shape, C):
    for seed in range(5):
        random = np.random.default_rng(seed)
        X = SKEWED[kind](random, shape)
        y = np.arcsinh(X[:, 0] - X[:, 1]) + random.logistic(size=len(X)) > 0
        assert not LogisticCDAClassifier(C=C).fit(X, y).outlier_rows_.size
