"""The file from which a training run resumes."""

import copy
import io
import os
import pickle
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.torch_version import TorchVersion

# Format 2 adds the sketches of the data, the choice of pooling, and NumPy arrays.
# In format 3 the pooling "auto" follows all of an encoder's settings.
_FORMATS = tuple(f"centroda.torch checkpoint {number}" for number in (1, 2, 3))
_ARRAY = "centroda.torch array"
# Before it, a crafted file gets past weights_only=True: CVE-2025-32434 and CVE-2026-24747.
_FIRST_SAFE_TORCH = "2.10"


def write_checkpoint(path: Path, state: dict[str, Any]) -> None:
    """Replace the file in one step, so that a failed write leaves the old one whole."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            torch.save({"format": _FORMATS[-1], **_mapped(_without_numpy, state)}, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Read tensors and plain values, with PyTorch's restricted unpickler."""
    if TorchVersion(torch.__version__) < _FIRST_SAFE_TORCH:
        warnings.warn(
            f"On PyTorch {torch.__version__} a crafted checkpoint can run code (CVE-2026-24747). "
            f"Resume from {path} only if you trust it, or upgrade to PyTorch 2.10 or later.",
            stacklevel=4,
        )
    refusal = (
        f"{path} is damaged, holds more than tensors and plain values, or is not a checkpoint that "
        "this version of `train` reads. Pass another path."
    )
    with path.open("rb") as file:
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError) as error:
            raise ValueError(refusal) from error
    if not isinstance(state, dict) or state.get("format") not in _FORMATS:
        raise ValueError(refusal)
    if state["format"] == _FORMATS[1] and state.get("pooling") == "auto":
        state["pooling"] = "basic"
    return _mapped(_with_arrays, state)


def can_be_read_back(state: dict[str, Any]) -> bool:
    """Whether a checkpoint that holds this state could be resumed. Tensors always can."""
    plain = _mapped(lambda value: 0 if torch.is_tensor(value) else _without_numpy(value), state)
    file = io.BytesIO()
    try:
        torch.save(plain, file)
        torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    except (pickle.PickleError, AttributeError, TypeError):
        return False
    return True


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """A copy of nested containers, with `change` applied to each value and each key in them."""
    value = change(value)
    if isinstance(value, dict):
        changed = copy.copy(value)  # keeps a Counter's type, and a state_dict's metadata
        changed.clear()
        for key, item in value.items():
            changed[_mapped(change, key)] = _mapped(change, item)
        return changed
    if type(value) in (list, tuple, set):
        return type(value)(_mapped(change, item) for item in value)
    return value


def _without_numpy(value: Any) -> Any:
    """A schedule written with NumPy leaves its types in the state, where loading refuses them."""
    if isinstance(value, np.ndarray):
        return {_ARRAY: value.tolist(), "dtype": value.dtype.str}
    return value.item() if isinstance(value, np.generic) else value


def _with_arrays(value: Any) -> Any:
    if isinstance(value, dict) and _ARRAY in value:
        return np.array(value[_ARRAY], value["dtype"])
    return value
