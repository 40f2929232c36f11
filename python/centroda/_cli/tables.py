"""Files with named columns, CSV and Parquet, through DuckDB."""

from __future__ import annotations

import glob
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from statistics import median_low
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from centroda._cli.request import Data, Request, listing, not_found

_ROWS_BEFORE_DATA = 100
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_CANNOT_SPLIT = (
    "It cannot be split into rows and cells. Look for an unclosed quote or mixed line endings, "
    "and pass --format or --encoding if it is not CSV in UTF-8."
)


def read_csv(request: Request) -> Data:
    # Every cell is read as text and short rows are padded. Left to itself, DuckDB would turn the
    # label 007 into 7, take "#" for a comment, and skip all rows before a long one as a title.
    # It cannot pad in parallel if a cell has a line break.
    with _database() as database:
        cells = database.sql(
            f"""FROM read_csv({_literal(request.path)}, encoding = '{request.encoding}',
                header = false, all_varchar = true, null_padding = true, parallel = false,
                comment = '', quote = '"', escape = '"', hive_partitioning = false)"""
        )
        top = [
            [(cell or "").strip() for cell in row]
            for row in cells.limit(_ROWS_BEFORE_DATA).fetchall()
        ]
        header = _find_header(top, request)
        if len(top[header]) == 1 and re.search("[,;\t]", top[header][0]):
            raise ValueError(_CANNOT_SPLIT)
        return _Table(cells, top[header], header + 1, request).read()


def read_parquet(request: Request) -> Data:
    with _database() as database:
        cells = database.sql(
            f"FROM read_parquet({_literal(request.path)}, hive_partitioning = false)"
        )
        index = [name for name in cells.columns if name.startswith("__index_level_")]  # pandas's
        request = request._replace(spare=[*request.spare, *index])
        return _Table(cells, [name.strip() for name in cells.columns], 0, request).read()


def _literal(path: Path) -> str:
    """The path in SQL, where it would otherwise be a pattern."""
    return "'{}'".format(glob.escape(str(path.absolute())).replace("'", "''"))


@contextmanager
def _database() -> Iterator[Any]:
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("SET enable_progress_bar = false")  # it would write among the results
            yield database
    except duckdb.Error as error:
        raise ValueError(_cause(str(error))) from None


def _cause(message: str) -> str:
    """DuckDB's message, less its advice on options that the command lacks."""
    if "sniffing" in message:
        return _CANNOT_SPLIT
    if "invalid unicode" in message.lower():
        return "It is not in the encoding expected. Save it as UTF-8, or pass --encoding."
    lines = takewhile(lambda line: not line.startswith("Possible"), message.splitlines())
    return " ".join(line[:200] for line in lines if line.strip())


def _find_header(top: list[list[str]], request: Request) -> int:
    """The row of column names. Those above it are a title."""
    widths = [sum(map(bool, row)) for row in top]
    if not any(widths):
        raise ValueError("It is empty.")
    wanted = {name.strip() for name in (*request.labels, *(request.feature_names or ()))}
    named = [row for row, cells in enumerate(top) if wanted.intersection(cells)]
    usual = median_low(width for width in widths if width)
    wide = [row for row, width in enumerate(widths) if width >= usual - 1 and width > usual / 2]
    header = next((row for row in named if row in wide), named[0] if named else wide[0])
    # Numbers are names only if they were asked for, or count the columns as pandas does.
    numbers = [cell for cell in top[header] if _NUMBER.fullmatch(cell)]
    counting = numbers == [str(column) for column in range(len(numbers))]
    if not named and not counting and len(numbers) >= widths[header] / 2:
        raise ValueError(f"It starts with {listing(top[header])}. Add a row of column names.")
    return header


