import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from centroda import CDAClassifier, KernelCDAClassifier
from centroda.plot import plot_projections, plot_rotations, plot_scores, plot_weights

figure = pytest.importorskip("matplotlib.figure")

X, y = load_wine(return_X_y=True)
y = np.array(["a", "b", "c"])[y]
PLANE = X[:, [12, 10]]  # a thousandfold apart in scale


@pytest.fixture(scope="module")
def model():
    return CDAClassifier().fit(PLANE, y)


@pytest.fixture
def ax():
    axes = figure.Figure(figsize=(4, 3)).subplots()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="raw", dpi=30)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def distances(line, w, b):
    """|w·x + b| at the two ends of a line as it is drawn."""
    ends = (line.get_transform() - line.axes.transData).transform([[0, 0], [1, 1]])
    return np.abs(ends @ w + b) / (PLANE @ w).std()


def test_scores_are_the_history_with_the_kept_rotation_marked(model, ax):
    assert plot_scores(model, ax=ax) is ax
    assert legend(ax) == ["b against a", "c against a", "c against b"]
    for line, record in zip(ax.lines, model.history_, strict=True):
        assert_array_equal(line.get_ydata(), record.scores)
        assert record.scores[line.get_markevery()] == record.scores.max()


def test_the_scores_of_many_problems_are_thinned(ax):
    plot_scores(CDAClassifier(max_iter=1).fit(X, np.arange(len(X)) % 25), ax=ax)
    assert (len(ax.lines), ax.get_title(), ax.get_legend()) == (200, "200 of 300 problems", None)


@pytest.mark.parametrize(
    ("estimator", "rows"),
    [
        (CDAClassifier(), X),
        (CDAClassifier("margin"), sparse.csr_array(X)),
        (KernelCDAClassifier(), X),
        (KernelCDAClassifier(n_landmarks=30), X),
        (KernelCDAClassifier(kernel="precomputed"), rbf_kernel(scale(X))),
    ],
)
def test_the_operating_point_splits_the_histograms_as_the_model_predicts(estimator, rows, ax):
    labels = np.where(X[:, 2] > 2.5, "high", "low")
    labels[::7] = "high"
    predicted = estimator.fit(rows, labels).predict(rows)
    edges = -estimator.intercept_[0] + np.array([-1e3, 0, 1e3])
    assert plot_projections(estimator, rows, labels, bins=edges, ax=ax) is ax
    assert ax.lines[0].get_xdata()[0] == edges[1]
    for patch, name in zip(ax.patches, ["high", "low"], strict=True):
        low = (predicted[labels == name] == "low").mean()
        assert_allclose(patch.get_data().values, [1 - low, low])


def test_projections_leave_out_the_classes_outside_the_problem(model, ax):
    plot_projections(model, PLANE, y, problem=("c", "b"), ax=ax)
    q = PLANE[y != "a"] @ model.coef_[2]
    assert legend(ax) == ["b", "c", "operating point"]
    assert_allclose(ax.patches[0].get_data().edges[[0, -1]], [q.min(), q.max()])


@pytest.mark.parametrize("options", [{}, {"weighting": "margin", "alpha": "auto"}, {"n_null": 20}])
def test_rotations_run_from_cdb0_to_the_model_beside_lda(options, ax):
    model = CDAClassifier(**options).fit(PLANE, y)
    assert plot_rotations(model, PLANE, y, ax=ax) is ax
    lines = {line.get_label(): line for line in ax.lines}
    start = CDAClassifier(model.weighting, alpha=model.alpha_ or 1, max_iter=0).fit(PLANE, y)
    lda = LinearDiscriminantAnalysis(solver="lsqr", priors=[0.5, 0.5])
    lda.fit(PLANE[y != "c"], y[y != "c"])
    for name, source in {"CDB0": start, "CDA": model, "LDA": lda}.items():
        assert distances(lines[name], source.coef_[0], source.intercept_[0]).max() < 1e-4
    first = CDAClassifier(model.weighting, alpha=model.alpha_ or 1, max_iter=1).fit(PLANE, y)
    assert distances(lines["rotations"], first.coef_[0], first.intercept_[0]).max() < 1e-4
    assert sum(len(points.get_offsets()) for points in ax.collections) == (y != "c").sum()


def test_rotations_take_sparse_rows_weights_and_a_constant_feature(ax):
    rows, weights = sparse.csr_array(PLANE * [1, 0]), np.arange(len(y)) % 2
    model = CDAClassifier(coding="ovr").fit(rows, y, weights)
    plot_rotations(model, rows, y, sample_weight=weights, ax=ax)
    assert legend(ax) == ["b, c", "a", "CDB0", "CDA", "LDA"]
    assert sum(len(points.get_offsets()) for points in ax.collections) == weights.sum()


def test_bars_are_the_largest_weights_under_the_frames_names(ax):
    pytest.importorskip("pandas")
    frame = load_wine(as_frame=True).data
    model = CDAClassifier().fit(frame, y)
    assert plot_weights(model, problem=("a", "c"), top=4, ax=ax) is ax
    expected = sorted(zip(frame, model.coef_[1], strict=True), key=lambda pair: -abs(pair[1]))
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert list(zip(names, [bar.get_width() for bar in ax.patches], strict=True)) == expected[:4]


def test_names_are_not_read_as_mathematics(ax):
    plot_weights([1, -2], feature_names=["a", "$_to_$"], ax=ax)
    assert ax.get_yticklabels()[0].get_text() == "$_to_$"


def test_an_image_sums_the_channels_on_a_scale_centred_on_zero(ax):
    plot_weights(np.arange(12) - 2, image_shape=(2, 3, 2), ax=ax)
    assert_array_equal(ax.images[0].get_array(), [[-3, 1, 5], [9, 13, 17]])
    assert ax.images[0].get_clim() == (-17, 17)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: plot_scores(m, problem=3), "from 0 to 2"),
        (lambda m: plot_scores(m, problem=("a", "z")), "two classes"),
        (
            lambda m: plot_scores(CDAClassifier(coding="ovr").fit(X, y), problem=("a", "b")),
            "one-vs",
        ),
        (lambda m: plot_projections(m, PLANE[:50], y[:50]), r"no row of \['b'\]"),
        (lambda m: plot_projections(m, PLANE * np.nan, y), "NaN"),
        (lambda m: plot_projections(m, X, y), "13 features"),
        (lambda m: plot_rotations(CDAClassifier().fit(X, y), X, y), "2 features"),
        (lambda m: plot_rotations(m, PLANE[:100], y[:100]), "training rows"),
        (lambda m: plot_weights(m, image_shape=(3, 3)), "image_shape"),
        (lambda m: plot_weights(m, feature_names=["a"]), "one name for each"),
        (lambda m: plot_weights(m, top=0), "top=0"),
    ],
)
def test_a_wrong_argument_is_named(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model)


def test_only_a_fitted_cda_model_has_rotations():
    with pytest.raises(NotFittedError):
        plot_scores(CDAClassifier())
    with pytest.raises(TypeError, match="CDA classifier"):
        plot_scores(LinearDiscriminantAnalysis().fit(X, y))
