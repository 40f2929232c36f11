"""cross_validate_many gives the scores of scikit-learn's and MNE's loops over estimators."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn import model_selection as ms
from sklearn.metrics import make_scorer, matthews_corrcoef

from centroda import CDAClassifier, LogisticCDAClassifier, cross_validate_many
from validation_cases import assert_same, data

METRICS = ["accuracy", "balanced_accuracy", "roc_auc", "neg_log_loss"]
ESTIMATORS = [
    CDAClassifier(),
    CDAClassifier("margin"),
    CDAClassifier("margin", priors="empirical", coding="ovr"),
    CDAClassifier("margin", alpha="auto", standardize=True),
    CDAClassifier(n_folds=3, priors={0: 3, 1: 1, 2: 2}, random_state=np.random.RandomState(1)),
    LogisticCDAClassifier(),
    LogisticCDAClassifier(C=0.1, class_weight="balanced"),
    LogisticCDAClassifier(class_weight={1: 4}, standardize=True),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_equal_cross_val_score(estimator, n_classes):
    X, y = data(90, 12, n_classes=n_classes)
    metrics = [name for name in METRICS if n_classes == 2 or name != "roc_auc"]
    expected = ms.cross_validate(estimator, X, y, cv=3, scoring=metrics)
    for name in metrics:
        result = cross_validate_many(estimator, X, y, cv=3, scoring=name)
        assert_same(result.scores, [expected[f"test_{name}"]])
    assert result.p_values is result.corrected_p_values is result.permutation_scores is None


@pytest.mark.parametrize(
    "cv",
    [
        ms.KFold(4),
        ms.StratifiedKFold(3, shuffle=True, random_state=2),
        ms.StratifiedShuffleSplit(3, random_state=0),
        ms.TimeSeriesSplit(2),
        [(np.r_[:50, :20], np.r_[70:50:-1, 60]), (np.arange(80) % 3 > 0, np.r_[-30:0:3])],
    ],
    ids=["kfold", "shuffled", "unordered", "time", "repeats and masks"],
)
@pytest.mark.parametrize("estimator", [CDAClassifier(), LogisticCDAClassifier()], ids=str)
def test_permutations_equal_permutation_test_score(estimator, cv):
    X, y = data(80, 6)
    arguments = {"cv": cv, "scoring": "neg_log_loss", "n_permutations": 5, "random_state": 3}
    score, null, p_value = ms.permutation_test_score(estimator, X, y, **arguments)
    result = cross_validate_many(estimator, X, y, **arguments)
    assert_same(result.mean_scores, [score])
    assert_same(result.permutation_scores, [null])
    assert result.p_values == result.corrected_p_values == p_value


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("cv", [ms.LeaveOneGroupOut(), 3], ids=str)
def test_labels_are_permuted_within_groups_as_scikit_learn_does(cv):
    X, y = data(72, 5, n_classes=3)
    y, groups = np.array(["x", "y", "z"])[y], np.tile(["c", "a", "b"], 24)
    arguments = {"cv": cv, "groups": groups, "n_permutations": 9, "random_state": 0}
    null = ms.permutation_test_score(LogisticCDAClassifier(), X, y, **arguments)[1]
    result = cross_validate_many(LogisticCDAClassifier(), X, y, **arguments)
    assert_same(result.permutation_scores, [null])


@pytest.mark.parametrize("estimator", [CDAClassifier(), LogisticCDAClassifier()], ids=str)
@pytest.mark.parametrize("generalize", [False, True])
@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_scores_over_slices_equal_mne(estimator, generalize, scoring):
    decoding = pytest.importorskip("mne.decoding")
    X, y = data(60, 7, 4)
    kind = decoding.GeneralizingEstimator if generalize else decoding.SlidingEstimator
    peer = kind(estimator, scoring=scoring, verbose=False)
    expected = decoding.cross_val_multiscore(peer, X, y, cv=3, verbose=False)
    result = cross_validate_many(estimator, X, y, cv=3, scoring=scoring, generalize=generalize)
    assert_same(result.scores, np.moveaxis(expected, 0, -1))


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score"])
def test_slices_subsets_and_columns_each_get_an_axis(scoring):
    X, y = data(48, 6, 2)
    Y = pd.DataFrame({"a": y, "b": np.roll(y, 5) > 0})
    subsets = [[4, 0, -1], [2], [1, 2, 3, 4]]
    estimator = LogisticCDAClassifier()
    result = cross_validate_many(
        estimator, X, Y, cv=2, features=subsets, generalize=True, scoring=scoring, n_permutations=2
    )
    assert result.axes == ("slice", "test slice", "subset", "column")
    assert result.permutation_scores.shape == (2, 2, 3, 2, 2)
    for own, other, subset, column in np.ndindex(result.p_values.shape):
        # The test rows come from the other slice, which is stacked below.
        stacked = np.vstack([X[:, subsets[subset], own], X[:, subsets[subset], other]])
        labels = Y.iloc[:, column].to_numpy()
        splits = [(a, b + 48) for a, b in ms.StratifiedKFold(2).split(labels, labels)]
        expected = ms.cross_val_score(
            estimator, stacked, np.tile(labels, 2), cv=splits, scoring=scoring
        )
        assert_same(result.scores[own, other, subset, column], expected)
    alone = cross_validate_many(
        estimator, X[:, [2], 1], Y["b"], cv=2, scoring=scoring, n_permutations=2
    )
    assert_same(result.permutation_scores[1, 1, 1, 1], alone.permutation_scores[0])


@pytest.mark.parametrize("form", [sparse.lil_array, sparse.coo_matrix, np.asarray])
@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_a_mask_gives_the_scores_of_its_indices(form, container):
    X, y = data(50, 9)
    mask = np.abs(np.arange(9) - np.arange(0, 9, 2)[:, None]) <= 1
    arguments = {"estimator": LogisticCDAClassifier(), "y": y, "scoring": "neg_log_loss"}
    expected = cross_validate_many(X=X, features=list(map(np.flatnonzero, mask)), **arguments)
    found = cross_validate_many(X=container(X), features=form(mask), **arguments)
    assert_same(found.scores, expected.scores)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8, np.int64, ">f8"])
@pytest.mark.parametrize("layout", [np.asfortranarray, lambda X: X[:, ::-1, ::2]])
def test_any_type_and_layout_of_slices_is_read(dtype, layout):
    X, y = data(60, 6, 3)
    X = layout((X + 125).clip(0, 255).astype(dtype))
    estimator = LogisticCDAClassifier(tol=1e-7)
    found = cross_validate_many(estimator, X, y, cv=2, scoring="neg_log_loss").scores
    expected = [
        ms.cross_val_score(estimator, X[:, :, k], y, cv=2, scoring="neg_log_loss")
        for k in range(X.shape[2])
    ]
    assert_allclose(found, expected, rtol=3e-3)


class Contrary(CDAClassifier):
    def predict(self, X):
        return 1 - super().predict(X)


@pytest.mark.parametrize(
    ("estimator", "scoring"),
    [
        (CDAClassifier(), make_scorer(matthews_corrcoef)),
        (LogisticCDAClassifier(alpha=[10, 0.01], cv=2), None),
        (Contrary(), "accuracy"),
    ],
    ids=["callable", "search", "subclass"],
)
def test_what_the_core_cannot_score_is_still_scored(estimator, scoring):
    X, y = data(60, 6)
    result = cross_validate_many(estimator, X, y, cv=3, scoring=scoring)
    assert_same(result.scores[0], ms.cross_val_score(estimator, X, y, cv=3, scoring=scoring))


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize(
    "estimator", [CDAClassifier(priors={0: 1, 1: 2, 2: 5}), LogisticCDAClassifier()], ids=str
)
@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
def test_a_split_may_lack_a_class_on_either_side(estimator, scoring):
    X, y = data(80, 6, n_classes=3)
    X, y = X[np.argsort(y != 1)], y[np.argsort(y != 1)]
    expected = ms.cross_val_score(estimator, X, y, cv=ms.KFold(3), scoring=scoring)
    assert_same(
        cross_validate_many(estimator, X, y, cv=ms.KFold(3), scoring=scoring).scores[0], expected
    )


@pytest.mark.parametrize(
    "estimator", [ESTIMATORS[k] for k in (0, 2, 3, 5)], ids=lambda e: type(e).__name__
)
@pytest.mark.parametrize("n_permutations", [1, 6])
def test_nothing_outside_the_training_rows_reaches_a_model(estimator, n_permutations):
    """Log-loss moves with any change of scale, wild rows or calibration."""
    X, y = data(90, 10)
    splits = [(np.r_[:50], np.r_[50:70]), (np.r_[20:70], np.r_[:20])]
    spoiled = X.copy()
    spoiled[70:] *= np.geomspace(1e6, 1, 10)
    arguments = {"cv": splits, "scoring": "neg_log_loss", "n_permutations": n_permutations}
    clean, found = (cross_validate_many(estimator, own, y, **arguments) for own in (X, spoiled))
    assert_array_equal(found.scores, clean.scores)
    assert_array_equal(found.permutation_scores, clean.permutation_scores)
    # Nor do the test rows: the mean loss of their halves is that of the whole.
    halves = [(np.r_[:50], np.r_[50:60]), (np.r_[:50], np.r_[60:70])]
    parts = cross_validate_many(estimator, X, y, cv=halves, scoring="neg_log_loss")
    assert_same(parts.mean_scores, clean.scores[:, 0])


@pytest.mark.parametrize("estimator", [CDAClassifier, LogisticCDAClassifier])
def test_results_do_not_depend_on_the_threads(estimator):
    X, y = data(70, 20, 6)
    arguments = {"n_permutations": 10, "scoring": "neg_log_loss", "cv": 3}
    one, *others = (
        cross_validate_many(estimator(n_jobs=n_jobs), X.astype(np.float32), y, **arguments)
        for n_jobs in (1, 2, 5)
    )
    for other in others:
        assert_array_equal(other.scores, one.scores)
        assert_array_equal(other.permutation_scores, one.permutation_scores)


@pytest.mark.parametrize("megabytes", [1e-4, 0.1])
def test_results_do_not_depend_on_the_working_memory(megabytes):
    X, y = data(60, 8, 5)
    Y = np.column_stack([y, y[::-1], np.roll(y, 1)])
    arguments = {"n_permutations": 4, "scoring": "neg_log_loss", "cv": 2, "generalize": True}
    expected = cross_validate_many(LogisticCDAClassifier(), X, Y, **arguments)
    with config_context(working_memory=megabytes):
        found = cross_validate_many(LogisticCDAClassifier(), X, Y, **arguments)
    assert_same(found.scores, expected.scores)
    assert_same(found.permutation_scores, expected.permutation_scores)


@pytest.mark.parametrize("container", [np.asfortranarray, sparse.csr_array])
def test_a_large_matrix_gives_the_scores_of_cross_val_score(container):
    X, y = data(3000, 30, n_classes=3)
    X, estimator = container(X), LogisticCDAClassifier()
    cv = ms.ShuffleSplit(2, random_state=0)
    with config_context(working_memory=4):
        found = cross_validate_many(estimator, X, y, cv=cv, scoring="neg_log_loss")
    assert_same(found.scores[0], ms.cross_val_score(estimator, X, y, cv=cv, scoring="neg_log_loss"))


def test_roc_auc_of_many_rows_counts_ties_as_halves():
    X, y = data(600, 2)
    X, estimator = np.sign(X), LogisticCDAClassifier()
    for cv in (2, 6):
        found = cross_validate_many(estimator, X, y, cv=cv, scoring="roc_auc")
        assert_same(found.scores[0], ms.cross_val_score(estimator, X, y, cv=cv, scoring="roc_auc"))
