"""The separator and the header of a CSV file, from its first lines."""

from __future__ import annotations

import csv
import io
import re
from statistics import median_low, mode
from typing import NamedTuple

from centroda._tables.request import Request, listing
from centroda._tables.spelling import caseless, is_number, plain

_SEPARATORS = ",;\t|"
_MOST_LINES, _LEAST_LINES, _ENOUGH_BYTES = 100, 8, 2**16
_SVMLIGHT_LINE = re.compile(r"[-+\d.,eE]+([ \t]+(qid|\d+):[-+\d.eE]+)+\s*(#.*\s*)?")
_WAYS_ON = "Pass --no-header if it has no column names, or --header if these are its names."


class Layout(NamedTuple):
    separator: str
    rows: list[list[str]]  # the first that are not blank lines
    spans: list[tuple[int, int]]  # the bytes that each takes
    first: int  # the table's first row. Those above it are a title.


def find_layout(text: bytes, request: Request) -> Layout:
    """Of the usual separators, the one that finds the names and splits the rows evenly."""
    lines = _first_lines(text)
    if not lines:
        raise ValueError("It is empty.")
    wanted = _wanted_names(request)
    present = [mark for mark in _SEPARATORS if any(mark in line for line in lines)]
    absent = [mark for mark in _SEPARATORS if mark not in present]
    marks = request.separator or [*present, *absent[:1]]  # an absent one gives a single column
    layouts = [_split(lines, mark, wanted, request) for mark in marks]
    merits = [_merit(layout, wanted) for layout in layouts]
    best = [layout for layout, merit in zip(layouts, merits, strict=True) if merit == max(merits)]
    if request.decimal_comma:
        best = [layout for layout in best if layout.separator != ","] or best
    n_names, is_split, _ = max(merits)
    if not n_names and _SVMLIGHT_LINE.fullmatch(next((x for x in lines if x[0] != "#"), "")):
        raise ValueError("Its lines read LABEL INDEX:VALUE. Pass --format svmlight.")
    if len(best) > 1 and is_split:
        raise ValueError(
            f"Its cells could be separated by any of {listing([one.separator for one in best])}. "
            "Pass --separator."
        )
    return best[0]


def column_names(layout: Layout, request: Request) -> list[str]:
    """The header, once it is clear that neither it nor the title is a row of data."""
    names, below = layout.rows[layout.first], layout.rows[layout.first + 1 :]
    if request.header is None:
        _check_header(names, below, request)
    for row in layout.rows[: layout.first]:
        is_full = len(row) == len(names) > 2 * row.count("")
        if is_full and _is_mostly_data(row, below):
            raise ValueError(
                f"The row {listing(row)} stands above the header. Move the header to the top, or "
                "pass --no-header if there is none."
            )
    # A separator may end the header and not the rows, or the rows and not the header.
    width = mode(map(len, below)) if below else len(names)
    return names if any(names[width:]) else (names + [""] * width)[:width]


def _first_lines(text: bytes) -> list[str]:
    lines, n_filled, file = [], 0, io.BytesIO(text)
    for line in file:
        lines.append(line.decode())
        n_filled += bool(plain(lines[-1]).strip(_SEPARATORS + ' "'))
        if n_filled >= (_LEAST_LINES if file.tell() > _ENOUGH_BYTES else _MOST_LINES):
            break
    return lines if n_filled else []


def _wanted_names(request: Request) -> set[str]:
    names = (*request.labels, *(request.feature_names or ())) if request.header is not False else ()
    return {caseless(name) for name in names}


def _split(lines: list[str], separator: str, wanted: set[str], request: Request) -> Layout:
    csv.field_size_limit(2**31 - 1)
    # Before Python 3.11, the reader refuses a NUL.
    reader = csv.reader(
        (line.replace("\0", " ") for line in lines),
        delimiter=separator,
        skipinitialspace=separator != " ",
    )
    rows, spans, line, end = [], [], 0, 0
    for cells in reader:
        start, end = end, end + len("".join(lines[line : reader.line_num]).encode())
        line = reader.line_num
        if len(cells) > 1 or plain("".join(cells)):
            rows.append([cell.strip() for cell in cells])
            spans.append((start, end))
    if not rows:
        raise ValueError("It is empty.")
    return Layout(separator, rows, spans, 0 if request.header is False else _header(rows, wanted))


def _header(rows: list[list[str]], wanted: set[str]) -> int:
    """The first row that holds a wanted name and is about as full as the others."""
    # pandas leaves the first column, its index, without a name.
    widths = [len(row) if row[1:] and all(row[1:]) else len(row) - row.count("") for row in rows]
    usual = median_low([width for width in widths if width] or [0])
    wide = [row for row, width in enumerate(widths) if width >= usual - 1 and width > usual / 2]
    for candidates in (wide, range(len(rows))) if wanted else ():
        for row in candidates:
            if not wanted.isdisjoint(map(caseless, rows[row])):
                return row
    return wide[0] if wide else 0


def _merit(layout: Layout, wanted: set[str]) -> tuple[int, bool, float]:
    header, *below = layout.rows[layout.first :]
    evenness = sum(len(row) == len(header) for row in below) / max(len(below), 1)
    return len(wanted.intersection(map(caseless, header))), len(header) > 1, evenness


def _recurs(cell: str, column: int, below: list[list[str]]) -> bool:
    return any(row[column : column + 1] == [cell] for row in below)


def _check_header(names: list[str], below: list[list[str]], request: Request) -> None:
    """Numbers are names only if they were asked for, or count the columns as pandas does."""
    numbers = [name for name in names if is_number(name)]
    n_filled = len(names) - names.count("")
    if len(names) > 1 and not numbers and names in below:
        return  # the reader names the row that repeats it
    if len(numbers) < n_filled / 2 and not _is_mostly_data(names, below):
        return
    wanted, labels = _wanted_names(request), {caseless(name) for name in request.labels}
    asked = [(k, name) for k, name in enumerate(names) if name and caseless(name) in wanted]
    classes = [name for k, name in asked if caseless(name) in labels and _recurs(name, k, below)]
    is_count = bool(numbers) and numbers == [str(column) for column in range(len(numbers))]
    if is_count:
        classes = [name for name in classes if name not in numbers]
    if classes or not (asked or is_count):
        raise ValueError(f"It starts with {listing(names)}, which looks like data. {_WAYS_ON}")
    # A row of data may hold the label's name, or two numbers that are the names of features.
    has_word = not all(is_number(name) for _, name in asked)
    if not ((is_count and has_word) or (request.feature_names and (has_word or len(asked) > 2))):
        request.warn(f"Its row {listing(names)} is taken for the header. {_WAYS_ON}")


def _is_mostly_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether most filled cells are numbers, or stand again further down their column."""
    like_data = [is_number(cell) or _recurs(cell, k, below) for k, cell in enumerate(row) if cell]
    return sum(like_data) > len(like_data) / 2
