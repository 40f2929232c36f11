import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from centroda import (
    LFDA,
    CDAClassifier,
    IncrementalProtoClassifier,
    KernelCDAClassifier,
    LFDProtoClassifier,
    LogisticCDAClassifier,
    OpenSetClassifier,
    load,
    save,
)


def draw(n_classes, shots, n_features=20, seed=0, spread=1.5):
    """Training rows and labels, new rows and labels of those classes, and rows of other classes."""
    random = np.random.default_rng(seed)
    centres = spread * random.normal(size=(n_classes + 20, n_features))
    y, y_new = np.arange(n_classes * shots) % n_classes, np.arange(2000) % n_classes
    X, X_new, strangers = (
        centres[labels] + random.normal(size=(len(labels), n_features))
        for labels in (y, y_new, n_classes + np.arange(200) % 20)
    )
    return X, y, X_new, y_new, strangers


def cells(seed):
    """As `draw`, but each row has its own amount of noise in features that tell nothing."""
    random = np.random.default_rng(seed)
    y, y_new = np.arange(400) % 8, np.arange(600) % 8
    X, X_new, strangers = (
        np.c_[
            6 * np.eye(9)[labels] + random.normal(size=(len(labels), 9)),
            random.normal(size=(len(labels), 60)) * random.uniform(0.5, 2, (len(labels), 1)),
        ]
        for labels in (y, y_new, np.full(200, 8))
    )
    return X, y, X_new, strangers


X, y, X_new, y_new, STRANGERS = draw(4, 30)
MIXED = np.r_[X_new[:20], STRANGERS[:20]]


def rejected(model, rows):
    return np.mean(model.predict(rows) == model.unknown_label_)


def around_prototypes(**options):
    return OpenSetClassifier(LFDProtoClassifier(), **options)


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.3])
def test_known_rows_are_rejected_at_the_rate_that_was_asked_for(rate):
    X, y, X_new, _, strangers = draw(4, 600)
    model = around_prototypes(false_rejection=rate).fit(X, y)
    assert rejected(model, X_new) == pytest.approx(rate, abs=4 * np.sqrt(rate / 1000))
    assert rejected(model, strangers) > 0.95


def hard_rows(kind, means, random):
    """Rows about these means, of a kind on which scales and far rows mislead."""
    noise = random.normal(size=means.shape)
    if kind == "counts":
        return random.negative_binomial(2, 1 / (1 + np.exp(1.5 * means)))
    if kind == "rare words":
        return sparse.csr_array(random.poisson(np.exp(means - 2 + noise[:, :1] / 2)))
    if kind == "skewed table":
        return np.exp(means + noise)[:, :25] * 3.0 ** np.arange(-12, 13)
    return (means + noise)[:, :15] * np.where(random.random((len(means), 1)) < 0.03, 300, 1)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("novelty", ["auto", "distance", "probability"])
@pytest.mark.parametrize(
    ("kind", "shots"),
    [("counts", 5), ("rare words", 5), ("skewed table", 5), ("skewed table", 40), ("outliers", 80)],
)
def test_the_rate_holds_on_hard_rows(kind, shots, novelty):
    rates = []
    for seed in range(12 if shots == 5 else 4):
        random = np.random.default_rng(seed)
        means, y = random.normal(size=(8, 150)), np.arange(8 * shots) % 8
        model = OpenSetClassifier(LogisticCDAClassifier(), novelty=novelty)
        model.fit(hard_rows(kind, means[y], random), y)
        rates.append(rejected(model, hard_rows(kind, means[np.arange(400) % 8], random)))
    assert 0.01 < np.mean(rates) < 0.075


def test_a_final_model_unlike_those_of_the_folds_keeps_the_rate():
    class TimidOnAllRows(LogisticRegression):
        def fit(self, X, y):
            return LogisticRegression.fit(self.set_params(C=1e-3 if len(y) == 120 else 1), X, y)

    model = OpenSetClassifier(TimidOnAllRows(), novelty="probability").fit(X, y)
    assert rejected(model, X_new) < 0.15


def test_each_score_is_what_it_says():
    distance, probability, mixture = (
        OpenSetClassifier(LogisticRegression(), novelty=novelty).fit(*cells(0)[:2])
        for novelty in ("distance", "probability", "auto")
    )
    rows = cells(0)[2]
    top = LogisticRegression().fit(*cells(0)[:2]).predict_proba(rows).max(axis=1)
    assert (distance.novelty_weights_, probability.novelty_weights_) == ((1, 0), (0, 1))
    assert_allclose(probability.score_samples(rows), np.log(top))
    parts = distance.score_samples(rows), np.log(top)
    assert_allclose(mixture.score_samples(rows), np.dot(mixture.novelty_weights_, parts))


