"""Labels in a table of their own, which has a row for each row of the data."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from centroda._tables import cells
from centroda._tables.columns import Columns
from centroda._tables.features import read_labels
from centroda._tables.request import Request, Table, listing
from centroda._tables.spelling import value_of


def select_labels(
    table: Table, request: Request, data: Table | None
) -> tuple[str | None, NDArray[Any]]:
    """The name and the values of the column asked for, or of the only one that `data` lacks."""
    columns = Columns(table.names, len(table.columns))
    shared = _shared_columns(table, data)
    own = [k for k, name in enumerate(columns.names) if name and name not in table.index_names]
    chosen = columns.find(request.labels) or [k for k in own if k not in shared] or own
    if len(chosen) != 1:
        raise ValueError(
            f"It has the columns {listing(columns.names)}. Choose one, as {request.path}:NAME."
        )
    table.require_whole(chosen)
    column = chosen[0]
    for other, in_data in shared.items():
        if other != column and len(in_data) == len(table.columns[other]):
            _check_same_rows(columns.names[other], table.columns[other], in_data)
    name, rows = columns.names[column], np.arange(len(table.columns[column])) + 1
    return name if columns.has_header else None, read_labels(table.columns[column], name, rows)


def _shared_columns(table: Table, data: Table | None) -> dict[int, Any]:
    """By position in `table`, the column of `data` that has the same name."""
    if data is None or data.names is None:
        return {}
    in_data = Columns(data.names, len(data.columns))
    matches = enumerate(map(in_data.matching, table.names or ()))
    return {column: data.columns[found[0]] for column, found in matches if found}


def _check_same_rows(name: str, here: Any, in_data: Any) -> None:
    pairs = zip(cells.as_written(here), cells.as_written(in_data), strict=True)
    for row, (one, other) in enumerate(pairs, 1):
        if one != other and value_of(one) != value_of(other):
            raise ValueError(
                f"Row {row}, column {name!r} holds {one[:60]!r}, but {other[:60]!r} in the data. "
                "Put the rows of both files in the same order."
            )
