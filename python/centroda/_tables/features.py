"""From the columns of a table to a matrix of numbers and of places among categories."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from centroda._tables import cells
from centroda._tables.columns import Columns
from centroda._tables.lists import spread_lists
from centroda._tables.request import Data, Request, Table, check_width
from centroda._tables.spelling import MISSING_MARKS
from centroda._tables.unusable_cells import Refusal


class Features(NamedTuple):
    columns: list[Any]  # in the model's order
    names: list[str]
    categorical: set[int]
    has_header: bool
    lists: list[str]  # the columns whose lists gave some of them


def find_features(table: Table, request: Request, rows: NDArray[np.intp]) -> Features:
    """`rows` are the numbers by which messages call the rows."""
    table, lists = spread_lists(table, request, rows)
    columns = Columns(table.names, len(table.columns))
    features = _features(table, columns, request)
    table.require_whole(features, may_ignore=request.is_training)
    return Features(
        [table.columns[column] for column in features],
        [columns.names[column] for column in features],
        _categorical(columns, features, request),
        columns.has_header,
        lists,
    )


def read_features(features: Features, request: Request, refusal: Refusal) -> Data:
    given, names, categorical, has_header, lists = features
    is_narrow = not categorical and all(column.type == pa.float32() for column in given)
    X = np.empty((len(given[0]), len(given)), np.float32 if is_narrow else np.float64, "F")
    numeric = {place: column for place, column in enumerate(given) if place not in categorical}
    cells.fill_numbers(X, numeric, request.decimal_comma)
    categories = {}
    for place in sorted(categorical):
        missing = MISSING_MARKS if request.fill_missing else ()
        distinct, X[:, place] = cells.as_categories(given[place], missing)
        categories[place] = distinct.tolist()
        if distinct[0] == "" and not request.fill_missing:
            refusal.add_missing(names[place], given[place], X[:, place] == 0)
    for place in np.flatnonzero(~np.isfinite(X).all(axis=0)).tolist():
        refusal.add_numbers(names[place], given[place], X[:, place])
    refusal.raise_if_any()
    return Data(X, [], names if has_header else None, categories=categories, lists=lists)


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


def _features(table: Table, columns: Columns, request: Request) -> list[int]:
    if request.feature_names is not None and columns.has_header:
        return columns.find(request.feature_names)
    others = {columns.find([name])[0] for name in (*request.labels, *request.ignored)}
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