@pytest.mark.parametrize("estimator", [LogisticCDAClassifier(), IncrementalProtoClassifier()])
def test_the_default_finds_new_classes_where_the_distance_measures_noise(estimator):
    X, y, X_new, strangers = cells(1)
    auto, distance = (
        OpenSetClassifier(estimator, novelty=novelty).fit(X, y) for novelty in ("auto", "distance")
    )
    assert rejected(auto, strangers) > rejected(distance, strangers) + 0.3
    assert rejected(auto, X_new) < 0.09
    assert rejected(auto, 100 * X_new) == 1


def test_the_default_is_the_distance_where_no_fold_can_be_fitted():
    kernel = X @ X.T
    for estimator, rows in [
        (KNeighborsClassifier(110), X),
        (GridSearchCV(LogisticRegression(), {}, cv=list(StratifiedKFold(2).split(X, y))), X),
        (KernelCDAClassifier(kernel="precomputed"), kernel),
        (FrozenEstimator(LogisticRegression().fit(X, y)), X),
        (LinearSVC(), X),
    ]:
        assert OpenSetClassifier(estimator).fit(rows, y).novelty_weights_ == (1, 0)
        with pytest.raises((ValueError, IndexError), match=r"'probability'|n_neighbors|bounds"):
            OpenSetClassifier(estimator, novelty="probability").fit(rows, y)


