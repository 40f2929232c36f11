"""The search for alpha, against scikit-learn's own loop over separate fits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import clone, config_context
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from cda_cases import assert_same_decisions, blobs
from centroda import LogisticCDAClassifier, fit_many

ALPHAS = [30, 1, 0.03]
X, y = blobs(120, 10)
GROUPS = np.arange(120) // 10


def exact(alpha=ALPHAS, **arguments):
    return LogisticCDAClassifier(alpha=alpha, tol=1e-11, **arguments)


def assert_as_grid_search(rows, labels, cv, scoring, groups=None):
    model = exact(cv=cv, scoring=scoring).fit(rows, labels, groups=groups)
    grid = GridSearchCV(exact(), {"alpha": ALPHAS}, cv=cv, scoring=scoring or "neg_log_loss")
    grid.fit(rows, labels, groups=groups)
    scores = [grid.cv_results_[f"split{k}_test_score"] for k in range(grid.n_splits_)]
    assert_allclose(model.cv_scores_, np.transpose(scores), atol=1e-4)
    assert model.alphas_.tolist() == ALPHAS
    assert model.alpha_ == grid.best_params_["alpha"]
    assert_same_decisions(model, grid.best_estimator_, rows, tol=1e-4)


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (GroupKFold(3), GROUPS),
        (LeaveOneGroupOut(), GROUPS % 2),
        (TimeSeriesSplit(2), None),
        (ShuffleSplit(2, train_size=0.5, test_size=0.2, random_state=0), None),
        ([(np.r_[:80, :30], np.r_[80:120])], None),
    ],
)
def test_any_splitter_gives_the_scores_of_a_grid_search(cv, groups):
    assert_as_grid_search(X, y, cv, None, groups)


@pytest.mark.parametrize("scoring", [None, "roc_auc", lambda model, X, y: model.score(X, y)])
def test_any_scorer_judges_sparse_rows_of_two_named_classes(scoring):
    assert_as_grid_search(sparse.csr_array(X), np.where(y, "b", "a"), KFold(2), scoring)


def test_the_default_score_is_the_log_loss_under_the_class_and_sample_weights():
    labels, weights = np.minimum(np.arange(120) % 5, 2), 1.0 + np.arange(120) % 4
    model = exact(cv=KFold(2), class_weight="balanced").fit(X, labels, weights)
    for split, (train, test) in enumerate(KFold(2).split(X)):
        alone = exact(1, class_weight="balanced").fit(X[train], labels[train], weights[train])
        factors = dict(enumerate(1 / np.bincount(labels[test], weights[test])))
        own = weights[test] * compute_sample_weight(factors, labels[test])
        loss = log_loss(labels[test], alone.predict_proba(X[test]), sample_weight=own)
        assert model.cv_scores_[1, split] == pytest.approx(-loss, abs=1e-4)


def test_a_table_s_score_is_the_mean_over_its_labels():
    Y = np.column_stack([y == 0, X[:, 0] > 0])
    model = exact(cv=KFold(2)).fit(X, Y)
    alone = [exact(cv=KFold(2)).fit(X, column).cv_scores_ for column in Y.T]
    assert_allclose(model.cv_scores_, np.mean(alone, axis=0), atol=1e-4)


def test_auto_penalises_noise_more_than_signal():
    model = LogisticCDAClassifier(alpha="auto")
    assert model.fit(X, np.random.default_rng(0).permutation(y)).alpha_ >= 3
    assert model.fit(X, X[:, 0] > X[:, 1]).alpha_ <= 0.03
    assert model.cv_scores_.shape == (5, 5)
    assert not hasattr(model.set_params(alpha=1).fit(X, y), "cv_scores_")


def test_groups_keep_copies_of_a_row_from_rewarding_memory():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 4)
    rows, labels = random.normal(size=(30, 40))[groups], groups % 2
    model = LogisticCDAClassifier(alpha="auto")
    assert model.fit(rows, labels).alpha_ < 0.1
    assert model.fit(rows, labels, groups=groups).alpha_ > 1


def test_groups_are_routed_through_a_pipeline():
    with config_context(enable_metadata_routing=True):
        model = exact(cv=LeaveOneGroupOut()).set_fit_request(groups=True)
        make_pipeline(StandardScaler(), model).fit(X, y, groups=GROUPS % 4)
    assert model.cv_scores_.shape == (3, 4)


def test_a_class_of_one_row_is_always_trained_on():
    model = LogisticCDAClassifier(alpha="auto").fit(X, np.append(y[:-1], 7))
    assert model.classes_.tolist() == [0, 1, 2, 7]
    assert np.isfinite(model.cv_scores_).all()


def test_rows_of_weight_zero_take_no_part():
    weights = np.arange(120) >= 20
    model = exact().fit(X, np.where(weights, y, 9), weights)
    assert_allclose(model.cv_scores_, exact().fit(X[20:], y[20:]).cv_scores_, atol=1e-4)


def test_the_seed_and_not_the_memory_budget_decides_the_scores():
    scores = exact(random_state=1).fit(X, y).cv_scores_
    assert_array_equal(exact(random_state=1).fit(X, y).cv_scores_, scores)
    assert not np.allclose(exact(random_state=2).fit(X, y).cv_scores_, scores)
    with config_context(working_memory=0.01):
        assert_allclose(exact(random_state=1).fit(X, y).cv_scores_, scores, atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "groups", "message"),
    [
        ({}, GROUPS[1:], "one group for each row"),
        ({}, 0 * GROUPS, "No split"),
        ({"cv": GroupKFold(2)}, None, "groups"),
        ({"cv": [([0, 1, 2], [500])]}, None, "does not fit the 120 rows"),
        ({"scoring": lambda *_: np.nan}, None, "scores were NaN"),
    ],
)
def test_a_search_that_cannot_choose_says_why(arguments, groups, message):
    with pytest.raises(ValueError, match=message):
        LogisticCDAClassifier(alpha=ALPHAS, **arguments).fit(X, y, groups=groups)


@pytest.mark.parametrize("scoring", [None, "accuracy"])
@pytest.mark.parametrize("working_memory", [0.05, 1024])
def test_a_batch_searches_each_column_on_splits_of_its_own(scoring, working_memory):
    X, y = blobs(120, 5, 4)
    Y = np.column_stack([y, y > 0, np.arange(120) % 3, y % 2, y == 1])
    weights = np.ones(Y.shape)
    weights[9:, 2] = 0  # three rows of a class give three folds
    estimator = LogisticCDAClassifier(alpha=[30, 1, 0.03], scoring=scoring, tol=1e-9)
    with config_context(working_memory=working_memory):
        models = fit_many(estimator, X, Y, sample_weight=weights)
    assert [model.cv_scores_.shape[1] for model in models] == [5, 5, 3, 5, 5]
    for model, labels, own in zip(models, Y.T, weights.T, strict=True):
        alone = clone(estimator).fit(X, labels, own)
        assert_allclose(model.cv_scores_, alone.cv_scores_, atol=1e-3)
        assert_allclose(model.coef_, alone.coef_, atol=1e-3)


@pytest.mark.filterwarnings("ignore:1 label is in no row")
@pytest.mark.parametrize("is_table", [False, True])
def test_a_scorer_sees_the_empty_columns_that_a_fit_leaves_out(is_table):
    X, y = blobs(90, 4, 3)
    X[:, 1] *= 1e4
    y = np.column_stack([y < 0, y == 0, y == 1]) if is_table else y
    columns = [5, 700, 4100, 9000]
    wide = sparse.lil_array((90, 10_000))
    wide[:, columns] = X
    model, narrow = (
        LogisticCDAClassifier(alpha=[3, 0.3], cv=2, scoring="accuracy", tol=1e-9).fit(rows, y)
        for rows in (wide.tocsr(), X)
    )
    assert_allclose(model.cv_scores_, narrow.cv_scores_)
    assert_allclose(model.coef_[:, columns], narrow.coef_, rtol=1e-3)
    assert_allclose(model.feature_scales_[columns], narrow.feature_scales_)
    assert np.count_nonzero(model.coef_) == np.count_nonzero(narrow.coef_)
