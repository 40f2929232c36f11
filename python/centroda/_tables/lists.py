"""Columns that hold a list of numbers in each row, such as an embedding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from centroda._tables import cells
from centroda._tables.columns import Columns
from centroda._tables.request import Request, Table, listing
from centroda._tables.spelling import list_name, positions_by

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


class _List(NamedTuple):
    name: str
    length: int | None  # that the model takes


def spread_lists(table: Table, request: Request, rows: NDArray[np.intp]) -> tuple[Table, list[str]]:
    """The table with NAME[0], NAME[1], ... for each list that gives features, and those NAMEs."""
    if table.names is None:
        return table, []
    if request.feature_names is None:
        lists = _unclaimed_lists(table, request)
    else:
        lists = _lists_of_model(table, request.feature_names)
    if not lists:
        return table, []
    table.require_whole(lists, may_ignore=request.is_training)
    spread, names = [], []
    for place, (column, name) in enumerate(zip(table.columns, table.names, strict=True)):
        if place in lists:
            items = _items(column, name, lists[place].length, rows)
            spread += items
            names += [f"{name}[{position}]" for position in range(len(items))]
        else:
            spread.append(column)
            names.append(name)
    return table._replace(columns=spread, names=names), [one.name for one in lists.values()]


def _unclaimed_lists(table: Table, request: Request) -> dict[int, _List]:
    """By position, the columns of lists that no option names."""
    lists = [k for k, column in enumerate(table.columns) if _holds_lists_of_numbers(column)]
    if not lists:
        return {}
    columns = Columns(table.names, len(table.columns))
    named = [*request.labels, *request.ignored, *request.spare, *request.kept, *table.index_names]
    named += [name for name in request.categorical if isinstance(name, str)]
    others = {column for name in named for column in columns.matching(name)}
    return {k: _List(columns.names[k], None) for k in lists if k not in others}


def _lists_of_model(table: Table, features: Sequence[str]) -> dict[int, _List]:
    """By position, the columns NAME for the features NAME[k] that have no columns of their own."""
    by_list = positions_by(list_name, features)
    by_list.pop(None, None)
    if not by_list:
        return {}
    columns, lists = Columns(table.names, len(table.columns)), {}
    for key, places in by_list.items():
        name, items = str(key), [features[place] for place in places]
        if any(map(columns.matching, items)):
            continue
        if not columns.matching(name):
            raise ValueError(
                f"It has neither a column {name!r} of lists nor {listing(items, 2)}, only "
                f"{listing(columns.names)}."
            )
        (place,) = columns.find([name])
        if not _holds_lists_of_numbers(column := table.columns[place]):
            raise ValueError(
                f"Column {columns.names[place]!r} has the type {column.type}, but the model takes "
                f"lists of {len(items)} numbers. Convert it. Parquet keeps lists, and CSV does not."
            )
        lists[place] = _List(name, len(items))
    return lists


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
