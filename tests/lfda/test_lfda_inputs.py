"""What users pass to LFDA and LFDProtoClassifier."""

import pickle
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from centroda import LFDA, LFDProtoClassifier
from lfda_oracle import blobs

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(
    params=[LFDA, LFDProtoClassifier, partial(LFDProtoClassifier, prototypes="local")],
    ids=["lfda", "mean", "local"],
)
def model(request):
    return request.param()


@pytest.fixture(params=[5, 90], ids=["tall", "wide"])
def data(request):
    """Small whole numbers, which every type holds exactly."""
    X, y = blobs((25, 20, 15), request.param)
    return np.round(4 * (X - X.min())), y


def output(model, X):
    return model.transform(X) if isinstance(model, LFDA) else model.decision_function(X)


def as_classifier(model):
    return make_pipeline(model, KNeighborsClassifier(1)) if isinstance(model, LFDA) else model


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def misaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


FORMS = {
    **{
        f"{dtype}-{order}": partial(np.array, dtype=dtype, order=order)
        for dtype in ("f4", "f8", "u1", "i2", "i8", "f2", ">f8", "O")
        for order in "CF"
    },
    "read-only": read_only,
    "misaligned": misaligned,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "polars": lambda X: pl.DataFrame(X, orient="row"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_x_gives_the_same_answer(model, data, form):
    X, y = data
    expected = output(clone(model).fit(X, y), X)
    given = FORMS[form](X)
    assert_allclose(output(model.fit(given, y), given), expected, atol=1e-5 * abs(expected).max())
    assert_array_equal(np.asarray(given), X)


def test_booleans_count_as_zero_and_one(model, data):
    X, y = data[0] > np.median(data[0], axis=0), data[1]
    expected = output(clone(model).fit(1.0 * X, y), 1.0 * X)
    assert_allclose(output(model.fit(X, y), X), expected, atol=1e-5)


def test_a_memory_mapped_file_gives_the_same_answer(model, data, tmp_path):
    X, y = data
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_array_equal(output(model.fit(mapped, y), mapped), output(clone(model).fit(X, y), X))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_column_names_are_kept_and_checked(model, frame):
    X, y = blobs((9, 9), 2)
    model.fit(frame({"a": X[:, 0], "b": X[:, 1]}), y)
    assert list(model.feature_names_in_) == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        output(model, frame({"b": X[:, 1], "a": X[:, 0]}))


def test_sparse_x_is_refused(model, data):
    with pytest.raises(TypeError, match="toarray"):
        model.fit(sparse.csr_array(data[0]), data[1])


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("order", "CF")
def test_a_value_that_is_not_finite_is_located(model, data, value, name, order):
    X, y = data
    X[:, 3] = 1  # so that no model gives this feature any weight
    broken = np.array(X, order=order)
    broken[11, 3] = value
    with pytest.raises(ValueError, match=f"{name} in row 11, feature 3"):
        model.fit(broken, y)
    with pytest.raises(ValueError, match=f"{name} in row 11, feature 3"):
        output(model.fit(X, y), broken)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X[:0], y[:0]), "0 sample"),
        (lambda X, y: (X, 0 * y), "one class"),
        (lambda X, y: (X, y[1:]), "inconsistent"),
        (lambda X, y: (X, y + 0.5), "continuous"),
        (lambda X, y: (X, None), "requires y"),
        (lambda X, y: (X * 1e200, y), "Rescale X"),
    ],
)
def test_a_refused_fit_leaves_the_estimator_as_it_was(model, data, spoil, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*spoil(*data))
    with pytest.raises(NotFittedError):
        output(model, data[0])
    X, y = blobs((5, 5), 2)
    before = output(model.fit(X, y), X)
    with pytest.raises(ValueError, match=message):
        model.fit(*spoil(*data))
    assert_array_equal(output(model, X), before)


@pytest.mark.parametrize(
    "option",
    [
        {"n_components": 0},
        {"n_components": 1.5},
        {"n_components": 1000},
        {"n_neighbors": 0},
        {"affinity": "rbf"},
        {"affinity": -1.0},
        {"shrinkage": np.nan},
        {"standardize": "yes"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_option_is_named_with_its_value(model, option):
    ((name, value),) = option.items()
    with pytest.raises(ValueError, match=f"{name}={value!r}"):
        model.set_params(**option).fit(*blobs((5, 5), 3))


@pytest.mark.parametrize(
    "option",
    [{"n_neighbors": 2**31 - 1}, {"affinity": 1e308}, {"affinity": 0}, {"shrinkage": 1e308}],
    ids=str,
)
def test_extreme_options_give_a_finite_model(model, data, option):
    assert np.isfinite(output(model.set_params(**option).fit(*data), data[0])).all()


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["b", "a"]),
        np.array([True, False]),
        np.array([10**12, -5]),
        pd.Categorical(["z", "é"]),
    ],
    ids=["text", "boolean", "gaps", "categorical"],
)
def test_labels_come_back_as_given(model, labels):
    X, y = blobs((10, 10), 3)
    X += 50 * y[:, None]
    predicted = as_classifier(model).fit(X, labels[y]).predict(X)
    assert predicted.tolist() == labels[y].tolist()


