"""Keys that came from a file, which has lost their types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from centroda._grouped.keys import Keys, Places, find_groups, moved
from centroda._tables.request import listing
from centroda._tables.spelling import places_among, warn_of_rounded_codes
from centroda._warnings import warn


class KeyedRows(NamedTuple):
    """The X of a grouped model, with the key's columns apart, since the features may be sparse."""

    features: Any
    keys: list[NDArray[Any]]


def places_of_rows(known: Keys, columns: list[NDArray[Any]], names: Sequence[str]) -> Places:
    """Keys are matched as text, or else by value, as 1.0 is to 1."""
    found, of_rows = find_groups(columns)
    known_texts, spelt = known.texts().T, []
    for name, column, texts, written in zip(
        names, columns, known_texts, found.texts().T, strict=True
    ):
        distinct = np.unique(texts)
        # As keys, floats that are whole numbers would be written in plain digits.
        given = np.unique(column).astype(str) if column.dtype.kind == "f" else written
        warn_of_rounded_codes(name, given.tolist(), distinct.tolist())
        matches = places_among(written.tolist(), distinct.tolist())
        spelt.append(np.where(matches < 0, written, distinct[matches]))
    places = Keys(list(known_texts)).places_of(Keys(spelt), names)
    if (new := np.flatnonzero(places < 0)).size:
        warn(
            f"{np.isin(of_rows, new).sum()} row(s) are of groups that training did not see: "
            f"{listing([', '.join(key) for key in found.texts()[new]])}. They get the pooled model."
        )
    return moved(of_rows, places)
