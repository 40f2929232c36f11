"""What users pass in, for both weightings of both CDA estimators."""

import functools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from cda_cases import assert_identical, assert_same_decisions, blobs, each_estimator, each_weighting
from centroda import CDAClassifier, KernelCDAClassifier

pytestmark = pytest.mark.filterwarnings("error")

ESTIMATORS = {
    "linear": CDAClassifier,
    "kernel": KernelCDAClassifier,
    "landmarks": functools.partial(KernelCDAClassifier, n_landmarks=40),
}


@pytest.fixture(params=[f"{e}-{w}" for e in ESTIMATORS for w in ("distance", "margin")])
def make(request):
    name, weighting = request.param.split("-")
    return functools.partial(ESTIMATORS[name], weighting)


def counts():
    """Small whole numbers, which every type holds exactly."""
    X, y = blobs(90, 5, gap=4, density=0.8)
    return np.round(10 * np.abs(X)), y


def read_only(array):
    array = array.copy(order="K")
    array.flags.writeable = False
    return array


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


def with_parts(X, data, indices, indptr):
    """A CSR matrix of exactly these arrays; SciPy's constructor would tidy them."""
    result = sparse.csr_array(X.shape)
    result.data, result.indices, result.indptr = data, indices, indptr
    return result


def untidy_csr(X, index=np.int32):
    """Read-only, with each value split in two and each row's indices shuffled."""
    tidy = sparse.csr_array(X)
    rows = np.repeat(np.arange(len(X)), 2 * np.diff(tidy.indptr))
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), rows))
    halves = np.column_stack([tidy.data - 1, np.ones_like(tidy.data)]).ravel()
    indices = np.repeat(tidy.indices, 2)[order].astype(index)
    return with_parts(X, *map(read_only, (halves[order], indices, 2 * tidy.indptr.astype(index))))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
def test_native_types_in_either_order_and_read_only(make, dtype, tmp_path):
    X, y = counts()
    X = X.astype(dtype)
    expected = make().fit(X, y)
    coef = getattr(expected, "dual_coef_", None)
    coef = expected.coef_ if coef is None else coef
    assert coef.dtype == (np.float64 if dtype == np.float64 else np.float32)
    np.save(tmp_path / "X.npy", X)
    for given in (read_only(X), read_only(np.asfortranarray(X)), np.load(tmp_path / "X.npy", "r")):
        assert_same_decisions(make().fit(given, read_only(y)), expected, given, X, tol=1e-4)


def test_other_arrays_give_the_answer_of_their_conversion(make):
    X, y = counts()
    single = X.astype(np.float32)
    forms = [
        (X.astype(t), single) for t in ("i1", "i2", "u2", "i4", "i8", "u8", "f2", ">f4", ">i4")
    ]
    forms += [(X.astype(t), X) for t in (">f8", object, np.longdouble)]
    forms += [
        (X > 10, np.float32(X > 10)),
        (X.astype(np.int64) + 2**24, X + 2**24),
        (np.repeat(X, 2, axis=1)[:, ::2], X),
        (X[::-1].copy()[::-1], X),
        (unaligned(X), X),
        (np.ma.masked_array(X), X),
        (X.tolist(), X),
    ]
    for given, converted in forms:
        model, expected = make().fit(given, y), make().fit(converted, y)
        assert_identical(model, expected)
        assert_array_equal(model.decision_function(given), expected.decision_function(converted))


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_frames_keep_and_check_their_column_names(make, library):
    X, y = counts()
    types = [np.float64, np.int64, np.float32, np.uint8, np.int16]
    frame = library.DataFrame({n: X[:, j].astype(types[j]) for j, n in enumerate("abcde")})
    model = make().fit(frame, library.Series(y))
    assert model.feature_names_in_.tolist() == list("abcde")
    assert_same_decisions(model, make().fit(X, y), frame, X)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame[list("bacde")])
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_nullable_pandas_columns(make):
    X, y = counts()
    frame = pd.DataFrame(X).astype("Float64")
    model = make().fit(frame, pd.Series(y, dtype="Int64"))
    assert_same_decisions(model, make().fit(X, y), frame, X)
    frame.iloc[3, 1] = pd.NA
    with pytest.raises(ValueError, match="NaN"):
        make().fit(frame, y)


