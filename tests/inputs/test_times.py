"""Times are refused by the name of their column, whichever library holds them."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import centroda
from centroda import CDAClassifier, LogisticCDAClassifier

pa = pytest.importorskip("pyarrow")

N = 20
y, SIZES = np.arange(N) % 2, np.arange(N) % 2 + np.linspace(0, 1, N)
TIMES = {
    "date": [dt.date(2031, 5, 1 + k) for k in range(N)],
    "moment": [dt.datetime(2031, 5, 1, k) for k in range(N)],
    "moment in a zone": [dt.datetime(2031, 5, 1, k, tzinfo=dt.timezone.utc) for k in range(N)],
    "duration": [dt.timedelta(minutes=k) for k in range(N)],
    "time of day": [dt.time(k) for k in range(N)],
    "late word": [*map(str, range(N - 1)), "many"],
}
TABLES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas categories": lambda columns: pd.DataFrame(columns).astype({"odd": "category"}),
    "pandas on arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "arrow dictionary": lambda c: pa.table(c | {"odd": pa.array(c["odd"]).dictionary_encode()}),
}


def fitted(model):
    return model.fit(pd.DataFrame({"size": SIZES, "odd": np.arange(N) % 3}), y)


ENTRIES = {
    "cda": lambda X: CDAClassifier().fit(X, y),
    "kernel": lambda X: centroda.KernelCDAClassifier().fit(X, y),
    "search": lambda X: LogisticCDAClassifier(alpha="auto").fit(X, y),
    "lfda": lambda X: centroda.LFDA().fit(X, y),
    "prototypes": lambda X: centroda.LFDProtoClassifier().fit(X, y),
    "incremental": lambda X: centroda.IncrementalProtoClassifier().partial_fit(X, y),
    "open set": lambda X: centroda.OpenSetClassifier(CDAClassifier()).fit(X, y),
    "predict": lambda X: fitted(LogisticCDAClassifier()).predict(X),
    "score": lambda X: fitted(CDAClassifier()).score(X, y),
    "transform": lambda X: fitted(centroda.LFDA()).transform(X),
    "fit_many": lambda X: centroda.fit_many(CDAClassifier(), X, y[:, None]),
    "cross_validate_many": lambda X: centroda.cross_validate_many(CDAClassifier(), X, y),
    "gda": lambda X: centroda.gda.cdb0(X, y),
    "metrics": lambda X: centroda.metrics.covariance_ratio(X, y),
}


@pytest.mark.parametrize("beside", [{}, {"size": SIZES}], ids=["alone", "beside numbers"])
@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize("values", TIMES.values(), ids=TIMES)
def test_the_column_is_named(values, table, beside):
    with pytest.raises(ValueError, match="Column 'odd' of X holds text or times"):
        LogisticCDAClassifier().fit(table(beside | {"odd": values}), y)


@pytest.mark.parametrize("table", [pd.DataFrame, pa.table])
def test_periods_are_times(table):
    frame = pd.DataFrame({"size": SIZES, "odd": pd.period_range("2031-01", periods=N, freq="M")})
    with pytest.raises(ValueError, match="Column 'odd' of X"):
        LogisticCDAClassifier().fit(table(frame), y)


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_numbers_in_the_same_tables_are_read(table):
    hours = np.arange(N) % 5
    model = LogisticCDAClassifier().fit(table({"size": SIZES, "odd": hours}), y)
    expected = LogisticCDAClassifier().fit(np.column_stack([SIZES, hours]), y)
    assert_array_equal(model.coef_.round(9), expected.coef_.round(9))


@pytest.mark.parametrize("call", ENTRIES.values(), ids=ENTRIES)
def test_every_entry_refuses_times_and_lazy_frames(call):
    with pytest.raises(ValueError, match="Column 'odd' of X"):
        call(pl.DataFrame({"size": SIZES, "odd": TIMES["date"]}))
    with pytest.raises(TypeError, match=r"X\.collect\(\)"):
        call(pl.LazyFrame({"size": SIZES, "odd": y}))
