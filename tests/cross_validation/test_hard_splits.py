"""Groups in the inner search, and splits that lack what a fit or a score needs."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn import model_selection as ms
from sklearn.exceptions import FitFailedWarning, UndefinedMetricWarning
from sklearn.metrics import log_loss

from centroda import CDAClassifier, KernelCDAClassifier, LogisticCDAClassifier, cross_validate_many
from validation_cases import assert_same, data

SEARCHING = [LogisticCDAClassifier(alpha="auto"), CDAClassifier("margin", alpha="auto")]


def subjects(seed, n_classes=2, n_rows=8):
    """X tells who a row is from, and nothing of a new subject's label."""
    random, groups = np.random.default_rng(seed), np.arange(24 * n_rows) // n_rows
    X = random.normal(size=(24, 40))[groups] + 0.3 * random.normal(size=(len(groups), 40))
    return X, random.permutation(24)[groups] % n_classes, np.char.add("s", groups.astype(str))


@pytest.mark.parametrize("n_permutations", [0, 4])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("estimator", SEARCHING, ids=str)
def test_the_inner_search_keeps_groups_whole(estimator, n_classes, n_permutations):
    X, y, groups = subjects(n_classes, n_classes)
    arguments = {"cv": ms.GroupKFold(4), "groups": groups, "scoring": "neg_log_loss"}
    result = cross_validate_many(
        estimator, X, y, n_permutations=n_permutations, permute="groups", **arguments
    )
    expected = ms.cross_val_score(estimator, X, y, params={"groups": groups}, **arguments)
    assert_same(result.scores[0], expected)
    assert -result.mean_scores[0] < np.log(n_classes) + 0.3
    assert -ms.cross_val_score(estimator, X, y, **arguments).mean() > np.log(n_classes) + 0.6


@pytest.mark.parametrize("kind", [CDAClassifier, KernelCDAClassifier])
def test_cda_is_not_sure_of_new_groups(kind):
    X, y, groups = subjects(0, n_rows=20)
    known = np.arange(len(y)) < 360
    model = kind(weighting="margin", alpha="auto").fit(X, y, known, groups)
    assert log_loss(y[~known], model.predict_proba(X[~known])) < 0.9


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("estimator", SEARCHING, ids=str)
def test_a_search_copes_with_any_groups(estimator, seed):
    """A class may lie in one group, and there may be two groups."""
    random = np.random.default_rng(seed)
    X, y = data(60, 4, n_classes=random.integers(2, 5), seed=seed)
    X += 3 * X.std(axis=0) * np.eye(4)[y]
    groups = np.where(y < random.integers(2), y, random.integers(0, 2 + seed % 5, 60))
    assert estimator.fit(X, y, groups=groups).score(X, y) > 0.8


def test_routed_groups_stay_with_the_splitter_of_a_search_over_cda():
    X, y, groups = subjects(0)
    with config_context(enable_metadata_routing=True):
        routed = ms.cross_val_score(
            SEARCHING[1], X, y, cv=ms.GroupKFold(2), params={"groups": groups}
        )
    assert_same(routed, ms.cross_val_score(SEARCHING[1], X, y, cv=ms.GroupKFold(2), groups=groups))


@pytest.mark.parametrize("estimator", SEARCHING, ids=str)
def test_one_training_group_is_split_by_its_rows(estimator):
    X, y = data(80, 5)
    arguments = {"cv": ms.LeaveOneGroupOut(), "groups": np.arange(80) % 2}
    result = cross_validate_many(estimator, X, y, **arguments)
    assert_same(result.scores[0], ms.cross_val_score(estimator, X, y, **arguments))


