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
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

import centroda
from command_line_cases import FIT, FRAME, LABELS, X, assert_predicts_as_python, with_line, write, y
from command_line_cases import run as run

pytest.importorskip("pyarrow")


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
    assert "--no-header" in run.error("predict", "model", "data.csv")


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
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")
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


def test_kept_columns_come_first_and_as_written(run):
    run(*FIT)
    ids = [f"{k:03}" for k in range(5000)]
    FRAME.iloc[np.arange(5000) % 30].assign(id=ids).to_csv("many.csv", index=False)
    header, *rows = run.rows("predict", "model", "many.csv", "--keep", "id", "--keep", "a")
    assert header == ["id", "a", "kind"]
    assert [row[0] for row in rows] == ids
    assert [row[2:] for row in rows] == run.rows("predict", "model", "many.csv")[1:]
    assert run.rows("predict", "model", "many.csv", "--keep", "id", "--spreadsheet")[8][0] == "'007"
    np.save("X.npy", np.column_stack([np.arange(30), X]))
    np.savez("X.npz", X=X, id=np.arange(30))
    for data, name in (("X.npy", "0"), ("X.npz", "id")):
        assert run.rows("predict", "model", data, "--keep", name)[-1] == ["29", rows[29][2]]


@pytest.mark.parametrize(
    "label", ["y.csv", "pair.csv", "all.csv:kind", "y.parquet", "data.csv:kind"]
)
def test_labels_come_from_a_second_table(run, label):
    frame = FRAME.assign(id=np.arange(30), other="x")
    frame.drop(columns=["kind", "other"]).to_csv("X.csv", index=False)
    frame["kind"].to_csv("y.csv")
    frame[["kind"]].to_parquet("y.parquet")
    frame[["id", "kind"]].to_csv("pair.csv", index=False)
    frame[["other", "kind"]].to_csv("all.csv", index=False)
    run("fit", "X.csv", "--label", label, "--ignore", "id", "-o", "model")
    assert_predicts_as_python(run, "X.csv", LABELS)
    assert run("evaluate", "model", "X.csv", "--label", label).endswith(
        run("evaluate", "model", "data.csv").partition("\n")[2]
    )


def test_a_second_table_must_have_the_same_rows(run):
    fit = ("fit", "X.csv", "--label", "y.csv", "--ignore", "id", "-o", "model")
    frame = FRAME.assign(id=np.arange(30))
    frame.drop(columns="kind").to_csv("X.csv", index=False)
    frame[["id", "kind"]][::-1].to_csv("y.csv", index=False)
    assert "same order" in run.error(*fit)
    frame["kind"][:29].to_csv("y.csv", index=False)
    assert "there are 30 rows" in run.error(*fit)
    frame["kind"].to_csv("y.csv", index=False, header=False)
    assert "--no-header" in run.error(*fit)
    frame[["kind"]].assign(other=1).to_csv("y.csv", index=False)
    assert "y.csv:NAME" in run.error(*fit)
    assert "overwrite" in run.error(*fit[:-1], "y.csv")


def test_a_copy_of_the_labels_among_the_data_is_no_feature(run):
    FRAME.assign(kind=y).to_csv("data.csv", index=False)
    pd.DataFrame({"kind": y}).to_csv("y.csv", index=False)
    run(*FIT[:3], "y.csv", *FIT[4:])
    assert centroda.load("model").n_features_in_ == 3


def test_an_estimators_advice_is_given_as_an_option(run):
    write("".join(f"{k} {k + 1}:1 1000000:1\n" for k in range(200)), "data.svm")
    message = run.error("fit", "data.svm", "-o", "model")
    assert "'label' cannot be fitted" in message
    assert '--set coding="ovr"' in message


def test_a_warning_of_the_fit_is_one_plain_line(run):
    write("a,kind\n1,red\n3,red\n1,white\n3,white\n")
    run(*FIT)
    *lines, last = run.messages.splitlines()
    assert any("centroid" in line for line in lines)
    assert all(line.startswith("centroda: warning: ") for line in lines)
    assert last.startswith("Wrote model")


def test_a_sparse_model_is_trained_and_described(run):
    arguments = {"l1_ratio": 1, "sparsity": "features", "fit_intercept": False, "alpha": 5.2}
    run(*FIT, "--estimator", "logistic", *(f"--set={k}={v}" for k, v in arguments.items()))
    expected = centroda.LogisticCDAClassifier(**arguments).fit(X, LABELS).coef_
    assert_allclose(centroda.load("model").coef_, expected, atol=1e-5)
    (report,) = json.loads(run("inspect", "model", "--json"))
    assert 0 < report["n_features_used"] == expected.any(axis=0).sum() < 3


def test_an_infinite_C_is_no_penalty(run):
    run(*FIT, "--estimator", "logistic", "--set", "C=inf")
    assert np.isposinf(centroda.load("model").C)
    assert json.loads(run("inspect", "model", "--json"))[0]["parameters"]["C"] == "inf"
