"""What is wanted from a data file or a frame, and what it gives."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

STANDARD_INPUT = "-"


class Request(NamedTuple):
    path: str
    labels: Sequence[str] = ()  # columns to return apart from the features
    ignored: Sequence[str] = ()  # columns that must be there, and are no features
    spare: Sequence[str] = ()  # columns that are no features if they are there
    kept: Sequence[str] = ()  # columns to return as they are written
    categorical: Sequence[str | int] = ()  # names, or positions among the model's columns
    fill_missing: bool = False
    feature_names: Sequence[str] | None = None  # of the model
    n_features: int | None = None  # of the model, before its categories are spread out
    header: bool | None = None  # None if the user has not said
    separator: str | None = None
    decimal_comma: bool = False
    encoding: str = "utf-8"
    first_index: int | None = None

    @property
    def is_training(self) -> bool:
        return self.n_features is None

    @property
    def is_file(self) -> bool:
        return self.path != STANDARD_INPUT and Path(self.path).is_file()

    @property
    def is_folder(self) -> bool:
        return self.path != STANDARD_INPUT and Path(self.path).is_dir()

    @property
    def source(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else self.path

    def warn(self, message: str) -> None:
        warnings.warn(f"{self.source}: {message}", stacklevel=1)


class Data(NamedTuple):
    X: Any  # NaN where a number is missing; a categorical column holds places in `categories`
    labels: list[NDArray[Any]]
    feature_names: list[str] | None = None
    first_index: int | None = None
    kept: Sequence[NDArray[Any]] = ()
    categories: Mapping[int, list[str]] = {}
    groups: Sequence[Any] = ()  # for each model, the rows' places among its groups, or None
    lists: Sequence[str] = ()  # the columns whose lists gave features


class Table(NamedTuple):
    columns: list[Any]  # Arrow's chunked arrays
    names: list[str] | None
    index_names: Sequence[str] = ()  # the columns that pandas stored its index in
    lacking: Mapping[str, str] = {}  # by column, the first of a folder's parts that lacks it

    def require_whole(self, columns: Iterable[int], *, may_ignore: bool = False) -> None:
        """A part that lacks a column gives nulls, which would pass for missing values."""
        names = [self.names[column] for column in columns] if self.names and self.lacking else []
        if gaps := [name for name in names if name in self.lacking]:
            part = self.lacking[gaps[0]]
            raise ValueError(
                f"Its part {part} has no column "
                f"{listing([name for name in gaps if self.lacking[name] == part])}, which other "
                "parts have. Give every part the same columns"
                + (", or name those that are no features with --ignore." if may_ignore else ".")
            )


def require_arrow(purpose: str) -> None:
    if find_spec("pyarrow") is None:
        raise ImportError(
            f"Reading {purpose} needs PyArrow. Install the cli extra, or: pip install pyarrow"
        )


def listing(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def not_found(kind: str, name: str, names: Sequence[str]) -> ValueError:
    close = [other for other in names if other.casefold() == name.casefold()]
    close = close or get_close_matches(name, names, n=1)
    advice = f" Did you mean {close[0]!r}?" if close else ""
    return ValueError(f"It has no {kind} {name!r}, only {listing(names)}.{advice}")


def check_width(width: int, request: Request) -> None:
    if request.n_features not in (None, width):
        raise ValueError(
            f"It has {width} features, but the model has {request.n_features}. "
            "Name any other columns with --ignore."
        )
