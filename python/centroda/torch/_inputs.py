"""Any map-style dataset, seen as the inputs of a backbone."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.utils.data import DataLoader, Dataset, TensorDataset, default_collate

from ._devices import on_host

_LABEL_KEYS = ("label", "labels")
_TEXT_KEYS = {"input_ids", "attention_mask"}
_BATCH_NDIM = {"pixel_values": 4, "input_ids": 2}


class Inputs(Dataset[Any]):
    """The items of a dataset, an array or a list, preprocessed and without their labels.

    A tuple of two strings may be meant as a pair of texts, so it draws a warning unless
    `is_labelled` says that its second is the label.
    """

    def __init__(
        self, source: Any, preprocess: Callable[[Any], Any] | None = None, is_labelled: bool = False
    ) -> None:
        if isinstance(source, str | bytes | Mapping) or not hasattr(source, "__len__"):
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
        self._is_labelled = is_labelled

    def __len__(self) -> int:
        return len(self._source)

    def __getitem__(self, row: int) -> Any:
        whole = self._source[row]
        item = _without_label(whole)
        if self._preprocess is not None:
            item = self._preprocess(item)
        if isinstance(item, Mapping):
            if "input_ids" in item and not self._is_labelled:
                _warn_of_dropped_text(whole)
            named = {key: as_tensor(value) for key, value in item.items() if key not in _LABEL_KEYS}
            # The processors of transformers return a batch of one image or one text.
            if any(named[key].ndim == ndim for key, ndim in _BATCH_NDIM.items() if key in named):
                return {key: tensor.squeeze(0) for key, tensor in named.items()}
            return named
        return as_tensor(item)

    def text(self, row: int) -> Any:
        """What a row of text holds, before `preprocess` and without its label."""
        whole = self._source[row]
        if not self._is_labelled:
            _warn_of_dropped_text(whole)
        return sole_input(_without_label(whole))

    def unlabelled(self, row: int) -> Any:
        return _without_label(self._source[row])

    def has_in_tuples(self, labels: Any) -> bool:
        """Whether the rows are tuples of a string and, as a string too, each one's label."""
        if not _has_two_strings(self._source[0]):
            return False
        rows = (self._source[row] for row in range(len(self)))
        return are_the_labels([row[1] if _has_two_strings(row) else "" for row in rows], labels)

    def array(self) -> np.ndarray | Tensor | None:
        """All rows as one array or tensor of numbers, if the source holds them so."""
        source = self._source.tensors[0] if type(self._source) is TensorDataset else self._source
        is_numeric = isinstance(source, np.ndarray) and source.dtype.kind in "biuf"
        return source if is_numeric or isinstance(source, Tensor) else None


def are_the_labels(texts: Sequence[str], labels: Any) -> bool:
    """Whether these are the labels, as they are or under other names, such as a class's number."""
    names = list(map(str, np.ravel(labels.tolist() if isinstance(labels, Tensor) else labels)))
    if len(names) != len(texts):
        return False
    n_classes = len(set(names))
    is_renaming = n_classes == len(set(texts)) == len(set(zip(texts, names, strict=True)))
    # Any distinct texts would rename classes of one row each.
    return names == list(texts) or (is_renaming and 2 <= n_classes <= len(names) / 2)


def sole_input(item: Any) -> Any:
    """The text or image in a record such as {"text": ..., "label": ...}, or in a table's row."""
    if isinstance(item, Mapping):
        values = [value for key, value in item.items() if key not in _LABEL_KEYS]
        return values[0] if len(values) == 1 else item
    return item[0] if isinstance(item, np.ndarray) and item.shape == (1,) else item


def padding_token(backbone: Any) -> int:
    """Any token will do under the mask, but some networks find a text's end by this one."""
    return getattr(getattr(backbone, "config", None), "pad_token_id", None) or 0


def load_batches(dataset: Dataset[Any], **options: Any) -> Iterator[Any]:
    """The batches of a DataLoader with these options, made on the host.

    A worker cannot use its parent's device, and the draws of an augmentation must not depend on
    whether a worker makes them.
    """
    with on_host():
        # Without a generator of its own, the loader would draw from the caller's.
        batches = iter(DataLoader(dataset, generator=torch.Generator(), **options))
    while True:
        with on_host():
            batch = next(batches, None)
        if batch is None:
            return
        yield batch


def collate(items: list[Any], padding: int = 0) -> Any:
    """Stack inputs into a batch. Texts with a mask are padded to the longest among them."""
    if all(isinstance(item, Mapping) and item.keys() >= _TEXT_KEYS for item in items):
        longest = max(item["input_ids"].shape[-1] for item in items)
        items = [_padded(item, longest, padding) for item in items]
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


def _padded(text: Mapping[str, Tensor], length: int, padding: int) -> dict[str, Tensor]:
    """On the right, so that no real token changes its position."""
    shape = text["input_ids"].shape
    return {
        key: pad(tensor, (0, length - shape[-1]), value=padding if key == "input_ids" else 0)
        if tensor.shape == shape
        else tensor
        for key, tensor in text.items()
    }


def _without_label(item: Any) -> Any:
    """The input of (input, label, ...). A row of numbers or a nested list is itself the input."""
    if isinstance(item, tuple):
        return item if isinstance(item[0], Number) else item[0]
    is_labelled = isinstance(item, list) and len(item) == 2 and np.ndim(item[0]) > np.ndim(item[1])
    return item[0] if is_labelled else item


def _has_two_strings(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) > 1 and all(isinstance(x, str) for x in item[:2])


def _warn_of_dropped_text(item: Any) -> None:
    if _has_two_strings(item):
        warnings.warn(
            "A row is a tuple of two strings, whose second is taken for a label and left out. "
            "Pass a pair of texts as a list, [first, second], and a single text without its label.",
            stacklevel=2,
        )


def as_tensor(value: Any) -> Tensor:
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
