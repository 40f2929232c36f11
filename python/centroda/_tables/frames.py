"""A pandas, Polars or Arrow frame as the table of the file that it was read from."""

from __future__ import annotations

import re
import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions

from centroda._frames import column_names, is_arrow
from centroda._tables import cells
from centroda._tables.columns import Columns
from centroda._tables.features import find_features, read_features, read_labels
from centroda._tables.request import Data, Request, Table, listing
from centroda._tables.spelling import list_name, positions_by, value_of
from centroda._tables.unusable_cells import Refusal
from centroda._warnings import warn


class _Reader(NamedTuple):
    """A library whose read_csv takes some words for missing values. Polars takes none."""

    name: str
    missing: set[str]
    option: str  # that keeps them


_ARROW = _Reader("PyArrow", {*ConvertOptions().null_values}, 'ConvertOptions(null_values=[""])')
_PANDAS = _Reader("pandas", {*_ARROW.missing, "None", "<NA>"}, "keep_default_na=False")
_ADVICE_ON_FILES = re.compile(r" Correct the file.*| [A-Z][\w ,]* --(ignore|no-header|separator).*")


def read_frame(
    X: Any, request: Request, categories: Mapping[int, list[str]], keys: Sequence[list[str]]
) -> Data:
    """The features of X, with the key's columns, which are `request.labels`, as labels.

    `categories` and `keys` are the texts that the model knows, by feature and by column of the key.
    """
    reader = _PANDAS if _is_frame_of("pandas", X) else _ARROW if is_arrow(X) else None
    with _in_a_frames_terms():
        table, rows = _as_table(X, request), np.arange(len(X))
        columns = Columns(table.names, len(table.columns))
        features = find_features(table, request, rows)
        given, names = features.columns, features.names
        for place, known in categories.items():
            given[place] = _as_in_the_file(given[place], names[place], known, reader)
        labels = []
        for place, known in zip(columns.find(request.labels), keys, strict=True):
            name = columns.names[place]
            column = _as_in_the_file(table.columns[place], name, known, reader)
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


def _as_in_the_file(column: Any, name: str, known: list[str], reader: _Reader | None) -> Any:
    """Readers make numbers of codes, and some make missing values of words such as null."""
    if cells.is_numeric(column):
        _warn_of_merged_codes(column, name, known)
    if reader is None or not column.null_count:
        return column
    marks = reader.missing.intersection(known)
    if not any(marks):
        return column
    texts = cells.as_text(column)
    lost = sorted(marks.difference(texts.filter(column.is_valid()).unique().to_pylist()))
    if not any(lost):
        return column
    warn(
        f"In {column.null_count} row(s), column {name!r} has no value, which counts as "
        f"{repr(lost[0]) if lost[0] else 'missing'}. The model knows "
        f"{listing([*filter(None, lost)])}, which {reader.name} reads as missing. To keep such "
        f"text, read the file with {reader.option}."
    )
    return pc.if_else(column.is_valid(), texts, pa.scalar(lost[0], texts.type))


def _warn_of_merged_codes(column: Any, name: str, known: list[str]) -> None:
    """007 and 7 are one number, and so are codes that differ only past a float's last digit."""

    def as_held(text: str) -> Hashable:
        value = value_of(text)
        if not (isinstance(value, Decimal) and pa.types.is_floating(column.type)):
            return value
        with np.errstate(over="ignore"):
            return np.dtype(f"f{column.type.bit_width // 8}").type(float(value))

    alike = {value: at for value, at in positions_by(as_held, known).items() if len(at) > 1}
    for value in map(as_held, cells.as_categories(column)[0] if alike else ()):
        if value in alike:
            warn(
                f"Column {name!r} holds numbers, but the model tells the texts "
                f"{listing([known[k] for k in alike[value]])} apart. Read the column as text."
            )
            return
