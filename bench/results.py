"""Measured figures, kept as small files in bench/results and written into the manual.

A script prints its table, and keeps it if it was given --record:

    table = Table("kernel", "model", "fit", "accuracy", record=args.record)
    table.row("margin", duration(seconds), accuracy)

`python -m bench.pages` then writes it into whichever page holds these two lines:

    <!-- measured: kernel -->
    <!-- end -->
"""

import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent / "results"


def machine() -> str:
    """Virtual machines often hide the processor's generation, which its family and model give."""
    text = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"(?m)^(.+?)\s*: (.*)", text))
    name = fields.get("model name", os.uname().machine)
    if "cpu family" in fields:
        vectors = ", AVX-512" if "avx512f" in fields["flags"] else ""
        name += f" (family {fields['cpu family']}, model {fields['model']}{vectors})"
    return f"{len(os.sched_getaffinity(0))} cores of {name}"


def stored(name: str) -> dict[str, Any]:
    """The record of that name, which has no rows if nothing was measured."""
    file = FOLDER / f"{name}.json"
    return json.loads(file.read_text(encoding="utf-8")) if file.exists() else {"rows": {}}


class Record:
    """Results by key. Each is saved as it arrives, so a script can be rerun for some of its rows.

    Rows from another machine, or under other `notes`, are dropped.
    """

    def __init__(self, name: str, record: bool, **notes: Any) -> None:
        self.file = FOLDER / f"{name}.json" if record else None
        self.head = {"machine": machine(), **notes}
        earlier = stored(name)
        self.rows: dict[str, Any] = earlier.pop("rows")
        if not record or earlier != self.head:
            self.rows = {}

    def __setitem__(self, key: str, value: Any) -> None:
        self.rows[key] = value
        if self.file is None:
            return
        head, rows = (",\n".join(map(_entry, part.items())) for part in (self.head, self.rows))
        self.file.parent.mkdir(exist_ok=True)
        self.file.write_text(f'{{\n{head},\n"rows": {{\n{rows}\n}}\n}}\n', encoding="utf-8")


class Table:
    """A table that is printed as it is measured. A row replaces one with the same first cell."""

    def __init__(self, name: str, *columns: str, record: bool) -> None:
        self.record = Record(name, record, columns=list(columns))
        print("\n" + markdown(columns, []))

    def row(self, *cells: Any) -> None:
        first, *others = map(cell_text, cells)
        self.record[first] = others
        print(table_line(cells), flush=True)


def cell_text(cell: Any) -> str:
    return f"{cell:.3f}" if isinstance(cell, float) else str(cell)


def table_line(cells: Iterable[Any]) -> str:
    return "| " + " | ".join(map(cell_text, cells)) + " |"


def markdown(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    return "\n".join(map(table_line, [columns, ["---"] * len(columns), *rows]))


def _entry(item: tuple[str, Any]) -> str:
    """One line of JSON, with six digits to a number."""
    text = json.dumps(dict([item]), ensure_ascii=False, default=float)
    rounded = json.loads(text, parse_float=lambda digits: float(f"{float(digits):.6g}"))
    return json.dumps(rounded, ensure_ascii=False)[1:-1]
