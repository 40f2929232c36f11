"""Labels that mark a missing value, or are spelt in another way than their classes."""

import json

import numpy as np
import pytest

import centroda
from command_line_cases import FIT, FRAME, X, y
from command_line_cases import run as run

pytest.importorskip("pyarrow")


def save(names, path="data.csv"):
    FRAME.assign(kind=np.array(names)[y]).to_csv(path, index=False)


@pytest.mark.parametrize("mark", ["?", "NULL", " #N/A", "nan"])
def test_a_mark_for_missing_among_the_labels_is_pointed_out(run, mark):
    save(["1", "2", mark])
    np.save("kind.npy", np.array(["1", "2", mark.strip()])[y])
    for options in (("--label=kind",), ("--label=kind.npy", "--ignore=kind")):
        run("fit", "data.csv", *options, "-o", "model")
        assert f"holds {mark.strip()!r} in 10 row(s)" in run.messages
        assert mark.strip() in centroda.load("model").classes_
    save(["none", "Na", "nana"])
    run(*FIT)
    assert "warning" not in run.messages


@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        (["-1", "0", "10"], ["-1.0", "0.0", "10.00"]),
        (["1.0", "2.0", "3.0"], ["1", "2.000000000000000000e+00", "+3"]),
        (["True", "False", "maybe"], ["TRUE", "false", "maybe"]),
        (["7", "007", "8"], ["7.0", "007", "8"]),
        (["1", "1.0", "2"], ["1", "1.0", "2.0"]),
    ],
)
def test_evaluate_takes_another_spelling_of_a_class(run, classes, labels):
    save(classes)
    run(*FIT)
    save(labels, "test.csv")
    accuracy = centroda.CDAClassifier().fit(X, y).score(X, y)
    for arguments in (["test.csv"], ["data.csv", "--label=test.csv:kind"]):
        (report,) = json.loads(run("evaluate", "model", *arguments, "--json"))
        assert report["accuracy"] == pytest.approx(accuracy)
        assert sorted(report["classes"]) == sorted(classes)
        assert not run.messages


@pytest.mark.parametrize("labels", [["007", "1.10", "02"], ["7", "1.10", "2"]])
def test_codes_that_only_look_like_a_class_stay_apart(run, labels):
    save(["7", "1.1", "2"])
    run(*FIT)
    save(labels)
    run.status("evaluate", "model", "data.csv")
    assert "'1.10'" in run.messages
    assert "spell them alike" in run.messages
    assert "right column" not in run.messages
    assert bool(run.output) == ("7" in labels)
