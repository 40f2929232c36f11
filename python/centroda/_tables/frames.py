"""A pandas, Polars or Arrow frame as the table of the file that it was read from."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from centroda._frames import column_names, is_arrow
from centroda._tables import cells
from centroda._tables.columns import Columns
from centroda._tables.features import find_features, read_features, read_labels
from centroda._tables.lists import list_name
from centroda._tables.request import Data, Request, Table, listing
from centroda._tables.spelling import MISSING_MARKS, positions_by, value_of
from centroda._tables.unusable_cells import Refusal
from centroda._warnings import warn

_MISSING_TO_PANDAS = {*MISSING_MARKS, "None", "null"} - {"?"}
_ADVICE_ON_FILES = re.compile(r" Correct the file.*| [A-Z][\w ,]* --(ignore|no-header|separator).*")


def read_frame(
    X: Any, request: Request, categories: Mapping[int, list[str]], keys: Sequence[list[str]]
) -> Data:
    """The features of X, with the key's columns, which are `request.labels`, as labels.

    `categories` and `keys` are the texts that the model knows, by feature and by column of the key.
    """
    is_pandas = _is_frame_of("pandas", X)
    with _in_a_frames_terms():
        table, rows = _as_table(X, request), np.arange(len(X))
        columns = Columns(table.names, len(table.columns))
        features = find_features(table, request, rows)
        given, names = features.columns, features.names
        for place, known in categories.items():
            given[place] = _as_in_the_file(given[place], names[place], known, is_pandas)
        labels = []
        for place, known in zip(columns.find(request.labels), keys, strict=True):
            name = columns.names[place]
            column = _as_in_the_file(table.columns[place], name, known, is_pandas)
            labels.append(read_labels(column, name, rows))
        return read_features(features, request, Refusal(request, rows))._replace(labels=labels)


@contextmanager
def _in_a_frames_terms() -> Iterator[None]:
    """The messages advise options that only the command line has."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"X: {_ADVICE_ON_FILES.sub('', str(error))}") from None


def _as_table(X: Any, request: Request) -> Table:
    """Columns that the model passes over are left empty, since they may hold anything."""
    if not (is_arrow(X) or _is_frame_of("pandas", X) or _is_frame_of("polars", X)):
        raise TypeError(
            f"X is a {type(X).__name__}, but this model takes a pandas or Polars DataFrame or an "
            "Arrow table, with the columns of the file that it was trained on."
        )
    if not len(X):
        raise ValueError("It has no rows.")
    if request.feature_names is None:
        return Table([_column(X, place) for place in range(X.shape[1])], None)
    if _is_frame_of("pandas", X):  # a column that pandas keeps in its index counts too
        levels = [name for name in X.index.names if name is not None and name not in X]
        X = X.reset_index(levels) if levels else X
    names = [str(name).strip() for name in column_names(X) or ()]
    wanted = [*request.labels, *request.feature_names]
    wanted += filter(None, set(map(list_name, request.feature_names)))
    columns, empty = Columns(names, len(names)), pa.chunked_array([pa.nulls(len(X))])
    used = {place for name in wanted for place in columns.matching(name)}
    return Table([_column(X, k) if k in used else empty for k in range(len(names))], names)


def _is_frame_of(library: str, X: Any) -> bool:
    return library in sys.modules and isinstance(X, sys.modules[library].DataFrame)


def _column(X: Any, place: int) -> Any:
    if is_arrow(X):
        column = X.column(place)
    elif _is_frame_of("pandas", X):
        column = _from_pandas(X.iloc[:, place])
    else:
        column = X.to_series(place).to_arrow()
    return cells.without_dictionary(pa.table([column], [""]).column(0))


def _from_pandas(series: Any) -> Any:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # such as numbers and text in one column
        return pa.array(map(str, series), pa.large_string(), np.asarray(series.isna()), len(series))


def _as_in_the_file(column: Any, name: str, known: list[str], is_pandas: bool) -> Any:
    """Readers make numbers of codes, and pandas makes missing values of words such as None."""
    if cells.is_numeric(column):
        _warn_of_merged_codes(column, name, known)
    marks = _MISSING_TO_PANDAS.intersection(known)
    if not (is_pandas and column.null_count and marks - {""}):
        return column
    texts = cells.as_text(column)
    lost = sorted(marks.difference(texts.filter(column.is_valid()).unique().to_pylist()))
    if not any(lost):
        return column
    warn(
        f"In {column.null_count} row(s), column {name!r} has no value, which counts as "
        f"{repr(lost[0]) if lost[0] else 'missing'}. The model knows "
        f"{listing([*filter(None, lost)])}, which pandas reads as missing. To keep such text, read "
        "the file with keep_default_na=False."
    )
    return pc.if_else(column.is_valid(), texts, pa.scalar(lost[0], texts.type))


def _warn_of_merged_codes(column: Any, name: str, known: list[str]) -> None:
    alike = {value: at for value, at in positions_by(value_of, known).items() if len(at) > 1}
    for value in map(value_of, cells.as_categories(column)[0] if alike else ()):
        if value in alike:
            warn(
                f"Column {name!r} holds numbers, but the model tells the texts "
                f"{listing([known[k] for k in alike[value]])} apart. Read the column as text."
            )
            return
