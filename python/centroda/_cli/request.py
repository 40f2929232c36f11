"""What a command wants from a data file, and what it gets."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray


class Request(NamedTuple):
    path: Path
    labels: Sequence[str] = ()  # columns to return apart from the features
    ignored: Sequence[str] = ()  # columns that must be there, and are no features
    spare: Sequence[str] = ()  # columns that are no features if they are there
    feature_names: Sequence[str] | None = None  # of the model
    n_features: int | None = None  # of the model
    decimal_comma: bool = False
    encoding: str = "utf-8"
    first_index: int | None = None


class Data(NamedTuple):
    X: Any
    labels: list[NDArray[Any]]
    feature_names: list[str] | None = None
    first_index: int | None = None


def listing(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def not_found(kind: str, name: str, names: Sequence[str]) -> ValueError:
    close = [other for other in names if other.casefold() == name.casefold()]
    close = close or get_close_matches(name, names, n=1)
    advice = f" Did you mean {close[0]!r}?" if close else ""
    return ValueError(f"It has no {kind} {name!r}, only {listing(names)}.{advice}")
