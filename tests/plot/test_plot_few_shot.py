import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

pytest.importorskip("torch", reason="needs the torch extra")
figure = pytest.importorskip("matplotlib.figure")

from centroda.plot import plot_evaluation, plot_training  # noqa: E402
from centroda.torch import Evaluation, TrainingHistory  # noqa: E402

A, B = np.random.default_rng(0).uniform(size=(2, 30))
HISTORY = TrainingHistory(A.tolist(), B.tolist(), {10: 0.5, 20: 0.8, 30: 0.7}, best_episode=20)


@pytest.fixture
def ax():
    axes = figure.Figure(layout="constrained").subplots()
    yield axes
    axes.figure.draw_without_rendering()


@pytest.mark.parametrize(("metric", "values"), [("loss", A), ("accuracy", B)])
def test_the_curve_is_the_mean_of_the_latest_episodes(metric, values, ax):
    assert plot_training(HISTORY, metric=metric, window=4, ax=ax) is ax
    (curve,) = (line for line in ax.lines if line.get_label() == "training")
    expected = [(k, values[max(0, k - 4) : k].mean()) for k in range(1, 31)]
    assert_allclose(curve.get_xydata(), expected)


def test_validation_is_drawn_with_the_kept_weights_marked(ax):
    lines = {line.get_label(): line.get_xydata() for line in plot_training(HISTORY, ax=ax).lines}
    assert_allclose(lines["validation"], list(HISTORY.validation.items()))
    assert_allclose(lines["kept"], [[20, 0.8]])


@pytest.mark.parametrize(
    ("baseline", "tests"),
    [
        (None, {"a": stats.ttest_1samp(A, 0), "$_b_$": stats.ttest_1samp(B, 0)}),
        ("$_b_$", {"a": stats.ttest_rel(A, B)}),
    ],
)
def test_the_bars_are_students_intervals_in_points(baseline, tests, ax):
    assert plot_evaluation(Evaluation({"a": A, "$_b_$": B}), baseline=baseline, ax=ax) is ax
    assert [label.get_text() for label in ax.get_yticklabels()] == list(tests)
    for ends, test in zip(ax.collections[0].get_segments(), tests.values(), strict=True):
        assert_allclose(ends[:, 0] / 100, test.confidence_interval())


@pytest.mark.filterwarnings("error")
def test_one_episode_of_a_head_with_a_long_name_is_a_point(ax):
    plot_evaluation(Evaluation({"a long name " * 20: A[:1]}), ax=ax).figure.draw_without_rendering()
    assert_allclose(ax.lines[0].get_xydata(), [[100 * A[0], 0]])
    assert ax.get_position().width > 0.5


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "TrainingHistory", lambda: plot_training([0.5])),
        (ValueError, "metric='f1'", lambda: plot_training(HISTORY, metric="f1")),
        (ValueError, "window=0", lambda: plot_training(HISTORY, window=0)),
        (ValueError, "no accuracy", lambda: plot_training(TrainingHistory())),
        (TypeError, "Evaluation", lambda: plot_evaluation(HISTORY)),
        (ValueError, "baseline='c'", lambda: plot_evaluation(Evaluation({"a": A}), baseline="c")),
    ],
)
def test_a_wrong_argument_is_named(error, message, call):
    with pytest.raises(error, match=message):
        call()
