"""A small table, and the `centroda` command run in this process."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import centroda
from centroda._cli import main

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

    def status(self, *arguments):
        status = main(arguments)
        self.output, self.messages = self.capsys.readouterr()
        return status

    def __call__(self, *arguments):
        assert self.status(*arguments) == 0, self.messages
        return self.output

    def rows(self, *arguments):
        return list(csv.reader(io.StringIO(self(*arguments))))

    def error(self, *arguments):
        assert self.status(*arguments) == 1
        assert not self.output
        assert self.messages.startswith("centroda: error: ")
        assert self.messages.count("\n") == 1
        return self.messages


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