def test_sparse_forms_equal_dense_and_are_left_alone(make):
    X, y = counts()
    X[[0, 17, -1]] = 0
    expected = make().fit(X, y)
    forms = [untidy_csr(X), untidy_csr(X, np.int64), sparse.csr_matrix(X)]
    forms += [sparse.csr_array(X).asformat(name) for name in ("csc", "coo", "lil", "dok", "bsr")]
    for given in forms:
        model = make().fit(given, y)
        assert_same_decisions(model, expected, given, X)
        assert_same_decisions(model, expected, X)
        assert_same_decisions(expected, expected, given, X)
    for part in ("data", "indices", "indptr"):
        assert_array_equal(getattr(forms[0], part), getattr(untidy_csr(X), part))


@pytest.mark.parametrize("dtype", [bool, np.int64, np.uint8])
def test_sparse_integers_and_booleans(make, dtype):
    X, y = counts()
    X = (X * (X > 8)).astype(dtype)
    given = sparse.csr_array(X)
    assert_identical(make().fit(given, y), make().fit(given.astype(np.float32), y))


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize(
    ("part", "place", "value"),
    [("indices", 7, 5), ("indices", -1, -1), ("indptr", 4, 0), ("indptr", -1, 10**6)],
)
def test_csr_out_of_range_is_an_error(make, index, part, place, value):
    X, y = counts()
    tidy = sparse.csr_array(X)
    broken = with_parts(X, tidy.data, tidy.indices.astype(index), tidy.indptr.astype(index))
    getattr(broken, part)[place] = value
    with pytest.raises(ValueError, match="not a valid CSR"):
        make().fit(broken, y)
    with pytest.raises(ValueError, match="not a valid CSR"):
        make(max_iter=0).fit(X, y).predict(broken)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array])