@pytest.mark.parametrize("novelty", ["auto", "distance", "probability"])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_an_empty_row_is_unknown_unless_a_class_is_made_of_them(novelty, store):
    random = np.random.default_rng(0)
    y = np.minimum(np.arange(400) // 10, 3)
    X = random.poisson(0.1 + np.eye(4, 60)[y]) + np.eye(60)[random.integers(60, size=400)]
    X[-1], empty = 0, store(np.zeros((1, 60)))
    model = OpenSetClassifier(LogisticRegression(), novelty=novelty).fit(store(X), y)
    assert rejected(model, empty) == 1
    assert np.isfinite(model.score_samples(empty))
    X[y == 0] = 0
    model = OpenSetClassifier(KNeighborsClassifier(), novelty=novelty).fit(store(X), y)
    assert model.predict(empty) == 0


def test_the_origin_of_a_few_features_is_a_point_like_any_other():
    rows = np.random.default_rng(0).normal(size=(60, 3)) + np.repeat([[0], [9]], 30, axis=0)
    assert around_prototypes().fit(rows, np.arange(60) // 30).predict([[0, 0, 0]]) == 0


def test_the_score_refuses_labels_of_another_kind_but_takes_marks_for_unknown():
    model = around_prototypes().fit(X, np.array(list("abcd"))[y])
    with pytest.raises(ValueError, match="text or as numbers"):
        model.score(X, y)
    with pytest.raises(ValueError, match="text or as numbers"):
        around_prototypes().fit(X, y).score(X[:1], ["0.0"])
    for mark in None, np.nan, pd.NA, "unknown", "e", -1:
        assert model.score(50 * X[:2], [mark, mark]) == 1


def test_five_rows_a_class_are_enough():
    rates = []
    for seed in range(20):
        X, y, X_new, _, strangers = draw(5, 5, 50, seed)
        model = around_prototypes().fit(X, y)
        rates.append((rejected(model, X_new[:300]), rejected(model, strangers)))
    known, unknown = np.mean(rates, axis=0)
    assert 0.005 < known < 0.07
    assert unknown > 0.95


def test_rows_below_the_threshold_are_rejected_and_the_rest_are_the_estimators():
    model = OpenSetClassifier(KNeighborsClassifier()).fit(X, y)
    inner = KNeighborsClassifier().fit(X, y)
    kept = model.score_samples(MIXED) >= model.threshold_
    assert 15 < kept.sum() < 25
    assert_array_equal(model.predict(MIXED), np.where(kept, inner.predict(MIXED), -1))
    assert_array_equal(model.predict_proba(MIXED), inner.predict_proba(MIXED))
    assert not hasattr(model, "decision_function")


def test_a_row_far_out_in_the_direction_of_a_class_and_a_bland_row_are_rejected():
    X, y, *_ = draw(4, 30, 200, spread=1.1)
    mean = X.mean(axis=0)
    assert rejected(around_prototypes().fit(X, y), [mean + 5 * (X[0] - mean), mean]) == 1


@pytest.mark.parametrize("change", [lambda X: X * 1e-12, lambda X: X + 1e6, sparse.csr_array])
def test_the_unit_the_origin_and_the_storage_do_not_matter(change):
    model = OpenSetClassifier(CDAClassifier())
    expected, threshold = model.fit(X, y).score_samples(MIXED), model.threshold_
    assert_allclose(model.fit(change(X), y).score_samples(change(MIXED)), expected, atol=1e-6)
    assert model.threshold_ == pytest.approx(threshold)


def test_a_wild_training_row_moves_no_centre():
    wild = X.copy()
    wild[3, 0] = -9999
    with pytest.warns(UserWarning, match="-9999"):
        model = around_prototypes().fit(wild, y)
    assert rejected(model, X_new) < 0.12
    assert rejected(model, STRANGERS) > 0.9


@pytest.mark.filterwarnings("ignore:.*far beyond")
@pytest.mark.parametrize("factor", [8, 25, 1e4])
@pytest.mark.parametrize(("n_classes", "label"), [(60, 0), (60, 99), (6, 99)])
def test_one_far_row_in_a_class_or_as_a_class_leaves_strangers_rejected(factor, label, n_classes):
    X, y, X_new, _, strangers = draw(n_classes, 5, 100)
    model = OpenSetClassifier(IncrementalProtoClassifier(), novelty="distance")
    at_once = clone(model).fit(np.r_[X, factor * X[1:2]], np.r_[y, label])
    for fitted in at_once, model.fit(X, y).partial_fit(factor * X[1:2], [label]):
        assert rejected(fitted, strangers) > 0.7
        assert rejected(fitted, X_new[y[np.arange(2000) % n_classes] > 0]) < 0.15


def test_a_threshold_that_cannot_serve_is_pointed_out():
    far = np.where(np.arange(120)[:, None] % 7 == 0, 1000, 1)
    with pytest.warns(UserWarning, match="will miss most unknown rows"):
        OpenSetClassifier(KNeighborsClassifier()).fit(X * far, y)
    with pytest.warns(UserWarning, match="so few rows a class"):
        OpenSetClassifier(LogisticRegression(), novelty="probability").fit(X[:12], y[:12])


def test_classes_can_be_renamed():
    model = around_prototypes().fit(X, y)
    expected = model.predict(MIXED)
    model.classes_ = model.classes_ + 10
    assert_array_equal(model.predict(MIXED), np.where(expected < 0, -1, expected + 10))


def test_a_column_in_a_large_unit_does_not_hide_the_others():
    units = np.r_[1e4, np.ones(19)]
    model = OpenSetClassifier(CDAClassifier()).fit(X * units, y)
    assert rejected(model, STRANGERS * units) > 0.9


@pytest.mark.parametrize(
    ("classes", "given", "expected", "kind"),
    [
        (["a", "b"], "auto", "unknown", "U"),
        (["a", "b"], -1, -1, "O"),
        (["a", "b"], None, None, "O"),
        ([b"a", b"b"], "auto", b"unknown", "S"),
        ([3, 7], "none of these", "none of these", "O"),
        ([-1, 1], "auto", -2, "i"),
        ([0.0, 1.0], "auto", -1, "f"),
        ([False, True], "auto", -1, "O"),
        (np.array([0, 255], np.uint8), "auto", -1, "i"),
        (np.array([0, 2**64 - 1], np.uint64), "auto", -1, "O"),
        (np.array([1, 2], "datetime64[ns]"), "auto", -1, "O"),
    ],
)
def test_labels_and_the_unknown_label_stay_as_given(classes, given, expected, kind, tmp_path):
    classes = np.asarray(classes)
    model = around_prototypes(unknown_label=given).fit(X[y < 2], classes[y[y < 2]])
    rows = [X[y == 0].mean(axis=0), X[y == 1].mean(axis=0), X[0] * 50]
    save(model, tmp_path / "model.cda")
    for fitted in model, load(tmp_path / "model.cda"):
        assert fitted.unknown_label == given
        assert list(fitted.predict(rows)) == [*classes, expected]
        assert fitted.predict(rows).dtype.kind == kind
        assert fitted.score(rows, fitted.predict(rows)) == 1


def test_the_score_counts_a_rejected_stranger_as_right():
    model = around_prototypes().fit(X, y)
    rows = [X[y == 0].mean(axis=0)] * 2 + [X[0] * 50] * 3
    assert model.score(rows, [0, 9, 9, -1, 0], sample_weight=[1, 2, 4, 8, 16]) == 13 / 31


def test_rows_of_no_weight_are_dropped():
    weights = np.r_[np.full(len(y), 3.0), np.zeros(200)]
    model = OpenSetClassifier(IncrementalProtoClassifier(), cv=[(range(60), range(60, 320))])
    model.fit(np.r_[X, STRANGERS], np.r_[y, np.arange(200) % 5], weights)
    plain = clone(model).set_params(cv=[(range(60), range(60, 120))]).fit(X, y)
    assert model.threshold_ == pytest.approx(plain.threshold_)
    assert_allclose(model.score_samples(MIXED), plain.score_samples(MIXED))


def test_splits_by_group_see_through_repeated_rows():
    X, y, X_new, *_ = draw(4, 4, 100)
    groups = np.tile(np.arange(16) // 4, 7)
    X, y = np.tile(X, (7, 1)), np.tile(y, 7)
    by_group = around_prototypes(cv=LeaveOneGroupOut().split(X, y, groups)).fit(X, y)
    assert rejected(by_group, X_new) < 0.1 < rejected(around_prototypes().fit(X, y), X_new)


def test_a_learnt_embedding_is_fitted_again_for_the_held_out_rows():
    X, y, X_new, *_ = draw(6, 20, 150, spread=0.4)
    inside = OpenSetClassifier(make_pipeline(LFDA(5), KNeighborsClassifier(1))).fit(X, y)
    in_front = make_pipeline(LFDA(5), OpenSetClassifier(KNeighborsClassifier(1))).fit(X, y)
    assert rejected(inside, X_new) < 0.12
    assert np.mean(in_front.predict(X_new) == -1) > 0.5


def test_a_pipeline_takes_text():
    random = np.random.default_rng(0)
    topics = "rain wind cloud sun storm", "goal match team ball score", "loan bank cash rate fund"
    texts = [" ".join(random.choice(topics[i % 3].split(), 6)) for i in range(90)]
    model = OpenSetClassifier(make_pipeline(TfidfVectorizer(), LinearSVC()))
    model.fit(texts[::3] + texts[1::3], ["weather"] * 30 + ["sport"] * 30)
    assert model.predict(["sun rain wind storm", "team goal ball score"]).tolist() == [
        "weather",
        "sport",
    ]
    assert rejected(model, texts[2::3]) == 1


def test_classes_of_equal_rows_keep_them():
    rows = np.repeat([[0.1, 0.7], [0.3, 0.2]], 5, axis=0)
    model = around_prototypes().fit(rows, np.arange(10) // 5)
    assert (rejected(model, rows), rejected(model, rows + 0.01)) == (0, 1)


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"false_rejection": 5}, slice(None), "false_rejection=5"),
        ({"unknown_label": 2}, slice(None), "2 is also a class"),
        ({"novelty": "energy"}, slice(None), "novelty='energy'"),
        ({"kept_rows": -1}, slice(None), "kept_rows=-1"),
        ({"cv": 1}, slice(None), "cv=1"),
        ({}, slice(4), "at least two rows"),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(options, rows, message):
    model = around_prototypes(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(X[rows], y[rows])
    assert not hasattr(model, "estimator_")


@pytest.mark.parametrize(
    "estimator",
    [CDAClassifier(), KernelCDAClassifier(), LFDProtoClassifier(), IncrementalProtoClassifier()],
)
def test_the_model_file_holds_it_around_our_estimators(estimator, tmp_path):
    frame, queries = (pd.DataFrame(rows).add_prefix("x") for rows in (X, MIXED))
    model = OpenSetClassifier(estimator, false_rejection=0.1, cv=StratifiedKFold(3)).fit(frame, y)
    save([model, model], tmp_path / "model.cda")
    back = load(tmp_path / "model.cda")[1]
    assert repr(back) == repr(clone(model).set_params(cv=5))
    for method in "predict", "predict_proba", "score_samples":
        assert_array_equal(getattr(back, method)(queries), getattr(model, method)(queries))
    with pytest.raises(ValueError, match="feature names"):
        back.predict(queries.iloc[:, ::-1])


def test_another_librarys_estimator_is_refused_by_name(tmp_path):
    with pytest.raises(TypeError, match="LogisticRegression cannot be stored"):
        save(OpenSetClassifier(LogisticRegression()).fit(X, y), tmp_path / "model.cda")


def checks_that_forbid_rejection(model):
    names = "check_classifiers_classes", "check_classifiers_train"
    reasons = dict.fromkeys(names, "it wants a known class for every row")
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    reasons |= dict.fromkeys(names, "a repeated row is held out beside its copies")
    return reasons if model.false_rejection > 0 else {}


@pytest.mark.filterwarnings("ignore:.*(same centroid|rows of X are equal)")
@parametrize_with_checks(
    [
        OpenSetClassifier(IncrementalProtoClassifier(), false_rejection=0),
        OpenSetClassifier(LogisticRegression()),
    ],
    expected_failed_checks=checks_that_forbid_rejection,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
