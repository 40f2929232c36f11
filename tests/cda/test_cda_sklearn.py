"""The CDA estimators as scikit-learn estimators."""

import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from cda_cases import blobs, each_estimator, each_weighting
from centroda import CDAClassifier, KernelCDAClassifier

NO_KERNEL = dict.fromkeys(
    ["check_decision_proba_consistency", "check_estimators_nan_inf"],
    "the check passes rows of features for a precomputed kernel, and their shape is refused",
)


@pytest.mark.filterwarnings("ignore:.*same centroid")
@parametrize_with_checks(
    [
        CDAClassifier(),
        CDAClassifier("margin"),
        KernelCDAClassifier(),
        KernelCDAClassifier("margin"),
        KernelCDAClassifier("margin", kernel="precomputed"),
    ],
    expected_failed_checks=lambda model: NO_KERNEL if get_tags(model).input_tags.pairwise else {},
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline():
    X, y = load_digits(return_X_y=True)
    pipeline = Pipeline([("pca", PCA(20, random_state=0)), ("cda", CDAClassifier())])
    grid = {"cda__weighting": ["distance", "margin"], "cda__max_iter": [0, 20]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_params_["cda__max_iter"] == 20
    assert search.best_score_ > 0.89


@each_estimator
@each_weighting
def test_a_table_in_mixed_units_needs_no_preparation(estimator, weighting):
    X, y = load_wine(return_X_y=True)
    assert cross_val_score(estimator(weighting), X, y, scoring="roc_auc_ovr").mean() > 0.99


@each_estimator
@each_weighting
def test_pickles_and_read_only_joblib_maps_predict_alike(estimator, weighting, tmp_path):
    X, y = blobs()
    model = estimator(weighting).fit(X, y)
    joblib.dump(model, tmp_path / "model")
    for copy in (pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model", "r")):
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        assert_array_equal(copy.history_[2].scores, model.history_[2].scores)


@each_estimator
def test_only_verbose_shows_a_bar(estimator, capsys):
    estimator().fit(*blobs())
    assert capsys.readouterr() == ("", "")
    estimator(verbose=1).fit(*blobs()).predict(blobs()[0])
    shown = capsys.readouterr()
    assert f"{estimator.__name__}: 100%" in shown.err
    assert (shown.out, shown.err.count("\n")) == ("", 1)


BAD_ARGUMENTS = {
    "weighting": ["Margin", None],
    "search": ["golden"],
    "alpha": [0, -1, np.nan, np.inf, "best", None],
    "max_iter": [-1, 2.5, 2**31],
    "tol": [-1, np.nan, "small"],
    "n_folds": [0],
    "n_null": [-1],
    "standardize": ["yes", None],
    "priors": ["equal", [0.5, 0.5], [1, 1, 0], [1, -1, 1], [1, np.nan, 1]],
    "n_jobs": [0, 1.5],
    "random_state": [-1, "seed"],
    "kernel": ["gauss", None],
    "gamma": [0, "auto", None],
    "degree": [0, 1.5],
    "coef0": [np.nan, "one"],
    "n_landmarks": [1, 0.5, "all"],
}


@each_estimator
def test_a_bad_argument_is_named_with_its_value(estimator):
    X, y = blobs()
    for name in BAD_ARGUMENTS.keys() & estimator().get_params().keys():
        for value in BAD_ARGUMENTS[name]:
            with pytest.raises(ValueError, match=name) as refusal:
                estimator(**{name: value}).fit(X, y)
            assert f"{name}={value!r}" in str(refusal.value)


@pytest.mark.parametrize("n_jobs", [-1, -100, np.int64(2), 2**40])
def test_any_whole_n_jobs_but_zero_works(n_jobs):
    X, y = blobs()
    assert_array_equal(
        CDAClassifier(n_jobs=n_jobs).fit(X, y).coef_, CDAClassifier().fit(X, y).coef_
    )
