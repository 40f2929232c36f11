"""Telling a table's key columns from its features."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from centroda._frames import column_names, is_arrow
from centroda._inputs import in_memory


def as_table(X: Any) -> Any:
    """X as something that has rows and columns, whatever they hold."""
    X = in_memory(X, accept_sparse=True, narrow=True)
    if isinstance(X, list | tuple):  # NumPy would make text of the numbers beside a key
        X = np.array(X, object)
    elif not (hasattr(X, "columns") or sparse.issparse(X)):
        X = np.asanyarray(X)
    if len(X.shape) != 2:
        raise ValueError(
            f"X has shape {X.shape}, but needs rows and columns. Reshape your data, so that each "
            "row has its features and its group's key."
        )
    return X


def listed(by: Any) -> list[Any]:
    columns = [by] if isinstance(by, str) or not np.iterable(by) else list(by)
    if not columns or not all(isinstance(one, str | Integral) for one in columns):
        raise ValueError(f"by={by!r} must be a column's name or position, or a list of them.")
    return columns


def find_columns(X: Any, by: Any) -> list[int]:
    """A number is a position, unless a frame has a column of that name."""
    names, width, places = column_names(X), X.shape[1], []
    for one in listed(by):
        if names is not None and names.count(one) == 1:
            places.append(names.index(one))
        elif not isinstance(one, str) and -width <= one < width:
            places.append(int(one) % width)
        elif names is None:
            raise ValueError(
                f"by names the column {one!r}, but X has {width} feature(s) without names. Pass a "
                "data frame, or a position for by."
            )
        else:
            raise ValueError(
                f"by names the column {one!r}, but X has {names.count(one)} such columns among "
                f"{names[:20]}. If it is the index, call reset_index()."
            )
    if len(set(places)) < len(places):
        raise ValueError(f"by={by!r} names a column twice.")
    if len(places) == width:
        raise ValueError(f"X has {width} feature(s), so by={by!r} leaves none to learn from.")
    return places


def split_columns(X: Any, places: list[int]) -> tuple[Any, list[Any]]:
    """The features, and the columns at these places. Features that adjoin are not copied."""
    others: Any = [place for place in range(X.shape[1]) if place not in places]
    if is_arrow(X):
        return X.select(others), [X.column(place) for place in places]
    if others[-1] - others[0] < len(others):
        others = slice(others[0], others[-1] + 1)
    if sparse.issparse(X):
        X = X.tocsr()
        return X[:, others], [X[:, [place]].toarray().ravel() for place in places]
    cells = getattr(X, "iloc", X)
    features = cells[:, others]
    if isinstance(X, np.ndarray) and X.dtype.kind in "US":  # the key has made text of them
        features = features.astype(np.float64)
    return features, [cells[:, place] for place in places]
