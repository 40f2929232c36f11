import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import centroda
from centroda._cli import fitting
from centroda._model_file.container import read_entries, write_entries
from command_line_cases import CLEAN, FIT, FRAME, LABELS, X, with_line, write
from command_line_cases import run as run

pytest.importorskip("pyarrow")


def passengers(n=120):
    rng = np.random.default_rng(0)
    sex, port = rng.choice(["male", "female"], n), rng.choice(["S", "C", "Q", ""], n)
    age = np.where(rng.random(n) < 0.2, np.nan, rng.integers(1, 70, n))
    return pd.DataFrame(
        {
            "Name": [f'Doe, Mr. "J{k}"' for k in range(n)],
            "Sex": sex,
            "Age": age,
            "Ticket": [f"{'PC ' * (k % 4 == 0)}{k}" for k in range(n)],
            "Cabin": [f"C{k}" * (k % 4 == 0) for k in range(n)],
            "Port of call": port,
            "kind": np.where((sex == "female") ^ (rng.random(n) < 0.1), "lived", "died"),
        }
    )


TRIPS = passengers().drop(columns=["Name", "Ticket", "Cabin"])
ENCODE = ("--categorical", "Sex", "--categorical", "Port of call", "--fill-missing")


def by_pandas(frame):
    """The features that TRIPS's encoding should give."""
    flags = {
        name: [frame[name] == value for value in sorted(set(TRIPS[name]))]
        for name in ("Sex", "Port of call")
    }
    age = frame["Age"].fillna(TRIPS["Age"].mean())
    return np.column_stack([*flags["Sex"], age, *flags["Port of call"]])


def probabilities(run, data, *options):
    rows = run.rows("predict", "model", data, "--probabilities", *options)
    return np.array(rows)[1:, 1:].astype(float)


def expected(frame, estimator=centroda.CDAClassifier):
    return estimator().fit(by_pandas(TRIPS), TRIPS["kind"]).predict_proba(by_pandas(frame))


def test_one_refusal_gives_the_options_that_fit_the_table(run):
    passengers().to_csv("data.csv")
    message = run.error(*FIT)
    for name in ("Name", "Sex", "Age", "Ticket", "Cabin", "Port of call"):
        assert re.search(rf"Row \d+, column '{name}'", message)
    run(*FIT, *shlex.split(message.partition("add: ")[2]))
    assert_allclose(probabilities(run, "data.csv"), expected(TRIPS), atol=1e-5)


@pytest.mark.parametrize("missing", ["", "NA", "?", "NaN", " N/A "])
def test_every_mark_of_a_missing_value_is_filled(run, missing):
    TRIPS.replace("", np.nan).to_csv("data.csv", index=False, na_rep=missing)
    assert "--fill-missing" in run.error(*FIT, *ENCODE[:-1])
    run(*FIT, *ENCODE)
    assert_allclose(probabilities(run, "data.csv"), expected(TRIPS), atol=1e-5)


@pytest.mark.parametrize("name", ["cda", "kernel-cda", "lfd-proto"])
def test_predict_needs_no_options_and_takes_a_new_category(run, name):
    TRIPS.astype({"Sex": "category"}).replace("", None).to_parquet("data.parquet")
    run("fit", "data.parquet", *FIT[2:], *ENCODE, "--estimator", name)
    new = pd.DataFrame({"Port of call": ["Q", "Oslo", ""], "Age": [None, 3, 4], "Sex": "male"})
    new.to_csv("new.csv", index=False)
    assert_allclose(
        probabilities(run, "new.csv"), expected(new, fitting.ESTIMATORS[name]), atol=1e-5
    )
    assert "column 'Port of call' holds 'Oslo'" in run.messages


def test_an_encoding_goes_by_position_without_a_header(run):
    TRIPS.to_csv("data.csv", index=False, header=False)
    options = ("--no-header", "--categorical", "0", "--categorical", "2", "--fill-missing")
    run(*FIT[:3], "-1", *FIT[4:], *options)
    assert_allclose(probabilities(run, "data.csv", "--no-header"), expected(TRIPS), atol=1e-5)


