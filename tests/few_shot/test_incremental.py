import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits, make_circles
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

from centroda import IncrementalProtoClassifier, LFDProtoClassifier, load, save
from lfda_oracle import blobs, prototype_scores

X, y = blobs((20, 9, 14, 1), 6)
QUERIES = blobs((5, 5, 5), 6, seed=1)[0]
SETTINGS = [{}, {"normalize": "length"}, {"n_random_features": 30, "random_state": 3}]


@pytest.fixture(params=SETTINGS, ids=["plain", "length", "random"])
def model(request):
    return IncrementalProtoClassifier(**request.param)


def assert_same_model(found, expected):
    assert_array_equal(found.classes_, expected.classes_)
    assert_allclose(found.decision_function(QUERIES), expected.decision_function(QUERIES), 1e-6)
    assert_allclose(found.predict_proba(QUERIES), expected.predict_proba(QUERIES), atol=1e-7)


@pytest.mark.parametrize("shape", [((20, 9, 14, 1), 6), ((3, 2, 4), 40), ((700, 500, 3), 9)])
@pytest.mark.parametrize("length", [False, "length", True])
def test_scores_are_distances_in_the_shared_metric(shape, length):
    X, y = blobs(*shape)
    model = IncrementalProtoClassifier(shrinkage=0.3, normalize=length).fit(X, y)
    rows = normalize(X) if length else X
    expected = prototype_scores(rows, y, rows, affinity="uniform", shrinkage=0.3)
    scores = model.decision_function(X)
    assert_allclose(scores - scores[:, :1], expected - expected[:, :1], atol=1e-8)


def test_automatic_shrinkage_is_that_of_the_batch_classifier():
    batch = LFDProtoClassifier(affinity="uniform", shrinkage="auto").fit(X, y)
    model = IncrementalProtoClassifier().fit(X, y)
    assert model.shrinkage_ == batch.shrinkage_
    assert_allclose(model.decision_function(QUERIES), batch.decision_function(QUERIES))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    order=st.permutations(range(len(y))),
    cuts=st.sets(st.integers(1, len(y) - 1)),
    options=st.sampled_from(SETTINGS),
)
def test_any_order_and_batches_end_at_the_model_of_fit(order, cuts, options):
    labels = np.array(["d", "bb", "a", "ccc"])[y]
    model = IncrementalProtoClassifier(**options)
    for rows in np.split(np.array(order), sorted(cuts)):
        model.partial_fit(X[rows], labels[rows].tolist())
        assert model.predict(QUERIES[:1])[0] in model.classes_
    assert_same_model(model, clone(model).fit(X, labels))


@pytest.mark.parametrize("names", [np.arange(300) * 7 % 300, np.arange(300).astype(str)])
def test_many_classes_in_small_batches_end_at_the_model_of_fit(model, names):
    X, y = blobs([4] * 300, 6)
    random = np.random.default_rng(0)
    weights = random.integers(1, 4, len(y))
    for count, rows in enumerate(np.split(random.permutation(len(y)), 400)):
        model.partial_fit(X[rows], names[y[rows]], sample_weight=weights[rows])
        if count == 200:
            model = pickle.loads(pickle.dumps(model))
    whole = clone(model).fit(X, names[y], weights)
    assert_array_equal(model.class_counts_, whole.class_counts_)
    assert_same_model(model, whole)


def test_labels_of_another_kind_are_refused_at_once_among_many_classes():
    model = IncrementalProtoClassifier().fit(*blobs([2] * 50, 6)).partial_fit(X[:1], [50])
    with pytest.raises(ValueError, match="are text"):
        model.partial_fit(X[:1], ["a"])
    assert model.classes_.tolist() == list(range(51))


def test_classes_can_be_renamed():
    model = IncrementalProtoClassifier().fit(X, y)
    expected = model.predict(QUERIES) + 10
    model.classes_ = model.classes_ + 10
    assert_array_equal(model.predict(QUERIES), expected)


