import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

from centroda import GroupedClassifier, LogisticCDAClassifier, fit_path
from centroda.plot import plot_path, plot_projections, plot_rotations, plot_scores, plot_weights

figure = pytest.importorskip("matplotlib.figure")

X, y = load_wine(return_X_y=True)
X, y = X[:, [0, 10]], np.array(["a", "b", "c"])[y]
TABLE = np.column_stack([y == "a", y == "c"])


@pytest.fixture(scope="module")
def model():
    return LogisticCDAClassifier().fit(X, y)


@pytest.fixture
def ax():
    return figure.Figure().subplots()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def log_odds_of_c_against_b(model, rows):
    return model.predict_log_proba(rows) @ [0, -1, 1]


def test_scores_end_at_the_model_s_accuracy(model, ax):
    (line,) = plot_scores(model, ax=ax).lines
    assert len(line.get_ydata()) == model.n_iter_[0]
    assert line.get_ydata()[-1] == pytest.approx(model.score(X, y))
    with pytest.raises(ValueError, match="all its classes together"):
        plot_scores(model, problem=1, ax=ax)


@pytest.mark.parametrize(
    ("problem", "signs", "title"), [(1, [0, 1, 0], "b"), (("c", "b"), [0, -1, 1], "c against b")]
)
def test_weights_are_a_class_s_or_a_pair_s(model, ax, problem, signs, title):
    plot_weights(model, problem=problem, image_shape=(1, 2), ax=ax)
    assert_allclose(ax.images[0].get_array()[0], signs @ model.coef_)
    assert ax.get_title() == title


@pytest.mark.parametrize("problem", [2, ("b", "c")])
def test_projections_less_the_operating_point_are_a_pair_s_log_odds(model, ax, problem):
    plot_projections(model, X, y, problem=problem, ax=ax)
    assert legend(ax) == ["b", "c", "operating point"]
    odds = log_odds_of_c_against_b(model, X[y != "a"])
    edges = ax.patches[0].get_data().edges - ax.lines[0].get_xdata()[0]
    assert_allclose(edges[[0, -1]], [odds.min(), odds.max()])


def test_the_last_rotation_is_where_two_classes_are_as_likely(model, ax):
    plot_rotations(model, X, y, problem=("b", "c"), ax=ax)
    assert legend(ax) == ["b", "c", "CDB0", "rotations", "CDA", "LDA"]
    (line,) = (line for line in ax.lines if line.get_label() == "CDA")
    ends = (line.get_transform() - ax.transData).transform([[0, 0], [1, 1]])
    assert_allclose(log_odds_of_c_against_b(model, ends), 0, atol=1e-6)


def test_a_multi_label_model_has_a_problem_for_each_label():
    model = LogisticCDAClassifier().fit(X, TABLE)
    scores, projections, weights = figure.Figure().subplots(3)
    plot_scores(model, ax=scores)
    assert legend(scores) == ["label 0 against the rest", "label 1 against the rest"]
    alone = LogisticCDAClassifier().fit(X, TABLE[:, 1])
    assert_allclose(scores.lines[1].get_ydata(), alone.training_scores_[0])
    plot_projections(model, X, TABLE, problem=1, ax=projections)
    shares, edges, _ = projections.patches[1].get_data()
    assert_allclose(shares, np.histogram(X[y == "c"] @ model.coef_[1], edges)[0] / sum(y == "c"))
    plot_weights(model, problem=1, image_shape=(1, 2), ax=weights)
    assert_array_equal(weights.images[0].get_array()[0], model.coef_[1])
    with pytest.raises(ValueError, match="one column of y"):
        plot_rotations(model, X, TABLE)


@pytest.mark.parametrize(("problem", "title"), [(None, ""), (1, "b"), (("b", "c"), "c against b")])
def test_a_path_has_a_line_for_each_feature_in_units_of_its_deviation(ax, problem, title):
    models = fit_path(LogisticCDAClassifier(l1_ratio=1), X, y)
    plot_path(models[::-1], problem=problem, feature_names=["_x", "$y$"], ax=ax)
    coefs = np.array([model.coef_ for model in models]) * X.std(axis=0)
    expected = {None: np.linalg.norm(coefs, axis=1), 1: coefs[:, 1]}.get(
        problem, coefs[:, 2] - coefs[:, 1]
    )
    for name, line in zip(legend(ax), ax.lines, strict=True):
        assert_allclose(line.get_xdata(), [model.alpha for model in models])
        assert_allclose(line.get_ydata(), expected[:, ["_x", "$y$"].index(name)])
    assert (ax.get_title(), bool(ax.xaxis_inverted())) == (title, True)
    counts = [text.get_text() for text in ax.child_axes[0].get_xticklabels()]
    assert (counts[0], counts[-1]) == ("0", "2")


def test_a_path_needs_models_that_share_an_axis(model, ax):
    with pytest.raises(TypeError, match="list"):
        plot_path(model, ax=ax)
    with pytest.raises(ValueError, match="finite C"):
        plot_path([model, LogisticCDAClassifier(C=1).fit(X, y)], ax=ax)


def test_a_groups_model_says_that_it_has_no_iterations_to_draw():
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 2
    grouped = GroupedClassifier(LogisticCDAClassifier(), 0, pooling=1)
    model = grouped.fit(np.c_[np.arange(40) // 20, X], y)[1]
    for draw in (plot_scores, lambda own: plot_rotations(own, X, y)):
        with pytest.raises(ValueError, match="a group's model"):
            draw(model)
