import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification

import centroda

da = pytest.importorskip("dask.array", reason="the dask extra is not installed")
distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")

from centroda.dask import CDAClassifier  # noqa: E402
from centroda.dask._cluster import Cluster  # noqa: E402
from dask_cases import assert_same_model, local_cluster  # noqa: E402

X, y = make_classification(900, 12, n_informative=8, n_classes=4, random_state=0)
WEIGHTINGS = pytest.mark.parametrize("weighting", ["distance", "margin"])


@pytest.fixture(scope="module")
def cluster():
    with local_cluster() as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2, timeout=60)
        yield client


def in_blocks(rows, chunks=(100, 0, 350, 1, 449)):
    return da.from_array(rows, chunks=(chunks, *rows.shape[1:]), asarray=False)


@WEIGHTINGS
@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("coding", ["ovo", "ovr"])
def test_model_equals_the_local_one(client, weighting, as_rows, coding):
    model = CDAClassifier(weighting, coding=coding).fit(in_blocks(as_rows(X)), in_blocks(y))
    assert_same_model(model, centroda.CDAClassifier(weighting, coding=coding).fit(X, y))


@WEIGHTINGS
def test_blocks_may_lack_classes_and_weight(client, weighting):
    order = np.argsort(y, kind="stable")
    rows, labels = X[order] + 1e4, np.array(["a", "b", "c", "é"])[y[order]]
    weights = np.random.default_rng(0).integers(0, 4, len(y)).astype(float)
    weights[:100] = 0
    model = CDAClassifier(weighting, priors="empirical").fit(in_blocks(rows), labels, weights)
    local = centroda.CDAClassifier(weighting, priors="empirical").fit(rows, labels, weights)
    assert_same_model(model, local)
    assert_allclose(model.priors_, local.priors_)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.int16])
def test_narrow_types_and_column_chunks(client, dtype):
    rows = np.clip(X * 10 + 128, 0, 255).astype(dtype)
    model = CDAClassifier("margin").fit(da.from_array(rows, chunks=(250, 5)), y)
    assert model.coef_.dtype == np.float32
    local = centroda.CDAClassifier("margin").fit(rows, y)
    assert np.mean(model.predict(rows) == local.predict(rows)) > 0.99


@WEIGHTINGS
@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_matrix])
def test_the_labels_judge_far_rows_across_the_blocks(client, weighting, as_rows):
    rows = X.copy()
    coded = [np.flatnonzero(y == label)[place] for label, place in [(1, 0), (2, 60), (3, -1)]]
    rows[coded, 3] = -9999
    rows[:, 5] = np.random.default_rng(0).normal(size=len(y))
    rows[np.flatnonzero(y == 0)[::15], 5] = 5000
    with pytest.warns(UserWarning, match="^3 rows"):
        model = CDAClassifier(weighting).fit(in_blocks(as_rows(rows)), in_blocks(y))
    assert model.outlier_rows_.tolist() == coded
    with pytest.warns(UserWarning, match="^3 rows"):
        local = centroda.CDAClassifier(weighting).fit(rows, y)
    assert_allclose(model.feature_scales_, local.feature_scales_)
    if weighting == "margin":  # the other's angles follow the rounding of its sums
        assert_same_model(model, local)


@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_matrix])
def test_the_labels_judge_the_units_across_the_blocks(client, as_rows):
    rows = np.random.default_rng(0).normal(size=(900, 150)) + 1
    labels = rows[:, 0] > 1
    rows[:, 0] = 100 * (rows[:, 0] + rows[:, 7])
    model = CDAClassifier("margin").fit(in_blocks(as_rows(rows)), labels)
    assert np.flatnonzero(model.feature_scales_ != 1).tolist() == [7]
    assert_same_model(model, centroda.CDAClassifier("margin").fit(rows, labels))


def test_features_that_tell_only_together_are_heard_across_the_blocks(client):
    rows = np.random.default_rng(0).normal(size=(900, 50))
    labels = rows[:, 0] + 2 * rows[:, 1] > 0
    rows[:, 0], rows[:, 1] = 100 * rows[:, 0], rows[:, 2] + 0.1 * rows[:, 1]
    model = CDAClassifier("margin").fit(in_blocks(rows), labels)
    assert model.feature_scales_[1:].min() > 50 * model.feature_scales_[0]
    assert_same_model(model, centroda.CDAClassifier("margin").fit(rows, labels))