def test_nan_and_infinity_are_errors(make, form):
    X, y = counts()
    X[:, 4] = 0
    model = make(max_iter=0).fit(X, y)
    for value, word in ((np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")):
        for place in ((0, 0), (89, 4)):
            broken = X.copy()
            broken[place] = value
            with pytest.raises(ValueError, match=word):
                make().fit(form(broken), y)
            with pytest.raises(ValueError, match=word):
                model.predict(form(broken))


def test_unusable_input_names_its_cause_and_leaves_the_old_model(make):
    X, y = counts()
    ones = np.ones(len(y))
    frame = pd.DataFrame({"a": ones, "b": np.nan})
    cases = [
        ((X[:0], y[:0]), "0 sample"),
        ((sparse.csr_array(X[:0]), y[:0]), "one row"),
        ((X[:, :0], y), "0 feature"),
        ((X[:, 0], y), "2D"),
        ((X + 1j, y), "Complex"),
        ((np.full(X.shape, "a"), y), "string"),
        ((np.ma.masked_equal(X, 0), y), "masked"),
        ((frame, y), "NaN"),
        ((X, ones), "one class"),
        ((X, y, y == 1), "one class"),
        ((X, y[1:]), "90 rows but 89 labels"),
        ((X, y + 0.5), "continuous"),
        ((X, np.where(y, y, np.nan)), "NaN"),
        ((X, np.where(y, "a", None)), "missing"),
        ((X, ["a", "b", np.nan] * 30), "missing"),
        ((X, ["a", "b", 3] * 30), "all text"),
        ((X, np.ma.masked_equal(y, 1)), "masked"),
        ((X, pd.Series(["a", "b", None] * 30)), "missing"),
        ((X, np.column_stack([y, y])), "fit_many"),
        ((X, y, y - 1), "negative"),
        ((X, y, ones * np.nan), "NaN"),
        ((X, y, ones * 0), "all zero"),
        ((X, y, ones[1:]), "sample_weight has shape"),
    ]
    fitted, fresh = make().fit(X, y), make()
    before = pickle.dumps(fitted)
    for arguments, message in cases:
        for model in (fitted, fresh):
            with pytest.raises(ValueError, match=message):
                model.fit(*arguments)
        assert pickle.dumps(fitted) == before
        assert vars(fresh) == vars(make())
    with pytest.raises(NotFittedError):
        fresh.predict(X)
    with pytest.raises(ValueError, match="4 features"):
        fitted.predict(X[:, :4])


def test_labels_come_back_as_given(make):
    X, y = blobs(60, gap=30)
    forms = [
        np.array(["007", "NA", "é"])[y],
        np.array(["b", "a", ""], dtype=object)[y],
        y == 1,
        np.array([-5, 0, 2**40])[y],
        np.array([3, 255, 70], dtype=np.uint8)[y],
        np.array([2**64 - 1, 2**64 - 2, 0], dtype=np.uint64)[y],
        np.array([1.0, -2.0, 30.0])[y],
        pd.Series(pd.Categorical.from_codes(y, ["z", "y", "x", "unused"])),
        pl.Series(np.array(["z", "y", "x"])[y]).cast(pl.Categorical),
    ]
    for labels in forms:
        predicted = make().fit(X, labels).predict(X)
        assert predicted.tolist() == list(labels)
        assert predicted.dtype == np.asarray(labels).dtype


DEGENERATE = {
    "one feature": lambda X, y: (X[:, :1] + 9 * y[:, None], y),
    "constant columns": lambda X, y: (np.column_stack([X, 0 * y, 0 * y + 0.1, 0 * y + 1e9]), y),
    "repeated columns": lambda X, y: (np.tile(X, 3), y),
    "collinear columns": lambda X, y: (np.outer(X[:, 0] + 9 * y, [1, -2, 3]), y),
    "repeated rows": lambda X, y: (np.tile(X[:9], (20, 1)), np.tile(y[:9], 20)),
    "a class of one row": lambda X, y: (np.vstack([X, X[0] + 40]), np.append(y, 3)),
    "two rows": lambda X, y: (X[:2], np.arange(2)),
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_data_give_a_sensible_model(make, name):
    X, y = DEGENERATE[name](*blobs(39, gap=12))
    for given in (X, X.astype(np.float32), sparse.csr_array(X)):
        model = make().fit(given, y)
        assert np.isfinite(model.decision_function(given)).all()
        assert min(np.mean(model.predict(given)[y == label] == label) for label in set(y)) > 0.8


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_no_difference_between_classes_gives_a_finite_model_and_a_warning(make, dtype, form):
    rows, _ = blobs(30, 4)
    y = np.arange(60) // 30
    wide = blobs(30, 400)[0]
    for X in (np.zeros((60, 4)), np.full((60, 4), 0.1), *(np.r_[r, r[::-1]] for r in (rows, wide))):
        X = form(X.astype(dtype))
        with pytest.warns(UserWarning, match="same centroid"):
            model = make().fit(X, y)
        assert model.history_[0].stop_reason == "same_centroid"
        assert_allclose(model.predict_proba(X), 0.5)


@pytest.mark.parametrize("coding", ["ovo", "ovr"])
def test_well_separated_classes_have_no_training_errors(make, coding):
    X, y = blobs(200, 8, 5, gap=40)
    assert make(coding=coding).fit(X.astype(np.float32), y).score(X, y) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_cut_falls_inside_a_tie(make, dtype):
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (500, 3)).astype(dtype)
    y = X @ [2, 1, 0.5] + random.normal(size=500) > 1.75
    model = make().fit(X, y)
    assert np.abs(model.decision_function(X)).min() > 1e-3
    assert model.score(X, y) > 0.72


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_features", [6, 250])
def test_units_do_not_change_the_accuracy(make, form, n_features):
    X, y = blobs(290, n_features, gap=3 + n_features / 50)

    def accuracy(X):
        return make().fit(form(X[:90]), y[:90]).score(form(X[90:]), y[90:])

    single = X.astype(np.float32)
    clean = accuracy(X)
    assert clean > 0.5
    for changed in (X * 1e-12, X * 1e12, single * np.float32(1e-12), single * np.float32(1e12)):
        assert accuracy(changed) == pytest.approx(clean, abs=0.03)
    assert accuracy(X + 1e6) == pytest.approx(clean, abs=0.03)
    mixed = X * np.logspace(-60, 60, n_features, base=1.3)
    standard = make(standardize=True).fit(X[:90], y[:90]).score(X[90:], y[90:])
    assert accuracy(mixed) == pytest.approx(standard, abs=0.03)
    assert accuracy(mixed.astype(np.float32)) == pytest.approx(standard, abs=0.03)


def test_one_positive_in_a_thousand_is_predicted(make):
    X = np.random.default_rng(0).normal(size=(4000, 4)).astype(np.float32)
    y = np.arange(4000) % 1000 == 0
    X[y] = 3 + 0.2 * X[y]
    predicted = make().fit(X[:2000], y[:2000]).predict(X)
    assert predicted[y].all()
    assert predicted[~y].mean() < 0.05


@each_weighting
@pytest.mark.parametrize(
    "estimator", [CDAClassifier, ESTIMATORS["landmarks"]], ids=["linear", "landmarks"]
)
def test_a_rare_class_is_predicted_where_it_overlaps_the_common_one(estimator, weighting):
    X = np.random.default_rng(0).normal(size=(60_000, 4)).astype(np.float32)
    y = np.arange(60_000) % 1000 == 0
    X[y] += 1.25  # so close that the likelier class of almost every row is the common one
    predicted = estimator(weighting).fit(X[:30_000], y[:30_000]).predict(X[30_000:])
    # Unbalanced, 7% would be found. The score of distance weighting also rewards precision.
    assert predicted[y[30_000:]].mean() > {"distance": 0.2, "margin": 0.5}[weighting]
    assert predicted.mean() < 0.15


@each_weighting
@each_estimator
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(120, 6), (45, 300)], ids=str)
def test_integer_weights_equal_repeated_rows(estimator, weighting, form, shape):
    X, y = blobs(*shape)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = estimator(weighting).fit(form(X.repeat(weights, axis=0)), y.repeat(weights))
    assert_same_decisions(estimator(weighting).fit(form(X), y, weights), repeated, form(X))


