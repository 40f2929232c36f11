import csv
import gzip
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

import centroda
from centroda._cli import main

pytest.importorskip("duckdb")

y = np.arange(30) % 3
X = np.round(np.random.default_rng(0).normal(size=(30, 3)) + 1.5 * np.eye(3)[y], 2)
LABELS = np.array(["007", "NA", "é"])[y]
FRAME = pd.DataFrame(X, columns=["a", "b c", "D"]).assign(kind=LABELS)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
LINES = CLEAN.splitlines()
FIT = ("fit", "data.csv", "--label", "kind", "-o", "model")


class Command:
    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *arguments):
        status = main(arguments)
        out, self.messages = self.capsys.readouterr()
        assert status == 0, self.messages
        return out

    def rows(self, *arguments):
        return list(csv.reader(io.StringIO(self(*arguments))))

    def error(self, *arguments):
        assert main(arguments) == 1
        out, message = self.capsys.readouterr()
        assert not out
        assert message.startswith("centroda: error: ")
        assert message.count("\n") == 1
        return message


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(CLEAN)
    return Command(capsys)


def write(text, name="data.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))


def with_line(number, line):
    return "\n".join([*LINES[:number], line, *LINES[number + 1 :]]) + "\n"


def assert_predicts_as_python(run, data, labels, *options):
    model = centroda.CDAClassifier().fit(X, labels)
    _, *rows = run.rows("predict", "model", data, "--probabilities", *options)
    assert [row[0] for row in rows] == model.predict(X).astype(str).tolist()
    assert_allclose(np.array(rows)[:, 1:].astype(float), model.predict_proba(X), atol=1e-5)


DIALECTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "quotes": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n") + "  \n,,,\n",
    "spaces": CLEAN.replace(",", " , "),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,,\n,,,\n" + CLEAN,
    "title that names the label": "Predict,kind\n" + CLEAN,
    "title with a comma": "Survey, second round\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "no final newline": CLEAN.rstrip(),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_csv_dialects_read_as_the_clean_file(run, dialect):
    write(DIALECTS[dialect])
    run(*FIT)
    assert centroda.load("model").feature_names_in_.tolist() == ["a", "b c", "D"]
    assert_predicts_as_python(run, "data.csv", LABELS)


@pytest.mark.parametrize(
    ("text", "encoding", "option"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "utf-8", ["--decimal-comma"]),
        (CLEAN, "latin-1", ["--encoding", "latin-1"]),
        (CLEAN, "utf-16", ["--encoding", "utf-16"]),
        (FRAME.to_csv(), "utf-8", ["--ignore", ""]),
        (FRAME.assign(note="two\nlines").to_csv(index=False), "utf-8", ["--ignore", "note"]),
    ],
    ids=["decimal comma", "latin-1", "utf-16", "index", "notes"],
)
def test_an_ambiguous_file_names_the_option_that_reads_it(run, text, encoding, option):
    write(text, encoding=encoding)
    assert option[0] in run.error(*FIT)
    run(*FIT, *option)
    assert_predicts_as_python(run, "data.csv", LABELS, *option)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_line(4, "1,,3,NA"), "Row 4, column 'b c' is empty"),
        (with_line(4, "1,2,3,"), "Row 4, column 'kind' is empty"),
        (with_line(4, "1,2"), "Row 4, column 'kind' is empty"),
        (with_line(5, "1,2,n/a,NA"), "Row 5, column 'D' holds 'n/a'"),
        ("Title\n\n" + with_line(5, "\nnan,2,3,NA"), "Row 5, column 'a' holds 'nan'"),
        (with_line(5, "1e999,2,3,NA"), "Row 5, column 'a' holds '1e999'"),
        (with_line(1, "1,2,3,NA,5"), "Row 1 has more cells"),
        (with_line(30, "1,2,3,NA,5"), "Row 30 has more cells"),
        (with_line(30, '1,2,3,"NA'), "quote"),
        (with_line(0, "a,a,D,kind"), "2 columns 'a'"),
        (with_line(0, "a,b,D,KIND"), "Did you mean 'KIND'"),
        (CLEAN.replace("\n", "\r\n", 3), "mixed line endings"),
        ("\n".join(LINES[1:]), "Add a row of column names"),
        (LINES[0], "no rows"),
        ("", "empty"),
        ("kind\nx\ny\n", "no column left"),
        ("a,kind\n1,x\n2,x\n", "only one class"),
        ("a,kind\n" + "".join(f"{k},{k / 4}\n" for k in range(30)), "measurement"),
    ],
    ids=lambda value: value[:25] if "\n" not in value else "",
)
def test_bad_csv_is_refused_with_its_place(run, text, cause):
    write(text)
    assert cause in run.error(*FIT)
    assert not Path("model").exists()