@pytest.mark.parametrize("size", [1, 3, 7])
@pytest.mark.parametrize(
    ("fault", "message"), [("unit", "different units: feature 2"), ("outlier", "is -99999")]
)
def test_small_batches_are_inspected_together(size, fault, message):
    X, y = blobs((140, 140, 140), 6)
    order = np.random.default_rng(0).permutation(len(y))
    if fault == "unit":
        X[:, 2] = np.random.default_rng(1).normal(5e4, 2e4, len(y))
    else:
        X[order[100], 1] = -99999
    model, buffer = IncrementalProtoClassifier(), np.empty((size, 6))
    with pytest.warns(UserWarning, match=f"small batches.*{message}"):  # noqa: PT031
        for rows in order.reshape(-1, size):
            buffer[:] = X[rows]
            model.partial_fit(buffer, y[rows])


@pytest.mark.filterwarnings("error")
def test_a_sound_stream_of_single_rows_gets_no_warning():
    model = IncrementalProtoClassifier()
    for row, label in zip(*load_digits(return_X_y=True), strict=True):
        model.partial_fit([row], [label])
    assert model.class_counts_.sum() == 1797


def test_weights_are_repeated_rows(model):
    weights = np.random.default_rng(0).integers(0, 4, len(y)) * (y != 1)
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    for rows in slice(20), slice(20, None):
        model.partial_fit(X[rows], y[rows], sample_weight=weights[rows])
    assert_same_model(model, repeated)
    assert_array_equal(model.class_counts_, np.bincount(y, weights)[model.classes_])


def test_weights_that_sum_to_one_are_pointed_out():
    with pytest.warns(UserWarning, match="44 rows count as 1"):
        IncrementalProtoClassifier().fit(X, y, np.full(len(y), 1 / len(y)))


def test_a_dropped_class_is_gone_and_can_be_learnt_anew(model):
    before = model.fit(X, y).decision_function(QUERIES)
    model.set_params(shrinkage=model.shrinkage_).drop_class(1)
    after, before = model.decision_function(QUERIES), before[:, [0, 2, 3]]
    assert model.classes_.tolist() == [0, 2, 3]
    assert_allclose(after - after[:, :1], before - before[:, :1], atol=1e-3)
    model.partial_fit(-X[:3], [1, 1, 1])
    assert model.class_counts_.tolist() == [20, 3, 14, 1]
    assert model.predict(-X[:3]).tolist() == [1, 1, 1]


def test_only_a_known_class_can_be_dropped_and_never_the_last():
    model = IncrementalProtoClassifier().fit(X, y % 2)
    for label in 7, "0", [0]:
        with pytest.raises(ValueError, match="not one of the 2"):
            model.drop_class(label)
    with pytest.raises(ValueError, match="only class"):
        model.drop_class(0).drop_class(1)
    assert model.predict_proba(QUERIES).tolist() == [[1]] * len(QUERIES)


@pytest.mark.parametrize("n_classes", [1, 3])
def test_learning_goes_on_after_saving_and_pickling(model, n_classes, tmp_path):
    first = y < n_classes
    save(model.partial_fit(X[first], y[first]), tmp_path / "model.cda")
    for back in load(tmp_path / "model.cda"), pickle.loads(pickle.dumps(model)):
        assert back.get_params() == model.get_params()
        assert_array_equal(back.predict_proba(QUERIES), model.predict_proba(QUERIES))
        assert_same_model(back.partial_fit(X[~first], y[~first]), clone(model).fit(X, y))


def test_the_model_does_not_grow_with_the_rows(model):
    sizes = {len(pickle.dumps(model.partial_fit(X, y))) for _ in range(20)}
    assert max(sizes) - min(sizes) < len(X[0].tobytes())


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (np.where(np.arange(44)[:, None] == 40, np.nan, X), y + 5, "NaN"),
        (np.where(np.arange(44)[:, None] == 40, -np.inf, X), y + 5, "inf"),
        (X[:, :5], y, "5 features"),
        (X, y.astype(str), "text, such as '0'.*numbers"),
        (X, y + 0.5, "continuous"),
        (X, y[1:], "44 rows but 43"),
        (X, np.full(44, 2**64 - 1, np.uint64), "64-bit"),
    ],
)
def test_a_refused_batch_changes_nothing(model, rows, labels, message):
    model.partial_fit(X, y)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(rows, labels)
    assert_same_model(model, clone(model).fit(X, y))


