"""Features in other units."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cda_cases import each_estimator, each_weighting
from cda_oracle import automatic_scale
from centroda import LFDA, CDAClassifier, KernelCDAClassifier, LogisticCDAClassifier, fit_many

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


@each_weighting
def test_a_far_cell_that_does_not_dominate_does_not_hide_its_feature(weighting):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 20))
    y = X[:, 0] > 0
    X[0, 0] = 100
    assert CDAClassifier(weighting).fit(X, y).score(X, y) > 0.95


each_model = pytest.mark.parametrize(
    "model",
    [
        CDAClassifier(),
        CDAClassifier("margin"),
        LogisticCDAClassifier(),
        KernelCDAClassifier("margin"),
    ],
    ids=["distance", "margin", "logistic", "kernel"],
)


def held_out_auc(model, X, y, n_rows):
    model = clone(model).fit(X[:n_rows], y[:n_rows])
    return roc_auc_score(y[n_rows:], model.decision_function(X[n_rows:]))


def strong_among_faint(seed):
    """Six features hold the signal, and 300 in a far smaller unit only noise."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(2300, 306)) * np.r_[np.ones(6), 0.003 * 4 ** random.random(300)]
    return X, X[:, :6].sum(axis=1) + random.logistic(size=len(X)) > 0, random


@each_model
@pytest.mark.parametrize("seed", range(3))
def test_faint_noise_is_not_inflated(model, seed):
    X, y, _ = strong_among_faint(seed)
    assert held_out_auc(model, X, y, 300) > held_out_auc(model, X[:, :6], y, 300) - 0.02


@each_form
@pytest.mark.parametrize("seed", range(3))
def test_a_faint_feature_with_evidence_is_heard_alone(form, seed):
    X, y, random = strong_among_faint(seed)
    X[:, 100] = 1e-3 * (random.random(len(y)) < np.where(y, 0.6, 0.1))
    scales = LogisticCDAClassifier().fit(form(X[:300]), y[:300]).feature_scales_
    assert_array_equal(np.flatnonzero(scales != 1), [100])
    assert scales[100] > 1000


@each_form
def test_a_baseline_that_tells_only_beside_another_feature_is_heard(form):
    X = np.random.default_rng(0).normal(size=(2500, 120))
    y = X[:, 0] > 0
    X[:, 0] = 50 * (X[:, 0] + X[:, 1]) + 20
    assert held_out_auc(LogisticCDAClassifier(), form(X), y, 500) > 0.98


