"""With many classes, one-vs-one `predict` scores only some pairs, and must answer as all do."""

import copy
import functools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cda_oracle import logits
from centroda import CDAClassifier

N_CLASSES = 28


@functools.cache
def fitted(n_classes=N_CLASSES, n_features=12, dtype=np.float64):
    """A model of overlapping classes, and new rows of them."""
    random = np.random.default_rng(0)
    y = np.arange(4 * n_classes + 700) % n_classes
    X = random.normal(size=(n_classes, n_features))[y] + random.normal(size=(len(y), n_features))
    X = (128 + 16 * X).round().astype(dtype)
    return CDAClassifier("margin", max_iter=0).fit(X[700:], y[700:]), X[:700]


def changed(model, **attributes):
    model = copy.copy(model)
    vars(model).update(attributes)
    return model


def assert_predicts_the_largest_decision(model, X):
    assert_array_equal(model.predict(X), model.decision_function(X).argmax(axis=1))


@pytest.mark.parametrize("tail", [0.0, 0.4, 3.0])
@pytest.mark.parametrize("spread", [0, 0.3, 3])
def test_predictions_follow_numpy_under_any_priors(spread, tail):
    model, X = fitted()
    priors = np.exp(spread * np.random.default_rng(1).normal(size=N_CLASSES))
    model = changed(model, priors_=priors / priors.sum(), tail_=tail)
    assert_array_equal(model.predict(X), logits(model, X).argmax(axis=1))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("trained", [np.float32, np.float64])
@pytest.mark.parametrize("given", [np.float32, np.float64, np.uint8])
def test_every_type_layout_and_number_of_rows(given, trained, order):
    model, X = fitted(dtype=trained)
    for n_jobs, n_rows in ((1, 1), (2, 3), (1, 700), (2, 699)):
        rows = np.array(X[:n_rows], given, order=order)
        assert_predicts_the_largest_decision(changed(model, n_jobs=n_jobs), rows)


@pytest.mark.parametrize("noise", [0.1, 1, 30])
def test_pairs_that_contradict_each_other(noise):
    model, X = fitted()
    scores = X @ model.coef_.T + model.intercept_
    shifts = noise * scores.std() * np.random.default_rng(2).normal(size=len(model.intercept_))
    model = changed(model, intercept_=model.intercept_ + shifts)
    assert_array_equal(model.predict(X), logits(model, X).argmax(axis=1))


@pytest.mark.parametrize("share", [0, 0.02, 0.5])
def test_a_tie_goes_to_the_first_class(share):
    model, X = fitted()
    signs, random = np.sign(X[:200] - 128), np.random.default_rng(3)
    coef = random.integers(-1, 2, model.coef_.shape) * (random.random(model.coef_.shape) < share)
    model = changed(model, coef_=coef, intercept_=np.zeros(len(coef)))
    assert_array_equal(model.predict(signs), logits(model, signs).argmax(axis=1))


def test_rows_that_rounding_decides():
    """On the boundary of the last two classes, with rows wide enough to be summed in parts."""
    model, X = fitted(n_classes=29, n_features=2100, dtype=np.float32)  # 9 · 45 + 1 pairs
    labels = model.predict(X)
    a, b = X[labels == 27][:20], X[labels == 28][:20]
    f_a, f_b = (rows @ model.coef_[-1].astype(float) + model.intercept_[-1] for rows in (a, b))
    between = (a + (f_a / (f_a - f_b))[:, None] * (b - a)).astype(np.float32)
    assert set(model.predict(between)) == {27, 28}
    assert_predicts_the_largest_decision(model, between)


def test_pairs_in_another_order_or_with_other_signs():
    model, X = fitted()
    for other in (
        changed(model, code_=-model.code_, coef_=-model.coef_, intercept_=-model.intercept_),
        changed(
            model,
            code_=model.code_[:, ::-1],
            coef_=model.coef_[::-1],
            intercept_=model.intercept_[::-1],
        ),
    ):
        assert_array_equal(other.predict(X), model.predict(X))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_row_that_is_not_finite_is_refused(value):
    model, X = fitted()
    X = X.copy()
    X[333, 5] = value
    with pytest.raises(ValueError, match="333"):
        model.predict(X)


def test_a_pair_of_classes_that_are_ruled_out_is_not_read():
    model, X = fitted()
    rows = X[model.decision_function(X)[:, -2:].max(axis=1).argsort()[:5]]
    coef = model.coef_.copy()
    coef[-1] = np.nan
    assert_array_equal(changed(model, coef_=coef).predict(rows), model.predict(rows))