@pytest.mark.parametrize(
    "scoring",
    [
        None,
        "neg_log_loss",
        "roc_auc_ovr",
        "roc_auc_ovo_weighted",
        "neg_brier_score",
        "f1_macro",
        "top_k_accuracy",
        "balanced_accuracy",
        "average_precision",
    ],
)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("cv", [None, ms.GroupKFold(3)], ids=str)
def test_a_search_survives_a_test_fold_that_lacks_a_class(cv, n_classes, scoring):
    X, y = data(120, 5, n_classes=n_classes)
    groups = np.where(y == 1, np.arange(120) % 2, np.arange(120) % 6)
    model = LogisticCDAClassifier(alpha=[1e4, 0.1], cv=cv, scoring=scoring)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.fit(X, y, groups=groups)
    assert np.isfinite(model.cv_scores_).any(axis=1).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("scoring", ["roc_auc_ovr", "roc_auc_ovo"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_search_that_no_fold_can_score_says_so(n_classes, scoring):
    X, y, groups = subjects(0, n_classes, 2)
    model = LogisticCDAClassifier(alpha=[1, 2], cv=ms.LeaveOneGroupOut(), scoring=scoring)
    with pytest.raises(ValueError, match="test rows hold what the scorer needs"):
        model.fit(X, y, groups=groups)


@pytest.mark.parametrize("scoring", ["accuracy", "f1_macro"])
@pytest.mark.parametrize("n_columns", [1, 5])
@pytest.mark.parametrize("estimator", [LogisticCDAClassifier(), CDAClassifier()], ids=str)
def test_a_split_that_cannot_be_fitted_gives_nan_and_one_warning(estimator, n_columns, scoring):
    X, y = data(60, 4, 3)
    splits = [
        (np.r_[:40], np.r_[40:60]),
        (np.flatnonzero(y)[:9], np.r_[:9]),
        (np.r_[20:60], np.r_[:20]),
    ]
    arguments = {"cv": splits, "scoring": scoring, "keep": ["probabilities", "patterns"]}
    message = f"{3 * n_columns} of {9 * n_columns} fits failed.*one class"
    with pytest.warns(FitFailedWarning, match=message) as caught:
        result = cross_validate_many(estimator, X, np.tile(y[:, None], n_columns), **arguments)
    assert len(caught) == 1
    with pytest.warns(FitFailedWarning):
        expected = ms.cross_val_score(estimator, X[:, :, 2], y, cv=splits, scoring=scoring)
    assert_same(result.scores[2, -1], expected)
    assert np.isnan(result.patterns[:, :, 1]).all()
    assert np.isfinite(result.probabilities[:, :, 9:20]).all()
    with pytest.raises(ValueError, match=r"No split could be fitted.*one class"):
        cross_validate_many(estimator, X, y, cv=splits[1:2], scoring=scoring, n_permutations=5)


def test_the_log_loss_of_one_subject_does_not_depend_on_the_other_scorers():
    X, y, groups = subjects(0, 3, 2)
    arguments = {"cv": ms.LeaveOneGroupOut(), "groups": groups}
    alone = cross_validate_many(CDAClassifier(), X, y, scoring="neg_log_loss", **arguments)
    both = cross_validate_many(
        CDAClassifier(), X, y, scoring=["neg_log_loss", "f1_micro"], **arguments
    )
    assert np.isfinite(alone.scores).all()
    assert_same(both["neg_log_loss"].scores, alone.scores)


def test_a_fault_in_one_fit_spares_those_that_share_its_passes():
    X, y = data(60, 4, n_classes=3)
    splits = [(np.r_[:40], np.r_[40:60]), (np.flatnonzero(y > 0), np.r_[:9])]
    estimator = LogisticCDAClassifier(class_weight={0: 1, 1: 0, 2: 1})
    with pytest.warns(FitFailedWarning, match="1 of 2 fits failed.*fewer than two classes"):
        result = cross_validate_many(estimator, X, y, cv=splits)
    assert_same(result.scores[0, :1], ms.cross_val_score(estimator, X, y, cv=splits[:1]))


def test_permutations_that_cannot_be_fitted_are_left_out():
    X, y = data(12, 2)[0], np.arange(12) % 6 == 0
    with pytest.warns(FitFailedWarning, match="leave out the permutations") as caught:
        result = cross_validate_many(
            LogisticCDAClassifier(), X, y, cv=ms.KFold(2), n_permutations=30
        )
    assert len(caught) == 1
    null = result.permutation_scores[0]
    assert 5 < np.isnan(null).sum() < 25
    assert f"{np.isnan(null).sum()} of 30" in str(caught[0].message)
    assert_allclose(
        result.p_values, (1 + np.sum(null >= result.mean_scores)) / (1 + np.isfinite(null).sum())
    )


@pytest.mark.parametrize("other", ["accuracy", "f1_macro"])
def test_a_score_that_the_test_rows_leave_undefined_spares_the_others(other):
    X, y = data(60, 4, n_classes=3)
    splits = [(np.r_[:40], np.r_[40:60]), (np.r_[:40], np.flatnonzero(y > 0))]
    with pytest.warns(UndefinedMetricWarning, match="1 of 4 scores are NaN"):
        results = cross_validate_many(
            CDAClassifier(), X, y, cv=splits, scoring=["roc_auc_ovr", other]
        )
    assert_array_equal(np.isnan(results["roc_auc_ovr"].scores), [[False, True]])
    assert np.isfinite(results[other].scores).all()