def test_a_long_row_far_down_is_not_dropped(run):
    write("a,kind\n" + "1,x\n2,y\n" * 20000 + "3,x,y\n")
    assert "40002" in run.error(*FIT)


@pytest.mark.parametrize("columns", [["kind", "D", "a", "b c"], ["D", "id", "b c", "a"]])
def test_columns_are_matched_by_name(run, columns):
    run(*FIT)
    FRAME.assign(id="x", kind="")[columns].to_csv("other.csv")
    assert_predicts_as_python(run, "other.csv", LABELS)
    FRAME.drop(columns="a").to_csv("other.csv")
    assert "no column 'a'" in run.error("predict", "model", "other.csv")


def test_labels_come_back_as_the_same_text(run):
    labels = ["007", "7", "7.0", "NA", "é", "=1+1", "#N/A", 'a,"b"', "'x'", "TRUE", "MARCH1", "-"]
    pd.DataFrame({"kind": labels, "a": range(len(labels))}).to_csv("data.csv", index=False)
    run(*FIT)
    assert run.rows("predict", "model", "data.csv") == [[text] for text in ["kind", *labels]]
    escaped = [text if text in ("NA", "é") else f"'{text}" for text in labels]
    assert run.rows("predict", "model", "data.csv", "--spreadsheet") == [
        [text] for text in ["\ufeffkind", *escaped]
    ]


