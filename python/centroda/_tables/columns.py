"""Finding a column by its name or its position."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from centroda._tables.request import listing, not_found
from centroda._tables.spelling import caseless, positions_by


class Columns:
    """Columns without a header are named by their position, where -1 is the last."""

    def __init__(self, names: list[str] | None, width: int) -> None:
        self.has_header = names is not None
        self.names = names or [str(column) for column in range(width)]
        self._exact = positions_by(str, self.names)

    @cached_property
    def _caseless(self) -> dict[object, list[int]]:
        return {**positions_by(caseless, self.names)}

    def matching(self, name: str) -> list[int]:
        """The columns of this very name, or else those that differ from it in letter case."""
        name, width = name.strip(), len(self.names)
        if not self.has_header:
            is_position = name.removeprefix("-").isdecimal() and -width <= int(name) < width
            return [int(name) % width] if is_position else []
        if found := self._exact.get(name) or self._caseless.get(caseless(name)):
            return found
        # Models of format 1 call the second of the Parquet columns t and T by the name T_1.
        stem, _, count = name.rpartition("_")
        twins = self._caseless.get(caseless(stem), []) if count.isdecimal() else []
        return [k for n, k in enumerate(twins) if n and (self.names[k], n) == (stem, int(count))]

    def find(self, names: Sequence[str]) -> list[int]:
        columns = [self._find_one(name) for name in names]
        for column, count in Counter(dict(zip(names, columns, strict=True)).values()).items():
            if count > 1:
                asked = [name for name, k in zip(names, columns, strict=True) if k == column]
                raise ValueError(f"It has one column {self.names[column]!r} for {listing(asked)}.")
        return columns

    def _find_one(self, name: str) -> int:
        found = self.matching(name)
        if not found and not self.has_header:
            raise ValueError(
                f"It has no column {name!r}. Without a header, give a position from 0 to "
                f"{len(self.names) - 1} (-1 is the last)."
            )
        if not found:
            advice = "" if len(self.names) > 1 else " Pass --separator if that is several names."
            if name.removeprefix("-").isdecimal():
                advice += " To count columns in a file without names, pass --no-header."
            raise ValueError(f"{not_found('column', name, self.names)}{advice}")
        if len(found) > 1 and name.strip():
            spellings = listing(sorted({self.names[column] for column in found}))
            raise ValueError(f"It has {len(found)} columns {spellings}. Rename one.")
        return found[0]
