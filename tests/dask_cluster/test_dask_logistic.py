import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold

import centroda
from cda_cases import assert_same_decisions, blobs

da = pytest.importorskip("dask.array", reason="the dask extra is not installed")
distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")

from centroda.dask import LogisticCDAClassifier  # noqa: E402
from dask_cases import local_cluster  # noqa: E402
from swept_cases import assert_near_optimum, least_objective, tall  # noqa: E402

X, y = blobs(300, 4, density=0.8)
X, y = X[np.argsort(y)], np.array(["a", "b", "c"])[np.sort(y)]  # so that blocks lack classes
WEIGHTS = np.arange(300) % 4
GROUPS = np.arange(300) % 6


@pytest.fixture(scope="module", autouse=True)
def _client():
    with local_cluster(processes=False) as cluster, distributed.Client(cluster):
        yield


def in_blocks(rows):
    return da.from_array(rows, chunks=((80, 0, 220), *rows.shape[1:]), asarray=False)


def fit_both(rows, labels, weights=None, groups=None, **arguments):
    given = [rows, labels, weights, groups]
    model = LogisticCDAClassifier(**arguments)
    model.fit(*(part if part is None else in_blocks(part) for part in given))
    local = centroda.LogisticCDAClassifier(**arguments).fit(*given)
    assert_array_equal(model.classes_, local.classes_)
    assert_same_decisions(model, local, X, tol=2e-2)
    return model, local


@pytest.mark.parametrize(
    ("rows", "labels", "arguments"),
    [
        (X, y, {"class_weight": "balanced"}),
        (sparse.csr_matrix(X), y, {"C": 0.01, "class_weight": {"b": 3}}),
        (X.astype(np.float32), y == "a", {"class_weight": {True: 4}}),
        (X, y, {"class_weight": {"a": 0}}),
        (X, y == "a", {"fit_intercept": False}),
        (X, y == "a", {"l1_ratio": 1, "alpha": 1}),
        (sparse.csr_matrix(X), y, {"l1_ratio": 0.5, "sparsity": "features", "alpha": [9, 3]}),
        (np.cumsum(X * [1, 1e-3, 1e-3, 1], axis=1, dtype="f4"), y, {"l1_ratio": 1, "C": 100}),
    ],
)
def test_the_model_equals_the_local_one(rows, labels, arguments):
    fit_both(rows, labels, WEIGHTS, tol=1e-6, **arguments)


@pytest.mark.filterwarnings("ignore:Sending large graph")
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float16, sparse.csr_matrix])
def test_samples_gathered_from_sorted_blocks_lead_to_the_optimum(form):
    rows, labels = tall(6)
    order = np.argsort(labels)
    rows, labels = np.float32(np.float16(rows[order])), labels[order]
    weights = np.arange(len(labels)) % 3.0
    blocks = da.from_array(form(rows), chunks=((9000, 0, 20, 20_980), 64), asarray=False)
    model = LogisticCDAClassifier(C=1).fit(blocks, labels, weights)
    assert_near_optimum(
        model, rows, labels, weights, least_objective(rows, labels, weights, 1, 1e-7)
    )


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_a_search_has_the_local_one_s_scores(scoring):
    arguments = {"alpha": [1000, 100], "cv": GroupKFold(2), "scoring": scoring, "tol": 1e-4}
    model, local = fit_both(X, y, WEIGHTS, GROUPS, **arguments)
    assert_allclose(model.cv_scores_, local.cv_scores_, atol=2e-3)
    assert model.alpha_ == local.alpha_


def test_it_starts_warm_predicts_lazily_and_is_stored_as_a_local_model(tmp_path):
    model = LogisticCDAClassifier(warm_start=True, tol=1e-6).fit(X, y)
    cold = model.n_iter_
    assert model.fit(in_blocks(X), y).n_iter_ < cold
    centroda.save(model, tmp_path / "model")
    loaded = centroda.load(tmp_path / "model")
    assert type(loaded) is type(model.to_local()) is centroda.LogisticCDAClassifier
    assert_allclose(model.predict_proba(in_blocks(X)).compute(), loaded.predict_proba(X))
    assert model.score(in_blocks(X), in_blocks(y)) == loaded.score(X, y)


def test_a_table_of_labels_is_trained_locally_and_predicted_lazily():
    table = np.column_stack([y == "a", X[:, 0] > 1])
    with pytest.raises(ValueError, match="needs its rows in memory"):
        LogisticCDAClassifier().fit(in_blocks(X), in_blocks(table))
    model = LogisticCDAClassifier().fit(X, in_blocks(table))
    assert_array_equal(model.predict(in_blocks(X)).compute(), model.predict(X))
    expected = (model.predict(X) == table).all(axis=1).mean()
    assert model.score(in_blocks(X), in_blocks(table)) == pytest.approx(expected)
    assert model.score(X, table) == pytest.approx(expected)


@pytest.mark.parametrize("labels", [y, y == "a"])
def test_it_says_where_it_ended(labels):
    model = LogisticCDAClassifier(C=1, max_iter=30).fit(in_blocks(X), labels, WEIGHTS)
    reached = log_loss(labels, model.predict_proba(X), normalize=False, sample_weight=WEIGHTS)
    assert model.objective_ == pytest.approx(reached + (model.coef_**2).sum() / 2)
    exact = centroda.LogisticCDAClassifier(C=1, tol=1e-12).fit(X, labels, WEIGHTS)
    assert model.objective_ - model.gap_ <= exact.objective_


def test_it_has_the_local_fit_s_preconditioner():
    """Sparse rows get none, so they show what the fit would take without it."""
    random = np.random.default_rng(0)
    factors = random.normal(size=(12_000, 100))
    rows = (factors * 0.93 ** np.arange(100)) @ np.linalg.qr(random.normal(size=(100, 100)))[0]
    labels = factors[:, :60].sum(axis=1) + 3 * random.normal(size=12_000) > 0
    arguments = {"standardize": False, "tol": 1e-6}
    model = LogisticCDAClassifier(**arguments).fit(da.from_array(rows, (5_000, -1)), labels)
    local, plain = (
        centroda.LogisticCDAClassifier(**arguments).fit(form(rows), labels)
        for form in (np.asarray, sparse.csr_array)
    )
    assert model.n_iter_ == local.n_iter_
    assert model.n_iter_ < plain.n_iter_ / 3


def test_a_path_equals_the_local_one():
    arguments = {"l1_ratio": 1, "sparsity": "features", "tol": 1e-6}
    found = centroda.fit_path(
        LogisticCDAClassifier(**arguments), in_blocks(X), in_blocks(y), alphas=[9, 3, 1]
    )
    local = centroda.fit_path(centroda.LogisticCDAClassifier(**arguments), X, y, alphas=[9, 3, 1])
    for model, expected in zip(found, local, strict=True):
        assert_allclose(model.coef_, expected.coef_, atol=1e-3)
        assert_array_equal(model.coef_ == 0, expected.coef_ == 0)
