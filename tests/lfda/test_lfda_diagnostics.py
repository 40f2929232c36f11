import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

from centroda import LFDA
from centroda.metrics import covariance_ratio, few_shot_risk_bound
from centroda.plot import plot_embedding
from lfda_oracle import blobs


def covariances(X, y):
    groups = [X[y == label] for label in np.unique(y)]
    within = np.mean([np.cov(rows.T, bias=True) for rows in groups], axis=0)
    return within, np.cov(np.transpose([rows.mean(0) for rows in groups]), bias=True)


@pytest.mark.parametrize("n_features", [2, 9, 60])
def test_the_covariance_ratio_is_its_formula(n_features):
    X, y = blobs((9, 14, 1, 7), n_features)
    V, P = covariances(X, y)
    expected = np.trace(np.linalg.pinv(P, 1e-10) @ V)
    for rows in (X, X * 1e-100, X * 1e100, X + 1e6):
        assert covariance_ratio(rows, y) == pytest.approx(expected)


@pytest.mark.parametrize("n_features", [5, 60])
def test_the_risk_bound_is_its_formula(n_features):
    X, y = blobs((5,) * 8, n_features)
    V, P = covariances(X, y)
    fourth = 4 * np.trace(P) ** 2 + 8 * np.trace(P @ P)
    noise = 8 * (4 / 3) ** 2 * np.trace(V @ V) + 16 * (4 / 3) * np.trace(P @ V)
    expected = 1 - 4 * np.trace(P) ** 2 / (noise + fourth)
    assert few_shot_risk_bound(X, y, n_shot=3) == pytest.approx(expected)
    assert few_shot_risk_bound(X, y, n_shot=3, n_way=3) == pytest.approx(min(1, 2 * expected))
    assert few_shot_risk_bound(X, y, n_shot=3, n_way=100) == 1


@pytest.mark.parametrize("n_shot", [1, 5])
@pytest.mark.parametrize("spread", [0.5, 1.5])
def test_the_risk_bound_holds_in_simulated_episodes(n_shot, spread):
    rng = np.random.default_rng(0)
    deviations = rng.uniform(0.5, 1.5, 40)

    def draw(n_classes, n_rows):
        means = spread * rng.normal(size=(n_classes, 1, 40))
        return means + deviations * rng.normal(size=(n_classes, n_rows, 40))

    X, y = draw(500, 100).reshape(-1, 40), np.repeat(np.arange(500), 100)
    projection = LFDA(30).fit(X, y)  # fitted to other classes than the episodes'
    bound = few_shot_risk_bound(projection.transform(X), y, n_shot=n_shot)

    rows = projection.transform(draw(20_000, n_shot + 1).reshape(-1, 40))
    episodes = rows.reshape(-1, 2, n_shot + 1, 30)
    distances = np.square(episodes[:, :, 1:].mean(2) - episodes[:, :1, 0]).sum(-1)
    margins = distances[:, 1] - distances[:, 0]
    assert np.mean(margins < 0) < bound < 1
    # The bound is Cantelli's inequality on the margin, with its variance rounded up.
    assert margins.var() / np.square(margins).mean() < 1.1 * bound


def test_classes_with_one_mean_have_the_worst_values():
    for X in ([[1.0], [1.0], [1.0], [1.0]], [[0.1], [0.5], [0.2], [0.4]]):
        assert covariance_ratio(X, [0, 0, 1, 1]) == np.inf
        assert few_shot_risk_bound(X, [0, 0, 1, 1], n_shot=1) == 1


def test_diagnostics_refuse_bad_input():
    X, y = blobs((4, 4), 2)
    with pytest.raises(ValueError, match="n_shot=0"):
        few_shot_risk_bound(X, y, n_shot=0)
    with pytest.raises(ValueError, match="NaN"):
        covariance_ratio(X * np.nan, y)


def test_the_plot_draws_each_class_in_the_chosen_components():
    X, y = blobs((4, 6), 3)
    ax, frame = Figure().subplots(), pd.DataFrame(X, columns=list("abc"))
    assert plot_embedding(frame, np.array(["u", "v"])[y], components=(2, 0), ax=ax) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("c", "a")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["u", "v"]
    for label, points in enumerate(ax.collections):
        assert_array_equal(points.get_offsets(), X[y == label][:, [2, 0]])
    with pytest.raises(ValueError, match="from 0 to 2"):
        plot_embedding(X, y, components=(0, 3), ax=ax)


def test_one_component_is_drawn_as_histograms():
    ax = plot_embedding(*blobs((4, 6), 1), ax=Figure().subplots())
    assert [sum(bars.datavalues) for bars in ax.containers] == [4, 6]