@pytest.mark.parametrize(
    ("first", "second", "classes"),
    [
        (["b"], pd.Series(["long", "a"], dtype=object), ["a", "b", "long"]),
        (np.array([200], np.uint8), [-3, 1000], [-3, 200, 1000]),
        ([True], [False, True], [False, True]),
        ([1], [1.0, 1.0], [1]),
        (np.array([5], object), [2, 9], [2, 5, 9]),
    ],
)
def test_labels_may_change_their_type_between_batches(first, second, classes):
    model = IncrementalProtoClassifier().partial_fit(X[:1], first).partial_fit(X[1:3], second)
    assert repr(model.classes_.tolist()) == repr(classes)
    assert model.predict(X[1:2]).tolist() == list(second)[:1]


def test_the_features_cannot_change_in_a_stream():
    model = IncrementalProtoClassifier().partial_fit(X, y).set_params(normalize="length")
    with pytest.raises(ValueError, match="changed since the first batch"):
        model.partial_fit(X, y)


def test_a_covariance_past_the_limit_is_refused():
    with pytest.raises(ValueError, match=r"36000 features would take 10.4 GB.*n_random_features"):
        IncrementalProtoClassifier().fit(np.eye(2, 36_000), [0, 1])


def test_rows_far_from_the_origin_lose_no_accuracy():
    model = IncrementalProtoClassifier()
    for row, label in zip(X + 1e8, y, strict=True):
        model.partial_fit([row], [label])
    expected = clone(model).fit(X, y).predict_proba(QUERIES)
    assert_allclose(model.predict_proba(QUERIES + 1e8), expected, atol=1e-5)


def test_equal_rows_give_even_probabilities_and_a_warning():
    with pytest.warns(UserWarning, match="All rows"):
        model = IncrementalProtoClassifier().fit(np.full((6, 3), 0.1), [0, 0, 0, 1, 1, 2])
    assert_allclose(model.predict_proba(np.eye(3)), 1 / 3)


def test_random_features_curve_the_boundary():
    X, y = make_circles(600, noise=0.05, factor=0.5, random_state=0)
    straight, curved = (
        IncrementalProtoClassifier(n_random_features=count).fit(X[:300], y[:300])
        for count in (0, 100)
    )
    assert straight.score(X[300:], y[300:]) < 0.65
    assert curved.score(X[300:], y[300:]) > 0.97


def test_threads_change_nothing(model):
    X, y = blobs((600, 600), 6)
    fits = [clone(model).set_params(n_jobs=n_jobs).partial_fit(X, y) for n_jobs in (1, 2)]
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda fit: fit.predict_proba(X), fits * 3):
            assert_array_equal(result, fits[0].predict_proba(X))


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_probabilities_do_not_depend_on_the_unit(model, unit):
    expected = model.fit(X, y).predict_proba(QUERIES)
    assert_allclose(model.fit(X * unit, y).predict_proba(QUERIES * unit), expected, atol=1e-9)


@pytest.mark.parametrize("data", ["digits", "noisy"])
@pytest.mark.parametrize(("n_rows", "tolerance"), [(100, 0.2), (900, 0.08)])
def test_confidence_is_near_the_accuracy(data, n_rows, tolerance):
    random = np.random.default_rng(0)
    X, y = load_digits(return_X_y=True)
    if data == "noisy":
        X = random.normal(size=(len(y), 200)) + 0.15 * random.normal(size=(10, 200))[y]
    train, test = np.split(random.permutation(len(y)), [n_rows])
    model = IncrementalProtoClassifier().fit(X[train], y[train])
    confidence = model.predict_proba(X[test]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[test], y[test]), abs=tolerance)


@pytest.mark.filterwarnings("ignore:.*(same centroid|rows of X are equal)")
@parametrize_with_checks(
    [IncrementalProtoClassifier(), IncrementalProtoClassifier(n_random_features=20)]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
