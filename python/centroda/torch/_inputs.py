"""Any map-style dataset, seen as the inputs of a backbone."""

from collections.abc import Callable, Mapping
from numbers import Number
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, default_collate

_LABEL_KEYS = ("label", "labels")
_BATCH_NDIM = {"pixel_values": 4, "input_ids": 2}


class Inputs(Dataset[Any]):
    """The items of a dataset, an array or a list, preprocessed and without their labels."""

    def __init__(self, source: Any, preprocess: Callable[[Any], Any] | None = None) -> None:
        if isinstance(source, str | Mapping) or not hasattr(source, "__len__"):
            raise TypeError(
                f"A {type(source).__name__} is not a collection of rows. Pass an array, a tensor, "
                "a list or a map-style dataset."
            )
        if len(source) == 0:
            raise ValueError("There are no rows. Pass at least one.")
        # A data frame is indexed by column or by label, and its array by position.
        is_array = hasattr(source, "__array__") and not isinstance(source, Tensor)
        self._source = np.asarray(source) if is_array else source
        self._preprocess = preprocess

    def __len__(self) -> int:
        return len(self._source)

    def __getitem__(self, row: int) -> Any:
        item = self._source[row]
        if _is_labelled(item):
            item = item[0]
        if self._preprocess is not None:
            item = self._preprocess(item)
        if isinstance(item, Mapping):
            named = {key: _tensor(value) for key, value in item.items() if key not in _LABEL_KEYS}
            # The processors of transformers return a batch of one image or one text.
            if any(named[key].ndim == ndim for key, ndim in _BATCH_NDIM.items() if key in named):
                return {key: tensor.squeeze(0) for key, tensor in named.items()}
            return named
        return _tensor(item)


def collate(items: list[Any]) -> Any:
    """Stack inputs into a batch."""
    shapes = {
        tuple(tensor.shape)
        for item in items
        for tensor in ([item] if isinstance(item, Tensor) else list(item.values())[:1])
    }
    if len(shapes) > 1:
        raise ValueError(
            f"The inputs have different shapes, such as {min(shapes)} and {max(shapes)}. Have the "
            "dataset or `preprocess` resize or pad them to one."
        )
    return default_collate(items)


def _is_labelled(item: Any) -> bool:
    """Whether this is (input, label, ...) and not itself a row of numbers or a nested list."""
    if isinstance(item, tuple):
        return not isinstance(item[0], Number)
    if isinstance(item, list) and len(item) == 2:
        return np.ndim(item[0]) > np.ndim(item[1])
    return False


def _tensor(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, list) and value and isinstance(value[0], Tensor):
        return torch.stack(value)
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"A row holds a {type(value).__name__}, which is not numeric. Have the dataset or "
            "`preprocess` turn it into a tensor."
        )
    # The copy is writable, native and forward-strided, as PyTorch needs.
    return torch.from_numpy(array.astype(array.dtype.newbyteorder("="), order="C"))
