"""Python values as entries of a model file, and entries checked on their way back."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from centroda._model_file.container import NUMBER_TYPES, Entries, type_of

_TIME_FORM = re.compile(r"(datetime|timedelta)64(\[([1-9]\d{0,5})?([YMWDhms]|[munpfa]s)\])?")
_MOST_PADDED_TEXT = 2**26


class Section:
    """The entries of one model: those whose names start with `prefix`."""

    def __init__(self, entries: Entries, prefix: str = "") -> None:
        self._entries = entries
        self._prefix = prefix

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._entries

    def inside(self, folder: str) -> Section:
        return Section(self._entries, self._prefix + folder)

    def put(self, name: str, value: Any, dtype: Any = None) -> None:
        """Store numbers or text; nothing for None."""
        if value is None:
            return
        array = np.asarray(value, dtype)
        if array.dtype.kind == "U":
            array = array.astype(object)
        is_text = array.dtype == object and all(isinstance(item, str) for item in array.flat)
        if not is_text and type_of(array) not in NUMBER_TYPES:
            raise TypeError(
                f"{name.removeprefix('parameters.')}={value!r} cannot be stored: a model file "
                "holds only numbers and text."
            )
        self._entries[self._prefix + name] = array

    def array(self, name: str, types: str, *shape: int | None) -> NDArray[Any]:
        """An entry of one of the `types` and of this shape, where None is any length."""
        array = self._find(name)
        fits = shape == array.shape or (
            len(shape) == array.ndim
            and (
                shape == (None,)
                or all(w in (None, n) for w, n in zip(shape, array.shape, strict=True))
            )
        )
        if not fits or type_of(array) not in types.split():
            raise ValueError(
                f"Its entry {name!r}, of type {type_of(array)} and shape {array.shape}, does not "
                "fit the rest of the model."
            )
        return array

    def scalar(self, name: str, types: str) -> Any:
        return self.array(name, types).item()

    def put_value(self, name: str, value: Any) -> None:
        """Store an argument or labels, and their form where the entry's type does not tell it."""
        form = None
        if value is None:
            form = "none"
        elif isinstance(value, str | int | float):
            self.put(name, value)
        elif sparse.issparse(value):
            form = "sparse"
            self.put_sparse(name, value)
        elif isinstance(value, Mapping):
            form = "dict"
            self.put_value(f"{name}.keys", np.array(list(value)))
            self.put(name, list(value.values()), np.float64)
        elif isinstance(value, list | tuple):
            form = "list" if isinstance(value, list) else "tuple"
            self.put(name, value)
        elif np.ndim(value) == 0:
            self.put(name, value)
        else:
            form, array = _plain(np.asarray(value))
            self.put(name, array)
        self.put(f"{name}.form", form)

    def has_value(self, name: str) -> bool:
        return name in self or f"{name}.form" in self

    def value(self, name: str) -> Any:
        form = self.scalar(f"{name}.form", "tx") if f"{name}.form" in self else None
        if form == "none":
            return None
        if form == "sparse":
            return self.sparse(name)
        if form == "dict":
            keys = np.ravel(self.value(f"{name}.keys"))
            labels = list(keys) if keys.dtype.kind in "Mm" else keys.tolist()
            return dict(zip(labels, self.array(name, "f8", len(keys)).tolist(), strict=True))
        array = self._find(name)
        if array.ndim == 0:
            return array.item()
        if array.size == 0:
            array = array.ravel()
        if form in ("list", "tuple"):
            return array.tolist() if form == "list" else tuple(array.tolist())
        return _in_form(form, array)

    def put_sparse(self, name: str, matrix: Any) -> None:
        matrix = sparse.csr_array(matrix)
        self.put(f"{name}.shape", matrix.shape, np.int64)
        self.put(f"{name}.offsets", matrix.indptr)
        self.put(f"{name}.indices", matrix.indices[: matrix.nnz])
        self.put(f"{name}.values", matrix.data[: matrix.nnz])

    def sparse(self, name: str) -> Any:
        n_rows, width = self.array(f"{name}.shape", "i8", 2).tolist()
        offsets = self.array(f"{name}.offsets", "i4 i8", n_rows + 1)
        indices = self.array(f"{name}.indices", "i4 i8", None)
        values = self.array(f"{name}.values", " ".join(NUMBER_TYPES), len(indices))
        check_offsets(name, offsets, len(indices))
        check_indices(name, indices, width)
        return sparse.csr_array((values, indices, offsets), shape=(n_rows, width))

    def _find(self, name: str) -> NDArray[Any]:
        array = self._entries.get(self._prefix + name)
        if array is None:
            raise ValueError(f"It lacks the entry {name!r}.")
        return array


def check_offsets(name: str, offsets: NDArray[Any], end: int) -> None:
    if not (offsets.size and offsets[0] == 0 and offsets[-1] == end) or (
        (offsets[1:] < offsets[:-1]).any()
    ):
        raise ValueError(f"The offsets of {name!r} do not rise from 0 to {end}.")


def check_indices(name: str, indices: NDArray[Any], end: int) -> None:
    if indices.size and (indices.min() < 0 or indices.max() >= end):
        raise ValueError(f"Its entry {name!r} has a value outside 0 to {end - 1}.")


def _plain(array: NDArray[Any]) -> tuple[str | None, NDArray[Any]]:
    """An array's form, and its values as plain numbers or text."""
    kind = array.dtype.kind
    if kind in "Mm":
        return array.dtype.name, array.astype(np.int64)
    if kind == "S":
        return "bytes", np.char.decode(array, "latin-1")
    if kind in "UT":
        return "str", array.astype(object)
    if kind == "O" and not all(isinstance(item, str) for item in array.flat):
        return "object", np.array(array.tolist())
    return None, array


def _in_form(form: str | None, array: NDArray[Any]) -> NDArray[Any]:
    if form in ("str", "bytes") and array.dtype == object:
        texts = [text.encode("latin-1") if form == "bytes" else text for text in array.flat]
        # A fixed width would let one long text among many multiply the memory.
        padded = len(texts) * max(map(len, texts), default=0)
        return np.array(texts, object if padded > _MOST_PADDED_TEXT else None).reshape(array.shape)
    if form is not None and _TIME_FORM.fullmatch(form) and array.dtype == np.int64:
        return array.view(form)
    return array.astype(object) if form == "object" else array
