"""X, y and the weights are computed together and once, whatever made them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import centroda
from cda_cases import blobs
from dask_cases import assert_same_model, distributed, local_cluster

pd = pytest.importorskip("pandas")
pytest.importorskip("pyarrow")

import dask  # noqa: E402
import dask.array as da  # noqa: E402
import dask.dataframe as dd  # noqa: E402

from centroda.dask import CDAClassifier, LogisticCDAClassifier  # noqa: E402

X, y = blobs(400, 5, 3, gap=3)
COLUMNS = list("abcde")
TABLE = pd.DataFrame(X, columns=COLUMNS).assign(
    label=y, weight=np.arange(400) % 3, site=np.arange(400) % 7, key=np.arange(400), note="text"
)
LOCAL = centroda.CDAClassifier("margin").fit(TABLE[COLUMNS], y, TABLE["weight"])


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(processes=False) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for part in range(4):
        TABLE[part::4].to_parquet(folder / f"{part}.parquet", index=False)
        TABLE[part::4].to_csv(folder / f"{part}.csv", index=False)
    return folder


def shuffling_frame(log):
    """Notes the columns of each load in a file, and never gives the rows in the same order."""

    def load(part, columns=None):
        columns = list(TABLE) if columns is None else columns
        with log.open("a") as file:
            print(*np.atleast_1d(columns), file=file)
        return TABLE[part::4].sample(frac=1)[columns]

    return dd.from_map(load, range(4), meta=TABLE[:0])


def parquet(folder, **options):
    return dd.read_parquet(str(folder / "*.parquet"), **options)


def merged(frame):
    return frame.drop(columns="label").merge(frame[["key", "label"]], on="key")


def filtered(frame):
    return frame[(frame["site"] > 1) & (frame["key"] % 4 > 0)]  # empties a partition


SOURCES = {
    "parquet": (parquet, TABLE),
    "chosen columns": (lambda f: parquet(f, columns=[*COLUMNS, "label", "weight"]), TABLE),
    "parquet filters": (lambda f: parquet(f, filters=[("site", ">", 1)]), TABLE[TABLE.site > 1]),
    "csv": (lambda f: dd.read_csv(str(f / "*.csv")), TABLE),
    "filtered": (lambda f: filtered(parquet(f)), filtered(TABLE)),
    "sorted": (lambda f: parquet(f).sort_values("site"), TABLE),
    "indexed": (lambda f: parquet(f).set_index("key"), TABLE),
    "merged": (lambda f: merged(parquet(f)), TABLE),
    "merged and filtered": (lambda f: filtered(merged(parquet(f))), filtered(TABLE)),
    "shuffled": (lambda f: parquet(f).shuffle("site"), TABLE),
    "persisted": (lambda f: parquet(f).sample(frac=1).persist(), TABLE),
}


@pytest.mark.parametrize(("source", "table"), SOURCES.values(), ids=SOURCES)
def test_frames_give_the_model_and_score_of_their_rows(client, folder, source, table):
    frame = source(folder)
    lazy, given = ((t[COLUMNS], t["label"], t["weight"]) for t in (frame, table))
    model, local = CDAClassifier("margin").fit(*lazy), centroda.CDAClassifier("margin").fit(*given)
    assert_same_model(model, local)
    assert model.score(*lazy) == pytest.approx(local.score(*given))
    assert_array_equal(np.sort(model.predict(lazy[0]).compute()), np.sort(local.predict(given[0])))


STEPS = {
    "columns": lambda frame: (frame[COLUMNS], frame),
    "drop": lambda frame: (frame.drop(columns=list(TABLE)[5:]), frame),
    "arithmetic": lambda frame: (frame.fillna({"a": 0})[COLUMNS].astype(float) * 1, frame),
    "filter": lambda frame: (frame[frame["site"] >= 0][COLUMNS], frame[frame["site"] >= 0]),
    "merge": lambda frame: (merged(frame)[COLUMNS], merged(frame)),
    "other partitions": lambda frame: (frame[COLUMNS], frame.repartition(npartitions=3)),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_source_that_shuffles_is_read_once(client, tmp_path, step):
    log = tmp_path / "loads"
    rows, frame = step(shuffling_frame(log))
    model = CDAClassifier("margin").fit(rows, frame["label"], frame["weight"])
    assert_same_model(model, LOCAL)
    assert len(log.read_text().splitlines()) == 4
    assert model.score(rows, frame["label"]) == LOCAL.score(TABLE[COLUMNS], y)


def test_unused_columns_are_not_read(client, tmp_path):
    frame = shuffling_frame(tmp_path / "loads")
    CDAClassifier("margin").fit(frame[COLUMNS], frame["label"])
    assert set((tmp_path / "loads").read_text().split()) == {*COLUMNS, "label"}


def test_arrays_from_a_source_that_shuffles_keep_their_labels(client):
    table = da.from_array(np.c_[X, y, TABLE["weight"]], chunks=(100, -1))
    table = table.map_blocks(lambda block: np.random.default_rng().permutation(block), dtype=float)
    model = CDAClassifier("margin").fit(table[:, :5], table[:, 5:6], table[:, 6].rechunk(70))
    assert_same_model(model, LOCAL)


def test_arrays_made_apart_from_a_frame_are_refused_only_if_it_shuffles(client, tmp_path, folder):
    def fit(frame):
        arrays = (frame[columns].to_dask_array() for columns in (COLUMNS, "label", "weight"))
        return CDAClassifier("margin").fit(*arrays)

    with pytest.raises(ValueError, match="different each time"):
        fit(shuffling_frame(tmp_path / "loads"))
    assert_same_model(fit(shuffling_frame(tmp_path / "loads").persist()), LOCAL)
    assert_same_model(fit(merged(parquet(folder))), LOCAL)


def test_without_a_cluster_labels_still_match_their_rows(tmp_path):
    frame = shuffling_frame(tmp_path / "loads")
    model = CDAClassifier("margin").fit(TABLE[COLUMNS], y, TABLE["weight"])
    expected = LOCAL.score(TABLE[COLUMNS], y, TABLE["weight"])
    assert model.score(frame[COLUMNS], frame["label"], frame["weight"]) == pytest.approx(expected)


def test_score_brings_only_counts_to_the_client(client, monkeypatch):
    sizes, gather = [], client.gather

    def recording(futures, *arguments, **options):
        results = gather(futures, *arguments, **options)
        sizes.append(dask.sizeof.sizeof(results))
        return results

    model = CDAClassifier("margin").fit(X, y)
    rows, labels = (da.concatenate([da.from_array(np.repeat(v, 99, 0))] * 2) for v in (X, y))
    monkeypatch.setattr(client, "gather", recording)
    assert model.score(rows, labels) == pytest.approx(np.mean(model.predict(X) == y))
    assert 0 < sum(sizes) < 2000


LABELS = {
    "text": np.array(["a", "007", "é"])[y],
    "bytes": np.array([b"a", b"b", b"c"])[y],
    "objects": y.astype(object),
    "large": np.uint64(2**63) + y.astype(np.uint64),
    "large floats": y * 1e300,
    "dates": np.datetime64("2020-01-01") + y,
    "column": y[:, None],
    "masked": np.ma.masked_array(y, TABLE["weight"] == 0),
    "NaN": np.where(TABLE["weight"] == 0, np.nan, y),
    "nullable": pd.Series(y + 2**60, dtype="Int64").mask(TABLE["weight"] == 0),
    "categorical": pd.Series(y.astype(str), dtype="category"),
}


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_score_accepts_the_labels_that_fit_does(client, labels):
    rows, weights = da.from_array(X, chunks=(200, -1)), TABLE["weight"]
    if isinstance(labels, pd.Series):
        lazy = dd.from_pandas(labels, npartitions=3)
    else:
        lazy = da.from_array(labels, chunks=150, asarray=False)
    model = CDAClassifier("margin").fit(rows, lazy, weights)
    expected = np.average(LOCAL.predict(TABLE[COLUMNS]) == y, weights=weights)
    for given in (labels, lazy):
        assert model.score(rows, given, weights) == pytest.approx(expected)


def test_score_names_bad_input(client):
    rows, model = da.from_array(X, chunks=(200, -1)), CDAClassifier("margin").fit(X, y)
    with pytest.raises(ValueError, match="as it was in fit"):
        model.score(rows, y.astype(str))
    with pytest.raises(ValueError, match="NaN"):
        model.score(rows, LABELS["NaN"])
    with pytest.raises(ValueError, match="399 entries, but X has 400 rows"):
        model.score(rows, da.from_array(y[1:]))
    with pytest.raises(ValueError, match="vector or one column"):
        model.score(rows, rows)
    with pytest.raises(ValueError, match="all zero"):
        model.score(rows, y, da.zeros(400))


def with_columns(*orders):
    """A frame of the columns a to e, whose partitions have these."""
    table, size = TABLE.assign(z=1.0), len(TABLE) // len(orders)
    parts = [table[k * size :][:size][list(own)] for k, own in enumerate(orders)]
    return dd.from_map(lambda part: part, parts, meta=TABLE[COLUMNS][:0], enforce_metadata=False)


@pytest.mark.parametrize("persist", [False, True])
def test_partitions_are_matched_by_the_names_of_their_columns(client, persist):
    frame = with_columns("bcdea", "abcde", "edcba", "abdce")
    frame, table = frame.persist() if persist else frame, TABLE[COLUMNS]
    arguments = {"alpha": [30, 3], "cv": 2, "scoring": "neg_brier_score"}
    local = centroda.LogisticCDAClassifier(**arguments).fit(table, y > 0)
    model = LogisticCDAClassifier(**arguments).fit(frame, y > 0)
    assert_allclose(model.cv_scores_, local.cv_scores_, rtol=1e-6)
    for method in ("predict", "decision_function", "predict_proba", "predict_log_proba"):
        found = getattr(model, method)(frame).compute()
        assert_allclose(found, getattr(local, method)(table), rtol=1e-5)
    assert model.score(frame, y > 0) == local.score(table, y > 0)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ("abce", r"lacks the columns \['d'\]\."),
        ("abcdez", r"X adds the columns \['z'\]"),
        ("azcde", r"lacks the columns \['b'\] and adds the columns \['z'\]"),
    ],
)
def test_a_partition_s_missing_and_extra_columns_are_named(client, own, message):
    frame, model = with_columns("abcde", own), CDAClassifier("margin").fit(TABLE[COLUMNS], y)
    for call in (model.fit, model.score, lambda rows, _: model.predict(rows).compute()):
        with pytest.raises(ValueError, match=message):
            call(frame, y)
