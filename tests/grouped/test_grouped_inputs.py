"""The keys of a GroupedClassifier, in whatever table holds them."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import centroda
from centroda import CDAClassifier, GroupedClassifier, LogisticCDAClassifier
from grouped_cases import shops

X, GROUPS, Y = shops(6)
NAMES = np.array(["007", "7", "NA", "é", "", "=a"])
DAYS = np.datetime64("2024-02-27") + np.arange(6)


def grouped(by="shop", **arguments):
    return GroupedClassifier(LogisticCDAClassifier(), by, **{"pooling": 1, **arguments})


def table(keys):
    return {"a": X[:, 0], "shop": keys, "b": X[:, 1], "c": X[:, 2], "d": X[:, 3]}


EXPECTED = grouped(0).fit(np.c_[GROUPS, X], Y).predict_proba(np.c_[GROUPS, X])
KEYS = {
    "text": NAMES,
    "whole": np.array([-3, 0, 2**40, 5, 1, 9]),
    "fractions": np.array([0.1, 0.25, 1, 2, 30, -1.5], np.float32),
    "durations": DAYS.astype("datetime64[ms]") - DAYS[1],
    "days": DAYS.astype("datetime64[ms]") + np.arange(6) * 500 * (np.arange(6) > 3),
}


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("trained_on", [pd.DataFrame, pl.DataFrame, pa.table])
def test_keys_are_the_same_in_any_table_and_in_a_file(trained_on, kind, tmp_path):
    columns = table(KEYS[kind][GROUPS])
    model = grouped().fit(trained_on(columns), Y)
    centroda.save(model, tmp_path / "m")
    for own in (model, centroda.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert own.groups_ == model.groups_
        for frame in (pd.DataFrame, pl.DataFrame, pa.table):
            assert_allclose(own.predict_proba(frame(columns)), EXPECTED, atol=1e-9)
        features = pd.DataFrame(columns).drop(columns="shop")[GROUPS == 2]
        assert_allclose(
            own[KEYS[kind][2]].predict_proba(features), EXPECTED[GROUPS == 2], atol=1e-9
        )


@pytest.mark.parametrize(
    "keys",
    [
        pd.Categorical(NAMES[GROUPS], [*NAMES, "unused"]),
        pd.array(GROUPS, "Int16"),
        pd.array(NAMES[GROUPS], "string"),
        pd.Series(NAMES[GROUPS], dtype=object),
        pd.cut(GROUPS, 6),
        pd.DatetimeIndex(DAYS[GROUPS]).tz_localize("Asia/Tokyo"),
        pd.DatetimeIndex(DAYS[GROUPS]).to_period("D"),
        pd.Series(DAYS[GROUPS].tolist()),
        pl.Series(NAMES[GROUPS], dtype=pl.Categorical),
        pl.Series(NAMES[GROUPS], dtype=pl.Enum([*NAMES, "unused"])),
        pd.to_timedelta(GROUPS, "h"),
        pl.Series(DAYS[GROUPS]),
        pl.Series(GROUPS, dtype=pl.UInt8),
    ],
    ids=lambda keys: str(keys.dtype)[:14],
)
def test_every_type_of_column_is_a_key(keys):
    frame = (pl if isinstance(keys, pl.Series) else pd).DataFrame(table(keys))
    model = grouped().fit(frame, Y)
    assert len(model.groups_) == 6
    assert keys[0] in model
    assert_allclose(model.predict_proba(frame), EXPECTED, atol=1e-9)
    assert_allclose(model.predict_proba(frame[5:6]), EXPECTED[5:6], atol=1e-9)


@pytest.mark.parametrize(
    "rows",
    [
        np.c_[X[:, :2], GROUPS, X[:, 2:]],
        np.c_[X[:, :2], NAMES[GROUPS], X[:, 2:]],
        np.c_[X[:, :2].astype(object), NAMES[GROUPS], X[:, 2:]],
        [[a, b, str(NAMES[g]), c, d] for (a, b, c, d), g in zip(X, GROUPS, strict=True)],
        pd.DataFrame(np.c_[X[:, :2], GROUPS, X[:, 2:]]),
    ],
    ids=["numbers", "text", "objects", "lists", "numbered frame"],
)
def test_a_position_names_a_column_of_an_array(rows):
    assert_allclose(grouped(2).fit(rows, Y).predict_proba(rows), EXPECTED, atol=1e-9)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_several_columns_make_one_key(frame, tmp_path):
    columns = table(NAMES[GROUPS // 2]) | {"open": GROUPS % 2 == 0}
    model = grouped(["shop", -1]).fit(frame(columns), Y)
    centroda.save(model, tmp_path / "m")
    model = centroda.load(tmp_path / "m")
    assert model.groups_[:3] == [("007", False), ("007", True), ("7", False)]
    assert model["7", True].feature_names_in_.tolist() == ["a", "b", "c", "d"]
    assert "7" not in model
    assert_allclose(model.predict_proba(frame(columns)), EXPECTED, atol=1e-9)
    elsewhere = {"open": columns["open"]} | columns
    assert_allclose(model.predict_proba(frame(elsewhere)), EXPECTED, atol=1e-9)
    assert_array_equal(model.group_sizes_, np.bincount(GROUPS)[[1, 0, 3, 2, 5, 4]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("kind", ["text", "whole", "days"])
def test_a_missing_key_is_refused_in_training_and_is_a_new_group_after_it(frame, kind):
    keys = KEYS[kind][GROUPS].tolist()
    model = grouped().fit(frame(table(keys)), Y)
    keys[4] = None
    found = model.predict_proba(rows := frame(table(keys)))
    assert_allclose(np.delete(found, 4, 0), np.delete(EXPECTED, 4, 0), atol=1e-9)
    pooled = model.pooled_.predict_proba(pd.DataFrame(X[4:5], columns=[*"abcd"]))
    assert_allclose(found[4:5], pooled)
    assert_allclose(model.predict_proba(rows[4:5]), pooled)
    with pytest.raises(ValueError, match=r"no value in \['shop'\], first row 4"):
        model.fit(rows, Y)
    assert_array_equal(model.predict_proba(rows), found)
    assert len(grouped().fit(rows, Y, np.arange(len(Y)) != 4).groups_) == 6


def test_keys_of_another_kind_are_refused():
    model = grouped().fit(pd.DataFrame(table(GROUPS)), Y)
    assert_allclose(model.predict_proba(pd.DataFrame(table(GROUPS * 1.0))), EXPECTED, atol=1e-9)
    for keys in (GROUPS.astype(str), DAYS[GROUPS]):
        with pytest.raises(ValueError, match=r"Column 'shop' of X holds .* are numbers"):
            model.predict(pd.DataFrame(table(keys)))
    with pytest.raises(TypeError, match="mix int, str"):
        grouped().fit(pd.DataFrame(table([1, "1"] + [2] * (len(Y) - 2))), Y)


@pytest.mark.parametrize("dropped", [2, 5])
def test_a_value_of_an_arrow_dictionary_that_no_row_has_is_no_group(dropped):
    rows = pa.table(table(pa.DictionaryArray.from_arrays(GROUPS, [*"abcdef"])))
    model = grouped().fit(rows.filter(dropped != GROUPS), Y[dropped != GROUPS])
    assert model.groups_ == [key for key in "abcdef" if key != "abcdef"[dropped]]
    assert model.predict(rows).shape == Y.shape


def test_a_batch_without_any_known_key_is_warned_of(recwarn):
    model = grouped().fit(pd.DataFrame(table(np.array([*"abcdef"])[GROUPS])), Y)
    model.predict(pd.DataFrame(table("new")))
    assert not recwarn
    for keys in (np.array([*"ABCDEF"])[GROUPS], None):
        with pytest.warns(
            UserWarning, match="No row of X has one of the groups' keys, such as 'a'"
        ):
            model.predict(pd.DataFrame(table(keys)))


def test_a_day_is_found_however_it_is_written():
    model = grouped().fit(pl.DataFrame(table(DAYS[GROUPS])), Y)
    for day in (datetime.date(2024, 2, 29), pd.Timestamp("2024-02-29"), DAYS[2]):
        assert_array_equal(model[day].coef_, model.coef_[2])


def test_features_are_checked_by_name_and_a_nan_by_its_row():
    frame = pd.DataFrame(table(GROUPS))
    model = grouped().fit(frame, Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "shop", "c", "d"]])
    with pytest.raises(ValueError, match="names the column 'shop'"):
        model.predict(frame.drop(columns="shop"))
    frame.loc[200, "c"] = np.nan
    for call in (model.predict, lambda rows: grouped().fit(rows, Y)):
        with pytest.raises(ValueError, match="NaN in row 200, feature 2"):
            call(frame)


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (grouped("store"), ValueError, "names the column 'store'"),
        (grouped(9), ValueError, "names the column 9"),
        (grouped([]), ValueError, "must be a column's name"),
        (grouped(["shop", 1]), ValueError, "twice"),
        (grouped(["shop", *"abcd"]), ValueError, "leaves none"),
        (grouped(pooling=-1), ValueError, "pooling=-1"),
        (grouped(pooling="full"), ValueError, "or 'auto'"),
        (GroupedClassifier(CDAClassifier(), "shop", pooling=1), ValueError, "Pass 0 for CDA"),
        (GroupedClassifier(LogisticRegression(), "shop"), TypeError, "needs a LogisticCDA"),
    ],
)
def test_a_wrong_argument_is_named_and_leaves_no_model(model, error, message):
    with pytest.raises(error, match=message):
        model.fit(pd.DataFrame(table(GROUPS)), Y)
    with pytest.raises(NotFittedError):
        model.predict(pd.DataFrame(table(GROUPS)))


def test_a_measurement_for_a_key_is_warned_of():
    with pytest.warns(UserWarning, match=r"group of their own. Check that \['a'\]"):
        grouped("a").fit(pd.DataFrame(table(GROUPS)), Y)


def test_models_past_the_size_limit_are_refused():
    rows = sparse.hstack([np.arange(3000.0)[:, None], sparse.eye(3000, 400_000)])
    with pytest.raises(ValueError, match=r"3,000 groups .* 8\.9 GiB"):
        grouped(0).fit(rows, np.arange(3000) % 2)


def checks_that_do_not_apply(model):
    spoil_the_key = (
        "complex_data",
        "dtype_object",
        "estimators_empty_data_messages",
        "estimators_nan_inf",
    )
    reasons = dict.fromkeys(spoil_the_key, "it spoils the key, and wants a message about features")
    for rows in ("dense", "sparse") if model.pooling == 1 else ():
        reasons[f"sample_weight_equivalence_on_{rows}_data"] = "the fits agree only within tol"
    return {f"check_{name}": reason for name, reason in reasons.items()}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [grouped(0), GroupedClassifier(CDAClassifier(), 0)],
    expected_failed_checks=checks_that_do_not_apply,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
