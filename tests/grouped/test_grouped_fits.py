"""A GroupedClassifier's models are separate fits, or the optima of a centred penalty."""

import warnings

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from scipy.special import log_softmax
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit

from centroda import CDAClassifier, GroupedClassifier, LogisticCDAClassifier
from grouped_cases import shops, without_classes

pytestmark = pytest.mark.filterwarnings("ignore:In .* groups some class has no row")

ESTIMATORS = [
    LogisticCDAClassifier(),
    LogisticCDAClassifier(C=0.5, class_weight="balanced", fit_intercept=False),
    LogisticCDAClassifier(l1_ratio=0.5, class_weight={1: 3}),
    CDAClassifier(),
    CDAClassifier("margin", coding="ovr", priors="empirical"),
    CDAClassifier("margin", alpha="auto", priors={0: 1, 1: 2, 2: 5, 3: 1}),
]


def fit(X, groups, y, estimator=None, weights=None, container=np.asarray, **arguments):
    model = GroupedClassifier(estimator or LogisticCDAClassifier(), -1, **arguments)
    return model.fit(container(np.c_[X, groups].astype(X.dtype)), y, weights)


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_without_pooling_each_group_has_its_separate_fit(estimator, n_classes, container):
    X, groups, y = shops(6, n_classes)
    y, weights = without_classes(groups, y), np.arange(len(y)) % 3
    model = fit(X, groups, y, estimator, weights, container, pooling=0)
    rows = container(np.c_[X, groups])
    probabilities = model.predict_proba(rows)
    assert_array_equal(model.predict(rows), probabilities.argmax(axis=1))
    assert_allclose(np.exp(model.predict_log_proba(rows)), probabilities, atol=1e-12)
    for group in range(6):
        own = groups == group
        expected = np.zeros((own.sum(), n_classes))
        classes = np.unique(y[own & (weights > 0)])
        expected[:, classes] = 1
        if len(classes) > 1:
            alone = type(estimator)(**estimator.get_params())
            if isinstance(getattr(alone, "class_weight", 0), dict) and 1 not in classes:
                alone.class_weight = None
            kept = own & (weights > 0)
            alone.fit(container(X[kept]), y[kept], weights[kept])
            expected[:, classes] = alone.predict_proba(X[own])
        assert_allclose(probabilities[own], expected, atol=1e-7)
        assert_allclose(model[group].predict_proba(X[own]), expected, atol=1e-7)
        assert_allclose(model[group].decision_function(X[own]), model.decision_function(rows)[own])


def centred_optimum(X, groups, y, weights, pooled, strength, group):
    """The objective as the manual states it, for features of one unit, minimised by SciPy."""

    def moments(rows):
        mean = np.average(X[rows], 0, weights[rows])
        return mean, np.average((X[rows] - mean) ** 2, 0, weights[rows])

    own = groups == group
    mean, variance = moments(own)
    origin = mean * (mean**2 > variance) * pooled.fit_intercept
    scales = 1 / np.sqrt(moments(slice(None))[1].sum())
    rows = np.c_[(X[own] - origin) * scales, np.full(own.sum(), pooled.fit_intercept)]
    base = X[own] @ pooled.coef_.T + pooled.intercept_

    def log_probabilities(flat):
        scores = base + rows @ flat.reshape(rows.shape[1], -1)
        return log_softmax(scores * [0, 1] if scores.shape[1] == 1 else scores, axis=1)

    def objective(flat):
        losses = -log_probabilities(flat)[np.arange(own.sum()), y[own]]
        return weights[own] @ losses + strength * flat @ flat / 2

    start = np.zeros(rows.shape[1] * base.shape[1])
    return np.exp(log_probabilities(optimize.minimize(objective, start, tol=1e-9).x))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("strength", [0.1, 30])
