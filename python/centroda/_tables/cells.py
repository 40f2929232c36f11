"""Arrow's columns as numbers and as text."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from centroda._tables.spelling import MISSING_MARKS, NUMBER, PADDING, plain

_MISSING_NUMBERS = sorted({"none", *(text.lower() for text in MISSING_MARKS)})
_BATCH_CELLS = 2**18


def is_numeric(column: Any) -> bool:
    return is_numeric_type(column.type)


def is_numeric_type(kind: Any) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def without_dictionary(column: Any) -> Any:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def as_text(column: Any) -> Any:
    """The column as Arrow's strings, which are empty where it has no value."""
    if column.type not in (pa.string(), pa.large_string()):
        if pa.types.is_integer(column.type):
            column = column.cast(pa.large_string())
        else:
            column = pa.chunked_array([map(_text, _values(column))], pa.large_string())
    return column.fill_null("") if column.null_count else column


def _values(column: Any) -> list[Any]:
    """Python's dates end with the year 9999. Later ones are given as Arrow writes them."""
    try:
        return column.to_pylist()
    except (OverflowError, ValueError):
        if (half := len(column) // 2) > 0:
            return _values(column[:half]) + _values(column[half:])
        return [pa.concat_arrays(column.chunks).to_string(skip_new_lines=True)[1:-1]]


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None or value != value else str(value)


def as_written(column: Any) -> NDArray[Any]:
    return pc.utf8_trim(as_text(column), PADDING).to_numpy()


def as_categories(column: Any, missing: tuple[str, ...] = ()) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sorted distinct texts in their plain forms, and each cell's place among them."""
    cells = as_text(column)
    written = cells.unique()
    texts = ["" if text in missing else text for text in map(plain, written.to_pylist())]
    distinct, places = np.unique(np.array(texts, object), return_inverse=True)
    return distinct, places[pc.index_in(cells, written).to_numpy()]


def fill_numbers(X: NDArray[Any], columns: dict[int, Any], decimal_comma: bool) -> None:
    """Write each column to its place in X: NaN where missing, and infinity where no number."""
    texts = {}
    for place, column in columns.items():
        if is_numeric(column):
            X[:, place] = column.cast(pa.float64(), safe=False).to_numpy()
        elif pa.types.is_decimal(column.type):
            X[:, place] = _numbers(as_text(column), decimal_comma=False)
        else:
            texts[place] = as_text(column)

    def fill(batch: tuple[list[int], Any]) -> None:
        places, cells = batch
        X[:, places] = _numbers(cells, decimal_comma).reshape(len(places), -1).T

    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow's casts release the GIL
        list(pool.map(fill, _batches(texts, len(X))))


def _batches(columns: dict[int, Any], n_rows: int) -> Iterator[tuple[list[int], Any]]:
    """Short columns end to end, since a call to Arrow costs as much as hundreds of cells."""
    size = max(1, _BATCH_CELLS // n_rows)
    for kind in (pa.string(), pa.large_string()):
        places = [place for place, column in columns.items() if column.type == kind]
        for batch in (places[start : start + size] for start in range(0, len(places), size)):
            chunks = [chunk for place in batch for chunk in columns[place].chunks]
            yield batch, pa.chunked_array(chunks)


def _numbers(cells: Any, decimal_comma: bool) -> NDArray[np.float64]:
    if decimal_comma:  # a point is then no part of a number
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "!"), ",", ".")
    try:
        cells[:64].cast(pa.float64())  # a cast is slow to fail on a column of text
        return _as_array(cells)
    except pa.ArrowInvalid:
        cells = pc.utf8_trim(cells, PADDING)
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    is_number = pc.match_substring_regex(cells, f"^{NUMBER}$")
    values = np.array(_as_array(pc.if_else(is_number, cells, None)))
    words = pc.ascii_lower(cells.filter(pc.invert(is_number)))
    known = pa.array(["false", "true", *_MISSING_NUMBERS], words.type)
    meanings = np.array([0, 1, *[np.nan] * len(_MISSING_NUMBERS), np.inf])
    values[np.isnan(values)] = meanings[np.asarray(pc.index_in(words, known).fill_null(-1))]
    return values


def _as_array(numerals: Any) -> NDArray[np.float64]:
    return numerals.cast(pa.float64()).to_numpy()