def test_weight_zero_equals_a_dropped_row_even_a_wild_one(make):
    X, y = blobs()
    kept = (np.arange(len(y)) % 4 > 0) & (y != 1)
    wild = np.where(kept[:, None], X, 1e9)
    model = make().fit(wild, y, kept)
    assert model.classes_.tolist() == [0, 2]
    assert_same_decisions(model, make().fit(X[kept], y[kept]), X)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_of_the_weights_does_not_move_a_distance_weighted_line(unit):
    X, y = blobs()
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    first, second = (CDAClassifier().fit(X, y, w) for w in (weights, weights * unit))
    assert_allclose(first.coef_, second.coef_, atol=1e-8)
    assert np.mean(first.predict(X) == second.predict(X)) == 1


@pytest.mark.parametrize("classes", [[2**70, 2**70 + 1, 0], [-1, 2**63 + 1, 2**63 + 2]], ids=str)
def test_labels_that_floats_would_merge_are_refused(classes):
    with pytest.raises(ValueError, match="64-bit"):
        CDAClassifier().fit(np.eye(3), classes)


def test_masks_are_not_dropped_from_weights_or_a_column_of_labels():
    X, y = blobs(60, 4, 3)
    with pytest.raises(ValueError, match="sample_weight has masked"):
        CDAClassifier().fit(X, y, np.ma.MaskedArray(np.ones(60), y == 0))
    with pytest.raises(ValueError, match="masked labels"), pytest.warns(match="column-vector"):
        CDAClassifier().fit(X, np.ma.masked_equal(y, 0)[:, None])


def test_a_frame_of_sparse_columns_is_read_as_sparse_rows():
    X, y = blobs(60, 4, 3, density=0.5)
    frame = pd.DataFrame(X, columns=list("abcd")).astype(pd.SparseDtype(float, 0))
    model = CDAClassifier("margin").fit(frame, y)
    assert_array_equal(model.coef_, CDAClassifier("margin").fit(sparse.csr_array(X), y).coef_)
    assert model.feature_names_in_.tolist() == list("abcd")


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"size": [1.0, 2.0], "odd": pd.Categorical(["x", "y"])}),
        pd.DataFrame({"size": [1.0, 2.0], "odd": pd.to_datetime([1, 2], unit="D")}),
        pl.DataFrame({"size": [1.0, 2.0], "odd": ["x", "y"]}),
    ],
)
def test_a_column_that_is_no_feature_is_named(frame):
    with pytest.raises(ValueError, match="Column 'odd' of X"):
        CDAClassifier().fit(frame, [0, 1])
