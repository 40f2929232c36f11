import bz2
import gzip
import io
import json
import lzma
import os
import sys
import tarfile
import threading
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import centroda
from command_line_cases import (
    CLEAN,
    FIT,
    FRAME,
    LABELS,
    X,
    assert_predicts_as_python,
    write,
    y,
)
from command_line_cases import run as run

pa = pytest.importorskip("pyarrow")


@pytest.mark.parametrize("labels", [y, y > 0, LABELS], ids=["integers", "booleans", "text"])
def test_parquet_keeps_the_type_of_labels(run, labels):
    FRAME.assign(kind=labels).set_axis([f"r{k}" for k in range(30)]).to_parquet("data.parquet")
    run("fit", "data.parquet", *FIT[2:])
    assert centroda.load("model").classes_.tolist() == np.unique(labels).tolist()
    assert_predicts_as_python(run, "data.parquet", labels)


def test_parquet_cells_are_checked(run):
    FRAME.assign(a=[1.0, None] * 15).to_parquet("data.parquet")
    assert "Row 2, column 'a' is empty" in run.error("fit", "data.parquet", *FIT[2:])
    FRAME.assign(a=pd.Timestamp("2024-01-01")).to_parquet("data.parquet")
    assert "Row 1, column 'a' holds '2024" in run.error("fit", "data.parquet", *FIT[2:])


@pytest.mark.parametrize(
    ("data", "label"),
    [("X.npy", "y.npy"), ("Xy.npy", "-1"), ("named.npz", "y"), ("sparse.npz", "y.npy")],
)
def test_numpy_files(run, data, label):
    np.save("X.npy", X)
    np.save("y.npy", y)
    np.save("Xy.npy", np.column_stack([X, y]))
    np.savez("named.npz", rows=X, y=y)
    sparse.save_npz("sparse.npz", sparse.csr_array(X))
    run("fit", data, "--label", label, "-o", "model")
    assert_predicts_as_python(run, data, y)
    assert_predicts_as_python(run, "X.npy", y)
    assert json.loads(run("evaluate", "model", data, "--label", label, "--json"))[0]["rows"] == 30


def test_bad_numpy_files_are_refused(run):
    run(*FIT)
    np.save("objects.npy", X.astype(object))
    np.save("wide.npy", np.hstack([X, X]))
    np.save("late.npy", np.vstack([np.ones((5000, 3)), [1, np.nan, 1]]))
    np.savez("two.npz", train=X, test=X)
    np.savez("wild.npz", format="csr", shape=(2, 3), data=[1.0], indices=[9**9], indptr=[0, 1, 1])
    assert "out of range" in run.error("predict", "model", "wild.npz")
    assert "objects" in run.error("predict", "model", "objects.npy")
    assert "6 features, but the model has 3" in run.error("predict", "model", "wide.npy")
    assert "X[5000, 1] is nan" in run.error("predict", "model", "late.npy")
    assert "'train', 'test'" in run.error("predict", "model", "two.npz")
    for kind in ("npy", "npz", "parquet", "svmlight"):
        assert "data.csv" in run.error("predict", "model", "data.csv", "--format", kind)


@pytest.mark.parametrize("first", [0, 1])
def test_svmlight_features_never_shift(run, first):
    dump_svmlight_file(X, y, "train.svm", zero_based=first == 0)
    middle = X * [0, 1, 0]
    dump_svmlight_file(middle, y, "test.svm", zero_based=first == 0)
    model = centroda.CDAClassifier().fit(X, y)
    expected = [["label"], *([str(label)] for label in model.predict(middle))]
    run("fit", "train.svm", "-o", "model")
    assert run.rows("predict", "model", "test.svm") == expected

    centroda.save(model, "model")
    assert_predicts_as_python(run, "train.svm", y)
    assert "--first-index" in run.error("predict", "model", "test.svm")
    assert run.rows("predict", "model", "test.svm", "--first-index", str(first)) == expected


@pytest.mark.parametrize("index", ["id", ["id", "site"]])
def test_a_pandas_index_in_parquet_is_no_feature(run, index):
    frame = FRAME.assign(id=np.arange(30) ** 2, site="north").set_index(index)
    frame[list(FRAME)].to_parquet("data.parquet")
    run("fit", "data.parquet", *FIT[2:])
    assert_predicts_as_python(run, "data.parquet", LABELS)
    assert run.rows("predict", "model", "data.parquet", "--keep", "id")[-1][0] == "841"


def test_parquet_columns_that_differ_in_case_keep_their_names(run):
    frame = FRAME.set_axis(["t", "T", "D", "kind"], axis=1)
    frame.to_parquet("data.parquet")
    run("fit", "data.parquet", *FIT[2:])
    assert centroda.load("model").feature_names_in_.tolist() == ["t", "T", "D"]
    # Models of format 1 hold the second as T_1.
    renamed = pd.DataFrame(X, columns=["t", "T_1", "D"])
    centroda.save(centroda.CDAClassifier().fit(renamed, LABELS), "model")
    assert_predicts_as_python(run, "data.parquet", LABELS)


