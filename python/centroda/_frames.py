"""The columns of pandas, Polars and Arrow tables. Those without numbers are refused by name."""

from __future__ import annotations

import datetime
import sys
from typing import Any

import numpy as np

_TEXT_AND_TIMES = (str, bytes, datetime.date, datetime.time, datetime.timedelta)


def refuse_times(X: Any) -> None:
    """By their types, since a conversion may count times in a unit that differs between tables."""
    names, types = _schema(X)
    for name, kind in zip(names, types, strict=True):
        if _is_time(kind):
            raise _refusal(name)


def refuse_objects(X: Any) -> None:
    """By their values, to explain a conversion that has failed."""
    for place, name in enumerate(_schema(X)[0]):
        if is_arrow(X):
            column = np.asarray(X.column(place))
        else:
            column = np.asarray(X.iloc[:, place] if hasattr(X, "iloc") else X[name])
        if column.dtype.kind in "OSU" and any(isinstance(item, _TEXT_AND_TIMES) for item in column):
            raise _refusal(name)


def column_names(X: Any) -> list[Any] | None:
    """None for what is no table."""
    return list(_schema(X)[0]) if hasattr(X, "columns") else None


def _refusal(name: Any) -> ValueError:
    return ValueError(
        f"Column {name!r} of X holds text or times. Encode it as numbers, or drop it."
    )


def is_arrow(X: Any) -> bool:
    pa = sys.modules.get("pyarrow")  # whoever holds a table has imported it
    return pa is not None and isinstance(X, pa.Table | pa.RecordBatch)


def _schema(X: Any) -> tuple[Any, Any]:
    """The names and types of the columns. What is no table has none."""
    if is_arrow(X):
        return X.schema.names, X.schema.types
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        return X.columns, X.dtypes
    return (), ()


def _is_time(kind: Any) -> bool:
    """Whether a column's type is a date, a time of day, a moment, a period or a duration."""
    if isinstance(kind, np.dtype):
        return kind.kind in "Mm"
    if hasattr(kind, "is_temporal"):  # Polars
        return kind.is_temporal()
    pa = sys.modules.get("pyarrow")
    kind = getattr(kind, "pyarrow_dtype", kind)
    if pa is not None and isinstance(kind, pa.DataType):
        if pa.types.is_dictionary(kind):
            return _is_time(kind.value_type)
        return pa.types.is_temporal(kind) or getattr(kind, "extension_name", "") == "pandas.period"
    if getattr(kind, "categories", None) is not None:
        return _is_time(kind.categories.dtype)
    return getattr(kind, "kind", "O") in "Mm" or str(kind).startswith("period[")
