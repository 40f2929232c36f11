"""From the columns of a table to the features and labels that a command wants."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from centroda._tables import cells
from centroda._tables.columns import Columns
from centroda._tables.features import find_features, read_features, read_labels
from centroda._tables.request import Data, Request, Table
from centroda._tables.unusable_cells import Refusal

_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum):?", re.IGNORECASE)


def select(table: Table, request: Request) -> Data:
    columns = Columns(table.names, len(table.columns))
    labels, kept = columns.find(request.labels), columns.find(request.kept)
    table.require_whole([*labels, *kept])
    table, rows = _without_empty_rows(table, labels, request)
    features = find_features(table, request, rows)
    refusal = Refusal(request, rows)
    _check_unnamed(table, rows, [*labels, *kept], refusal, request)
    label_values = [read_labels(table.columns[k], columns.names[k], rows) for k in labels]
    data = read_features(features, request, refusal)
    _check_for_totals(table, data.X, rows)
    return data._replace(
        labels=label_values, kept=[cells.as_written(table.columns[column]) for column in kept]
    )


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