class _Table:
    """The rows of `cells` from `start`, whose columns are called `names`."""

    def __init__(self, cells: Any, names: list[str], start: int, request: Request) -> None:
        self._cells, self._names, self._start, self._request = cells, names, start, request
        self._columns = ['"{}"'.format(name.replace('"', '""')) for name in cells.columns]
        self._types = [str(kind) for kind in cells.types]
        self._counts = Counter(names)
        self._positions = {name: column for column, name in enumerate(names)}

    def read(self) -> Data:
        labels = self._find(self._request.labels)
        features = self._features(labels)
        unnamed = [column for column, name in enumerate(self._names) if not name]
        may_have_blank_rows = self._start > 0  # CSV, unlike Parquet
        expressions = [
            self._any_text(range(len(self._names))) if may_have_blank_rows else "true",
            *(self._any_text([column]) for column in unnamed),
            *map(self._label, labels),
            *map(self._number, features),
        ]
        query = ", ".join(f"{text} AS c{number}" for number, text in enumerate(expressions))
        fetched = self._cells.project(query).fetchnumpy()
        columns = (fetched.pop(f"c{number}")[self._start :] for number in range(len(expressions)))
        rows = np.flatnonzero(next(columns))
        if not rows.size:
            raise ValueError("It has no rows below its header.")
        for column in unnamed:
            self._check_unnamed(column, next(columns)[rows])
        label_values = [self._checked(column, next(columns), rows) for column in labels]
        is_narrow = all(self._types[column] == "FLOAT" for column in features)
        X = np.empty((len(rows), len(features)), np.float32 if is_narrow else np.float64, "F")
        for place, column in enumerate(features):
            X[:, place] = self._checked(column, next(columns), rows)
        return Data(X, label_values, [self._names[column] for column in features])

    def _find(self, names: Iterable[str]) -> list[int]:
        names = [name.strip() for name in names]
        for name in names:
            if name not in self._positions:
                raise not_found("column", name, self._names)
            if name and self._counts[name] > 1:
                raise ValueError(f"It has {self._counts[name]} columns {name!r}. Rename one.")
        return [self._positions[name] for name in names]

    def _features(self, labels: list[int]) -> list[int]:
        request = self._request
        if request.feature_names is not None:
            return self._find(request.feature_names)
        others = {"", *(self._names[column] for column in (*labels, *self._find(request.ignored)))}
        names = [name for name in self._names if name not in others]
        if len(names) != request.n_features:
            names = [name for name in names if name not in request.spare]
        if not names:
            raise ValueError("It has no column left to be a feature.")
        return self._find(names)

    def _any_text(self, columns: Iterable[int]) -> str:
        """SQL for whether any of these cells of a row is filled."""
        return f"trim(concat({', '.join(self._columns[column] for column in columns)})) != ''"

    def _label(self, column: int) -> str:
        kind, cell = self._types[column], self._columns[column]
        if re.fullmatch(r"BOOLEAN|FLOAT|DOUBLE|U?(TINYINT|SMALLINT|INTEGER|BIGINT)", kind):
            return cell
        return f"nullif(trim({cell}::VARCHAR), '')"

    def _number(self, column: int) -> str:
        cell = self._columns[column]
        if self._request.decimal_comma and self._types[column] == "VARCHAR":
            cell = f"translate({cell}, ',.', '.,')"  # a point is then no part of a number
        return f"TRY_CAST({cell} AS DOUBLE)"

    def _check_unnamed(self, column: int, is_filled: NDArray[np.bool_]) -> None:
        if not is_filled.any():
            return
        if not any(self._names[column:]):
            raise ValueError(
                f"Row {is_filled.argmax() + 1} has more cells than the header has names. "
                "Quote any cell that holds the separator, and name every column."
            )
        if self._request.feature_names is None and "" not in self._request.ignored:
            raise ValueError(
                f'Column {column + 1} has no name. Name it, or pass --ignore "" if it only '
                "numbers the rows."
            )

    def _checked(self, column: int, values: Any, rows: NDArray[np.intp]) -> NDArray[Any]:
        """The column's values in `rows`, if all are there and finite."""
        bad = np.ma.getmaskarray(values)[rows]
        values = np.ma.getdata(values)[rows]
        if values.dtype.kind == "f":
            bad |= ~np.isfinite(values)
        if not bad.any():
            return values
        row = int(bad.argmax())
        cells = self._cells.project(f"trim({self._columns[column]}::VARCHAR)")
        text = cells.limit(1, self._start + int(rows[row])).fetchall()[0][0]
        name = self._names[column]
        place = f"Row {row + 1}, column {name!r}"
        if not text:
            raise ValueError(f"{place} is empty. Fill it in, or remove the row.")
        advice = "Correct it."
        if self._request.decimal_comma and _NUMBER.fullmatch(text):
            advice = "Leave out --decimal-comma if its point marks decimals."
        elif "," in text and _NUMBER.fullmatch(text):
            advice = "Pass --decimal-comma if its comma marks decimals."
        elif self._request.feature_names is None:
            advice = f"Correct it, or pass --ignore {name!r} if the column is no feature."
        raise ValueError(f"{place} holds {text[:60]!r}, which is not a finite number. {advice}")
