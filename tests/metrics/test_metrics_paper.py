import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold, cross_val_score

from centroda import CDAClassifier, metrics


def both_sided_aupr(truth, guess, sample_weight=None):
    return metrics.label_aupr(truth, guess, sample_weight=sample_weight, both_sides=True)


def recalls(truth, guess):
    return np.array([guess[truth].mean(), (~guess[~truth]).mean()])


def ac(truth, guess):
    rates = recalls(truth, guess)
    return 2 / (1 / rates).sum() if rates.all() else 0.0


def aupr(truth, guess):
    precision = truth[guess].mean() if guess.any() else 0
    return sk.auc([0, guess[truth].mean(), 1], [1, precision, 0])


def f_score(truth, guess):
    return sk.f1_score(truth, guess, average="macro")


ORACLES = {
    metrics.label_auroc: sk.roc_auc_score,
    metrics.label_aupr: aupr,
    both_sided_aupr: lambda t, g: (aupr(t, g) + aupr(~t, ~g)) / 2,
    metrics.label_f_score: f_score,
    metrics.ac_score: ac,
    metrics.performance_score: lambda t, g: (2 * f_score(t, g) + ac(t, g)) / 3,
}
each_metric = pytest.mark.parametrize("metric", ORACLES)


@each_metric
@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_a_metric_is_the_mean_over_each_class_against_the_rest(metric, n_classes):
    random = np.random.default_rng(n_classes)
    truth = random.integers(n_classes, size=80)
    # Class 0 is never predicted in the second case, and an unknown class is.
    noisy = np.where(random.random(80) < 0.6, truth, random.integers(n_classes, size=80))
    for guess in (noisy, noisy + 1, np.zeros(80, int), truth):
        expected = np.mean([ORACLES[metric](truth == c, guess == c) for c in range(n_classes)])
        assert metric(truth, guess) == pytest.approx(expected)


@each_metric
def test_weights_equal_repeated_rows_whatever_the_labels_are(metric):
    random = np.random.default_rng(0)
    truth, guess, counts = random.integers(4, size=(3, 60))
    counts[truth == 3] = 0
    expected = pytest.approx(metric(truth.repeat(counts), guess.repeat(counts)))
    names = np.array(["d", "b", "a", "c"])
    assert metric(names[truth], names[guess].astype(object), sample_weight=counts) == expected
    assert metric(list(7 * truth - 9), 7.0 * guess[:, None] - 9, sample_weight=counts) == expected


def test_a_heavy_class_does_not_cancel_a_light_one():
    assert metrics.label_auroc([0, 1, 1], [0, 1, 0], sample_weight=[1e20, 1, 1]) == 0.75


@each_metric
def test_a_metric_serves_as_a_scorer(metric):
    X, y = load_iris(return_X_y=True)
    y = np.array(["a", "b", "c"])[y]
    expected = [
        metric(y[test], CDAClassifier().fit(X[train], y[train]).predict(X[test]))
        for train, test in StratifiedKFold(3).split(X, y)
    ]
    scores = cross_val_score(CDAClassifier(), X, y, scoring=sk.make_scorer(metric), cv=3)
    assert scores.tolist() == expected


@pytest.mark.parametrize(
    ("truth", "guess", "message"),
    [
        ([0, 1], [0.2, 0.9], "not scores"),
        ([0, 1], [0, np.nan], "holds nan"),
        ([0, 1], ["0", "1"], "are like 0"),
        ([0, 1], [0, None], "holds None"),
        ([0.2, 0.9], [0, 1], "continuous"),
        ([1, 1], [0, 1], "one class"),
        ([0, 1], [0], "inconsistent"),
        ([], [], "empty|0 sample"),
        ([0, 1], [[1, 0], [0, 1]], "1d"),
    ],
)
def test_what_is_not_a_pair_of_label_vectors_is_refused(truth, guess, message):
    with pytest.raises(ValueError, match=message):
        metrics.label_auroc(truth, guess)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.booleans(), st.integers(-5, 5), st.integers(0, 3)), min_size=4))
def test_the_operating_point_scores_as_well_as_every_cut(rows):
    truth, values, weights = map(np.array, zip(*rows, strict=True))
    distinct = np.unique(values[weights > 0])
    assume(len(set(truth[weights > 0])) == 2 and len(distinct) > 1)
    score_at = {
        cut: metrics.performance_score(truth, values > cut, sample_weight=weights)
        for cut in (distinct[1:] + distinct[:-1]) / 2
    }
    threshold, score = metrics.operating_point(truth, values, sample_weight=weights)
    assert score == pytest.approx(max(score_at.values()))
    assert score_at[threshold] == pytest.approx(score)


def test_the_operating_point_of_a_models_projections_is_its_own():
    X, y = load_iris(return_X_y=True)
    model = CDAClassifier().fit(X[50:], y[50:])
    threshold, score = metrics.operating_point(y[50:], X[50:] @ model.coef_.T)
    assert threshold == pytest.approx(-model.intercept_[0])
    assert score == pytest.approx(model.history_[0].scores.max())


def test_pos_label_stands_against_all_other_classes():
    assert metrics.operating_point(list("abca"), [4, 1, 2, 6], pos_label="a") == (3, 1)
    for pos_label in (None, "d"):
        with pytest.raises(ValueError, match="pos_label"):
            metrics.operating_point(list("abca"), [4, 1, 2, 6], pos_label=pos_label)


@pytest.mark.parametrize(
    ("values", "message"),
    [([0, np.nan], "NaN"), ([[1, 0], [0, 1]], "one score"), ([1], "inconsistent")],
)
def test_unusable_scores_are_refused(values, message):
    with pytest.raises(ValueError, match=message):
        metrics.operating_point([0, 1], values)
