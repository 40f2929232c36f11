"""The file from which a training run resumes."""

import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch

_FORMAT = "centroda.torch checkpoint 1"


def write_checkpoint(path: Path, state: dict[str, Any]) -> None:
    """Replace the file in one step, so that a failed write leaves the old one whole."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            torch.save({"format": _FORMAT, **_without_numpy(state)}, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Read tensors and plain values; no code in the file is run."""
    refusal = f"{path} is damaged, or is not a checkpoint that `train` wrote. Pass another path."
    with path.open("rb") as file:
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError) as error:
            raise ValueError(refusal) from error
    if not isinstance(state, dict) or state.get("format") != _FORMAT:
        raise ValueError(refusal)
    return state


def _without_numpy(value: Any) -> Any:
    """A schedule written with NumPy leaves its scalars in the state, where loading refuses them."""
    if isinstance(value, np.generic):
        return value.item()
    if type(value) is dict:
        return {key: _without_numpy(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_without_numpy, value))
    return value
