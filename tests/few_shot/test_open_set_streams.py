import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from centroda import IncrementalProtoClassifier, LFDProtoClassifier, OpenSetClassifier, load, save

CENTRES = 1.5 * np.random.default_rng(0).normal(size=(12, 20))


def rows_of(classes, count, seed=0, spread=1):
    y = np.repeat(classes, count)
    return CENTRES[y] + spread * np.random.default_rng(seed).normal(size=(len(y), 20)), y


def rejected(model, rows):
    return np.mean(model.predict(rows) == model.unknown_label_)


def stream(**options):
    return OpenSetClassifier(IncrementalProtoClassifier(), **options)


QUERIES = rows_of(range(12), 5, seed=9)[0]


@pytest.mark.parametrize("novelty", ["auto", "distance", "probability"])
def test_a_stream_that_is_kept_whole_ends_at_the_model_of_fit(novelty):
    X, y = rows_of(range(5), 30, spread=3)
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    model = stream(novelty=novelty)
    for rows in np.split(np.arange(len(y)), [1, 2, 40, 41, 100]):
        model.partial_fit(X[rows], y[rows], sample_weight=weights[rows])
    whole = clone(model).fit(X, y, weights)
    assert model.threshold_ == pytest.approx(whole.threshold_)
    assert_allclose(model.score_samples(QUERIES), whole.score_samples(QUERIES), atol=1e-9)


@pytest.mark.parametrize("novelty", ["auto", "distance", "probability"])
@pytest.mark.parametrize("order", ["by class", "shuffled"])
def test_a_long_stream_keeps_the_rate_and_a_bounded_size(novelty, order):
    X, y = rows_of(np.repeat(range(4), [1, 1, 2, 16]), 300, spread=3)
    rows = np.arange(len(y)) if order == "by class" else np.random.default_rng(0).permutation(6000)
    model, buffer = stream(novelty=novelty, kept_rows=1000), np.empty((50, 20))
    for part in rows.reshape(-1, 50):
        buffer[:] = X[part]
        model.partial_fit(buffer, y[part])
    new = rows_of(np.repeat(range(4), [1, 1, 2, 16]), 300, seed=1, spread=3)[0]
    assert rejected(model, new) == pytest.approx(0.05, abs=0.02)
    assert len(pickle.dumps(model)) < X.nbytes / 4


def test_the_centres_are_those_of_all_rows_and_not_of_the_sample():
    random = np.random.default_rng(0)
    means, y = random.normal(size=(20, 200)), np.arange(4000) % 20
    X = means[y] + random.normal(size=(4000, 200))
    model = stream(novelty="distance", kept_rows=200).fit(X[:400], y[:400])
    found = model.partial_fit(X[400:], y[400:]).score_samples(means).mean()
    of_all, of_few = (
        clone(model).fit(X[:count], y[:count]).score_samples(means).mean() for count in (4000, 200)
    )
    assert abs(found - of_all) < abs(of_few - of_all) / 5


def test_the_threshold_follows_added_classes_that_spread_further():
    model = stream().fit(*rows_of(range(3), 200))
    assert rejected(model, rows_of([3, 4], 300, seed=2, spread=2)[0]) == 1
    model.partial_fit(*rows_of([3, 4], 300, seed=1, spread=2))
    new = np.r_[rows_of(range(3), 600, seed=2)[0], rows_of([3, 4], 900, seed=3, spread=2)[0]]
    assert rejected(model, new) == pytest.approx(0.05, abs=0.02)

    model.drop_class(3).drop_class(4)
    assert model.classes_.tolist() == [0, 1, 2]
    assert rejected(model, new[:1800]) == pytest.approx(0.05, abs=0.025)
    assert rejected(model, new[1800:]) == 1


def test_a_class_is_added_from_five_rows():
    model = stream().fit(*rows_of(range(8), 100)).partial_fit(*rows_of([8], 5, seed=1))
    assert model.score(*rows_of([8], 200, seed=2)) > 0.7
    assert rejected(model, rows_of([9, 10, 11], 100)[0]) > 0.9


