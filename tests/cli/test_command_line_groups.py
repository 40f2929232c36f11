"""--by gives a model for each group, in a file that Python reads too."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import centroda
from centroda import CDAClassifier, GroupedClassifier, LogisticCDAClassifier
from command_line_cases import run as run
from grouped_cases import shops

X, GROUPS, Y = shops(4, 3, 2, rows=(1100, 1200))  # more than one block of rows
FRAME = pd.DataFrame(
    {"shop": np.array(["007", "7", "NA", "é"])[GROUPS], "a": X[:, 0], "b": X[:, 1]}
)
LABELS = np.array(["x", "y", "z"])[Y]
FIT = ("fit", "data.csv", "--label", "kind", "--by", "shop", "-o", "model")


def assert_predicts_as(run, model, frame, *arguments):
    _, *rows = run.rows("predict", "model", *arguments, "--probabilities")
    assert [row[0] for row in rows] == model.predict(frame).tolist()
    assert_allclose(np.array(rows)[:, 1:].astype(float), model.predict_proba(frame), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ((), GroupedClassifier(CDAClassifier(), "shop")),
        (("--estimator", "logistic"), GroupedClassifier(LogisticCDAClassifier(), "shop")),
        (
            ("--estimator", "logistic", "--set", "pooling=300", "--set", "C=1"),
            GroupedClassifier(LogisticCDAClassifier(C=1), "shop", pooling=300),
        ),
    ],
)
def test_the_command_line_trains_the_model_of_python(run, options, model):
    FRAME.assign(kind=LABELS).to_csv("data.csv", index=False)
    run(*FIT, *options)
    assert "2 features in 4 groups" in run.messages
    assert_predicts_as(run, model.fit(FRAME, LABELS), FRAME, "data.csv")
    assert_allclose(
        centroda.load("model").predict_proba(FRAME), model.predict_proba(FRAME), atol=1e-6
    )
    report = json.loads(run("evaluate", "model", "data.csv", "--json"))[0]
    assert report["accuracy"] == pytest.approx(model.score(FRAME, LABELS))
    report = json.loads(run("inspect", "model", "--json"))[0]
    assert (report["by"], report["n_groups"], report["features"]) == (["shop"], 4, ["a", "b"])
    assert "n_groups: 4" in run("inspect", "model")


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_a_model_from_python_finds_its_keys_in_a_file(run, name):
    days = np.datetime64("2024-03-01", "ns") + (GROUPS // 2) * np.timedelta64(1, "D")
    frame = FRAME.assign(shop=GROUPS % 2 + 10, day=days)
    model = GroupedClassifier(LogisticCDAClassifier(), ["shop", "day"], pooling=1).fit(
        frame, LABELS
    )
    centroda.save(model, "model")
    frame.loc[:2, "shop"] = 99
    written = frame.assign(shop=frame["shop"] * 1.0)[["day", "b", "a", "shop"]]
    (written.to_csv if name.endswith("csv") else written.to_parquet)(name, index=False)
    assert_predicts_as(run, model, frame, name)
    assert "3 row(s) are of groups that training did not see: '99" in run.messages
    written.rename(columns={"shop": "store"}).to_csv("other.csv", index=False)
    assert "no column 'shop'" in run.error("predict", "model", "other.csv")
    assert_predicts_as(run, model, frame, "other.csv", "--by", "store", "--by", "day")
    assert "have 2" in run.error("predict", "model", "other.csv", "--by", "store")


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("names", [("data.csv", "data.parquet"), ("data.parquet", "data.csv")])
def test_dates_are_the_same_keys_in_csv_and_parquet(run, names, zone):
    frame = FRAME.assign(shop=pd.to_datetime(GROUPS, unit="D").tz_localize(zone), kind=LABELS)
    frame.to_csv("data.csv", index=False)
    frame.to_parquet("data.parquet")
    run("fit", names[0], *FIT[2:])
    assert run("evaluate", "model", names[0]) == run("evaluate", "model", names[1])
    assert not run.messages


def test_groups_go_with_weights_categories_and_several_labels(run):
    weights, colours = np.arange(len(Y)) % 3, np.array(["red", "blue"])[(Y + GROUPS) % 2]
    FRAME.assign(kind=LABELS, big=Y > 0, w=weights, colour=colours).to_csv("data.csv", index=False)
    run(*FIT, "--label", "big", "--weight", "w", "--categorical", "colour", "--weighting", "margin")
    header, *rows = run.rows("predict", "model", "data.csv", "--keep", "shop")
    assert header == ["shop", "kind", "big"]
    frame = FRAME.assign(blue=colours == "blue", red=colours == "red")
    model = GroupedClassifier(CDAClassifier("margin"), "shop").fit(frame, LABELS, weights)
    assert [row[1] for row in rows] == model.predict(frame).tolist()


def test_keys_may_be_an_array_of_an_archive(run):
    np.savez("data.npz", X=X, kind=LABELS, shop=GROUPS)
    run("fit", "data.npz", *FIT[2:])
    rows = np.c_[X, GROUPS]
    assert_predicts_as(
        run, GroupedClassifier(CDAClassifier(), -1).fit(rows, LABELS), rows, "data.npz"
    )
    assert_predicts_as(run, centroda.load("model"), rows, "data.npz")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--estimator", "lfda"), "--by needs --estimator logistic or cda"),
        (("--by", "kind"), "name a column twice"),
        (("--by", "store"), "no column 'store'"),
        (("--set", "pooling=1"), "Pass 0 for CDA"),
    ],
)
def test_a_wrong_option_is_named(run, options, message):
    FRAME.assign(kind=LABELS).to_csv("data.csv", index=False)
    assert message in run.error(*FIT, *options)


def test_by_is_refused_for_a_model_without_groups(run):
    run("fit", "data.csv", "--label", "kind", "-o", "model")
    assert "has no groups" in run.error("predict", "model", "data.csv", "--by", "a")
