"""From the columns of a table to the features and labels that a command wants."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from centroda._cli import cells
from centroda._cli.columns import Columns
from centroda._cli.request import Data, Request, Table, check_width
from centroda._cli.unusable_cells import Refusal

_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum):?", re.IGNORECASE)


def select(table: Table, request: Request) -> Data:
    columns = Columns(table.names, len(table.columns))
    labels, kept = columns.find(request.labels), columns.find(request.kept)
    features = _features(table, columns, labels, request)
    categorical = _categorical(columns, features, request)
    table, rows = _without_empty_rows(table, labels, request)
    refusal = Refusal(request, rows)
    _check_unnamed(table, rows, [*labels, *kept], refusal, request)
    label_values = [read_labels(table.columns[k], columns.names[k], rows) for k in labels]

    given = [table.columns[column] for column in features]
    names = [columns.names[column] for column in features]
    is_narrow = not categorical and all(column.type == pa.float32() for column in given)
    X = np.empty((len(rows), len(given)), np.float32 if is_narrow else np.float64, "F")
    numeric = {place: column for place, column in enumerate(given) if place not in categorical}
    cells.fill_numbers(X, numeric, request.decimal_comma)
    categories = {}
    for place in sorted(categorical):
        missing = cells.MISSING_CATEGORIES if request.fill_missing else ()
        distinct, X[:, place] = cells.as_categories(given[place], missing)
        categories[place] = distinct.tolist()
        if distinct[0] == "" and not request.fill_missing:
            refusal.add_missing(names[place], given[place], X[:, place] == 0)
    for place in np.flatnonzero(~np.isfinite(X).all(axis=0)).tolist():
        refusal.add_numbers(names[place], given[place], X[:, place])
    refusal.raise_if_any()
    _check_for_totals(table, X, rows)
    return Data(
        X,
        label_values,
        names if columns.has_header else None,
        kept=[cells.as_written(table.columns[column]) for column in kept],
        categories=categories,
    )


def read_labels(column: Any, name: str, rows: NDArray[np.intp]) -> NDArray[Any]:
    """Numbers and booleans of Parquet keep their type, and all else is text."""
    if cells.is_numeric(column):
        values = column.to_numpy()
        is_empty = ~np.isfinite(values.astype(np.float64))
    else:
        distinct, places = cells.as_categories(column)
        values, is_empty = distinct[places], (distinct == "")[places]
    if is_empty.any():
        raise ValueError(
            f"Row {rows[is_empty.argmax()]}, column {name!r} is empty. "
            "Fill it in, or remove the row."
        )
    return values


def _features(table: Table, columns: Columns, labels: list[int], request: Request) -> list[int]:
    if request.feature_names is not None and columns.has_header:
        return columns.find(request.feature_names)
    others = {*labels, *(column for name in request.ignored for column in columns.find([name]))}
    others |= {k for k, name in enumerate(columns.names) if not name or name in table.index_names}
    features = [column for column in range(len(columns.names)) if column not in others]
    for names in (request.spare, request.kept):
        if len(features) != request.n_features:
            spare = {column for name in names for column in columns.matching(name)}
            features = [column for column in features if column not in spare]
    if not features:
        raise ValueError("It has no column left to be a feature.")
    check_width(len(features), request)
    return columns.find([columns.names[column] for column in features])  # no name stands twice


def _categorical(columns: Columns, features: list[int], request: Request) -> set[int]:
    """Places among the features."""
    places = set()
    for name in request.categorical:
        if isinstance(name, int):
            places.add(name)
        elif (column := columns.find([name])[0]) in features:
            places.add(features.index(column))
        else:
            raise ValueError(
                f"--categorical {name} names a column that is no feature, but a label, a weight, "
                "an index or ignored."
            )
    return places


def _is_filled(column: Any) -> NDArray[np.bool_]:
    if cells.is_numeric(column):
        return ~np.asarray(column.is_null(nan_is_null=True))
    distinct, places = cells.as_categories(column)
    return (distinct != "")[places]


def _without_empty_rows(
    table: Table, labels: list[int], request: Request
) -> tuple[Table, NDArray[np.intp]]:
    """The table, and its rows' numbers. Where labels are read, an empty row holds no example."""
    rows = np.arange(len(table.columns[0]))
    empty = rows[~_is_filled(table.columns[labels[0]])] if labels else rows[:0]
    for column in table.columns:
        empty = empty[~_is_filled(column.take(empty))] if empty.size else empty
    if empty.size in (0, rows.size):
        return table, rows + 1
    request.warn(f"{empty.size} wholly empty row(s) are left out, from row {empty[0] + 1}.")
    rows = np.delete(rows, empty)
    return table._replace(columns=[column.take(rows) for column in table.columns]), rows + 1


def _check_unnamed(
    table: Table, rows: NDArray[np.intp], used: list[int], refusal: Refusal, request: Request
) -> None:
    names = table.names or []
    for column, name in enumerate(names):
        if name or not (is_filled := _is_filled(table.columns[column])).any():
            continue
        if not any(names[column:]):
            raise ValueError(
                f"Row {rows[is_filled.argmax()]} has more cells than the header has names. "
                "Quote any cell that holds the separator, and name every column."
            )
        if request.feature_names is None and "" not in request.ignored and column not in used:
            refusal.add_unnamed(column)


def _check_for_totals(table: Table, X: NDArray[Any], rows: NDArray[np.intp]) -> None:
    """A spreadsheet's last row may say Total, and sum a column. It is no example."""
    sums = X[:-1].sum(axis=0, where=~np.isnan(X[:-1]))  # nansum would copy X
    is_sum = np.isclose(sums, X[-1], rtol=1e-4, atol=0) & (X[-1] != 0)
    if len(X) < 3 or not is_sum.any():
        return
    for column in table.columns:
        last = cells.as_written(column[-1:])[0]
        if _TOTAL.fullmatch(last) and last not in cells.as_written(column[:-1]):
            raise ValueError(f"Row {rows[-1]}, {last!r}, sums the rows above it. Remove it.")
