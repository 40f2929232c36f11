"""Distance weighting: the trainer against NumPy, its searches, and its history."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer

from cda_cases import assert_identical, blobs
from cda_oracle import best_cut, distance_cda, score_of, standardised
from centroda import CDAClassifier


def training_score(model, X, y):
    return score_of(model.predict(X) == 1, y == 1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("shape", "arguments"),
    [
        ((300, 8, 2), {}),
        ((300, 8, 2), {"max_iter": 0}),
        ((300, 8, 2), {"standardize": False, "tol": 0, "max_iter": 25}),
        ((200, 5, 3), {"coding": "ovr", "max_iter": 12}),
        ((240, 17, 4), {"standardize": True, "max_iter": 12}),
        ((400, 120, 2), {"max_iter": 15}),
        ((60, 400, 3), {}),
    ],
    ids=str,
)
def test_trainer_follows_the_numpy_version(shape, arguments, weighted):
    X, y = blobs(*shape)
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y)) if weighted else np.ones(len(y))
    model = CDAClassifier(**arguments).fit(X, y, weights if weighted else None)
    Z, mean, scale = standardised(X, weights, model.standardize)
    for problem, signs in enumerate(model.code_.toarray()[y].T):
        own = signs != 0
        w, b, scores, angles = distance_cda(
            Z[own], signs[own] > 0, weights[own], model.max_iter, model.tol
        )
        assert_allclose(model.history_[problem].scores, scores, atol=1e-10)
        assert_allclose(model.history_[problem].angles, angles, atol=1e-7)
        assert_allclose(model.coef_[problem], w * scale, atol=1e-7)
        assert_allclose(model.intercept_[problem], b - w * scale @ mean, atol=1e-7)
        assert model.n_iter_[problem] == len(scores)


@pytest.mark.parametrize("search", ["fibonacci", "bayes"])
@pytest.mark.parametrize("n_null", [0, 50])
@pytest.mark.parametrize("seed", range(3))
def test_the_model_is_the_best_rotation_and_beats_cdb0(search, n_null, seed):
    X, y = blobs(600, 10, 2, seed=seed)
    model = CDAClassifier(search=search, n_null=n_null).fit(X, y)
    (history,) = model.history_
    assert training_score(model, X, y) == pytest.approx(history.scores.max())
    assert history.scores.max() > history.scores[0] + 0.02
    assert history.angles[0] == 0
    assert np.abs(history.angles).max() <= 90


@pytest.mark.parametrize("search", ["fibonacci", "bayes"])
def test_in_a_plane_each_search_comes_near_the_best_angle(search):
    random = np.random.default_rng(0)
    y = np.arange(1000) % 2
    X = random.normal(size=(1000, 2)) @ [[1, 0.9], [0, 0.4]] + np.outer(y, [1, 0])
    angles = np.radians(np.arange(360))
    best = max(best_cut(X @ [np.cos(a), np.sin(a)], y == 1, 1.0)[1] for a in angles)
    model = CDAClassifier(search=search).fit(X, y)
    assert model.history_[0].scores[0] < best - 0.05
    assert training_score(model, X, y) > best - 0.005


def test_the_searches_differ_but_are_equally_accurate():
    X, y = load_breast_cancer(return_X_y=True)
    first, second = (
        CDAClassifier(search=search).fit(X[::2], y[::2]) for search in ("fibonacci", "bayes")
    )
    assert first.history_[0].angles[1] != second.history_[0].angles[1]
    assert min(first.score(X[1::2], y[1::2]), second.score(X[1::2], y[1::2])) > 0.93


def test_folds_of_one_row_average_the_leave_one_out_operating_points():
    X, y = blobs(40, 4, 2)
    model = CDAClassifier(n_folds=40, max_iter=0).fit(X, y)
    q = X @ model.coef_[0]
    points = [best_cut(np.delete(q, row), np.delete(y, row) == 1, 1.0) for row in range(40)]
    found = -model.intercept_[0], model.history_[0].scores[0]
    assert_allclose(found, np.mean(points, axis=0))


@pytest.mark.parametrize("n_folds", [2, 5, 1000])
@pytest.mark.parametrize("n_positive", [1, 2, 3])
def test_folds_cope_with_a_class_smaller_than_their_number(n_folds, n_positive):
    X, _ = blobs(40, 3)
    y = np.arange(40) < n_positive
    X[y] += 20
    assert CDAClassifier(n_folds=n_folds).fit(X, y).score(X, y) == 1


def test_random_state_seeds_the_folds_and_none_is_a_fixed_seed():
    X, y = blobs(300)

    def fit(random_state):
        return CDAClassifier(n_folds=5, n_null=20, random_state=random_state).fit(X, y)

    assert_identical(fit(None), fit(None))
    assert_identical(fit(3), fit(3))
    assert_identical(fit(np.random.default_rng(3)), fit(np.random.default_rng(3)))
    assert not np.array_equal(fit(3).intercept_, fit(4).intercept_)


def test_null_check_never_lowers_a_score_and_sometimes_raises_one():
    gains, p_values = [], []
    for seed, max_iter in itertools.product(range(8), (1, 2, 50)):
        X, y = blobs(200, 5, 2, seed=seed)
        plain = CDAClassifier(max_iter=max_iter).fit(X, y)
        checked = CDAClassifier(max_iter=max_iter, n_null=100).fit(X, y)
        assert plain.history_[0].p_value is None
        assert training_score(checked, X, y) == pytest.approx(checked.history_[0].scores.max())
        gains.append(training_score(checked, X, y) - training_score(plain, X, y))
        p_values.append(checked.history_[0].p_value)
    assert min(gains) >= 0
    assert max(gains) > 0
    assert_allclose(p_values, np.round(p_values, 2))
    assert min(p_values) == 0
    assert max(p_values) < 0.5


@pytest.mark.parametrize(
    ("data", "arguments", "reason", "n_iter"),
    [
        (blobs(300, 6, 2), {"max_iter": 0}, "max_iter", 1),
        (blobs(300, 6, 2), {"max_iter": 20, "tol": 0}, "max_iter", 21),
        (blobs(300, 6, 2), {"tol": 1}, "converged", 10),
        (blobs(300, 6, 2, gap=100), {}, "perfect_score", 1),
        (blobs(300, 1, 2), {}, "no_direction", 1),
        (blobs(300, 6, 2), {"weighting": "margin", "max_iter": 0}, "max_iter", 1),
        (blobs(300, 6, 2), {"weighting": "margin", "max_iter": 2, "tol": 0}, "max_iter", 3),
        (blobs(300, 6, 2), {"weighting": "margin", "tol": 1}, "converged", 2),
    ],
)
def test_each_stop_has_its_reason(data, arguments, reason, n_iter):
    model = CDAClassifier(**arguments).fit(*data)
    assert (model.history_[0].stop_reason, model.n_iter_.tolist()) == (reason, [n_iter])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(4))
def test_a_perfect_score_is_seen_through_the_rounding_of_weights(dtype, seed):
    X, y = blobs(300, 6, 2, gap=100)
    weights = np.random.default_rng(seed).random(300)
    (history,) = CDAClassifier().fit(X.astype(dtype), y, weights).history_
    assert history.stop_reason == "perfect_score"
    assert history.scores == pytest.approx([1], abs=1e-12)


def test_history_is_a_sequence_by_problem():
    model = CDAClassifier().fit(*blobs(200, 6, 4))
    history = model.history_
    assert [len(problem.scores) for problem in history] == model.n_iter_.tolist()
    assert [len(problem.angles) for problem in history[1::2]] == model.n_iter_[1::2].tolist()
    assert_allclose(history[-1].scores, history[np.int64(5)].scores)
    with pytest.raises(IndexError):
        history[6]