@pytest.mark.parametrize(("n_classes", "n_features"), [(2, 4), (3, 4), (2, 40), (3, 30)])
def test_a_pooled_group_is_at_its_optimum(
    n_classes, n_features, strength, fit_intercept, container
):
    X, groups, y = shops(8, n_classes, n_features, rows=(3, 25))
    X = X * (np.abs(X) > 0.3) + 3 * (np.arange(n_features) == groups[:, None] % 3) * (X > -1.5)
    y, weights = without_classes(groups, y), 1.0 + np.arange(len(y)) % 3
    estimator = LogisticCDAClassifier(tol=1e-10, standardize=False, fit_intercept=fit_intercept)
    model = fit(X, groups, y, estimator, weights, container, pooling=strength)
    for group in range(3):
        expected = centred_optimum(X, groups, y, weights, model.pooled_, strength, group)
        assert_allclose(model[group].predict_proba(X[groups == group]), expected, atol=2e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_pooling_does_not_depend_on_the_units(n_classes, dtype):
    X, groups, y = shops(n_classes=n_classes)
    estimator = LogisticCDAClassifier(standardize=True, tol=1e-6)
    expected = fit(X, groups, y, estimator, pooling=1).predict_proba(np.c_[X, groups])
    moved = (X * [1e-4, 1, 50, 1e5]).astype(dtype)
    found = fit(moved, groups, y, estimator, pooling=1).predict_proba(np.c_[moved, groups])
    assert_allclose(found, expected, atol=3e-3)


def held_out_losses(X, groups, y):
    """Of the default, of separate fits and of the pooled model."""
    train = np.arange(len(y)) % 2 == 0
    parts = X[train], groups[train], y[train]
    default, test = fit(*parts), np.c_[X, groups][~train]
    found = (m.predict_proba(test) for m in (default, fit(*parts, pooling=0)))
    return [log_loss(y[~train], p) for p in (*found, default.pooled_.predict_proba(X[~train]))]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_small_groups_gain_from_pooling(n_classes):
    default, *others = held_out_losses(*shops(150, n_classes, rows=(10, 120), spread=0.4))
    assert default < min(others) - 0.02


@pytest.mark.parametrize(
    "kind", ["alike", "unrelated", "far apart", "in other units", "wide", "one row each"]
)
def test_the_default_is_as_good_as_the_better_extreme(kind):
    spread = {"alike": 0, "unrelated": 5, "wide": 0}.get(kind, 1)
    rows = (2, 3) if kind == "one row each" else (100, 300)
    n_groups = {"wide": 4, "one row each": 400}.get(kind, 40)
    X, groups, y = shops(
        n_groups, n_features=150 if kind == "wide" else 4, rows=rows, spread=spread
    )
    if kind == "far apart":
        X[:, :2] += 1000 * groups[:, None]
    if kind == "in other units":
        X *= 10.0 ** (groups[:, None] % 3)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        default, *others = held_out_losses(X, groups, y)
    assert default < min(others) + 0.01


@pytest.mark.parametrize("jitter", [0, 1e-7, 0.003])
def test_a_feature_that_hardly_varies_within_groups_may_drift(jitter):
    X, groups, y = shops(60, rows=(40, 80))
    random = np.random.default_rng(1)
    age = random.uniform(20, 80, 60)[groups] * (1 + jitter * random.normal(size=len(y)))
    model = fit(np.c_[X, age], groups, y)
    now, later = (model.predict_proba(np.c_[X, age + years, groups]) for years in (0, 1))
    assert np.abs(later - now).max() < 0.02


@pytest.mark.parametrize("weight", [30, 1e6])
def test_the_default_pools_as_much_under_large_weights(weight):
    X, groups, y = shops(60, rows=(10, 40), spread=0.4)
    plain, heavy = fit(X, groups, y), fit(X, groups, y, weights=np.full(len(y), weight))
    assert heavy.pooling_ == pytest.approx(weight * plain.pooling_)
    assert_allclose(heavy.coef_, plain.coef_, atol=0.02)


@pytest.mark.filterwarnings("ignore:In the pooled model")
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_default_copes_where_the_pooled_search_finds_nothing(l1_ratio):
    X, groups, _ = shops(20, rows=(80, 81))
    X, groups = np.r_[X, X], np.r_[groups, groups + 20]
    y = X[:, 0] * np.where(groups < 20, 3, -3) > np.tile(
        np.random.default_rng(0).logistic(size=1600), 2
    ) * np.where(groups < 20, 1, -1)
    model = fit(X, groups, y, LogisticCDAClassifier(alpha="auto", l1_ratio=l1_ratio))
    assert model.cv_scores_[-1] > -0.5
    assert model.score(np.c_[X, groups], y) > 0.8


@pytest.mark.parametrize(
    "cv", [KFold(5), TimeSeriesSplit(5), GroupKFold(3)], ids=lambda cv: type(cv).__name__
)
@pytest.mark.parametrize(("alpha", "pooling"), [(1, "auto"), ([1, 2], 0)])
def test_splits_that_hold_out_whole_groups_are_refused(cv, alpha, pooling):
    X, groups, y = shops(60)
    estimator, order = LogisticCDAClassifier(alpha=alpha, cv=cv), np.argsort(groups)
    with pytest.raises(ValueError, match="cv=None"):
        fit(X[order], groups[order], y[order], estimator, pooling=pooling)
    if not isinstance(cv, GroupKFold):
        assert fit(X, groups, y, estimator, pooling=pooling).pooling_ < 10


def test_a_group_that_lacks_classes_borrows_them():
    X, groups, y = shops(40, 3, rows=(4, 8), spread=0.1)
    model = fit(X, groups, without_classes(groups, y))
    assert model.pooling_ > 0
    assert model.predict_proba(np.c_[X, 0 * groups]).mean(axis=0).min() > 0.01


def test_a_new_group_gets_the_pooled_model():
    X, groups, y = shops(n_classes=3)
    for estimator in (LogisticCDAClassifier(), CDAClassifier(priors="empirical")):
        model = fit(X, groups, y, estimator, weights=groups > 1)
        expected = type(estimator)(**estimator.get_params()).fit(X, y, groups > 1).predict_proba(X)
        found = model.predict_proba(np.c_[X, groups])
        assert_allclose(found[groups <= 1], expected[groups <= 1])
        assert np.abs(found - expected)[groups > 1].max() > 0.1
        assert model.groups_ == list(model) == list(range(2, 12))
        assert 1 not in model
        with pytest.raises(KeyError, match="pooled_"):
            model[1]


def test_groups_keep_the_features_of_a_sparse_pooled_model():
    X, groups, y = shops(spread=0.3)
    X = np.c_[X, np.random.default_rng(1).normal(size=(len(X), 20))]
    model = fit(X, groups, y, LogisticCDAClassifier(l1_ratio=1, alpha=4), pooling=1)
    used = model.pooled_.coef_[0] != 0
    assert 0 < used.sum() < 10
    assert_array_equal(model.coef_[:, 0].std(axis=0) > 0, used)


@pytest.mark.parametrize("pooling", [0, 1])
def test_a_class_of_weight_0_is_never_predicted(pooling):
    X, groups, y = shops(n_classes=3)
    y[groups == 3] = 1
    model = fit(X, groups, y, LogisticCDAClassifier(class_weight={1: 0}), pooling=pooling)
    assert model.predict_proba(np.c_[X, groups])[:, 1].max() < 1e-9


def test_weights_are_as_repeated_rows():
    X, groups, y = shops()
    counts = np.arange(len(y)) % 4
    rows, estimator = np.repeat(np.arange(len(y)), counts), LogisticCDAClassifier(tol=1e-9)
    weighted = fit(X, groups, y, estimator, counts, pooling=2)
    assert_allclose(
        weighted.coef_, fit(X[rows], groups[rows], y[rows], estimator, pooling=2).coef_, atol=1e-4
    )


def test_separate_groups_each_search_their_alpha():
    X, groups, y = shops(6, rows=(100, 101), spread=3)
    y[groups < 3] = np.arange(300) % 2
    estimator = LogisticCDAClassifier(alpha=[30, 0.03], cv=KFold(4))
    model = fit(X, groups, y, estimator, pooling=0)
    for group in range(6):
        own = groups == group
        splits = [
            [np.flatnonzero(np.isin(np.flatnonzero(own), part)) for part in split]
            for split in KFold(4).split(X)
        ]
        alone = LogisticCDAClassifier(alpha=[30, 0.03], cv=splits).fit(X[own], y[own])
        assert model[group].alpha_ == alone.alpha_
        assert_allclose(model[group].coef_, alone.coef_)
    assert {model[group].alpha_ for group in model} == {30, 0.03}


@pytest.mark.parametrize("pooling", [0, 1])
def test_an_outlier_is_left_out_of_its_group_and_named_by_its_row_of_x(pooling):
    X, groups, y = shops(rows=(80, 90))
    spoiled = X.copy()
    spoiled[500, 1] = 1e9
    with pytest.warns(UserWarning, match="far beyond") as caught:
        model = fit(spoiled, groups, y, pooling=pooling)
    assert len(caught) == 1
    assert model.outlier_rows_.tolist() == [500]
    clean = fit(X, groups, y, weights=np.arange(len(y)) != 500, pooling=pooling)
    assert_allclose(model.coef_, clean.coef_, atol=0.02)


@pytest.mark.filterwarnings("ignore:In the pooled model")
@pytest.mark.parametrize(("factor", "shift"), [(1, 1e7), (1e4, 0), (1e3, 1e7)])
def test_a_group_far_from_the_rest_keeps_its_rows(factor, shift):
    X, groups, y = shops(60, rows=(100, 101), spread=2)
    X[groups == 7] = X[groups == 7] * factor + [shift, 0, 0, 0]
    model = fit(X, groups, y, pooling=0.3)
    own = groups == 7
    alone = LogisticCDAClassifier().fit(X[own], y[own]).score(X[own], y[own])
    assert model[7].score(X[own], y[own]) > alone - 0.05


@pytest.mark.parametrize("pooling", [0, "auto"])
def test_warnings_come_as_one_summary(pooling):
    X, groups, y = shops()
    with pytest.warns(
        ConvergenceWarning, match=r"of 12 groups all max_iter.*\(first: \d"
    ) as caught:
        fit(X, groups, y, LogisticCDAClassifier(max_iter=1), pooling=pooling)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert "In the pooled model" in str(caught[0].message)


def test_separate_groups_that_lack_a_class_are_warned_of():
    X, groups, y = shops(n_classes=3, spread=0)
    with pytest.warns(UserWarning, match=r"In 2 of 12 groups some class has no row.*first: 0"):
        fit(X, groups, without_classes(groups, y), pooling=0)
    with pytest.raises(ValueError, match="not a matrix"):
        fit(X, groups, without_classes(groups, y), CDAClassifier(coding=2 * np.eye(3) - 1))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("estimator", "pooling"),
    [(LogisticCDAClassifier, "auto"), (LogisticCDAClassifier, 0), (CDAClassifier, 0)],
)
def test_the_models_do_not_depend_on_how_the_work_is_shared(estimator, pooling, container):
    X, groups, y = shops(n_classes=3)
    X[7, 0] = 1e8
    arguments = {"container": container, "pooling": pooling}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        one = fit(X, groups, y, estimator(n_jobs=1), **arguments)
        threaded = fit(X, groups, y, estimator(n_jobs=3), **arguments)
        with parallel_config(backend="threading", n_jobs=3):
            in_pieces = fit(X, groups, y, estimator(), **arguments)
        with config_context(working_memory=0.05):
            in_little_memory = fit(X, groups, y, estimator(), **arguments)
    for other in (threaded, in_pieces):
        assert_array_equal(other.coef_, one.coef_)
        assert_array_equal(other.outlier_rows_, one.outlier_rows_)
    assert_allclose(in_little_memory.coef_, one.coef_, atol=1e-7)


