import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

figure = pytest.importorskip("matplotlib.figure")

from centroda import LogisticCDAClassifier, cross_validate_many  # noqa: E402
from centroda.plot import plot_generalization, plot_slices  # noqa: E402

TIMES = np.array([-0.1, 0, 0.1, 0.3, 0.4])


def decode(n_slices=5, n_columns=None, **arguments):
    """The classes differ in slices 2 and 3, and only slice 2's model suits both."""
    X, y = np.random.default_rng(0).normal(size=(60, 4, 5)), np.arange(60) % 2
    X[y == 1, 0, 2:4] += 2.5
    X[y == 1, 1, 2:4] += [1, 20]
    y = y if n_columns is None else np.column_stack([np.arange(60) < 30, y])
    return cross_validate_many(LogisticCDAClassifier(), X[..., :n_slices], y, cv=2, **arguments)


@pytest.fixture
def ax():
    axes = figure.Figure(layout="constrained").subplots()
    yield axes
    axes.figure.draw_without_rendering()


@pytest.mark.parametrize("level", [0.05, 0.5])
def test_the_marked_slices_are_those_above_the_threshold(level, ax):
    result = decode(n_permutations=39, scoring="roc_auc")
    assert plot_slices(result, times=TIMES, level=level, ax=ax) is ax
    score, threshold, marks = (line.get_xydata() for line in ax.lines)
    assert_allclose(score, np.c_[TIMES, result.scores.mean(axis=1)])
    assert_array_equal(marks, score[score[:, 1] > threshold[0, 1]])
    best = result.permutation_scores.max(axis=0)
    assert threshold[0, 1] == np.sort(best)[-round(40 * level)]
    band = ax.collections[0].get_paths()[0].vertices
    for time, null in zip(TIMES, result.permutation_scores, strict=True):
        ends = np.unique(band[band[:, 0] == time, 1])
        assert_allclose(ends, np.percentile(null, [50 * level, 100 - 50 * level]))


def test_too_few_permutations_give_no_threshold(ax):
    assert len(plot_slices(decode(n_permutations=18), ax=ax).lines) == 1


def test_the_curve_of_a_matrix_is_its_diagonal(ax):
    result = decode(n_columns=2, features=[[2], [0, 1], [3]], generalize=True)
    plot_slices(result, subset=1, column=1, ax=ax)
    assert_allclose(ax.lines[0].get_ydata(), decode(features=[[0, 1]]).mean_scores[:, 0])


def test_training_slices_are_rows_and_significant_cells_are_outlined(ax):
    result = decode(generalize=True, n_permutations=99)
    assert plot_generalization(result, times=TIMES, level=0.01, ax=ax) is ax
    mesh, across, up = ax.collections
    assert_allclose(mesh.get_array(), result.mean_scores)
    assert np.argwhere(result.corrected_p_values <= 0.01).tolist() == [[2, 2], [2, 3], [3, 3]]
    outline = np.round([*across.get_segments(), *up.get_segments()], 9).reshape(-1, 2)
    corners = {(x, y) for x in (0.05, 0.2, 0.35) for y in (0.05, 0.2, 0.35)} - {(0.05, 0.35)}
    assert set(map(tuple, outline)) == corners
    assert mesh.norm(result.permutation_scores.mean()) == pytest.approx(0.5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("plot", [plot_slices, plot_generalization])
def test_one_slice_can_be_drawn(plot, ax):
    left, right = plot(decode(1, generalize=True, n_permutations=3), ax=ax).get_xlim()
    assert left < 0 < right


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "cross_validate_many, not a ndarray", lambda: plot_slices(decode().scores)),
        (ValueError, "generalize=True", lambda: plot_generalization(decode())),
        (ValueError, "5 rising numbers", lambda: plot_slices(decode(), times=TIMES[1:])),
        (ValueError, "5 rising numbers", lambda: plot_slices(decode(), times=-TIMES)),
        (ValueError, "level=5", lambda: plot_slices(decode(), level=5)),
        (ValueError, "2 columns. Choose", lambda: plot_slices(decode(n_columns=2))),
        (ValueError, "column=2", lambda: plot_slices(decode(n_columns=2), column=2)),
    ],
)
def test_a_wrong_argument_is_named(error, message, call):
    with pytest.raises(error, match=message):
        call()


def test_significant_clusters_are_shaded(ax):
    result = decode(n_permutations=99)
    plot_slices(result, times=TIMES, ax=ax)
    assert (result.cluster_p_values <= 0.05).tolist() == [False, False, True, True, False]
    (shade,) = ax.patches
    assert_allclose(
        shade.get_extents().transformed(ax.transData.inverted()).intervalx, [0.05, 0.35]
    )
    assert "cluster p ≤ 0.05" in ax.get_legend_handles_labels()[1]


@pytest.mark.parametrize("generalize", [False, True])
def test_two_axes_of_slices_are_a_map(generalize, ax):
    X, y = np.random.default_rng(0).normal(size=(60, 4, 2, 5)), np.arange(60) % 2
    X[y == 1, :, 1, 2:4] += 2
    result = cross_validate_many(
        LogisticCDAClassifier(), X, y, n_permutations=99, generalize=generalize
    )
    plot_slices(result, times=TIMES, frequencies=[4, 8], level=0.02, ax=ax)
    mesh, across, up = ax.collections
    assert_allclose(
        mesh.get_array(), cross_validate_many(LogisticCDAClassifier(), X, y).mean_scores
    )
    outline = np.round([*across.get_segments(), *up.get_segments()], 9).reshape(-1, 2)
    assert set(map(tuple, outline)) == {(x, f) for x in (0.05, 0.2, 0.35) for f in (6, 10)}
    assert_array_equal(ax.lines[0].get_xydata(), [[0.1, 8], [0.3, 8]])
    with pytest.raises(ValueError, match="two axes" if generalize else "generalize=True"):
        plot_generalization(result)
