"""Every estimator's pickle opens, wherever its class has moved since."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import centroda

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 2 made the pickles")
@pytest.mark.parametrize("version", ["format-2", "format-3"])
def test_a_pickle_of_each_estimator_gives_its_answers(version):
    stored = pickle.loads((FIXTURES / version / "estimators.pickle").read_bytes())
    assert len({type(model) for model, *_ in stored["cases"]}) == 7
    for model, method, X, expected in stored["cases"]:
        assert type(model) is getattr(centroda, type(model).__name__)
        assert_allclose(getattr(model, method)(X), expected, atol=1e-9)
        assert clone(model).get_params().get("outliers", "auto") == "auto"
        assert clone(model).get_params().get("calibration", "held-out") == "held-out"
        assert clone(model).get_params().get("l1_ratio", 0) == 0
    assert_array_equal(stored["result"].scores, stored["scores"])


@pytest.mark.parametrize("name", ["cda", "logistic"])
def test_a_file_of_format_3_keeps_where_its_fit_ended(name):
    expected = json.loads((FIXTURES / "format-3" / "expected.json").read_text())
    model, own = centroda.load(FIXTURES / "format-3" / f"{name}.cda"), expected[name]
    assert_allclose(model.predict_proba(expected["X"]), own["probabilities"], atol=1e-9)
    assert (model.objective_, model.gap_) == (own["objective"], own["gap"])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 2 made the pickles")
@pytest.mark.parametrize(
    ("version", "added"),
    [
        ("format-4", {"outliers": ["auto", "keep"], "outlier_rows_": [[7], []]}),
        ("format-5", {"calibration": ["training", "held-out"]}),
        (
            "format-6",
            {
                "l1_ratio": [1, 0],
                "sparsity": ["features", "coefficients"],
                "fit_intercept": [True, False],
            },
        ),
    ],
)
def test_a_format_keeps_what_it_added(version, added):
    folder = FIXTURES / version
    expected = json.loads((folder / "expected.json").read_text())
    pickled = pickle.loads((folder / "linear.pickle").read_bytes())
    for models in (pickled, centroda.load(folder / "linear.cda")):
        found = [model.predict_proba(expected["X"]) for model in models]
        assert_allclose(found, expected["probabilities"], atol=1e-9)
        for name, values in added.items():
            assert [np.asarray(getattr(model, name)).tolist() for model in models] == values


def test_a_file_of_format_6_keeps_the_importances():
    expected = json.loads((FIXTURES / "format-6" / "expected.json").read_text())["importances"]
    models = centroda.load(FIXTURES / "format-6" / "linear.cda")
    assert_allclose([model.feature_importances_ for model in models], expected)


def test_an_older_file_has_no_objective():
    folder = FIXTURES / "format-2"
    for model in (centroda.load(folder / "cda.cda"), *centroda.load(folder / "logistic.cda")):
        assert (model.objective_, model.gap_) == (None, None)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 2 made the pickles")
def test_format_7_keeps_its_groups():
    folder = FIXTURES / "format-7"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    pickled = pickle.loads((folder / "grouped.pickle").read_bytes())
    for models in (pickled["models"], centroda.load(folder / "grouped.cda")):
        found = [model.predict_proba(expected["X"]) for model in models]
        assert_allclose(found, expected["probabilities"], atol=1e-9)
        assert [model.groups_ for model in models] == [[("north", 1), ("north", 2), ("é", 1)]] * 2
        assert [model.pooling_ for model in models] == expected["poolings"]
    assert_allclose(pickled["result"].cluster_p_values, expected["cluster_p_values"])
    assert pickled["result"].patterns.shape == (2, 2, 3, 1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 2 made the pickles")
def test_format_8_keeps_its_score_and_goes_on_learning():
    folder = FIXTURES / "format-8"
    expected = json.loads((folder / "open-set.json").read_text())
    model = centroda.load(folder / "open-set.cda")
    assert model.predict(expected["X"]).tolist() == expected["labels"]
    assert_allclose(model.score_samples(expected["X"]), expected["scores"], atol=1e-9)
    model.partial_fit(expected["added"], [5] * len(expected["added"]))
    for later in model, pickle.loads((folder / "open-set.pickle").read_bytes()):
        assert_allclose(later.score_samples(expected["X"]), expected["scores_after"], atol=1e-6)
        assert later.threshold_ == pytest.approx(expected["threshold_after"])


def test_an_older_open_set_model_is_saved_again_with_its_distance(tmp_path):
    model = centroda.load(FIXTURES / "format-2" / "open-set.cda")
    rows = np.random.default_rng(0).normal(size=(20, model.n_features_in_)) * np.c_[:20]
    centroda.save(model, tmp_path / "again.cda")
    again = centroda.load(tmp_path / "again.cda")
    assert_array_equal(again.score_samples(rows), model.score_samples(rows))
    assert (again.threshold_, again.novelty_weights_) == (model.threshold_, (1, 0))