def test_weights_count_as_copies_of_rows_in_an_encoding(run):
    weights = np.arange(len(TRIPS)) % 3
    frame = TRIPS.assign(Sex=np.where(weights, TRIPS["Sex"], "unknown"))
    reports = []
    for table, options in (
        (frame.assign(w=weights), ("--weight", "w")),
        (frame.loc[frame.index.repeat(weights)], ()),
    ):
        table.to_csv("data.csv", index=False)
        run(*FIT, *ENCODE, *options)
        reports += json.loads(run("inspect", "model", "--json"))
    assert reports[0]["features"] == reports[1]["features"]
    assert reports[0]["features"][:3] == ["Sex=female", "Sex=male", "Age"]
    assert reports[0]["fill"] == pytest.approx(reports[1]["fill"])


@pytest.mark.parametrize(("code", "count"), [(-9999, 1), (-9999, 4), (99999, 12)])
def test_a_code_for_missing_does_not_enter_the_mean(run, code, count):
    frame = TRIPS.copy()
    frame.loc[: count - 1, "Age"] = code
    frame.to_csv("data.csv", index=False)
    run(*FIT, *ENCODE)
    assert centroda.load("model")[0].fill_[1] == pytest.approx(TRIPS["Age"][count:].mean())


def test_codes_match_by_value_and_many_categories_are_told_apart(run):
    codes = np.arange(900) % 300
    pd.DataFrame({"code": codes, "kind": codes % 2, "big": codes > 99}).to_csv(
        "data.csv", index=False
    )
    run(*FIT, "--label", "big", "--categorical", "code")
    write("code\n7.0\n100\n")
    assert run.rows("predict", "model", "data.csv")[1:] == [["1", "False"], ["0", "True"]]
    assert not run.messages
    write("code,id\n7,1\n,2\n")
    assert "Row 2, column 'code' is empty" in run.error("predict", "model", "data.csv")


def test_booleans_are_features(run):
    flags = X[:, 0] > 0.5
    model = centroda.CDAClassifier().fit(np.column_stack([flags, X[:, 1:]]), LABELS)
    words = [(str.upper, str.lower, str)[k % 3](str(flag)) for k, flag in enumerate(flags)]
    FRAME.assign(a=words).to_csv("data.csv", index=False)
    FRAME.assign(a=flags).to_parquet("data.parquet")
    for data in ("data.csv", "data.parquet"):
        run("fit", data, *FIT[2:])
        assert_allclose(centroda.load("model").coef_, model.coef_, atol=1e-6)


def test_filling_hides_no_mistake(run):
    fit = (*FIT, "--fill-missing")
    for line, cause in (("1,2,oops,NA", "'oops'"), ("1,2,inf,NA", "'inf'"), ("1,2,3,", "'kind'")):
        write(with_line(4, line))
        assert cause in run.error(*fit)
    FRAME.assign(a=None).to_csv("empty.csv", index=False)
    assert "'a' has no values" in run.error("fit", "empty.csv", *fit[2:])
    write(CLEAN)
    assert "no feature" in run.error(*fit, "--categorical", "kind")
    run(*fit)
    run("predict", "model", "empty.csv")
    assert "No row has a value for 'a'" in run.messages


def test_what_cannot_apply_an_encoding_refuses_the_model(run):
    run(*FIT, "--fill-missing")
    assert "table.columns" in read_entries("model")  # by which C++ knows
    np.save("X.npy", X)
    assert "need CSV or Parquet" in run.error("predict", "model", "X.npy")


@pytest.mark.parametrize(
    ("entry", "value"),
    [
        ("table.n_categories", np.array([2, 0, 5])),
        ("table.n_categories", np.array([2, -1, 4])),
        ("table.categories", np.array(["a"], object)),
        ("table.fill", np.array([0, np.nan, 0])),
    ],
)
def test_an_encoding_that_does_not_fit_its_model_is_refused(run, entry, value):
    TRIPS.to_csv("data.csv", index=False)
    run(*FIT, *ENCODE)
    write_entries({**read_entries("model"), entry: value}, "model")
    assert entry in run.error("predict", "model", "data.csv")


def test_a_stored_encoding_gives_its_first_answers(run):
    model = Path(__file__).parents[1] / "fixtures" / "command-line" / "format-2.cda"
    write("port,age\nS,\nC,\nOslo,20\nOslo,60\n")
    assert run("predict", str(model), "data.csv").split() == ["kind", "a", "b", "a", "b"]
