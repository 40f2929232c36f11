"""The cells of a CSV file, as text. Arrow splits the rows, and insists on their length."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from centroda._cli.csv_layout import column_names, find_layout
from centroda._cli.streams import read_text
from centroda._tables.request import Request, Table
from centroda._tables.spelling import is_number, plain

_QUOTED = '"(?:[^"]|"")*"'
_LONGEST_ROW = 2**22  # bytes; a table of many columns may have 2**10 for each


def read_csv(request: Request) -> Table:
    text = read_text(request)
    layout = find_layout(text, request)
    separator, (start, below) = layout.separator, layout.spans[layout.first]
    _check_quotes(text, start, separator)
    names = None if request.header is False else column_names(layout, request)
    width = len(layout.rows[0] if names is None else names)
    start = start if names is None else below
    end = _end_of_rows(text, start, separator)
    if end == start:
        raise ValueError("It has no rows below its header.")
    rows = pa.py_buffer(text)[start:end]
    has_quotes = text.find(b'"', start) >= 0
    if has_quotes and separator != " " and text.find(b' "', start) >= 0:
        rows = _without_space_before_quotes(rows, separator)
    cells = _split(rows, separator, width, has_quotes)
    if has_quotes and text.count(b"\n", start, end) > cells.num_rows:
        _warn_of_swallowed_rows(cells, separator, request)
    if names is not None:
        _check_for_second_header(cells, names)
    if separator.encode() in text[end:]:
        request.warn(f"The rows of bare separators below row {cells.num_rows} are left out.")
    return Table(cells.columns, names)


def _as_one_text(buffer: Any) -> Any:
    """An Arrow array that shares the bytes, for its regular expressions, which take linear time."""
    offsets = pa.array([0, buffer.size], pa.int64()).buffers()[1]
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, buffer])


def _check_quotes(text: bytes, start: int, separator: str) -> None:
    """A quote that opens a cell must close at its end (RFC 4180). Arrow would read on."""
    if text.find(b'"', start) < 0:
        return
    mark = f"\\x{ord(separator):02x}"
    spaces = "" if separator == " " else " *"
    cell = f'{spaces}(?:{_QUOTED}{spaces}|[^ "{mark}\n][^{mark}\n]*)?'
    table, sound_cells = _as_one_text(pa.py_buffer(text)[start:]), f"^(?:{cell}[{mark}\n])*"
    if pc.match_substring_regex(table, sound_cells + "$")[0].as_py():
        return
    rest = pc.replace_substring_regex(table, sound_cells, "", max_replacements=1)[0].as_py()
    line, opening = text.count(b"\n", 0, len(text) - len(rest)) + 1, rest[:40].split(b"\n")[0]
    raise ValueError(
        f"Line {line} opens a quote, {opening.decode(errors='ignore')!r}, that does not close at "
        'the end of a cell. Close it, and write a quote within quotes as "".'
    )


def _without_space_before_quotes(rows: Any, separator: str) -> Any:
    """Arrow takes the quotes of `1, "a, b"` for text."""
    mark, text = f"\\x{ord(separator):02x}", _as_one_text(rows)
    unpadded = f'(?:{_QUOTED} *| *(?:[^ "{mark}\n][^{mark}\n]*)?)[{mark}\n]'
    if pc.match_substring_regex(text, f"^(?:{unpadded})*$")[0].as_py():
        return rows
    cell = f" *((?:{_QUOTED} *|[^{mark}\n]*)[{mark}\n])"
    return pc.replace_substring_regex(text, cell, r"\1")[0].as_buffer()


def _end_of_rows(text: bytes, start: int, separator: str) -> int:
    """Spreadsheets leave rows of bare separators below a table."""
    end = len(text)
    while end > start:
        line = max(text.rfind(b"\n", start, end - 1) + 1, start)
        if plain(text[line:end].decode().replace(separator, "")):
            break
        end = line
    return end


def _split(rows: Any, separator: str, width: int, has_quotes: bool) -> Any:
    blank: list[Any] = []
    uneven: list[Any] = []

    def on_uneven_row(row: Any) -> str:
        (uneven if plain(row.text) else blank).append(row)
        return "error" if uneven else "skip"

    keys = [str(column) for column in range(width)]
    block_size = min(max(_LONGEST_ROW, 2**10 * width), 2**30)
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(rows),
            # Only one thread knows the number of a row.
            pyarrow.csv.ReadOptions(column_names=keys, block_size=block_size, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=width > 1,  # in a single column, that is an empty cell
                invalid_row_handler=on_uneven_row,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid as error:
        if "straddl" in str(error):
            raise ValueError(
                f"It has a row past the limit of {block_size >> 20} MiB. Save it as Parquet."
            ) from None
        if not uneven:
            raise ValueError(f"It cannot be split into rows and cells: {error}") from None
    row = uneven[0]
    found = f"cells than the table has columns, {row.actual_columns} for {width}: {row.text[:60]!r}"
    if row.actual_columns < width:
        raise ValueError(
            f"Row {row.number - len(blank)} has fewer {found}. Give it a cell for each column, "
            "even if empty, or remove it."
        )
    raise ValueError(
        f"Row {row.number - len(blank)} has more {found}. Quote any cell that holds "
        f"{separator!r}, or pass --separator if that is not the separator."
    )


def _check_for_second_header(cells: Any, names: list[str]) -> None:
    """Joining files leaves one. Among categories it would pass for a row."""
    if len(names) == 1 or any(map(is_number, names)):  # such a row may well be data
        return
    is_header = pc.equal(cells.column(0), names[0])
    for column in range(1, len(names)):
        if not pc.any(is_header).as_py():
            return
        is_header = pc.and_(is_header, pc.equal(cells.column(column), names[column]))
    if (row := pc.index(is_header, True).as_py()) >= 0:
        raise ValueError(
            f"Row {row + 1} repeats the header. Remove it, or pass --no-header if both are data."
        )


def _warn_of_swallowed_rows(cells: Any, separator: str, request: Request) -> None:
    """Two stray quotes in one column are sound CSV, and make one cell of the rows between them."""
    for column in cells.columns if cells.num_columns > 1 else ():
        n_breaks = pc.count_substring(column, "\n").to_numpy()
        if not n_breaks.any():
            continue
        n_separators = pc.count_substring(column, separator).to_numpy()
        holds_rows = (n_breaks > 0) & (n_separators >= n_breaks * (cells.num_columns - 1))
        if holds_rows.any():
            row = holds_rows.argmax()
            request.warn(
                f"Row {row + 1} has a quoted cell that runs over {n_breaks[row]} more line(s), "
                "which look like rows. If they are, remove the stray quotes."
            )
