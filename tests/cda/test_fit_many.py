"""fit_many against separate fits."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from cda_cases import assert_same_decisions, blobs, each_estimator, each_weighting
from centroda import CDAClassifier, KernelCDAClassifier, LogisticCDAClassifier, fit_many


def panel(n_rows=160, n_features=7):
    """Six two-class columns, which share their passes, and two with more classes."""
    X, y = blobs(n_rows, n_features, 4, density=0.7)
    random = np.random.default_rng(1)
    noisy = X[:, :6] + random.normal(size=(n_rows, 6))
    return X, np.column_stack([y, noisy > np.linspace(-1, 1, 6), y % 3 * 10])


def weights_of(kind, shape):
    random = np.random.default_rng(2)
    return {
        "none": None,
        "shared": random.integers(0, 3, shape[0]),
        "masks": random.random(shape) < np.linspace(0.9, 0.2, shape[1])[::-1],
        "bootstraps": random.poisson(1, shape),
    }[kind]


def assert_equal_to_separate_fits(estimator, X, Y, weights=None):
    models = fit_many(estimator, X, Y, sample_weight=weights)
    assert len(models) == Y.shape[1]
    for column, model in enumerate(models):
        own = weights[:, column] if np.ndim(weights) == 2 else weights
        expected = clone(estimator).fit(X, Y[:, column], own)
        assert vars(model).keys() == vars(expected).keys()
        assert_array_equal(model.classes_, expected.classes_)
        assert model.alpha_ == expected.alpha_
        assert_same_decisions(model, expected, X)


@each_weighting
@pytest.mark.parametrize("kind", ["none", "shared", "masks", "bootstraps"])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(160, 7), (100, 700), (5000, 9)], ids=str)
def test_each_model_equals_a_separate_fit(weighting, kind, form, shape):
    X, Y = panel(*shape)
    estimator = CDAClassifier(weighting, max_iter=4)
    assert_equal_to_separate_fits(estimator, form(X), Y, weights_of(kind, Y.shape))


@pytest.mark.parametrize("kind", ["none", "shared", "bootstraps"])
@pytest.mark.parametrize("megabytes", [1024, 0.02])
@pytest.mark.parametrize(
    "estimator",
    [
        CDAClassifier(search="bayes", n_folds=3, n_null=20, max_iter=4, random_state=5),
        CDAClassifier("margin", alpha="auto", coding="ovr", priors="empirical"),
        KernelCDAClassifier(max_iter=6),
        KernelCDAClassifier("margin", n_landmarks=30, gamma="median"),
    ],
    ids=["searches", "auto", "exact kernel", "landmarks"],
)
def test_every_option_and_budget_carries_over(estimator, megabytes, kind):
    X, Y = panel()
    with config_context(working_memory=megabytes):
        assert_equal_to_separate_fits(estimator, X, Y, weights_of(kind, Y.shape))


@each_weighting
def test_models_of_rows_far_from_each_other_keep_their_own_centres(weighting):
    X, Y = panel()
    site = np.arange(len(X)) % 2
    X = X + 1e4 * site[:, None]
    masks = site[:, None] == np.arange(Y.shape[1]) % 2
    assert_equal_to_separate_fits(CDAClassifier(weighting, max_iter=4), X, Y, masks)


@each_estimator
def test_missing_labels_are_ignored_where_their_weight_is_zero(estimator):
    X, Y = panel()
    known = np.random.default_rng(0).random(Y.shape) < 0.7
    models = fit_many(estimator("margin"), X, np.where(known, Y, np.nan), sample_weight=known)
    for model, y, rows in zip(models, Y.T, known.T, strict=True):
        assert_same_decisions(model, estimator("margin").fit(X[rows], y[rows]), X)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_frames_keep_their_names_and_each_columns_type(library):
    X, y = blobs(60, 2)
    X += 40 * np.eye(3, 2)[y]
    frame = library.DataFrame({"width": X[:, 0], "height": X[:, 1]})
    columns = {"kind": np.array(list("abc"))[y].tolist(), "flag": y == 0, "count": y * 7}
    known = library.DataFrame({name: np.arange(60) > 4 for name in columns})
    gaps = library.DataFrame({**columns, "kind": [None, *columns["kind"][1:]]})
    models = fit_many(CDAClassifier(), frame, gaps, sample_weight=known)
    for model, labels in zip(models, columns.values(), strict=True):
        assert model.feature_names_in_.tolist() == ["width", "height"]
        assert model.predict(frame).tolist() == list(labels)
    assert [model.classes_.dtype.kind for model in models[1:]] == ["b", "i"]
    with pytest.raises(ValueError, match=r"Column 'kind' .* missing"):
        fit_many(CDAClassifier(), frame, gaps)


def test_masked_labels_need_weight_zero():
    X, Y = panel()
    masked = np.ma.masked_array(Y, np.random.default_rng(0).random(Y.shape) < 0.2)
    assert_equal_to_separate_fits(CDAClassifier("margin"), X, masked, ~masked.mask)
    with pytest.raises(ValueError, match=r"Column 0 .* masked"):
        fit_many(CDAClassifier(), X, masked)


def test_a_list_of_rows_keeps_numbers_apart_from_text():
    X, y = blobs()
    models = fit_many(CDAClassifier(), X, [["abc"[label], label] for label in y.tolist()])
    assert [model.classes_.tolist() for model in models] == [["a", "b", "c"], [0, 1, 2]]


def test_sparse_labels_equal_dense_ones():
    X, Y = panel()
    fits = [fit_many(CDAClassifier(), X, labels) for labels in (sparse.csr_matrix(Y), Y)]
    for model, expected in zip(*fits, strict=True):
        assert_array_equal(model.coef_, expected.coef_)


@pytest.mark.parametrize("megabytes", [1024, 0.001])
@pytest.mark.parametrize(
    ("labels", "weight", "cause"),
    [(1, 1, "one class"), (np.nan, 1, "NaN"), (0.5, 1, "continuous"), (0, 0, "all zero")],
)
def test_a_bad_column_is_named_before_any_work(megabytes, labels, weight, cause):
    X, Y = panel()
    Y, weights = Y.astype(float), np.ones(Y.shape)
    Y[:, 7], weights[:, 7] = labels, weight
    calls = []

    def kernel(A, B):
        calls.append(len(A))
        return A @ B.T

    with (
        config_context(working_memory=megabytes),
        pytest.raises(ValueError, match=f"Column 7 of Y .*{cause}"),
    ):
        fit_many(KernelCDAClassifier(kernel=kernel), X, Y, sample_weight=weights)
    assert not calls


def test_wrong_shapes_and_estimators_are_refused():
    X, Y = panel()
    for labels, weights, message in (
        (Y[1:], None, "Y has shape"),
        (Y[:, :0], None, "Y has shape"),
        (Y, np.ones((len(Y), 3)), "3 columns, but Y has 8"),
        (Y, np.ones(8), "sample_weight has shape"),
    ):
        with pytest.raises(ValueError, match=message):
            fit_many(CDAClassifier(), X, labels, sample_weight=weights)
    with pytest.raises(TypeError, match="CDAClassifier"):
        fit_many(LogisticRegression(), X, Y)


@each_estimator
def test_the_estimator_is_left_unfitted_and_one_bar_is_shown(estimator, capsys):
    template = estimator(verbose=1)
    fit_many(template, *panel())
    assert vars(template) == vars(estimator(verbose=1))
    shown = capsys.readouterr().err
    assert "8 models: 100%" in shown
    assert shown.count("\n") == 1


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_nullable_columns_keep_their_types(library):
    X, y = blobs(90, 4, 3)
    columns = {"id": [None, *(2**60 + y[1:]).tolist()], "active": [None, *(y[1:] > 0).tolist()]}
    if library == "polars":
        Y = pl.DataFrame(columns)
    else:
        Y = pd.DataFrame({name: pd.array(values) for name, values in columns.items()})
    ids, active = fit_many(CDAClassifier(), X, Y, sample_weight=np.arange(90) > 0)
    assert ids.classes_.tolist() == [2**60, 2**60 + 1, 2**60 + 2]
    assert active.classes_.dtype == bool
    assert active.score(X, y > 0) > 0.6
    with pytest.raises(ValueError, match=r"Column 'id'.*missing"):
        fit_many(CDAClassifier(), X, Y)


def test_weight_columns_in_another_order_are_refused():
    X, y = blobs(90, 4, 3)
    Y = pd.DataFrame({"a": y, "b": y > 0})
    with pytest.raises(ValueError, match="another order"):
        fit_many(CDAClassifier(), X, Y, sample_weight=Y.notna()[["b", "a"]])


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(
    "estimator", [CDAClassifier(), LogisticCDAClassifier(alpha=[3, 0.03])], ids=str
)
def test_a_mask_of_few_rows_gives_the_very_fit_of_those_rows(estimator, container):
    """X is large enough to be preconditioned, which would take the descent another way."""
    random = np.random.default_rng(0)
    X = random.normal(size=(60_000, 20)) @ random.normal(size=(20, 20))
    y = np.digitize(X[:, 0] + 3 * random.normal(size=len(X)), [-2, 2])
    masks = np.arange(len(X))[:, None] % 100 == np.arange(3)
    X[301, 2] = 1e9
    with pytest.warns(UserWarning, match="in row 301"):
        models = fit_many(estimator, container(X), np.tile(y[:, None], 3), sample_weight=masks)
    assert [model.outlier_rows_.tolist() for model in models] == [[], [301], []]
    for model, mask in zip(models[::2], masks.T[::2], strict=True):
        assert_allclose(
            model.coef_, clone(estimator).fit(container(X[mask]), y[mask]).coef_, atol=1e-9
        )
    X[77, 5] = np.nan
    with pytest.raises(ValueError, match="NaN in row 77, feature 5"):
        fit_many(estimator, container(X), np.tile(y[:, None], 3), sample_weight=masks)
