"""The groups that the key's columns form, and their keys in a plain form."""

from __future__ import annotations

import datetime
from collections.abc import Hashable, Sequence
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.int32]  # of each row, among some groups or values; -1 for none


class Keys:
    """The keys of some groups. Each column has an entry for each group."""

    def __init__(self, columns: list[NDArray[Any]]) -> None:
        self.columns = columns
        parts = [column.tolist() for column in columns]
        self.listed: list[Any] = parts[0] if len(parts) == 1 else list(zip(*parts, strict=True))
        self._places = dict(zip(self.listed, range(len(self.listed)), strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return Keys, (self.columns,)

    def __len__(self) -> int:
        return len(self.listed)

    def take(self, groups: NDArray[Any]) -> Keys:
        return Keys([column[groups] for column in self.columns])

    def place_of(self, key: Any) -> int:
        """-1 if it is none of them."""
        parts = key if isinstance(key, tuple | list) else (key,)
        if len(parts) != len(self.columns) or not all(isinstance(p, Hashable) for p in parts):
            return -1
        plain = Keys([_plain(np.array([part], object)) for part in parts])
        return self._places.get(plain.listed[0], -1)

    def places_of(self, others: Keys, names: Sequence[str]) -> Places:
        """Keys of another kind would all be new groups, which is a mistake and not a result."""
        for name, own, other in zip(names, self.columns, others.columns, strict=True):
            if len(other) and _kind(own) != _kind(other):
                advice = f", or read it as text: pandas.read_csv(path, dtype={{{name!r}: str}})."
                raise ValueError(
                    f"Column {name!r} of X holds {_kind(other)}, such as {other.tolist()[0]!r}, "
                    f"but the keys are {_kind(own)}, such as {own.tolist()[0]!r}. Convert it"
                    + (advice if _kind(own) == "text" else ".")
                )
        return np.fromiter(map(self._places.get, others.listed, repeat(-1)), np.int32, len(others))

    def texts(self) -> NDArray[np.object_]:
        """Groups by columns, as C++ and the command line read them."""
        return np.column_stack([_texts_of(column) for column in self.columns])


def _texts_of(column: NDArray[Any]) -> NDArray[np.object_]:
    if column.dtype.kind == "M":
        texts = np.char.rstrip(np.char.rstrip(np.datetime_as_string(column), "0"), ".")
        return np.char.replace(texts, "T00:00:00", "").astype(object)
    if column.dtype.kind == "f":
        return np.array([str(value).removesuffix(".0") for value in column.tolist()], object)
    return column if column.dtype == object else column.astype(str).astype(object)


def find_groups(columns: Sequence[Any]) -> tuple[Keys, Places]:
    """The sorted keys, and each row's place among them. A row that lacks a part has none."""
    values, places = zip(*map(_sorted_values, columns), strict=True)
    if len(columns) == 1:
        return Keys([values[0]]), places[0]
    rows = np.flatnonzero(np.min(places, axis=0) >= 0)
    joined = places[0][rows].astype(np.int64)
    for own, more in zip(values[1:], places[1:], strict=True):
        distinct, joined = np.unique(joined * len(own) + more[rows], return_inverse=True)
    members = np.empty(len(distinct), np.intp)
    members[joined] = rows
    of_rows = np.full(len(places[0]), -1, np.int32)
    of_rows[rows] = joined
    return Keys([own[at[members]] for own, at in zip(values, places, strict=True)]), of_rows


def renumbered(places: Places, kept: NDArray[np.bool_]) -> tuple[NDArray[np.intp], Places]:
    """The groups that have a row among those kept, and these rows' places among them."""
    places = np.where(kept, places, np.int32(-1))
    is_present = np.bincount(places + 1, minlength=2)[1:] > 0
    return np.flatnonzero(is_present), moved(places, np.cumsum(is_present) - 1)


def moved(places: NDArray[Any], new_places: NDArray[Any]) -> Places:
    """Each row's new place. -1 stays."""
    return np.append(new_places, -1).astype(np.int32)[places]


def _sorted_values(column: Any) -> tuple[NDArray[Any], Places]:
    values, places = _distinct_values(column)
    is_present = ~_is_missing(values)
    plain, order = np.unique(_plain(values[is_present]), return_inverse=True)
    new_places = np.full(len(values), -1)
    new_places[is_present] = order
    return plain, moved(places, new_places)


def _distinct_values(column: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """By each library's own hashing, since sorting every row's text would outlast the fits."""
    if hasattr(column, "factorize"):  # pandas
        places, values = column.factorize()
        return np.asarray(values), places
    if hasattr(column, "replace_strict"):  # Polars
        values = column.drop_nulls().unique()
        places = column.replace_strict(values, np.arange(len(values)), default=-1)
        return np.asarray(values), np.asarray(places, np.intp)
    if hasattr(column, "dictionary_encode"):  # Arrow
        # A dictionary that it has already may hold values that no row does.
        encoded = column.cast(getattr(column.type, "value_type", column.type)).dictionary_encode()
        encoded = encoded.combine_chunks() if hasattr(encoded, "chunks") else encoded
        return np.asarray(encoded.dictionary), np.asarray(encoded.indices.cast("i4").fill_null(-1))
    if np.ma.is_masked(column):
        column = np.where(column.mask, None, column.data.astype(object))
    if column.dtype.kind not in "OUST":
        return np.unique(np.asarray(column), return_inverse=True)
    cells = column.tolist()
    found = {value: place for place, value in enumerate(dict.fromkeys(cells))}
    values = np.fromiter(found, object, len(found))
    return values, np.fromiter(map(found.__getitem__, cells), np.int32, len(cells))


def _is_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype != object:
        return values != values
    # pandas' NA is neither equal to itself nor unequal.
    return np.array([one is None or str(one == one) != "True" for one in values], bool)


def _plain(values: NDArray[Any]) -> NDArray[Any]:
    """As text, numbers or microseconds, in which equal keys are equal whatever table held them."""
    if values.dtype == object:
        kinds = set(map(type, values))
        if kinds <= {str}:
            return values
        if all(issubclass(kind, Real | np.bool_) for kind in kinds):  # or NumPy's durations
            values = np.array(values.tolist())
        elif all(issubclass(kind, datetime.date | np.datetime64) for kind in kinds):
            values = np.array([in_utc(moment) for moment in values], "datetime64[us]")
        elif all(issubclass(kind, datetime.timedelta) for kind in kinds):
            values = values.astype("timedelta64[us]")
        elif any(issubclass(kind, Real) for kind in kinds):
            names = ", ".join(sorted(kind.__name__ for kind in kinds))
            raise TypeError(f"The groups' keys mix {names}. Make them all text or all numbers.")
    if values.dtype.kind in "Mm":
        return values.astype(f"{values.dtype.kind}8[us]")
    if values.dtype.kind == "f" and ((values == values.round()) & (abs(values) < 2.0**63)).all():
        return values.astype(np.int64)
    if values.dtype.kind == "f":
        # The 0.1 of float32 is 0.1, even if it has since been widened.
        with np.errstate(over="ignore"):
            narrow = values.astype(np.float32)
        is_narrow = (narrow == values) & (values != values.round())
        return np.where(is_narrow, narrow.astype(str).astype(np.float64), values)
    if values.dtype.kind in "biu":
        return values
    return np.array([str(value) for value in values], object)


def in_utc(moment: Any) -> np.datetime64:
    """In NumPy's type, since a zone can carry a moment past 9999, where Python's ends."""
    if getattr(moment, "tzinfo", None) is None:
        return np.datetime64(moment, "us")
    return np.datetime64(moment.replace(tzinfo=None), "us") - np.timedelta64(moment.utcoffset())


def _kind(column: NDArray[Any]) -> str:
    return {"O": "text", "M": "dates", "m": "durations"}.get(column.dtype.kind, "numbers")