@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_matrix])
def test_newton_steps_in_double_reach_the_local_optimum(client, as_rows):
    far = np.random.default_rng(0).uniform(1e4, 1e5, (len(X), 1))
    rows = (X[:, :4] + far).astype(np.float32)
    model = centroda.dask.LogisticCDAClassifier(C=1).fit(in_blocks(as_rows(rows)), y)
    local = centroda.LogisticCDAClassifier(C=1).fit(rows.astype(np.float64), y)
    assert_allclose(model.objective_, local.objective_, rtol=1e-3)


def test_large_whole_numbers_give_the_answers_of_float64(client):
    rows = np.round(10 * X).astype(np.int32) + np.int32(3_000_000)
    local = centroda.CDAClassifier("margin").fit(rows.astype(np.float64), y)
    model = CDAClassifier("margin").fit(in_blocks(rows), y)
    expected = local.predict_proba(rows.astype(np.float64))
    assert_allclose(model.predict_proba(in_blocks(rows)).compute(), expected, atol=1e-6)


def test_alpha_is_cross_validated_on_the_workers(client):
    noise = np.random.default_rng(0).normal(size=(len(y), 300))
    rows = np.hstack([X / X.std(axis=0), noise])
    model = CDAClassifier("margin", alpha="auto").fit(in_blocks(rows), y)
    assert model.alpha_ >= 0.3
    assert_same_model(model, centroda.CDAClassifier("margin", alpha=model.alpha_).fit(rows, y))


@pytest.mark.parametrize("labels", [y, y > 1])
@pytest.mark.parametrize(
    "method", ["predict", "decision_function", "predict_proba", "predict_log_proba"]
)
def test_prediction_is_lazy_and_equals_the_local_one(client, method, labels):
    model = CDAClassifier("margin").fit(X, labels)
    lazy = getattr(model, method)(in_blocks(X))
    expected = getattr(pickle.loads(pickle.dumps(model.to_local())), method)(X)
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_allclose(lazy.compute(), expected)


