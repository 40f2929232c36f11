"""Codes, hinge decoding, the temperature and priors."""

import copy
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score

from cda_cases import assert_identical, blobs, each_estimator, each_weighting
from cda_oracle import cross_entropy, hinge_losses, linked
from cda_oracle import logits as expected_logits
from centroda import CDAClassifier

CODE = np.array([[1, 1, 0, -1], [1, -1, 1, 0], [-1, 0, -1, 1], [-1, 1, 1, 0]])


def uneven(n_rows, n_classes):
    X, y = blobs(n_rows, 5, n_classes)
    kept = (y > 0) | (np.arange(n_rows) % 5 == 0)
    return X[kept], y[kept]


@each_weighting
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("n_classes", "coding"), [(2, "ovo"), (4, "ovo"), (4, "ovr"), (4, CODE), (11, "ovo")]
)
def test_decoding_follows_numpy(weighting, form, n_classes, coding):
    X, y = uneven(600, n_classes)
    priors = np.arange(1, n_classes + 1)
    model = CDAClassifier(weighting, coding=coding, priors=priors, max_iter=5).fit(X, y)
    logits = expected_logits(model, X)
    expected = logits[:, 1] - logits[:, 0] if n_classes == 2 else logits
    assert_allclose(model.decision_function(form(X)), expected, atol=1e-9)
    assert_allclose(model.predict_proba(form(X)), softmax(logits, axis=1), atol=1e-9)
    assert_allclose(np.exp(model.predict_log_proba(form(X))), softmax(logits, axis=1), atol=1e-9)
    assert_array_equal(model.predict(form(X)), logits.argmax(axis=1))
    assert_allclose(model.decision_function(form(X[:1])), expected[:1], atol=1e-9)


@each_weighting
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_rows", "n_classes"), [(200, 2), (600, 4), (30_000, 3)])
def test_the_link_minimises_the_smoothed_balanced_cross_entropy(
    weighting, weighted, n_rows, n_classes
):
    X, y = uneven(n_rows, n_classes)
    weights = 1.0 + weighted * (np.arange(len(y)) % 3)
    model = CDAClassifier(weighting).fit(X, y, weights if weighted else None)
    losses = hinge_losses(model, X)

    def error(temperature, tail):
        return cross_entropy(linked(losses, temperature, tail), y, weights)

    best = minimize(lambda v: error(np.exp(v[0]), np.exp(v[1]) * (n_classes > 2)), [0, -1])
    assert error(model.temperature_, model.tail_) <= best.fun + (1e-7 if n_classes == 2 else 4e-3)


@each_estimator
@each_weighting
def test_priors_trade_balanced_for_plain_accuracy(estimator, weighting):
    X, y = uneven(1200, 2)
    train, test = slice(300), slice(300, None)
    equal, empirical = (
        estimator(weighting, priors=priors, gamma=0.01).fit(X[train], y[train])
        if estimator is not CDAClassifier
        else estimator(weighting, priors=priors).fit(X[train], y[train])
        for priors in (None, "empirical")
    )
    for name in ("coef_" if estimator is CDAClassifier else "dual_coef_", "intercept_"):
        assert_array_equal(getattr(empirical, name), getattr(equal, name))
    assert_allclose(equal.priors_, 0.5)
    assert_allclose(empirical.priors_, np.bincount(y[train]) / 300)
    assert empirical.score(X[test], y[test]) > equal.score(X[test], y[test])
    balanced = [balanced_accuracy_score(y[test], m.predict(X[test])) for m in (equal, empirical)]
    assert balanced[0] > balanced[1]


def test_empirical_priors_are_shares_of_the_weight():
    X, y = blobs()
    model = CDAClassifier(priors="empirical").fit(X, y, y + 1)
    assert_allclose(model.priors_, np.array([1, 2, 3]) / 6)


@each_weighting
def test_probabilities_stay_finite_and_agree_far_from_the_data(weighting):
    X, y = blobs(gap=30)
    model = CDAClassifier(weighting).fit(X, y)
    proba = model.predict_proba(X * 1e8)
    assert_allclose(proba.sum(axis=1), 1)
    assert np.isfinite(model.predict_log_proba(X * 1e8)).all()
    assert_array_equal(proba.argmax(axis=1), model.predict(X * 1e8))


