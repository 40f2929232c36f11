"""The key columns of --by, and the model of each row."""

from __future__ import annotations

import warnings
from argparse import Namespace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from centroda import GroupedClassifier
from centroda._cli.request import listing
from centroda._cli.spelling import places_among
from centroda._grouped.keys import Keys, Places, find_groups, in_utc, moved
from centroda._model_file import Contents


def fit_grouped(
    blank: GroupedClassifier, X: Any, columns: list[NDArray[Any]], y: Any, weights: Any
) -> GroupedClassifier:
    """In Python, an array for it has the key's columns last."""
    blank._by_names = list(blank.by)
    blank.n_features_in_ = X.shape[1] + len(columns)
    blank._by_places = list(range(X.shape[1], blank.n_features_in_))
    blank._fit_split(X, columns, y, weights)
    return blank


def key_columns(arguments: Namespace, contents: Contents) -> list[str]:
    """Those that --by names, or else those that the models were trained with."""
    stored, *others = (getattr(model, "_by_names", []) for model in contents.models)
    if any(other != stored for other in others):
        raise ValueError(f"The models in {arguments.model} differ in their keys. Save each alone.")
    if arguments.by and not stored:
        raise ValueError(f"The model in {arguments.model} has no groups. Leave out --by.")
    if arguments.by and len(arguments.by) != len(stored):
        raise ValueError(
            f"--by names {len(arguments.by)} column(s), but the groups in {arguments.model} have "
            f"{len(stored)}."
        )
    return arguments.by or stored


def places_of_rows(model: GroupedClassifier, columns: list[NDArray[Any]]) -> Places:
    """Files have lost the keys' types, so they are matched as text, or else as 1.0 is to 1."""
    found, of_rows = find_groups(columns)
    known, spelt = _spelt_alike(model._keys.texts().T), []
    for texts, written in zip(known, _spelt_alike(found.texts().T), strict=True):
        distinct = np.unique(texts)
        matches = places_among(written.tolist(), distinct.tolist())
        spelt.append(np.where(matches < 0, written, distinct[matches]))
    places = Keys(list(known)).places_of(Keys(spelt), model._by_names)
    if (new := np.flatnonzero(places < 0)).size:
        names = listing([", ".join(key) for key in found.texts()[new]])
        warnings.warn(
            f"{np.isin(of_rows, new).sum()} row(s) are of groups that training did not see: "
            f"{names}. They get the pooled model.",
            stacklevel=1,
        )
    return moved(of_rows, places)


def _spelt_alike(texts: NDArray[np.object_]) -> NDArray[np.object_]:
    """One moment has many spellings, as 2024-03-01 and 2024-03-01 00:00:00+00:00 are."""

    def spelt(text: str) -> str:
        try:
            return in_utc(datetime.fromisoformat(text)).isoformat() if "-" in text else text
        except ValueError:
            return text

    return np.vectorize(spelt, [object])(texts)


def answer(model: Any, method: str, X: Any, places: Places | None, start: int) -> NDArray[Any]:
    """`predict` or `predict_proba`, of the block of rows that begins at `start`."""
    if places is None:
        return getattr(model, method)(X)
    return getattr(model, f"_{method}")(X, places[start : start + X.shape[0]])