@pytest.mark.parametrize(
    "change",
    [
        lambda X, y: (X[:, :1], y),
        lambda X, y: (np.c_[X, np.full(len(X), 0.1), 0 * y], y),
        lambda X, y: (np.c_[X, X, X @ np.ones(X.shape[1])], y),
        lambda X, y: (np.repeat(X, 10, axis=0), np.repeat(y, 10)),
        lambda X, y: (X[np.unique(y, return_index=True)[1]][y], y),
        lambda X, y: (np.r_[X, X[:1] - 300], np.r_[y, 3]),
    ],
    ids=["one feature", "constant", "collinear", "repeated rows", "one point a class", "lone row"],
)
@pytest.mark.parametrize("shrinkage", [0, 0.5])
def test_separated_classes_in_degenerate_data_have_no_errors(model, data, change, shrinkage):
    warnings.filterwarnings("ignore", ".*different units")  # the collinear sum dwarfs its terms
    X, y = change(data[0] + 200 * data[1][:, None], data[1])
    model.set_params(shrinkage=shrinkage)
    if isinstance(model, LFDA):
        model.set_params(n_components=1)
    assert as_classifier(model).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) == 1
    assert as_classifier(model).fit(X, y).score(X, y) == 1


def test_equal_rows_give_a_finite_model_and_a_warning(model, data):
    X, y = data
    with pytest.warns(UserWarning, match="All rows of X are equal") as caught:
        model.fit(np.full_like(X, 0.1), y)
    assert caught[0].filename == __file__
    assert np.isfinite(output(model, X)).all()


def test_classes_with_one_centroid_give_a_finite_model_and_a_warning(model, data):
    X, y = data
    X[y == 2] += X[y == 0].mean(0) - X[y == 2].mean(0)
    with pytest.warns(UserWarning, match="Classes 'a' and 'c' have the same centroid"):
        model.fit(X, np.array(list("abc"))[y])
    assert np.isfinite(output(model, X)).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * 1e-12,
        lambda X: X * 1e12,
        lambda X: X + 1e6,
        lambda X: (X * 1e-12).astype("f4"),
        lambda X: (X * 1e12).astype("f4"),
    ],
)
def test_scale_and_offset_change_no_prediction(model, data, change):
    X, y = data
    queries = np.random.default_rng(0).normal(X.mean(0), X.std(0), (100, X.shape[1]))
    expected = clone(as_classifier(model)).fit(X, y).predict(queries)
    assert_array_equal(as_classifier(model).fit(change(X), y).predict(change(queries)), expected)


def test_mixed_units_change_no_prediction_when_standardized(model):
    X, y = load_wine(return_X_y=True)
    mixed = X * np.logspace(-9, 9, X.shape[1])
    classifier = as_classifier(model.set_params(standardize="auto"))
    expected = clone(classifier).fit(X[::2], y[::2]).predict(X[1::2])
    assert_array_equal(classifier.fit(mixed[::2], y[::2]).predict(mixed[1::2]), expected)
    assert np.mean(expected == y[1::2]) > 0.9


def test_one_positive_in_a_thousand_is_predicted(model):
    rng = np.random.default_rng(0)
    y = np.arange(5000) % 1000 == 0
    X = rng.normal(size=(5000, 4)) + 5 * y[:, None]
    predicted = as_classifier(model).fit(X, y).predict(rng.normal(size=(100, 4)) + 5)
    assert predicted.mean() > 0.9


def test_the_fitted_state_is_plain_arrays_and_survives_pickling(model, data):
    model.fit(*data)
    state = [value for name, value in vars(model).items() if name not in model.get_params()]
    assert all(type(value) in (np.ndarray, int, float) for value in state)
    assert_array_equal(output(pickle.loads(pickle.dumps(model)), data[0]), output(model, data[0]))


@pytest.mark.parametrize(
    ("estimator", "shape", "message"),
    [
        (LFDA(2), (20_001, 20_001), r"3\.2 GB each.*at most 20000"),
        (LFDProtoClassifier(), (20_001, 20_001), r"3\.2 GB each.*at most 20000"),
        (LFDA(), (1_100, 1_000_000), r"8\.8 GB.*Lower n_components"),
        (LFDProtoClassifier(prototypes="local"), (1_100, 1_000_000), r"8\.8 GB.*mean prototypes"),
        (LFDA(n_neighbors=10**6), (60_000, 2), r"7\.2 GB.*Lower n_neighbors"),
    ],
)
def test_sizes_past_a_limit_are_refused_before_x_is_read(estimator, shape, message):
    X = np.zeros(shape, np.float32)  # untouched pages cost nothing
    X[0, 0] = np.nan  # reading X would end in another message
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, np.arange(len(X)) % 2)
