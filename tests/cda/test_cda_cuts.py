"""The operating point against every cut."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013

from cda_oracle import best_cut, every_cut, score_of
from centroda import CDAClassifier, _core

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

SHAPES = {
    "smooth": lambda q, random: q,
    "ties": lambda q, random: np.round(q * random.choice([0.5, 2, 50])),
    "outliers": lambda q, random: np.where(random.random(len(q)) < 0.01, q * 1e30, q),
    "every magnitude": lambda q, random: np.sign(q) * np.exp(np.clip(150 * q, -700, 700)),
    "neighbouring floats": lambda q, random: 1 + np.round(3 * q) * 2.0**-52,
    "subnormal": lambda q, random: np.round(30 * q) * 5e-324,
    "range overflows": lambda q, random: np.tanh(q) * 1.7e308,
}


def operating_point(q, positive, weights=None):
    return _core.operating_point(q, positive.astype(np.uint8), weights)


@st.composite
def projections(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([2, 3, 10, 24, 25, 100, 1000, 5000, 40_000]))
    positive = random.random(n) < draw(st.sampled_from([0.5, 0.1, 0.001, 0.99]))
    positive[:2] = True, False
    q = random.normal(size=n) + draw(st.sampled_from([0, 1, -1, -10, 10])) * (positive - 0.5)
    weights = draw(
        st.sampled_from([None, random.integers(1, 5, n) * 1.0, np.exp(3 * random.normal(size=n))])
    )
    return q, positive, weights, random


@pytest.mark.parametrize("shape", SHAPES)
@settings(seeded, max_examples=40)
@given(case=projections())
def test_operating_point_scores_as_well_as_every_cut(shape, case):
    q, positive, weights, random = case
    q = SHAPES[shape](q, random)
    assume(q.min() < q.max())
    threshold, score = operating_point(q, positive, weights)
    weights = 1.0 if weights is None else weights
    sides = [np.sum(weights * side) for side in (positive, ~positive)]
    rounding = 1e-13 * max(sides) / min(sides) + 2e-12  # the errors are differences of sums
    assert score <= 1
    assert score == approx(every_cut(q, positive, weights)[2].max(), abs=rounding)
    assert score == approx(score_of(q > threshold, positive, weights), abs=rounding)


@seeded
@given(st.lists(st.tuples(st.integers(-20, 20), st.booleans(), st.integers(0, 3)), max_size=60))
def test_threshold_is_the_midpoint_of_the_middle_best_cut(rows):
    rows = [(-3, True, 1), (4, False, 1), *rows]
    q, positive, counts = (np.array(column) for column in zip(*rows, strict=True))
    repeated = np.repeat(q, counts) * 1.0, np.repeat(positive, counts)
    expected = best_cut(*repeated, 1.0)
    assert operating_point(*repeated) == approx(expected)
    assert operating_point(q * 1.0, positive, counts * 1.0) == approx(expected)


@pytest.mark.parametrize("lightness", [1, 1e-6, 1e-20])
def test_rounding_never_hides_a_clean_cut_beside_a_light_class(lightness):
    random = np.random.default_rng(0)
    positive = np.arange(2000) < 3
    for _ in range(20):
        q = random.random(2000) + 2 * positive
        weights = np.exp(3 * random.normal(size=2000)) * np.where(positive, lightness, 1)
        assert operating_point(q, positive, weights)[1] == 1
        model = CDAClassifier().fit(q[:, None], positive, weights)
        assert model.history_[0].stop_reason == "perfect_score"
        assert model.score(q[:, None], positive) == 1


def test_equal_values_are_all_called_negative():
    positive = np.arange(50) < 10
    expected = score_of(np.zeros(50, bool), positive)
    assert operating_point(np.full(50, 7.0), positive) == approx((7, expected))


@pytest.mark.parametrize("shape", ["smooth", "ties"])
@settings(seeded, max_examples=25)
@given(case=projections())
def test_float32_fit_on_one_feature_finds_the_best_cut(shape, case):
    q, positive, _, random = case
    X = SHAPES[shape](q, random).astype(np.float32)[:, None]
    difference = X[positive].mean() - X[~positive].mean()
    assume(abs(difference) > 1e-2)
    model = CDAClassifier(max_iter=0).fit(X, positive)
    best = every_cut(np.sign(difference) * X[:, 0], positive, 1.0)[2].max()
    assert model.history_[0].scores == approx([best], abs=1e-4)
    assert score_of(model.predict(X), positive) == approx(best, abs=1e-4)
