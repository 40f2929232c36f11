"""Matches a partition's columns to those of its frame, by name."""

from __future__ import annotations

from collections import Counter
from typing import Any

_MOST_NAMES_SHOWN = 10


def in_order(part: Any, columns: Any) -> Any:
    """The block with these columns, which are None for an array.

    Dask takes a frame's columns from its first file, and leaves each partition in its own order.
    """
    if columns is None or not hasattr(part, "columns") or part.columns.equals(columns):
        return part
    wanted, found = Counter(columns), Counter(part.columns)
    faults = [
        f"{verb} the columns {list(names)[:_MOST_NAMES_SHOWN]}"
        for verb, names in (("lacks", wanted - found), ("adds", found - wanted))
        if names
    ]
    if not faults and not columns.is_unique:
        faults = ["has the columns in another order, and some of them share a name"]
    if faults:
        raise ValueError(
            f"A partition of X {' and '.join(faults)}. Give all partitions the same columns, or "
            "select those that all have, as in X[names]."
        )
    return part.loc[:, columns]
