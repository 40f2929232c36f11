"""What people who come from scikit-learn expect to work."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFE
from sklearn.metrics import f1_score, log_loss, make_scorer
from sklearn.model_selection import GroupKFold, KFold, cross_val_score

import centroda
from cda_cases import blobs
from centroda import LogisticCDAClassifier, cross_validate_many
from centroda._linear.splits import make_splits
from centroda._linear.targets import Target
from sparse_oracle import Problem

X, y = blobs(120, 4, 3, gap=3)


@pytest.mark.parametrize("labels", [y % 2, y, np.column_stack([y == 0, y == 1])])
def test_importances_do_not_depend_on_the_units(labels):
    model = LogisticCDAClassifier(standardize=True, tol=1e-9)
    expected = np.linalg.norm(model.fit(X, labels).coef_, axis=0) * X.std(axis=0)
    assert_allclose(
        model.fit(X * [1e4, 1, 1e-4, 1] + 5, labels).feature_importances_, expected, rtol=1e-4
    )


def test_elimination_by_importance_keeps_a_feature_in_large_units():
    rows = np.random.default_rng(0).normal(size=(400, 4))
    selector = RFE(
        LogisticCDAClassifier(), n_features_to_select=1, importance_getter="feature_importances_"
    )
    selector.fit(rows * [1, 1e3, 1, 1], rows[:, 1] + 0.3 * rows[:, 0] > 0)
    assert selector.get_support(indices=True).tolist() == [1]


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("dropped", [0, 2])
def test_a_class_of_weight_zero_keeps_its_place_and_is_never_predicted(dropped, l1_ratio):
    model = LogisticCDAClassifier(
        C=1, l1_ratio=l1_ratio, class_weight={dropped: 0}, tol=1e-9, warm_start=True
    )
    kept, others = y != dropped, np.arange(3) != dropped
    best = Problem(X[kept], 1 * (y[kept] > y[kept].min()), model).solve(2)
    for _ in range(2):
        model.fit(X, y)
        assert model.predict_proba(X)[:, dropped].max() < 1e-9
        assert_allclose(Problem.point_of(model)[others], best, atol=1e-4)


@pytest.mark.parametrize("dropped", range(5))
@pytest.mark.parametrize("sparsity", ["coefficients", "features"])
def test_a_class_of_weight_zero_is_ruled_out_however_low_the_other_scores(dropped, sparsity):
    rows, labels = blobs(200, 6, 5, gap=4)
    model = LogisticCDAClassifier(l1_ratio=1, sparsity=sparsity, class_weight={dropped: 0})
    model.fit(rows + 2000, labels)
    for anywhere in (rows + 2000, -1000 * rows):
        assert model.predict_proba(anywhere)[:, dropped].max() < 1e-12


def test_a_class_of_weight_zero_is_left_out_of_searches_and_batches():
    model = LogisticCDAClassifier(class_weight={1: 0}, tol=1e-8)
    scores = cross_validate_many(model, X, y).scores
    assert_allclose(scores[0], cross_val_score(model, X, y))
    found = model.set_params(alpha="auto", cv=KFold(3)).fit(X, y).cv_scores_
    expected = model.fit(X + 50 * (y == 1)[:, None], y).cv_scores_
    assert_allclose(found, expected, atol=1e-6)
    assert found.max() > -np.log(2)


def test_bagging_copes_with_a_class_that_some_bags_lack():
    labels = np.r_[3, y[1:]]
    bags = BaggingClassifier(LogisticCDAClassifier(), random_state=0).fit(X, labels)
    assert {len(model.classes_) for model in bags.estimators_} == {3, 4}
    assert_allclose(bags.predict_proba(X).sum(axis=1), 1)
    assert bags.score(X, labels) > 0.7


@pytest.mark.parametrize(
    "scoring",
    [
        "neg_log_loss",
        make_scorer(log_loss, greater_is_better=False, response_method="predict_proba"),
    ],
)
def test_a_score_of_probabilities_takes_a_fold_that_lacks_a_class(scoring):
    labels = np.r_[3, 3, y[2:]]
    expected = LogisticCDAClassifier(alpha="auto").fit(X, labels).cv_scores_
    found = LogisticCDAClassifier(alpha="auto", scoring=scoring).fit(X, labels).cv_scores_
    assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("names", [["no", "yes"], [2, 4], [False, True]])
def test_a_named_scorer_takes_the_second_class_as_the_positive_one(names):
    model = LogisticCDAClassifier(alpha="auto", scoring="f1")
    expected = model.fit(X, y % 2).cv_scores_
    assert_allclose(model.fit(X, np.array(names)[y % 2]).cv_scores_, expected)
    model.set_params(scoring=make_scorer(f1_score, pos_label=names[1]))
    assert_allclose(model.fit(X, np.array(names)[y % 2]).cv_scores_, expected)


def test_routed_groups_must_be_requested_only_by_a_search():
    options = {"cv": GroupKFold(3), "params": {"groups": np.arange(120) // 10}}
    expected = cross_val_score(LogisticCDAClassifier(), X, y, cv=GroupKFold(3), **options["params"])
    with config_context(enable_metadata_routing=True):
        assert_allclose(cross_val_score(LogisticCDAClassifier(), X, y, **options), expected)
        with pytest.raises(UnsetMetadataPassedError):
            cross_val_score(LogisticCDAClassifier(alpha="auto"), X, y, **options)


def test_coefficients_set_by_hand_predict_export_and_start_a_fit(tmp_path):
    model = LogisticCDAClassifier(warm_start=True, tol=1e-8)
    model.classes_, model.coef_, model.intercept_ = np.arange(3), np.eye(3, 4), 0.0
    centroda.save(model, tmp_path / "model")
    for own in (model, model.to_sklearn(), centroda.load(tmp_path / "model")):
        assert_array_equal(own.predict(X), X[:, :3].argmax(axis=1))
    with pytest.raises(ValueError, match="4 features"):
        model.predict(X[:, :3])
    with pytest.raises(AttributeError, match="Fit it again"):
        _ = model.feature_importances_
    assert_allclose(
        model.fit(X, y).coef_, LogisticCDAClassifier(tol=1e-8).fit(X, y).coef_, atol=1e-3
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_fit_reports_no_more_iterations_than_it_was_allowed():
    assert LogisticCDAClassifier(max_iter=3, tol=0).fit(X, y).n_iter_.tolist() == [3]


def test_many_groups_are_kept_whole_in_folds_of_even_classes():
    random = np.random.default_rng(0)
    groups = random.integers(2000, size=6000)
    labels = random.choice(3, 6000, p=[0.9, 0.09, 0.01]).astype(np.int32)
    splits = make_splits(
        5, np.zeros((6000, 1)), Target(np.arange(3), labels, None, None), groups, 0
    )
    tests = np.array([split.test for split in splits], bool)
    assert_array_equal(tests.sum(axis=0), 1)
    assert not any(set(groups[test]) & set(groups[~test]) for test in tests)
    counts = np.array([np.bincount(labels[test]) for test in tests])
    assert_allclose(counts / counts.mean(axis=0), 1, atol=0.15)
