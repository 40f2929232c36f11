"""The key columns of --by, and the model of each row."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from numpy.typing import NDArray

from centroda._grouped.keys import Places
from centroda._model_file import Contents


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


def answer(model: Any, method: str, X: Any, places: Places | None, start: int) -> NDArray[Any]:
    """`predict` or `predict_proba`, of the block of rows that begins at `start`."""
    if places is None:
        return getattr(model, method)(X)
    return getattr(model, f"_{method}")(X, places[start : start + X.shape[0]])
