"""Columns that hold a list of numbers in each row, such as an embedding."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from centroda._tables import cells
from centroda._tables.columns import Columns
from centroda._tables.request import Request, Table

_ITEM = re.compile(r"(.*)\[[0-9]+\]", re.DOTALL)
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def list_name(feature: str) -> str | None:
    """The column whose lists would give a feature of this name."""
    match = _ITEM.fullmatch(feature)
    return match[1] if match else None


def spread_lists(table: Table, request: Request, rows: NDArray[np.intp]) -> Table:
    """The table with the columns NAME[0], NAME[1], ... for each list that gives features."""
    lists = {k for k, column in enumerate(table.columns) if _holds_lists_of_numbers(column)}
    if not lists or table.names is None:
        return table
    columns = Columns(table.names, len(table.columns))
    if request.feature_names is None:
        named = [*request.labels, *request.ignored, *request.spare, *request.kept]
        named += [name for name in request.categorical if isinstance(name, str)]
        others = {column for name in named for column in columns.matching(name)}
        lengths: dict[int, int | None] = dict.fromkeys(lists - others)
    else:
        counts = Counter(filter(None, map(list_name, request.feature_names)))
        lengths = {k: n for name, n in counts.items() for k in columns.matching(name) if k in lists}
    spread, names = [], []
    for place, (column, name) in enumerate(zip(table.columns, table.names, strict=True)):
        if place in lengths:
            items = _items(column, name, lengths[place], rows)
            spread += items
            names += [f"{name}[{position}]" for position in range(len(items))]
        else:
            spread.append(column)
            names.append(name)
    return table._replace(columns=spread, names=names)


def _holds_lists_of_numbers(column: Any) -> bool:
    return isinstance(column.type, _LISTS) and cells.is_numeric_type(column.type.value_type)


def _items(column: Any, name: str, of_model: int | None, rows: NDArray[np.intp]) -> list[Any]:
    """A column for each position in the lists."""
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    if not lengths.all():
        raise ValueError(
            f"Row {rows[lengths.argmin()]}, column {name!r} has no list of numbers. Fill it in, or "
            "remove the row."
        )
    length = of_model or int(np.bincount(lengths).argmax())
    if (uneven := np.flatnonzero(lengths != length)).size:
        others = "the model takes" if of_model else "other rows have"
        raise ValueError(
            f"Row {rows[uneven[0]]}, column {name!r} has a list of {lengths[uneven[0]]} numbers, "
            f"but {others} {length}. Give every list that length."
            + ("" if of_model else " If it is no feature, name it with --ignore.")
        )
    values = pc.list_flatten(column).to_numpy().reshape(-1, length)
    # Arrow cannot cast float16 in every version, and gives booleans beside a null as objects.
    real = np.float32 if values.dtype in (np.float16, np.float32) else np.float64
    return [pa.chunked_array([items]) for items in np.array(values.T, real, order="C")]