def meter_readings(seed, n_classes=2):
    """A large feature tells, and so does the difference of two small ones, but neither alone."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(2400, 30))
    score = X[:, 0] + 2 * X[:, 1] + 0.3 * random.normal(size=len(X))
    X[:, 1] = X[:, 2] + 0.15 * X[:, 1]
    X[:, 0] *= 200
    return X + 3, np.digitize(score, np.quantile(score, np.arange(1, n_classes) / n_classes))


@each_form
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model", [CDAClassifier("margin"), LogisticCDAClassifier()], ids=["margin", "logistic"]
)
def test_features_that_tell_only_together_are_heard_in_a_short_table(model, n_classes, seed, form):
    X, y = meter_readings(seed, n_classes)
    scaled = held_out_score(clone(model).set_params(standardize=True), X, y)
    assert held_out_score(clone(model), form(X), y) > scaled - 0.01


@pytest.mark.parametrize("seed", range(4))
def test_weights_neither_hide_nor_invent_what_features_say_together(seed):
    X, y, random = strong_among_faint(seed)
    weights = np.where(y[:400], 5e3, 1e3) * random.uniform(0.5, 1.5, 400)
    faint = LogisticCDAClassifier().fit(X[:400, :30], y[:400], weights).feature_scales_
    assert np.median(faint[6:]) == np.median(faint[:6])
    X, y = meter_readings(seed)
    weights = np.where(y[:400], 5e3, 1e3) * random.uniform(0.5, 1.5, 400)
    joint = LogisticCDAClassifier().fit(X[:400], y[:400], weights).feature_scales_
    assert np.median(joint[1:]) > 100 * joint[0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("decay", [0.45, 0.6])
def test_the_last_principal_components_are_not_inflated(decay, seed):
    random, spread = np.random.default_rng(seed), np.arange(1, 71) ** -decay
    X = random.normal(size=(2200, 70)) * spread
    y = 3 * X[:, :8] @ random.choice([-1, 1], 8) + random.logistic(size=len(X)) > 0
    as_given = held_out_auc(LogisticCDAClassifier(standardize=False), X, y, 120)
    assert held_out_auc(LogisticCDAClassifier(), X, y, 120) > as_given - 0.01


def test_faint_evidence_does_not_keep_units_that_say_nothing():
    kept = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        Z = random.normal(size=(100, 40))
        y = Z @ random.normal(size=40) / 4 + random.logistic(size=100) > 0
        X = Z * 1000 ** random.random(40)
        spreads = LogisticCDAClassifier().fit(X, y).feature_scales_ * X.std(axis=0)
        kept += spreads.max() > 2 * spreads.min()
    assert kept <= 5


def test_features_that_tell_only_together_are_heard_in_a_tall_table():
    X = np.random.default_rng(0).normal(size=(3000, 12))
    y = X[:, 1] * X[:, 2] + 0.15 * X[:, 0] > 0
    X[:, 0] *= 300
    assert held_out_auc(KernelCDAClassifier("margin"), X, y, 1000) > 0.9


@each_model
def test_flags_are_heard_among_many_features_of_mixed_units(model):
    random = np.random.default_rng(0)
    flags = random.random((3000, 4)) < 0.35
    y = 3 * (flags @ [1, 1, -1, -1]) + random.logistic(size=3000) > 0
    X = np.c_[random.normal(size=(3000, 150)) * np.geomspace(2, 25, 150), flags]
    scaled = make_pipeline(StandardScaler(), clone(model).set_params(standardize=False))
    assert held_out_auc(model, X, y, 1500) > max(0.8, held_out_auc(scaled, X, y, 1500) - 0.02)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n_rows", "n_words"), [(1000, 800), (9000, 400)])
def test_the_commonest_words_of_long_documents_keep_their_weight(n_rows, n_words, seed):
    random, y = np.random.default_rng(seed), np.arange(n_rows + 1400) % 2
    rates = random.lognormal(0, 0.3, (2, n_words)) / np.arange(2, n_words + 2) ** 1.1
    rates /= rates.sum(axis=1, keepdims=True)
    X = sparse.csr_array(random.poisson(rates[y] * random.lognormal(3.5, 1.6, (len(y), 1))))
    peer = held_out_auc(LogisticRegression(max_iter=1000), X, y, n_rows)
    assert held_out_auc(LogisticCDAClassifier(), X, y, n_rows) > peer - 0.015


@pytest.mark.parametrize("model", [CDAClassifier("margin"), KernelCDAClassifier(), LFDA(2)])
def test_each_targets_labels_judge_the_units(model):
    X, y, _ = strong_among_faint(0)
    X, Y = X[:300], np.c_[y, X[:, 6:].sum(axis=1) > 0][:300]
    alone = [clone(model).fit(X, column).feature_scales_ for column in Y.T]
    assert (alone[0] == 1).all()
    assert np.median(alone[1][6:]) > 50 * np.median(alone[1][:6])
    if not isinstance(model, LFDA):
        assert_allclose([own.feature_scales_ for own in fit_many(model, X, Y)], alone)


@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_the_unit_of_the_weights_does_not_change_the_evidence(unit):
    X, y, random = strong_among_faint(0)
    weights = unit * random.uniform(1, 2, 300)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "sample_weight")
        model = CDAClassifier().fit(X[:300].astype(np.float32), y[:300], weights)
    assert (model.feature_scales_ == 1).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", [CDAClassifier(), LogisticCDAClassifier()])
def test_a_tall_table_is_evened_though_its_largest_features_tell_most(model, seed):
    random = np.random.default_rng(seed)
    amounts, flags = random.normal(size=(4000, 4)), random.random((4000, 36)) < 0.3
    y = 2 * amounts.sum(axis=1) + flags @ random.normal(size=36) + random.logistic(size=4000) > 0
    X = np.c_[amounts * [3, 10, 30, 100], flags]
    scaled = held_out_auc(clone(model).set_params(standardize=True), X, y, 1500)
    assert held_out_auc(clone(model), X, y, 1500) > scaled - 0.01


@pytest.mark.parametrize("seed", range(4))
def test_features_that_together_part_only_the_less_clear_classes_are_heard(seed):
    X = np.random.default_rng(seed).normal(size=(2400, 30))
    y = np.where(X[:, 0] > 0.4, 0, 1 + (X[:, 1] > 0))
    X[:, 0], X[:, 1] = 200 * X[:, 0], X[:, 2] + 0.15 * X[:, 1]
    scaled = held_out_score(LogisticCDAClassifier(standardize=True), X, y)
    assert held_out_score(LogisticCDAClassifier(), X, y) > scaled - 0.01


@pytest.mark.parametrize("seed", range(4))
def test_the_evidence_of_far_rows_does_not_keep_the_units(seed):
    random = np.random.default_rng(seed)
    flags, noise = random.random((8000, 30)) < 0.16, random.normal(size=(8000, 30))
    y = flags @ random.choice([-0.6, 0.6], 30) + random.logistic(size=8000) > 4
    X = np.c_[noise * np.geomspace(1e4, 1, 30), flags]
    far = y & (random.random(8000) < 0.25)
    X[far, 0] = random.uniform(2e6, 6e6, far.sum())
    scaled = held_out_auc(LogisticCDAClassifier(standardize=True), X, y, 2000)
    assert held_out_auc(LogisticCDAClassifier(), X, y, 2000) > scaled - 0.02


@pytest.mark.parametrize("seed", range(4))
def test_flags_that_alone_tell_are_not_dulled_by_slightly_larger_noise(seed):
    random = np.random.default_rng(seed)
    flags, noise = random.random((4000, 20)) < 0.16, random.normal(size=(4000, 180))
    signal = flags @ random.normal(size=20)
    y = 1.5 * signal / signal.std() + random.logistic(size=4000) > np.median(signal)
    X = np.c_[noise * np.where(np.arange(180) < 10, 1000, 1.1), flags]
    scaled = held_out_auc(LogisticCDAClassifier(standardize=True), X, y, 600)
    assert held_out_auc(LogisticCDAClassifier(), X, y, 600) > scaled - 0.01
