"""Folders of Parquet files, columns of lists, and dates that Python cannot hold."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import centroda
from command_line_cases import FIT, FRAME, LABELS, X, assert_predicts_as_python, write, y
from command_line_cases import run as run

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

FIT_PARQUET = ("fit", "data.parquet", *FIT[2:])
TABLE = pa.Table.from_pandas(FRAME)


def save(**columns):
    pq.write_table(pa.table({**columns, "kind": LABELS}), "data.parquet")


def test_the_parts_of_a_folder_are_read_in_counting_order(run):
    Path("parts").mkdir()
    for k in range(15):
        FRAME[2 * k : 2 * k + 2].to_parquet(f"parts/part.{k}.parquet")
    for name in ("_SUCCESS", ".part.0.parquet.crc", "_metadata"):
        write("", f"parts/{name}")
    run("fit", "parts/", *FIT[2:])
    assert_predicts_as_python(run, "parts", LABELS)
    assert "part of the data" in run.error("fit", "parts", *FIT[2:-1], "parts/model")


@pytest.mark.parametrize("writer", ["arrow", "polars", "dask"])
def test_partitions_give_columns_and_keep_their_text(run, writer):
    labels = np.array(["007", "7", "12"])[y]
    frame = FRAME.assign(
        kind=labels, site=np.array(["a/b", "é c"])[np.arange(30) % 2], id=range(30)
    )
    keys = ["kind", "site"]
    if writer == "arrow":
        frame.to_parquet("data.parquet", partition_cols=keys)
    elif writer == "polars":
        pytest.importorskip("polars", "1.10").from_pandas(frame).write_parquet(
            "data.parquet", partition_by=keys
        )
    else:
        parts = pytest.importorskip("dask.dataframe").from_pandas(frame.replace("a/b", "a"), 2)
        parts.to_parquet("data.parquet", partition_on=keys)
    run(*FIT_PARQUET, "--ignore=site", "--ignore=id")
    assert_predicts_as_python(run, "data.csv", labels)
    _, *rows = run.rows(
        "predict", "model", "data.parquet", "--keep=id", "--keep=kind", "--keep=site"
    )
    assert {int(row[0]): row[1] for row in rows} == dict(enumerate(labels))
    assert "é c" in {row[2] for row in rows}


def test_parts_may_differ_in_types_but_lose_no_column(run):
    Path("data.parquet").mkdir()
    FRAME.assign(kind=y)[:10].to_parquet("data.parquet/0.parquet")
    FRAME.assign(kind=y * 1.0)[10:].to_parquet("data.parquet/1.parquet")
    run(*FIT_PARQUET)
    assert_predicts_as_python(run, "data.parquet", y * 1.0)
    FRAME.assign(kind=y, late=1).to_parquet("data.parquet/2.parquet")
    assert "part 0.parquet has no column 'late'" in run.error(*FIT_PARQUET)
    run(*FIT_PARQUET, "--ignore=late")


def save_parts(*frames):
    Path("data.parquet").mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        frame.to_parquet(f"data.parquet/{number}.parquet")


@pytest.mark.parametrize("name", ["a", "v", "site", "kind", "id"])
def test_a_part_that_lacks_a_used_column_is_named(run, name):
    frame = FRAME.assign(v=X.tolist(), site=["n", "s"] * 15, id=range(30))
    fit = (*FIT_PARQUET, "--categorical=site", "--fill-missing", "--ignore=id")
    save_parts(frame, frame, frame[:0].drop(columns=name))  # a part without rows lacks nothing
    run(*fit)
    save_parts(frame, frame.drop(columns=name))
    cause = f"part 1.parquet has no column {name!r}"
    assert cause in run.error("predict", "model", "data.parquet", "--keep=kind", "--keep=id")
    if name in ("kind", "id"):
        run("predict", "model", "data.parquet")
    if name != "id":
        save_parts(frame, frame.rename(columns={name: name.upper()}))
        assert cause in run.error(*fit)


def test_a_part_outside_the_partitions_is_named(run):
    FRAME.assign(site=["n", "s"] * 15).to_parquet("data.parquet", partition_cols=["site"])
    save_parts(FRAME)
    message = run.error(*FIT_PARQUET, "--categorical=site", "--fill-missing")
    assert "part 0.parquet has no column 'site'" in message


def test_parts_may_differ_in_their_index_and_their_dictionaries(run):
    later = FRAME[10:].astype({"kind": "category"}).set_axis(np.arange(20) ** 2).rename_axis("id")
    save_parts(FRAME[:10], later)
    run(*FIT_PARQUET, "--fill-missing")
    assert_predicts_as_python(run, "data.parquet", LABELS)


def test_a_folder_that_is_no_table_is_refused(run):
    Path("data.parquet").mkdir()
    assert "no rows" in run.error(*FIT_PARQUET)
    assert "only Parquet" in run.error(*FIT_PARQUET, "--format=csv")
    FRAME.to_parquet("data.parquet/0.parquet")
    write("cut short", "data.parquet/1.parquet")
    assert "1.parquet" in run.error(*FIT_PARQUET)
    FRAME.assign(a="text").to_parquet("data.parquet/1.parquet")
    assert "parts of one table" in run.error(*FIT_PARQUET)
    Path("data.parquet/_delta_log").mkdir()
    assert "deleted rows" in run.error(*FIT_PARQUET)


@pytest.mark.parametrize(
    "kind",
    [pa.list_(pa.float64()), pa.large_list(pa.float32()), pa.list_(pa.float32(), 2)],
    ids=str,
)
def test_a_list_gives_a_feature_for_each_number(run, kind):
    tokens = [[1] * k for k in range(30)]
    table = pa.table({"a": X[:, 0], "v": pa.array(X[:, 1:].tolist(), kind), "kind": LABELS})
    pq.write_table(table.append_column("tokens", [tokens]), "data.parquet", row_group_size=7)
    run(*FIT_PARQUET, "--ignore=tokens")
    assert centroda.load("model")[0].get_feature_names_out().tolist() == ["a", "v[0]", "v[1]"]
    assert_predicts_as_python(run, "data.parquet", LABELS)
    FRAME.set_axis(["a", "v[0]", "v[1]", "kind"], axis=1).to_csv("data.csv", index=False)
    assert run("evaluate", "model", "data.parquet") == run("evaluate", "model", "data.csv")


def test_a_model_without_names_takes_a_list_by_position(run):
    centroda.save(centroda.CDAClassifier().fit(X, LABELS), "model")
    save(v=X.tolist())
    assert_predicts_as_python(run, "data.parquet", LABELS, "--ignore=kind")


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        (None, "Row 1, column 'v' has no list"),
        ([], "Row 1, column 'v' has no list"),
        ([1, 2], "Row 1, column 'v' has a list of 2 numbers, but"),
        ([1, None, 3], "Row 1, column 'v[1]' is empty"),
    ],
)
def test_a_list_that_is_not_whole_is_named(run, first, cause):
    save(v=X.tolist())
    run(*FIT_PARQUET)
    save(v=[first, *X[1:].tolist()])
    assert cause in run.error(*FIT_PARQUET)
    assert cause in run.error("predict", "model", "data.parquet")


def test_lists_must_be_as_long_as_the_models(run):
    save(v=[[None, *X[0, 1:]], *X[1:].tolist()])
    run(*FIT_PARQUET, "--fill-missing")
    assert_allclose(centroda.load("model")[0].fill_, [X[1:, 0].mean(), *X[:, 1:].mean(0)])
    save(v=np.c_[X, X].tolist())
    assert "6 numbers, but the model takes 3" in run.error("predict", "model", "data.parquet")


@pytest.mark.parametrize(
    "kind", [pa.date32(), pa.timestamp("ms"), pa.timestamp("us", "UTC")], ids=str
)
def test_a_date_past_9999_is_a_date_like_any_other(run, kind):
    days = np.array(["12000-01-01", "2024-03-01"] * 15, "datetime64[D]")
    pq.write_table(TABLE.append_column("until", [pa.array(days).cast(kind)]), "data.parquet")
    assert "Row 1, column 'until' holds '12000-01-01" in run.error(*FIT_PARQUET)
    for option in ("--by", "--categorical", "--label"):
        run(*FIT_PARQUET, option, "until")
        _, *rows = run.rows("predict", "model", "data.parquet", "--keep=until")
        assert [row[0].split()[0] for row in rows] == days.astype(str).tolist()
        assert not run.messages


def test_a_zone_may_carry_a_key_past_9999(run):
    ends = ["9999-12-31T23:00:00-05:00", "0001-01-01T00:00:00+02:00"]
    FRAME.assign(until=ends * 15).to_csv("data.csv", index=False)
    run(*FIT, "--by=until")
    expected = run("predict", "model", "data.csv", "--probabilities")
    write(Path("data.csv").read_text(encoding="utf-8").replace("T23:00:00-05", " 22:00:00-06"))
    assert run("predict", "model", "data.csv", "--probabilities") == expected
    assert not run.messages