PACKERS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_are_read_whole_or_refused(run, suffix):
    name, content = f"data.csv{suffix}", CLEAN.encode()
    first, second = PACKERS[suffix](content[:200]), PACKERS[suffix](content[200:])
    Path(name).write_bytes(first + second)
    run("fit", name, *FIT[2:])
    assert_predicts_as_python(run, name, LABELS)
    for damaged in (first + second[:-5], first + b"?" + second[1:], content):
        Path(name).write_bytes(damaged)
        assert "damaged" in run.error("fit", name, *FIT[2:])
    Path("data.csv").write_bytes(first)
    assert f"End its name with {suffix}" in run.error(*FIT)


@pytest.mark.parametrize("byte", [b"7", b"\xff"])
def test_a_gzip_file_with_one_altered_byte_is_refused(run, byte):
    packed = gzip.compress((CLEAN + "1,2,3,NA\n" * 20000).encode(), compresslevel=0)
    Path("data.csv.gz").write_bytes(packed.replace(b"1,2,3", byte + b",2,3", 1))
    assert "damaged" in run.error("fit", "data.csv.gz", *FIT[2:])


def test_other_formats_are_refused_by_name(run):
    with zipfile.ZipFile("data.zip", "w") as archive:
        archive.write("data.csv")
    with tarfile.open("data.tar.gz", "w:gz") as archive:
        archive.add("data.csv")
    write("% Wines\n\n@RELATION wine\n@attribute a numeric\n@data\n1\n", "data.arff")
    write("+1 1:0.5 3:1\n-1 2:0.5\n", "heart")
    FRAME.to_json("data.json", orient="records")
    FRAME.to_parquet("table")
    FRAME.to_feather("data.feather")
    FRAME.to_pickle("data.pkl")
    for name, words in {
        "data.zip": "zip archive",
        "data.tar.gz": "tar archive",
        "data.arff": "ARFF",
        "heart": "--format svmlight",
        "data.json": "JSON",
        "table": "--format parquet",
        "data.feather": "Feather",
        "data.pkl": "pickle",
    }.items():
        assert words in run.error("fit", name, *FIT[2:])
    assert "--format svmlight" in run.error("fit", "heart", "-o", "model")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 1:1\n1,2 2:1\n", "multi-label"),
        ("1 1:1\n2 3000000000:1\n", "limit of 2^31"),
        ("1 1:1\n2 2147483647:1\n", "limit of 2^31"),
        ("1 1:1\n2 1:x\n", "LABEL INDEX:VALUE"),
        ("# nothing\n", "empty"),
    ],
)
def test_bad_svmlight_is_refused_with_its_cause(run, text, cause):
    write(text, "data.svm")
    assert cause in run.error("fit", "data.svm", "-o", "model")


def test_numpy_gives_no_advice_on_options_that_the_command_lacks(run):
    np.savez("objects.npz", X=X, y=LABELS.astype(object))
    message = run.error("fit", "objects.npz", "--label", "y", "-o", "model")
    assert "astype(str)" in message
    assert "allow_pickle" not in message


def saved_as(kind):
    file = io.BytesIO()
    {
        "csv": lambda: FRAME.assign(kind=y).to_csv(file, index=False),
        "parquet": lambda: FRAME.assign(kind=y).to_parquet(file),
        "npy": lambda: np.save(file, np.column_stack([X, y])),
        "npz": lambda: np.savez_compressed(file, X=X, kind=y),
        "svmlight": lambda: dump_svmlight_file(X, y, file),
    }[kind]()
    return file.getvalue()


LABEL_OF = {"csv": "kind", "parquet": "kind", "npy": "3", "npz": "kind", "svmlight": "label"}


@pytest.mark.parametrize("kind", LABEL_OF)
def test_every_format_is_read_from_standard_input(run, monkeypatch, kind):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved_as(kind))))
    run("fit", "-", "--format", kind, "--label", LABEL_OF[kind], "-o", "model")
    sys.stdin.seek(0)
    assert_predicts_as_python(run, "-", y, "--format", kind)
    assert "standard input: " in run.error("predict", "model", "-", "--format", kind)


@pytest.mark.parametrize("kind", LABEL_OF)
def test_a_damaged_file_gives_no_traceback(run, kind):
    whole, rng = saved_as(kind), np.random.default_rng(0)
    Path("data").write_bytes(whole)
    run("fit", "data", "--format", kind, "--label", LABEL_OF[kind], "-o", "model")
    outcomes = set()
    for _ in range(40):
        content = bytearray(whole[: rng.integers(len(whole)) + 1] if rng.random() < 0.2 else whole)
        content[rng.integers(len(content))] = rng.integers(256)
        Path("data").write_bytes(content)
        outcomes.add(run.status("predict", "model", "data", "--format", kind))
    assert 1 in outcomes


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read(run):
    os.mkfifo("pipe")
    threading.Thread(target=write, args=(CLEAN, "pipe"), daemon=True).start()
    run("fit", "pipe", *FIT[2:])
    assert_predicts_as_python(run, "data.csv", LABELS)


def test_large_whole_numbers_in_npy_are_predicted_as_in_float64(run):
    rows = np.round(4 * X).astype(np.int32) + np.int32(8_000_000)
    model = centroda.LogisticCDAClassifier().fit(rows.astype(np.float64), y)
    centroda.save(model, "model")
    np.save("rows.npy", rows)
    _, *lines = run.rows("predict", "model", "rows.npy", "--probabilities")
    expected = model.predict_proba(rows.astype(np.float64))
    assert np.array(lines)[:, 1:].astype(float) == pytest.approx(expected, abs=1e-5)