def test_named_codes_list_their_problems_in_order():
    X, y = blobs(n_classes=4)
    unit = np.eye(4)
    pairs = np.array([unit[b] - unit[a] for a, b in itertools.combinations(range(4), 2)]).T
    for name, matrix in (("ovo", pairs), ("ovr", 2 * unit - 1)):
        model = CDAClassifier(coding=name).fit(X, y)
        assert model.code_.dtype == np.int8
        assert_array_equal(model.code_.toarray(), matrix)
        for form in (np.asarray, np.ndarray.tolist, sparse.csr_array):
            assert_identical(CDAClassifier(coding=form(matrix)).fit(X, y), model)
    assert CDAClassifier(coding="ovr").fit(X, y > 1).code_.toarray().tolist() == [[-1], [1]]


@each_weighting
def test_a_column_of_a_code_is_the_problem_of_its_merged_classes(weighting):
    X, y = blobs(n_classes=4)
    whole = CDAClassifier(weighting, coding=CODE).fit(X, y)
    merged = CDAClassifier(weighting).fit(X, CODE[y, 0])
    assert_allclose(whole.coef_[0], merged.coef_[0], atol=1e-8)


@each_estimator
@pytest.mark.parametrize(
    ("coding", "message"),
    [
        ([[1, -1], [1, -1], [-1, 1]], "Rows 0 and 1 .* equal"),
        ([[1, 1], [-1, 1], [-1, 0]], "Column 1 .* lacks a -1"),
        ([[1, -1], [-1, -1], [-1, 0]], r"Column 1 .* lacks a \+1"),
        ([[1, -1], [-1, 1], [0, 0]], "Row 2 .* zeros"),
        ([[1, -1], [-1, 1]], "2 rows, but y has 3 classes"),
        ([[1, 2], [-1, 1], [0, -1]], "holds 2"),
        ([[1, np.nan], [-1, 1], [0, -1]], "holds nan"),
        (np.zeros((3, 0)), "0 problems"),
        ([1, -1, 1], "coding="),
        ("ova", "coding='ova'"),
    ],
)
def test_a_bad_code_is_refused(estimator, coding, message):
    with pytest.raises(ValueError, match=message):
        estimator(coding=coding).fit(*blobs())


def test_a_series_of_priors_is_read_by_class():
    labels = pytest.importorskip("pandas").Series(list("abbbcc"))
    model = CDAClassifier(priors=labels.value_counts()).fit(np.arange(6.0)[:, None], labels)
    assert model.priors_ == pytest.approx([1 / 6, 3 / 6, 2 / 6])


def test_a_dict_of_priors_is_read_by_class():
    X, y = blobs()
    names = np.array(["c", "a", "b"])[y]
    model = CDAClassifier(priors={"c": 5, "a": 2, "b": 3, "unseen": 9}).fit(X, names)
    assert_allclose(model.priors_, [0.2, 0.3, 0.5])
    with pytest.raises(ValueError, match=r"no entry for the classes \['c'\]"):
        CDAClassifier(priors={"a": 2, "b": 3}).fit(X, names)


@each_estimator
@pytest.mark.parametrize(
    "classes",
    [
        np.array([3, 2**40, 7], object),
        np.array([b"a", b"b", b"\xff"]),
        np.array([1, 2**64 - 1, 5], np.uint64),
        np.array(["2020-01-01", "2021-06-01", "2022-01-01"], "datetime64[D]"),
        np.array([0.0, 1e300, 2]),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_score_takes_the_labels_that_fit_does(estimator, classes):
    X, y = blobs()
    model = estimator().fit(X, classes[y])
    assert model.score(X, classes[y]) == np.mean(model.predict(X) == classes[y]) > 0.6


def test_score_ignores_missing_labels_without_weight_and_refuses_another_kind():
    X, y = blobs()
    kept = np.arange(len(y)) % 4 > 0
    model = CDAClassifier().fit(X, np.where(kept, y, np.nan), kept)
    assert model.score(X, np.where(kept, y, np.nan), kept) == model.score(X[kept], y[kept])
    with pytest.raises(ValueError, match="text or as numbers"):
        model.score(X, y.astype(str))


def test_coefficients_that_a_user_sets_are_used_or_named():
    X, y = blobs()
    model = CDAClassifier().fit(X, y)
    model.coef_ = np.round(5 * model.coef_)
    expected = model.predict_proba(X)
    for form in (np.ndarray.tolist, np.int64, np.asfortranarray, sparse.csr_array):
        other = copy.copy(model)
        other.coef_ = form(model.coef_)
        assert_allclose(other.predict_proba(X), expected)
    for bad, message in (
        (model.coef_[:, 1:], "coef_ has shape"),
        (model.coef_ * np.nan, "coeffic"),
    ):
        model.coef_ = bad
        with pytest.raises(ValueError, match=message) as refusal:
            model.predict(X)
        assert "X" not in str(refusal.value)