def test_groups_are_spread_over_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    X, groups, y = shops()
    cluster = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.Client(processes=False, **cluster) as client,
        parallel_config(backend="dask"),
        distributed.get_task_stream(client) as stream,
    ):
        remote = fit(X, groups, y, pooling=1)
    assert any("_fit_piece" in str(task["key"]) for task in stream.data)
    assert_array_equal(remote.coef_, fit(X, groups, y, pooling=1).coef_)


def test_a_large_group_is_fitted_like_a_small_one():
    X, groups, y = shops(3, 3, 20, rows=(9000, 9001))
    groups[:60] = 3
    estimator = LogisticCDAClassifier(tol=1e-8, standardize=False)
    model = fit(X.astype(np.float32), groups, y, estimator, pooling=300)
    expected = centred_optimum(X, groups, y, np.ones(len(y)), model.pooled_, 300, 0)
    assert_allclose(model[0].predict_proba(X[groups == 0]), expected, atol=1e-3)


def test_one_bar_shows_the_progress(capsys):
    fit(*shops(), LogisticCDAClassifier(verbose=1))
    shown = capsys.readouterr().err
    assert "12 groups: 100%" in shown
    assert "Logistic" not in shown


def test_a_search_reaches_the_pooling_and_the_estimator():
    X, groups, y = shops(spread=2)
    grid = {"pooling": [1, 1e6], "estimator__alpha": [0.03]}
    search = GridSearchCV(GroupedClassifier(LogisticCDAClassifier(), 0), grid)
    assert search.fit(np.c_[groups, X], y).best_params_["pooling"] == 1
