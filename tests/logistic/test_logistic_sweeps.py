"""Large fits step on samples of the rows in doubt, and must still reach the optimum of all rows."""

import _thread
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from centroda import CDAClassifier, LogisticCDAClassifier
from swept_cases import assert_near_optimum, least_objective, objective, tall

pytestmark = pytest.mark.filterwarnings("error", "ignore:'C' was deprecated")  # in the oracle
C = 1.0


def with_optimum(X, y, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    return X, y, weights, least_objective(X, y, weights, C, tol=1e-7)


@pytest.fixture(scope="module")
def plain():
    X, y = tall(6)
    return with_optimum(np.float32(np.float16(X)), y)


def sorted_by_class():
    X, y = tall(6)
    return X[np.argsort(y)], np.sort(y)


def drifting_along_the_file():
    X, y = tall(6)
    order = np.argsort(X[:, 0])
    return X[order], y[order]


def rare_classes():
    return tall(6, shares=[0.7, 0.2, 0.09, 0.009, 0.001, 0])


def a_few_rows_hold_most_weight():
    X, y = tall(6)
    return X, y, np.random.default_rng(0).lognormal(0, 2, len(y)) * (np.arange(len(y)) % 5 > 0)


def a_tenth_of_the_labels_wrong():
    X, y = tall(6, gap=8)
    y[::10] = np.roll(y[::10], 1)
    return X, y


def no_signal():
    return tall(6, gap=0)


def separable():
    return tall(6, gap=15)


def many_classes():
    return tall(80, 6000, 40, gap=6)


def two_classes_one_rare():
    return tall(2, 110_000, 128, shares=[0.995, 0.005])


@pytest.mark.parametrize(
    "case",
    [
        sorted_by_class,
        drifting_along_the_file,
        rare_classes,
        a_few_rows_hold_most_weight,
        a_tenth_of_the_labels_wrong,
        no_signal,
        separable,
        many_classes,
        two_classes_one_rare,
    ],
)
def test_a_default_fit_is_near_the_optimum_of_all_rows(case):
    X, y, weights, least = with_optimum(*case())
    assert_near_optimum(LogisticCDAClassifier(C=C).fit(X, y, weights), X, y, weights, least)


@pytest.mark.parametrize("form", [np.asfortranarray, np.float64, np.float16, sparse.csr_array])
@pytest.mark.parametrize("megabytes", [1024, 2])
def test_each_form_and_budget_reaches_it(plain, form, megabytes):
    X, y = plain[:2]
    with config_context(working_memory=megabytes):
        assert_near_optimum(LogisticCDAClassifier(C=C).fit(form(X), y), *plain)


def test_a_few_reads_of_all_rows_get_nearer_than_without_samples(plain):
    X, y, weights, least = plain
    with pytest.warns(ConvergenceWarning):  # a tol of 0 takes no samples
        models = [LogisticCDAClassifier(C=C, tol=tol, max_iter=3).fit(X, y) for tol in (1e-4, 0)]
    sampled, whole = (objective(model, X, y, weights, C) - least for model in models)
    assert sampled < whole / 1.5


@pytest.mark.parametrize("max_iter", [1, 2, 3])
def test_the_gap_holds_where_max_iter_cuts_the_fit_short(plain, max_iter):
    X, y, weights, least = plain
    with pytest.warns(ConvergenceWarning):
        model = LogisticCDAClassifier(C=C, max_iter=max_iter).fit(X, y)
    assert model.objective_ == pytest.approx(objective(model, X, y, weights, C), rel=1e-4)
    assert model.objective_ - model.gap_ <= least


@pytest.mark.parametrize("megabytes", [1024, 1])
@pytest.mark.parametrize("alpha", [3, 300, 1e4, 1e6, 1e9])
def test_a_strong_penalty_gives_the_predictions_of_its_optimum(alpha, megabytes):
    X, _ = tall(40, 10_000, gap=0)
    y = np.arange(len(X)) % 40
    X += np.random.default_rng(0).normal(0, 0.2, (40, 64))[y]
    exact = LogisticCDAClassifier(alpha=alpha, tol=1e-9).fit(np.float64(X), y)
    with config_context(working_memory=megabytes):
        model = LogisticCDAClassifier(alpha=alpha).fit(X, y)
    assert np.mean(model.predict(X) == exact.predict(X)) > 0.97


@pytest.mark.parametrize("gap", [0.02, 0.1])
def test_a_faint_signal_is_gained_although_it_is_within_tol(gap):
    X, y, weights, least = with_optimum(*tall(6, 100_000, 32, gap=gap))
    at_zero = -np.bincount(y) @ np.log(np.bincount(y) / len(y))
    reached = objective(LogisticCDAClassifier(C=C).fit(X, y), X, y, weights, C)
    assert reached - least < 0.02 * (at_zero - least)


def test_a_warm_start_saves_iterations_and_a_wrong_one_does_no_harm(plain):
    X, y = plain[:2]
    model = LogisticCDAClassifier(C=C, warm_start=True).fit(X, y)
    cold = model.n_iter_[0]
    assert model.fit(X, y).n_iter_[0] < cold
    assert_near_optimum(model.fit(100 * X, (y + 1) % 6).fit(X, y), *plain)


@pytest.mark.parametrize("coding", ["ovo", "ovr"])
def test_margin_problems_that_share_a_sample_reach_their_optima(coding):
    X, y = tall(5, 70_000, 128, shares=[0.5, 0.3, 0.15, 0.04, 0.01])
    sampled = CDAClassifier("margin", coding=coding).fit(X, y)
    exact = CDAClassifier("margin", coding=coding, tol=1e-6, max_iter=500).fit(X, y)
    assert sampled.objective_ - sampled.gap_ <= exact.objective_ < sampled.objective_
    assert sampled.objective_ < 1.01 * exact.objective_
    assert [len(own.scores) for own in sampled.history_] == sampled.n_iter_.tolist()


@pytest.mark.parametrize("alpha", [0.3, 30])
def test_a_pair_of_rare_classes_under_a_strong_penalty_keeps_its_boundary(alpha):
    X, y = tall(4, 80_000, 128, shares=[0.6, 0.398, 0.001, 0.001])
    sampled, exact = (
        CDAClassifier("margin", alpha=alpha, tol=tol).fit(X, y) for tol in (1e-3, 1e-6)
    )
    sides = [X @ model.coef_.T + model.intercept_ > 0 for model in (sampled, exact)]
    assert np.mean(sides[0] == sides[1], axis=0).min() > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_separable_sides_with_a_few_huge_weights_end_near_their_optimum(seed):
    X, y = tall(2, 220_000, 64, gap=8, shares=[0.98, 0.02], seed=seed)
    weights, random = np.ones(len(y)), np.random.default_rng(seed)
    weights[random.choice(len(y), 20)] = 1e6
    sampled, exact = (
        CDAClassifier("margin", alpha=1e-3, tol=tol, max_iter=300).fit(X, y, weights)
        for tol in (1e-3, 1e-6)
    )
    assert sampled.objective_ < 1.03 * exact.objective_
    assert sampled.objective_ - sampled.gap_ <= exact.objective_


def test_sides_with_one_centroid_are_reported():
    X, _ = tall(2, 55_000, 128)
    with pytest.warns(UserWarning, match="same centroid"):
        model = CDAClassifier("margin").fit(np.vstack([X, X]), np.repeat([0, 1], len(X)))
    assert not model.coef_.any()


@pytest.mark.parametrize(
    ("model", "shape", "form"),
    [
        (LogisticCDAClassifier(), (6,), np.asarray),
        (LogisticCDAClassifier(), (6,), sparse.csr_array),
        (LogisticCDAClassifier(), (80, 6000, 40), np.asarray),
        (CDAClassifier("margin"), (5, 70_000, 128), np.asarray),
    ],
)
def test_the_thread_count_changes_no_bit(model, shape, form):
    X, y = tall(*shape)
    one, three = (clone(model).set_params(n_jobs=n).fit(form(X), y) for n in (1, 3))
    assert_array_equal(one.coef_, three.coef_)
    assert (one.objective_, one.gap_) == (three.objective_, three.gap_)


def test_ctrl_c_cuts_the_sweeps_short():
    X, y = tall(1000, 50_000, 100, gap=6)
    model = LogisticCDAClassifier(alpha=1e-9, tol=1e-5, max_iter=10**6, n_jobs=2)
    timer = threading.Timer(0.5, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
    finally:
        timer.cancel()
    assert not hasattr(model, "coef_")
