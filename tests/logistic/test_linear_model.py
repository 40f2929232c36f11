"""centroda.linear_model, with the installed scikit-learn's own classes as the oracle."""

import inspect
import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model as theirs
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from cda_cases import blobs, run_python
from centroda import LogisticCDAClassifier
from centroda import linear_model as ours
from centroda.linear_model import _solving

pytestmark = [
    pytest.mark.filterwarnings("ignore::FutureWarning"),
    pytest.mark.filterwarnings("error:The solver failed"),
]

X, y = blobs(150, 6, 3, gap=3, density=0.8)
EXACT = {"tol": 1e-10, "max_iter": 100_000}
NAMES_PENALTY = theirs.LogisticRegression().get_params().get("penalty") == "l2"


def penalised(l1_ratio):
    """The arguments by which the installed version asks for this penalty."""
    if not NAMES_PENALTY:
        return {"l1_ratio": l1_ratio}
    return {"penalty": "l1"} if l1_ratio == 1 else {"penalty": "elasticnet", "l1_ratio": l1_ratio}


@pytest.fixture
def handed_back(monkeypatch):
    calls, hand_back = [], _solving.hand_back

    def counted(name, *arguments, **named):
        calls.append(name)
        return hand_back(name, *arguments, **named)

    monkeypatch.setattr(_solving, "hand_back", counted)
    return calls


def assert_same_attributes(model, expected, tol):
    assert vars(model).keys() == vars(expected).keys()
    for name, wanted in vars(expected).items():
        found = getattr(model, name)
        if isinstance(wanted, dict) and name.endswith("_"):
            found, wanted = (np.array(list(own.values())) for own in (found, wanted))
        if isinstance(wanted, np.ndarray):
            assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype), name
            if wanted.dtype.kind == "f":
                assert_allclose(found, wanted, atol=tol, err_msg=name)


@pytest.mark.parametrize("name", ours.__all__)
def test_the_arguments_are_scikit_learn_s_and_nothing_of_it_is_changed(name):
    own, parent = getattr(ours, name), getattr(theirs, name)
    assert issubclass(own, parent)
    assert own().get_params() == parent().get_params()
    assert inspect.signature(own.fit) == inspect.signature(parent.fit)
    names = inspect.unwrap(parent.fit).__globals__
    assert names["_logistic_regression_path"].__module__.startswith("sklearn")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("labels", "arguments"),
    [
        (np.array(["a", "b", "c"])[y], {"solver": "newton-cg", "class_weight": "balanced"}),
        (y % 2, {"solver": "newton-cg", "C": np.inf}),
        (y, {"solver": "newton-cg", "fit_intercept": False, "class_weight": {0: 3}}),
        (y, {"solver": "saga", "C": 0.1, **penalised(0.5)}),
        (y % 2, {"solver": "liblinear", "intercept_scaling": 0.1}),
        (y % 2, {"solver": "liblinear", "C": 0.1, "fit_intercept": False, **penalised(1)}),
    ],
)
def test_a_small_tol_gives_scikit_learn_s_model(form, labels, arguments, handed_back):
    weights = np.arange(150) % 4
    expected = theirs.LogisticRegression(**EXACT, **arguments).fit(X, labels, weights)
    model = ours.LogisticRegression(**EXACT, **arguments).fit(form(X), labels, weights)
    assert_same_attributes(model, expected, 1e-6)
    assert not handed_back


@pytest.mark.parametrize("labels", [y % 2, y])
@pytest.mark.parametrize("refit", [True, False])
def test_the_search_has_scikit_learn_s_paths_and_scores(labels, refit, handed_back):
    arguments = {"Cs": np.array([1, 0.01, 100]), "cv": 3, "solver": "newton-cg", "refit": refit}
    arguments |= {"scoring": "neg_log_loss", **EXACT}
    expected = theirs.LogisticRegressionCV(**arguments).fit(X, labels)
    assert_same_attributes(ours.LogisticRegressionCV(**arguments).fit(X, labels), expected, 1e-5)
    assert not handed_back


def test_the_search_runs_in_other_processes():
    one, two = (ours.LogisticRegressionCV(Cs=3, cv=2, n_jobs=n).fit(X, y) for n in (1, 2))
    assert_array_equal(one.coef_, two.coef_)


