"""What cross_validate_many keeps beside its scores, and several scorers or axes at once."""

import tracemalloc

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn import model_selection as ms
from sklearn.metrics import make_scorer, matthews_corrcoef

from centroda import CDAClassifier, LogisticCDAClassifier, _core, cross_validate_many
from validation_cases import assert_same, data

ALL = ["probabilities", "coefficients", "patterns"]
AUCS = ["roc_auc_ovr", "roc_auc_ovo", "roc_auc_ovr_weighted", "roc_auc_ovo_weighted"]
ESTIMATORS = [LogisticCDAClassifier(), CDAClassifier(), CDAClassifier("margin", coding="ovr")]
# The second builds an estimator for each fit.
BOTH_ROUTES = pytest.mark.parametrize("scoring", ["accuracy", "f1_macro"])


@BOTH_ROUTES
@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_kept_outputs_are_those_of_each_splits_estimator(estimator, n_classes, container, scoring):
    X, y = data(90, 7, n_classes=n_classes)
    X, y, cv = X + 5, np.array(["d", "a", "c", "b"])[y], ms.KFold(3, shuffle=True, random_state=0)
    result = cross_validate_many(estimator, container(X), y, cv=cv, scoring=scoring, keep=ALL)
    expected = ms.cross_val_predict(estimator, container(X), y, cv=cv, method="predict_proba")
    assert_allclose(result.probabilities, [expected], atol=1e-7)
    assert_array_equal(result.classes, np.unique(y))
    fits = ms.cross_validate(estimator, container(X), y, cv=cv, return_estimator=True)["estimator"]
    for split, (model, (rows, _)) in enumerate(zip(fits, cv.split(X), strict=True)):
        assert_allclose(result.coefficients[0, split], model.coef_, atol=1e-7)
        assert_allclose(result.patterns[0, split], model.coef_ @ np.cov(X[rows].T), atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_kept_outputs_equal_mne(n_classes):
    decoding = pytest.importorskip("mne.decoding")
    X, y = data(60, 7, 4, n_classes=n_classes)
    estimator, cv = LogisticCDAClassifier(), ms.StratifiedKFold(3)
    result = cross_validate_many(estimator, X, y, cv=cv, generalize=True, keep=ALL)
    for split, (training, test) in enumerate(cv.split(X, y)):
        peer = decoding.GeneralizingEstimator(decoding.LinearModel(estimator), verbose=False)
        peer.fit(X[training], y[training])
        assert_same(
            result.probabilities[:, :, test], np.moveaxis(peer.predict_proba(X[test]), 0, 2)
        )
        for own, name in ((result.coefficients, "filters_"), (result.patterns, "patterns_")):
            expected = decoding.get_coef(peer, name).reshape(7, -1, 4).T
            assert_allclose(own[:, split], expected, atol=1e-8)


@BOTH_ROUTES
def test_smaller_subsets_and_columns_are_padded(scoring):
    X, y = data(60, 6, 2, n_classes=3)
    subsets, Y = [[4, 0, 5], [2]], np.c_[y, y == 0]
    estimator = LogisticCDAClassifier()
    arguments = {"cv": 2, "scoring": scoring, "keep": ALL}
    result = cross_validate_many(estimator, X, Y, features=subsets, n_permutations=2, **arguments)
    assert result.patterns.shape == (2, 2, 2, 2, 3, 3)
    assert [classes.tolist() for classes in result.classes] == [[0, 1, 2], [0, 1]]
    for at in np.ndindex(2, 2, 2):
        alone = cross_validate_many(
            estimator, X[:, subsets[at[1]], at[0]], Y[:, at[2]], **arguments
        )
        for name in ALL:
            found, expected = getattr(result, name)[at], getattr(alone, name)[0]
            assert_allclose(found[tuple(map(slice, expected.shape))], expected, atol=1e-8)
            assert np.isfinite(found).sum() == expected.size


@BOTH_ROUTES
def test_a_row_gets_the_mean_of_the_splits_that_test_it(scoring):
    X, y = data(60, 5)
    splits = [(np.r_[:30], np.r_[30:50, 30]), (np.r_[:20, :10], np.r_[49:39:-1])]
    estimator = LogisticCDAClassifier()
    result = cross_validate_many(estimator, X, y, cv=splits, scoring=scoring, keep=ALL)
    models = [LogisticCDAClassifier().fit(X[rows], y[rows]) for rows, _ in splits]
    first, second = (model.predict_proba(X) for model in models)
    assert_same(result.probabilities[0, 30:50], np.r_[first[30:40], (first + second)[40:50] / 2])
    assert np.isnan(result.probabilities[0, np.r_[:30, 50:60]]).all()
    assert_same(result.patterns[0, 1], models[1].coef_ @ np.cov(X[splits[1][0]].T))


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
@BOTH_ROUTES
def test_a_class_that_a_split_did_not_train_on_has_probability_0(scoring):
    X, y = data(80, 6, n_classes=3)
    X, y, cv = X[np.argsort(y != 1)], y[np.argsort(y != 1)], ms.KFold(3)
    result = cross_validate_many(LogisticCDAClassifier(), X, y, cv=cv, scoring=scoring, keep=ALL)
    expected = ms.cross_val_predict(LogisticCDAClassifier(), X, y, cv=cv, method="predict_proba")
    assert_allclose(result.probabilities[0], expected, atol=1e-8)
    assert np.isnan(result.coefficients[0]).any(axis=(1, 2)).tolist() == [True, False, False]


def test_kept_outputs_do_not_depend_on_how_the_work_is_cut():
    X, y = data(40, 6, 2, 3)
    arguments = {"features": [[0, 1], [2, 3], [5, 4]], "generalize": True, "cv": 2, "keep": ALL}
    Y, estimator = np.c_[y, y[::-1], np.roll(y, 3)], LogisticCDAClassifier()
    expected = cross_validate_many(estimator, X, Y, **arguments)
    with parallel_config(backend="threading", n_jobs=3):
        spread = cross_validate_many(estimator, X, Y, **arguments)
    with config_context(working_memory=0.02):
        cramped = cross_validate_many(estimator, X, Y, **arguments)
    for name in ("scores", *ALL):
        assert_allclose(getattr(spread, name), getattr(expected, name), atol=1e-8)
        assert_allclose(getattr(cramped, name), getattr(expected, name), atol=1e-8)


def test_no_second_copy_of_what_is_kept_is_held(monkeypatch):
    X, y = data(200, 3, 60)
    pieces, real = [], _core.cross_validate

    def noting(*arguments):
        pieces.append((result := real(*arguments))["probabilities"].nbytes)
        return result

    monkeypatch.setattr(_core, "cross_validate", noting)
    with config_context(working_memory=4):
        tracemalloc.start()
        result = cross_validate_many(LogisticCDAClassifier(), X, y, generalize=True, keep=ALL)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert result.probabilities.nbytes > 10 * 2**20
    assert peak + 2 * max(pieces) < result.probabilities.nbytes + 4 * 2**20


@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@pytest.mark.parametrize("n_rows", [90, 900])
def test_several_scorers_equal_cross_validate(estimator, n_classes, n_rows):
    X, y = data(n_rows, 3, n_classes=n_classes)
    X, names = np.sign(X), ["accuracy", "neg_log_loss", *AUCS]  # with ties
    expected = ms.cross_validate(estimator, X, y, cv=3, scoring=names)
    results = cross_validate_many(estimator, X, y, cv=3, scoring=names)
    assert list(results) == names
    for name, result in results.items():
        assert result.scoring == name
        assert_same(result.scores, [expected[f"test_{name}"]])


def test_each_of_several_scorers_has_its_own_permutation_test():
    X, y = data(60, 5, 3)
    scoring = {"mcc": make_scorer(matthews_corrcoef), "auc": "roc_auc"}
    arguments = {"cv": 2, "n_permutations": 4, "keep": "patterns"}
    results = cross_validate_many(LogisticCDAClassifier(), X, y, scoring=scoring, **arguments)
    for name, scorer in scoring.items():
        alone = cross_validate_many(LogisticCDAClassifier(), X, y, scoring=scorer, **arguments)
        assert_same(results[name].permutation_scores, alone.permutation_scores)
        assert_same(results[name].patterns, alone.patterns)


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray])
def test_slices_may_have_several_axes(layout):
    X, y = data(40, 5, 2, 3)
    arguments = {"cv": 2, "generalize": True, "keep": ALL, "n_permutations": 3}
    result = cross_validate_many(LogisticCDAClassifier(), layout(X), y, **arguments)
    flat = cross_validate_many(LogisticCDAClassifier(), X.reshape(40, 5, 6), y, **arguments)
    assert result.axes == ("slice", "slice 2", "test slice", "test slice 2")
    assert repr(result).startswith("<accuracy of 2 slices x 3 slices x 2 test slices")
    assert_same(result.scores, flat.scores.reshape(2, 3, 2, 3, 2))
    assert_same(result.corrected_p_values, flat.corrected_p_values.reshape(2, 3, 2, 3))
    assert_same(result.probabilities, flat.probabilities.reshape(2, 3, 2, 3, 40, 2))
    assert_same(result.patterns, flat.patterns.reshape(2, 3, 2, 1, 5))
    X[7, 4, 1, 2] = np.nan
    with pytest.raises(ValueError, match=r"row 7, feature 4, slice \(1, 2\)"):
        cross_validate_many(LogisticCDAClassifier(), X, y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"keep": ["weights"]}, "keep='weights' must be one of"),
        ({"keep": True}, "keep=True"),
        ({"scoring": []}, "one or more scorers"),
        ({"scoring": ["accuracy", len]}, "in a dict by name"),
        ({"permute": "subjects"}, "permute='subjects'"),
        ({"permute": "groups"}, "needs groups"),
        ({"cluster_level": 5}, "cluster_level=5"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        cross_validate_many(LogisticCDAClassifier(), *data(20, 2), **arguments)
