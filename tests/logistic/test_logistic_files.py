"""LogisticCDAClassifier in the model file and on the command line."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold

from centroda import LogisticCDAClassifier, load, save
from command_line_cases import FIT, FRAME, LABELS, X, run, write, y  # noqa: F401

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-2"
TABLE = 1 * (X > 0.5)


@pytest.mark.parametrize(
    ("arguments", "rows", "labels"),
    [
        ({"C": 2.0, "class_weight": {"NA": 3.0}}, FRAME.drop(columns="kind"), LABELS),
        ({"alpha": [1.0, 0.1], "cv": 2, "scoring": "f1"}, X.astype(np.float32), y == 0),
        ({"alpha": "auto", "class_weight": "balanced"}, X, TABLE[:, :2]),
    ],
)
def test_a_model_comes_back_whole(arguments, rows, labels, tmp_path):
    model = LogisticCDAClassifier(**arguments).fit(rows, labels)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_equal(vars(loaded), vars(model))
    assert_array_equal(loaded.predict_proba(rows), model.predict_proba(rows))


def test_a_splitter_and_a_scorer_are_left_out_but_their_result_is_kept(tmp_path):
    model = LogisticCDAClassifier(alpha="auto", cv=KFold(2), scoring=get_scorer("accuracy"))
    save(model.fit(X, y), tmp_path / "model")
    assert_equal(vars(load(tmp_path / "model")), vars(model) | {"cv": None, "scoring": None})


def test_stored_models_keep_their_answers():
    expected = json.loads((FIXTURES / "logistic.json").read_text())
    for model, answers in zip(load(FIXTURES / "logistic.cda"), expected["models"], strict=True):
        assert model.predict(expected["rows"]).tolist() == answers["predict"]
        assert_allclose(model.predict_proba(expected["rows"]), answers["predict_proba"], rtol=1e-6)


def test_the_command_line_trains_the_model_that_python_does(run):  # noqa: F811
    pytest.importorskip("pyarrow")
    run(*FIT, "--estimator", "logistic", "--set", "alpha=[3,0.1]", "--set", "class_weight={'NA':2}")
    model = LogisticCDAClassifier(alpha=[3, 0.1], class_weight={"NA": 2}).fit(X, LABELS)
    _, *rows = run.rows("predict", "model", "data.csv", "--probabilities")
    assert [row[0] for row in rows] == model.predict(X).tolist()
    assert_allclose(np.array(rows)[:, 1:].astype(float), model.predict_proba(X), atol=1e-5)
    (report,) = json.loads(run("inspect", "model", "--json"))
    assert (report["estimator"], report["alpha"]) == ("LogisticCDAClassifier", model.alpha_)
    (report,) = json.loads(run("evaluate", "model", "data.csv", "--json"))
    assert report["accuracy"] == pytest.approx(model.score(X, LABELS))


def test_the_command_line_applies_a_multi_label_model_label_by_label(run):  # noqa: F811
    pytest.importorskip("pyarrow")
    features = FRAME.drop(columns="kind")
    model = LogisticCDAClassifier().fit(features, TABLE[:, :2])
    save(model, "model")
    write(features.assign(p=TABLE[:, 0], q=TABLE[:, 1]).to_csv(index=False))
    header, *rows = run.rows("predict", "model", "data.csv", "--probabilities")
    assert header[:4] == ["label0", "label1", "P(label0=0)", "P(label0=1)"]
    assert_array_equal(np.array(rows)[:, :2].astype(int), model.predict(features))
    assert_allclose(np.array(rows)[:, 3::2].astype(float), model.predict_proba(features), atol=1e-5)
    reports = json.loads(run("evaluate", "model", "data.csv", "--label=p", "--label=q", "--json"))
    accuracies = (model.predict(features) == TABLE[:, :2]).mean(axis=0)
    assert_allclose([report["accuracy"] for report in reports], accuracies)
    assert "multi_label: True" in run("inspect", "model")