def test_data_frames_keep_their_column_names(client):
    dd = pytest.importorskip("dask.dataframe")
    frame = pytest.importorskip("pandas").DataFrame(X).add_prefix("x").assign(label=y)
    frame = dd.from_pandas(frame, npartitions=3)
    features = frame.drop(columns="label")
    model = CDAClassifier("margin").fit(features, frame["label"])
    assert model.feature_names_in_[3] == "x3"
    local = centroda.CDAClassifier("margin").fit(X, y)
    assert_array_equal(model.predict(features).compute(), local.predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(features[list(features.columns[::-1])])


def test_a_column_of_times_is_refused_before_anything_is_computed():
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    table = pd.DataFrame({"size": X[:, 0], "wait": np.arange(len(y))})
    model = CDAClassifier("margin").fit(table, y)
    frame = dd.from_pandas(table.astype({"wait": "m8[s]"}), npartitions=2)
    for call in (model.predict, lambda rows: model.fit(rows, y), lambda rows: model.score(rows, y)):
        with pytest.raises(ValueError, match="Column 'wait' of X"):
            call(frame)


def test_margin_traffic_does_not_grow_with_the_rows_and_x_stays_put(client, monkeypatch):
    sizes = []
    exchange = Cluster.exchange

    def recording(self, shared, own, effect):
        total, replies = exchange(self, shared, own, effect)
        sizes.append(len(shared) + sum(map(len, own + replies)) + total.nbytes)
        return total, replies

    monkeypatch.setattr(Cluster, "exchange", recording)
    largest = []
    for n_rows in (200_000, 800_000):  # both large enough for a spectrum, and neither for sweeps
        rows = da.random.default_rng(0).normal(size=(n_rows, 10), chunks=(n_rows // 8, 10))
        rows = rows.persist()
        blocks = distributed.futures_of(rows)
        distributed.wait(blocks)
        holders = client.who_has(blocks)
        CDAClassifier("margin").fit(rows, (rows[:, 0] > 0).compute())
        assert client.who_has(blocks) == holders
        largest.append(max(sizes[:-1]))  # the last carries the calibration sample
        sizes.clear()
    assert largest[1] < 1.2 * largest[0]


def test_bad_input_is_named(client):
    holed = X.copy()
    holed[105, 3] = np.nan
    model = CDAClassifier()
    with pytest.raises(ValueError, match=r"block 2: X contains NaN in row 5, feature 3"):
        model.fit(in_blocks(holed), y)
    wild = sparse.csr_matrix(X)
    wild.indices[7] = 99
    with pytest.raises(ValueError, match="99"):
        model.fit(da.from_delayed(client.scatter(wild), X.shape, meta=sparse.csr_matrix(X[:0])), y)
    with pytest.raises(ValueError, match="one class"):
        model.fit(in_blocks(X), np.zeros(len(y)))
    with pytest.raises(ValueError, match="continuous"):
        model.fit(in_blocks(X), X[:, 0])
    with pytest.raises(ValueError, match="900 rows"):
        model.fit(in_blocks(X), y[1:])
    with pytest.raises(ValueError, match="at least 0"):
        model.fit(in_blocks(X), y, in_blocks(-np.ones(len(y))))
    with pytest.raises(ValueError, match="all zero"):
        model.fit(in_blocks(X), y, in_blocks(np.zeros(len(y))))
    assert not hasattr(model, "n_features_in_")


def test_a_fit_without_a_client_says_what_to_do():
    with pytest.raises(ValueError, match=r"distributed\.Client"):
        CDAClassifier().fit(in_blocks(X), y)


def test_local_labels_and_weights_are_checked_as_in_a_local_fit(client):
    rows, model = in_blocks(X), CDAClassifier("margin", max_iter=1)
    with pytest.raises(ValueError, match="masked labels"):
        model.fit(rows, np.ma.masked_equal(y, 0))
    with pytest.raises(ValueError, match="Are some missing"):
        model.fit(rows, [np.nan, *y[1:].astype(str).tolist()])
    with pytest.raises(ValueError, match="all text or all whole"):
        model.fit(rows, [*y[:100].tolist(), *y[100:].astype(str).tolist()])
    assert model.fit(rows, np.ma.masked_equal(y, 0), y > 0).classes_.tolist() == [1, 2, 3]
    assert_same_model(model.fit(rows, y, 2.0), model.to_local().fit(X, y, 2.0))


def test_an_error_in_reading_labels_is_not_taken_for_a_lost_worker(client, tmp_path):
    path = str(tmp_path / "absent.npy")
    labels = in_blocks(y).map_blocks(lambda block: np.load(path), meta=y[:0])
    with pytest.raises(FileNotFoundError, match="absent"):
        CDAClassifier().fit(in_blocks(X), labels)


def test_data_frames_are_scored(client):
    dd = pytest.importorskip("dask.dataframe")
    frame = pytest.importorskip("pandas").DataFrame(X).add_prefix("x")
    model = CDAClassifier("margin").fit(frame, y)
    lazy = dd.from_pandas(frame.assign(label=y), npartitions=3)
    assert model.score(lazy[list(frame)], lazy["label"]) == np.mean(model.predict(frame) == y)
    with pytest.raises(ValueError, match="rows by features"):
        model.fit(lazy["x0"], y)


@pytest.mark.filterwarnings("error:Dask currently has limited support")
@pytest.mark.parametrize(("labels", "kind"), [(y, "i"), (y > 1, "b"), (y.astype(str), "O")])
def test_nullable_labels_keep_their_type(client, labels, kind):
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    column = dd.from_pandas(pd.Series(pd.array([None, *labels[1:].tolist()])), npartitions=4)
    weights = np.arange(len(y)) > 0
    model = CDAClassifier("margin", max_iter=2).fit(in_blocks(X), column, weights)
    assert model.classes_.dtype.kind == kind
    assert_same_model(model, model.to_local().fit(X, labels, weights))
    with pytest.raises(ValueError, match="missing"):
        model.fit(in_blocks(X), column)
