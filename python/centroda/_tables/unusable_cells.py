"""One refusal for all the columns that cannot be features as they are, with the way on."""

from __future__ import annotations

import re
import shlex
from typing import Any

import numpy as np
from numpy.typing import NDArray

from centroda._tables import cells
from centroda._tables.request import Request
from centroda._tables.spelling import is_number

_MOST_COLUMNS_SHOWN = 200
_FEW_CATEGORIES = 20
_DRESSED_NUMBER = re.compile(r"[-+($€£¥]* ?\d[\d.,' ]*[-)]? ?(%|[$€£¥]|[^\W\d]{1,3})?")


class Refusal:
    def __init__(self, request: Request, rows: NDArray[np.intp]) -> None:
        self._request, self._rows = request, rows
        self._findings: list[str] = []
        self._options: dict[str, None] = {}  # in order, each once

    def add_unnamed(self, column: int) -> None:
        self._findings.append(f"Column {column + 1} has no name, as if it only numbers the rows.")
        self._options['--ignore ""'] = None

    def add_missing(self, name: str, column: Any, is_missing: NDArray[np.bool_]) -> None:
        row = int(is_missing.argmax())
        text = cells.as_written(column[row : row + 1])[0]
        self._add(name, row, f"holds {text!r}, a missing value" if text else "is empty")
        self._options["--fill-missing"] = None

    def add_numbers(self, name: str, column: Any, values: NDArray[Any]) -> None:
        """`values` are NaN where a cell is missing, and infinite where it is no number."""
        is_missing, is_text = np.isnan(values), np.isinf(values)
        if is_missing.all() and self._request.is_training:
            self._findings.append(f"Column {name!r} has no values.")
            self._suggest("--ignore", name)
        elif is_text.any():
            self._add_text(name, column, is_text, is_missing)
        elif not self._request.fill_missing:
            self.add_missing(name, column, is_missing)

    def raise_if_any(self) -> None:
        if not self._findings:
            return
        sentences = self._findings[:_MOST_COLUMNS_SHOWN]
        if n_more := len(self._findings) - len(sentences):
            sentences.append(f"{n_more} more columns have such cells.")
        options = dict(self._options)
        if self._request.fill_missing:
            options.pop("--fill-missing", None)
        if not self._request.is_training and "--fill-missing" in options:
            del options["--fill-missing"]
            sentences.append("A model takes missing values if it was trained with --fill-missing.")
        way_on = f", or add: {' '.join(options)}" if options else "."
        raise ValueError(f"{' '.join(sentences)} Correct the file{way_on}")

    def _add(self, name: str, row: int, finding: str) -> None:
        self._findings.append(f"Row {self._rows[row]}, column {name!r} {finding}.")

    def _suggest(self, option: str, name: str) -> None:
        self._options[f"{option}{'=' if name.startswith('-') else ' '}{shlex.quote(name)}"] = None

    def _add_text(
        self, name: str, column: Any, is_text: NDArray[np.bool_], is_missing: NDArray[np.bool_]
    ) -> None:
        distinct, places = cells.as_categories(column)
        row = int(is_text.argmax())
        texts = distinct[np.unique(places[is_text])]
        finding = f"holds {distinct[places[row]][:60]!r}, which is not a finite number"
        has_other_mark = all(
            is_number(text) and _other_mark(self._request) in text for text in texts
        )
        is_dressed = all(map(_DRESSED_NUMBER.fullmatch, texts))
        is_usable = True
        if has_other_mark and self._request.decimal_comma:
            finding += " (leave out --decimal-comma if its point marks decimals)"
        elif has_other_mark:
            finding += " unless its comma marks decimals"
            self._options["--decimal-comma"] = None
        elif self._request.feature_names is None:
            is_usable = self._request.is_training and _is_category(places, is_text, is_missing)
            self._suggest("--categorical" if is_usable else "--ignore", name)
        if is_dressed and not has_other_mark:
            finding += " (write numbers in plain digits, with no unit or separator of thousands)"
        self._add(name, row, finding)
        needs_fill = is_missing.any() if has_other_mark else distinct[0] == ""
        if is_usable and needs_fill:
            self._options["--fill-missing"] = None


def _other_mark(request: Request) -> str:
    return "." if request.decimal_comma else ","


def _is_category(
    places: NDArray[Any], is_text: NDArray[np.bool_], is_missing: NDArray[np.bool_]
) -> bool:
    """Names and identifiers seldom repeat, and a measurement with a slip is mostly numbers."""
    n_filled, n_distinct = np.count_nonzero(~is_missing), len(np.unique(places[~is_missing]))
    if n_distinct <= _FEW_CATEGORIES:
        return bool(1 < n_distinct < n_filled or n_distinct == 2)
    return bool(n_distinct <= n_filled / 2 < np.count_nonzero(is_text))