def test_no_feature_is_scaled_and_no_row_is_dropped():
    rows = X * [1000, 1, 1, 1, 1, 0.001]
    rows[0, 1] = 1e4
    expected = theirs.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(rows, y % 2)
    model = ours.LogisticRegression(tol=1e-10).fit(rows, y % 2)
    assert_allclose(model.predict_proba(rows), expected.predict_proba(rows), atol=1e-6)


def test_the_default_tol_is_about_as_exact_as_scikit_learn_s():
    exact = theirs.LogisticRegression(solver="newton-cg", **EXACT).fit(X, y).coef_
    found, usual = (own.LogisticRegression().fit(X, y).coef_ - exact for own in (ours, theirs))
    assert np.abs(found).max() < 3 * np.abs(usual).max()


def test_a_class_without_weight_keeps_its_column_in_every_bag(handed_back):
    labels = np.r_[3, y[1:]]
    bags = BaggingClassifier(ours.LogisticRegression(), random_state=0).fit(X, labels)
    expected = (
        clone(bags).set_params(estimator=theirs.LogisticRegression(max_iter=999)).fit(X, labels)
    )
    assert bags.decision_function(X).shape == (150, 4)
    assert_allclose(bags.predict_proba(X), expected.predict_proba(X), atol=0.01)
    assert not handed_back


def test_separable_rows_without_a_penalty_draw_no_warning():
    assert ours.LogisticRegression(C=np.inf).fit(X[:8], y[:8]).score(X[:8], y[:8]) == 1


def test_a_fit_that_is_cut_short_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=10"):
        model = ours.LogisticRegression(max_iter=10, tol=1e-12).fit(X * np.geomspace(1, 99, 6), y)
    assert model.n_iter_.tolist() == [10]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("arguments", "weights"),
    [
        ({"max_iter": 3}, None),
        ({"fit_intercept": False}, 1.0 * (y > 0)),
        ({}, 1.0 * (y == 0)),
        ({}, np.r_[-0.1, np.ones(149)]),
    ],
)
def test_what_is_not_served_is_solved_by_scikit_learn(arguments, weights, handed_back):
    found, expected = (
        own.LogisticRegression(**arguments).fit(X, y, weights) for own in (ours, theirs)
    )
    assert_array_equal(found.coef_, expected.coef_)
    assert len(handed_back) == 1


def test_a_pickle_holds_the_subclass():
    model = pickle.loads(pickle.dumps(ours.LogisticRegression().fit(X, y)))
    assert type(model) is ours.LogisticRegression
    assert model.score(X, y) > 0.7


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_s_common_checks_pass():
    check_estimator(ours.LogisticRegression(tol=1e-10, max_iter=1000))


def test_to_sklearn_gives_no_deprecated_argument(recwarn):
    model = LogisticCDAClassifier(C=0.1, l1_ratio=0.5, fit_intercept=False, tol=1e-8).fit(X, y)
    again = model.to_sklearn().set_params(tol=1e-8, max_iter=10_000).fit(X, y)
    assert_allclose(again.coef_, model.coef_, atol=1e-4)
    assert not recwarn.list


def test_mne_decodes_with_the_subclass():
    decoding = pytest.importorskip("mne.decoding")
    epochs = np.stack([X, X[::-1]], axis=2)
    found, expected = (
        decoding.SlidingEstimator(
            decoding.LinearModel(own.LogisticRegression(tol=1e-8)), verbose=False
        ).fit(epochs, y % 2)
        for own in (ours, theirs)
    )
    assert_allclose(*(decoding.get_coef(own, "patterns_") for own in (found, expected)), atol=1e-4)


def test_scikit_learn_s_own_tests_pass_on_the_subclasses(tmp_path):
    code = """
        import os, pytest
        options = "-q -p in_place_of_scikit_learn -p no:cacheprovider".split()
        pytest.main([*options, "-c", os.devnull, "--pyargs",
        "sklearn.linear_model.tests.test_logistic"])
    """
    output = run_python(code, CENTRODA_REPORT=str(tmp_path / "report")).stdout
    report = json.loads((tmp_path / "report").read_text())
    assert report["passed"] >= 9 * len(report["failed"]), output
    # Before 1.8 many of its tests are of one-vs-rest models, which are left to it.
    assert report["hand_back"] < report["_serve"] * (0.15 if NAMES_PENALTY else 0.1)