@pytest.mark.parametrize("kept_rows", [20, 2000])
@pytest.mark.parametrize("options", [{}, {"n_random_features": 30, "normalize": "length"}])
@pytest.mark.parametrize("novelty", ["distance", "probability"])
def test_learning_goes_on_after_saving_and_pickling(kept_rows, options, novelty, tmp_path):
    def named(classes, seed):
        X, y = rows_of(classes, 40, seed, spread=3)
        return pd.DataFrame(X).add_prefix("x"), np.array(list("hgfedcba"))[y]

    inner = IncrementalProtoClassifier(**options)
    model = OpenSetClassifier(inner, novelty=novelty, kept_rows=kept_rows).fit(*named([0, 1, 2], 0))
    model.drop_class("g").partial_fit(*named([3], 1))
    pickled = pickle.dumps(model)
    save(model, tmp_path / "model.cda")
    models, queries = [load(tmp_path / "model.cda"), pickle.loads(pickled), model], named([5], 3)[0]
    for one in models:
        one.partial_fit(*named([0, 4], 2)).drop_class("f")
    for back in models[:2]:
        assert back.classes_.tolist() == ["d", "e", "h"]
        assert back.threshold_ == pytest.approx(model.threshold_)
        assert_allclose(back.score_samples(queries), model.score_samples(queries), atol=1e-9)


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (np.full((2, 20), np.nan), [7, 7], "NaN"),
        (np.ones((2, 19)), [7, 7], "19 features"),
        (np.ones((2, 20)), ["a", "a"], "are text"),
        (np.ones((2, 20)), [-1, -1], "-1 is also a class"),
    ],
)
def test_a_refused_batch_changes_nothing(rows, labels, message):
    model = stream().partial_fit(*rows_of(range(3), 20))
    before = copy.deepcopy(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(rows, labels)
    assert_array_equal(model.classes_, before.classes_)
    assert_array_equal(model.score_samples(QUERIES), before.score_samples(QUERIES))


def test_a_stream_may_start_with_one_row_and_one_class(tmp_path):
    model = stream().partial_fit(*rows_of([0], 1))
    with pytest.warns(UserWarning, match="no row is rejected"):
        save(model, tmp_path / "model.cda")
    model = load(tmp_path / "model.cda")
    assert rejected(model, QUERIES) == 0
    model.partial_fit(*rows_of([0], 99, seed=1))
    assert model.score(QUERIES, np.arange(60) // 5) > 0.95
    with pytest.raises(ValueError, match="only class"):
        model.drop_class(0)


@pytest.mark.parametrize(
    ("estimator", "store"), [(GaussianNB(), np.asarray), (SGDClassifier(), sparse.csr_matrix)]
)
def test_another_librarys_estimator_streams_by_distance(estimator, store):
    model = OpenSetClassifier(estimator, kept_rows=500)
    for seed in range(10):
        X, y = rows_of(range(2 + seed % 2), 50, seed)
        model.partial_fit(store(X), y, classes=range(4))
    X, y = rows_of(np.repeat(range(3), [2, 2, 1]), 300, seed=99)
    assert model.score(store(X), y) == pytest.approx(0.95, abs=0.03)
    assert rejected(model, store(rows_of([3, 4], 50)[0])) > 0.9
    assert not hasattr(model, "drop_class")


def test_a_pipeline_streams_text_if_its_first_steps_learn_nothing():
    random = np.random.default_rng(0)
    rain, goal, loan = (
        [" ".join(random.choice(words.split(), 12)) for _ in range(30)]
        for words in ("rain wind cloud sun", "goal match team ball", "loan bank cash rate")
    )
    words = HashingVectorizer(n_features=256)
    model = OpenSetClassifier(make_pipeline(words, SGDClassifier(random_state=0)))
    model.partial_fit(rain + goal, ["rain"] * 30 + ["goal"] * 30, classes=["rain", "goal", "loan"])
    assert rejected(model, [*loan, ""]) == 1
    assert model.partial_fit(loan[:20], ["loan"] * 20).score(loan[20:], ["loan"] * 10) > 0.7
    frozen = FrozenEstimator(PCA().fit(QUERIES))
    assert hasattr(OpenSetClassifier(make_pipeline(frozen, GaussianNB())), "partial_fit")
    assert not hasattr(OpenSetClassifier(make_pipeline(PCA(), GaussianNB())), "partial_fit")
    assert not hasattr(OpenSetClassifier(LFDProtoClassifier()), "partial_fit")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (stream(kept_rows=0), "kept_rows is 0"),
        (stream(cv=KFold(shuffle=True, random_state=0)), "cv is not a number"),
        (OpenSetClassifier(GaussianNB(), novelty="probability"), "IncrementalProtoClassifier"),
    ],
)
def test_what_cannot_keep_its_threshold_right_is_refused(model, message):
    X, y = rows_of(range(3), 20)
    for start in clone(model), clone(model).fit(X, y):
        with pytest.raises(ValueError, match=message):
            start.partial_fit(X, y, classes=range(3))


def test_no_training_row_is_stored_without_a_sample_or_after_its_class_is_dropped():
    X, y = rows_of(range(3), 20)
    assert X[0].tobytes() in pickle.dumps(stream().fit(X, y))
    assert X[0].tobytes() not in pickle.dumps(stream(kept_rows=0).fit(X, y))
    assert X[0].tobytes() not in pickle.dumps(stream().fit(X, y).drop_class(0))


def test_a_class_added_behind_its_back_is_pointed_out(tmp_path):
    model = stream().fit(*rows_of(range(3), 20))
    model.estimator_.partial_fit(*rows_of([3], 20)).drop_class(0)
    with pytest.warns(UserWarning, match="changed directly"):
        model.predict(QUERIES)
    with pytest.raises(ValueError, match="changed directly"):
        save(model, tmp_path / "model.cda")
    assert not list(tmp_path.iterdir())


def test_a_threshold_that_is_set_holds_until_the_next_update():
    model = stream().partial_fit(*rows_of(range(3), 20))
    model.threshold_ = np.inf
    assert rejected(model, QUERIES) == 1
    assert rejected(model.partial_fit(*rows_of([3], 20)), QUERIES) < 0.8