def test_a_file_name_is_not_a_pattern(run):
    Path("year=2024").mkdir()
    write(with_line(4, "bad"), "year=2024/it's1.csv.gz")
    Path("year=2024/it's[1].csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    run("fit", "year=2024/it's[1].csv.gz", *FIT[2:])
    assert_predicts_as_python(run, "data.csv", LABELS)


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


def test_several_labels_train_a_batch(run):
    FRAME.assign(big=np.where(y > 0, "yes", "no"), w=y + 1).to_csv("data.csv", index=False)
    run(*FIT, "--label", "big", "--weight", "w", "--weighting", "margin", "--set", "alpha=0.5")
    header, *rows = run.rows("predict", "model", "data.csv", "--probabilities")
    assert header[:3] == ["kind", "big", "P(kind=007)"]
    assert header[-1] == "P(big=yes)"
    alone = centroda.CDAClassifier("margin", alpha=0.5).fit(X, y > 0, sample_weight=y + 1)
    assert_allclose([float(row[-1]) for row in rows], alone.predict_proba(X)[:, 1], atol=1e-5)
    assert [one["label"] for one in json.loads(run("inspect", "model", "--json"))] == header[:2]


@pytest.mark.parametrize(
    ("name", "estimator"),
    [("kernel-cda", centroda.KernelCDAClassifier), ("lfd-proto", centroda.LFDProtoClassifier)],
)
def test_other_classifiers(run, name, estimator):
    run(*FIT, "--estimator", name)
    _, *rows = run.rows("predict", "model", "data.csv")
    assert np.ravel(rows).tolist() == estimator().fit(X, LABELS).predict(X).tolist()
    assert f"estimator: {estimator.__name__}\n" in run("inspect", "model")


def test_lfda_predicts_its_embedding(run):
    run(*FIT, "--estimator", "lfda", "--set", "n_components=2")
    _, *rows = run.rows("predict", "model", "data.csv")
    assert_allclose(np.array(rows, float), centroda.LFDA(2).fit_transform(X, y), atol=1e-9)
    assert "needs a classifier" in run.error("evaluate", "model", "data.csv")


def test_evaluate_agrees_with_scikit_learn(run):
    run(*FIT)
    FRAME[:20].to_csv("test.csv", index=False)
    truth, predicted = LABELS[:20], centroda.CDAClassifier().fit(X, LABELS).predict(X[:20])
    (report,) = json.loads(run("evaluate", "model", "test.csv", "--json"))
    assert report["accuracy"] == pytest.approx(accuracy_score(truth, predicted))
    assert report["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(truth, predicted))
    assert report["macro_f1"] == pytest.approx(f1_score(truth, predicted, average="macro"))
    assert f"\naccuracy: {report['accuracy']:.4f}\n" in run("evaluate", "model", "test.csv")

    write(with_line(1, "1,2,3,7"))
    run("evaluate", "model", "data.csv")
    assert "'7'" in run.messages
    FRAME.assign(kind="other").to_csv("data.csv", index=False)
    assert "the model knows" in run.error("evaluate", "model", "data.csv")


def test_a_python_model_with_numbers_meets_labels_as_text(run):
    model = centroda.CDAClassifier().fit(X, y.astype(float))
    centroda.save(model, "model")
    pd.DataFrame(X).assign(kind=y).to_csv("data.csv", index=False)
    (report,) = json.loads(run("evaluate", "model", "data.csv", "--label", "kind", "--json"))
    assert report["accuracy"] == pytest.approx(model.score(X, y))
    assert_predicts_as_python(run, "data.csv", y.astype(float), "--ignore", "kind")
    np.savetxt("data.csv", X, delimiter=",")
    assert "Add a row of column names" in run.error("predict", "model", "data.csv")


def test_mistakes_in_the_command_change_nothing(run):
    run(*FIT)
    whole = Path("model").read_bytes()
    assert "no such file" in run.error("fit", "absent.csv", *FIT[2:])
    assert "--label" in run.error("fit", "data.csv", "-o", "model")
    assert "overwrite" in run.error(*FIT[:-1], "data.csv")
    assert "folder" in run.error(*FIT[:-1], "absent/model")
    assert "no argument 'depth'" in run.error(*FIT, "--set", "depth=3")
    assert "max_iter=-1" in run.error(*FIT, "--set", "max_iter=-1")
    assert "Row 2, column 'kind'" in run.error(*FIT[:3], "a", *FIT[4:], "--weight", "kind")
    assert "not a centroda model" in run.error("predict", "data.csv", "model")
    assert Path("model").read_bytes() == whole
    Path("model").write_bytes(whole[:-9])
    assert "truncated" in run.error("inspect", "model")


def test_the_commands_of_the_manual_run(run):
    page = (Path(__file__).parents[1] / "docs" / "command-line.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    exec(blocks["python"], {})
    outputs = [run(*line.split(">")[0].split()[1:]) for line in blocks["sh"].splitlines()]
    assert outputs[1].startswith("grape,P(grape=class_0),")


def test_progress_shows_only_on_a_terminal(run, monkeypatch):
    run(*FIT)
    assert "%|" not in run.messages
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    run(*FIT)
    assert "100%|" in run.messages
    assert centroda.load("model").verbose == 0
    assert "%|" not in run("predict", "model", "data.csv")
    assert "%|" in run.messages


def test_the_program_writes_utf_8_and_stops_quietly_at_a_closed_pipe(run):
    run(*FIT)
    np.save("many.npy", np.tile(X[2], (200_000, 1)))
    package_folder = str(Path(centroda.__file__).parents[1])
    with subprocess.Popen(
        [sys.executable, "-m", "centroda", "predict", "model", "many.npy"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "PYTHONIOENCODING": "ascii", "PYTHONPATH": package_folder},
    ) as process:
        assert process.stdout.read(8) == "kind\né\n".encode()
        process.stdout.close()
        assert os.name == "nt" or process.stderr.read() == b""


def test_sparse_rows_for_lfda_are_refused_in_the_commands_terms(run):
    dump_svmlight_file(X, y, "train.svm")
    assert "--estimator cda" in run.error("fit", "train.svm", "-o", "model", "--estimator", "lfda")
