"""The bytes of a model file: a header, named arrays and a checksum."""

from __future__ import annotations

import math
import os
import secrets
import shutil
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

Entries = dict[str, NDArray[Any]]  # text is an object array of str

FORMAT = 2
NUMBER_TYPES = ("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")

_MAGIC = b"\x89CDA\r\n\x1a\n"
_HEADER = struct.Struct("<8sQQ")  # magic, format, bytes in the file
_ENTRY = struct.Struct("<2sHIQ")  # type, dimensions, bytes in the name, bytes in the values
_CHECKSUM = struct.Struct("<I")
_MOST_DIMENSIONS = 8
_SHAPES = [struct.Struct(f"<{count}Q") for count in range(_MOST_DIMENSIONS + 1)]
_BLOCK = 2**20
_SMALL = 256  # bytes, which cost less to copy than to write by themselves


def type_of(array: NDArray[Any]) -> str:
    return _code_of(array.dtype)


@lru_cache(maxsize=64)
def _code_of(dtype: np.dtype[Any]) -> str:
    return "tx" if dtype.kind == "O" else dtype.str[1:]


def write_entries(entries: Entries, path: str | os.PathLike[str]) -> None:
    pieces = [piece for name, array in entries.items() for piece in _pieces(name, array)]
    size = _HEADER.size + sum(map(len, pieces)) + _CHECKSUM.size
    checksum = 0
    with _replacing(path) as file:
        for piece in (_HEADER.pack(_MAGIC, FORMAT, size), *pieces):
            file.write(piece)
            checksum = zlib.crc32(piece, checksum)
        file.write(_CHECKSUM.pack(checksum))


def read_entries(path: str) -> Entries:
    """Nothing is allocated until the checksum holds, and then only for bytes that are there."""
    with open(path, "rb") as file:
        end = _verify(file)
        file.seek(_HEADER.size)
        entries = {}
        seen = set()
        place = _HEADER.size
        while place < end:
            name, array, place = _read_entry(file, place, end)
            if name in seen:
                raise ValueError(f"It has two entries called {name!r}.")
            seen.add(name)
            if array is not None:
                entries[name] = array
    return entries


def _pieces(name: str, array: NDArray[Any]) -> tuple[Any, ...]:
    """An entry as buffers of bytes. Large values share the array's memory where they can."""
    kind, key = type_of(array), name.encode()
    values: Any
    if kind == "tx":
        texts = [text.encode() for text in array.flat]
        values = struct.pack(f"<{len(texts)}Q", *accumulate(map(len, texts))) + b"".join(texts)
    elif array.nbytes < _SMALL:
        values = array.astype("<" + kind, copy=False).tobytes()
    else:
        values = np.ascontiguousarray(array, "<" + kind).reshape(-1).view(np.uint8)
    head = _ENTRY.pack(kind.encode(), array.ndim, len(key), len(values))
    head += struct.pack(f"<{array.ndim}Q", *array.shape) + key + bytes(-len(key) % 8)
    padding = bytes(-len(values) % 8)
    return (head + values + padding,) if len(values) < _SMALL else (head, values, padding)


@contextmanager
def _replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` once it is whole and on the disk."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is a folder or a device. Give the name of a file to save to.")
    draft = target.with_name(f".centroda-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def _verify(file: BinaryIO) -> int:
    """Check the header and the checksum, and return where the entries end."""
    header = file.read(_HEADER.size)
    if not header or not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise ValueError("It is not a centroda model file.")
    size = file.seek(0, os.SEEK_END)
    if size < _HEADER.size + _CHECKSUM.size:
        raise ValueError(f"It is truncated, at {size} bytes. Copy or save it again.")
    _, version, stated_size = _HEADER.unpack(header)
    if version > FORMAT:
        raise ValueError(
            f"It has format {version}, newer than the format {FORMAT} that this version reads. "
            "Upgrade centroda."
        )
    if size != stated_size:
        raise ValueError(
            f"It is {'truncated' if size < stated_size else 'damaged'}: it has {size} bytes, and "
            f"should have {stated_size}. Copy or save it again."
        )
    end = size - _CHECKSUM.size
    file.seek(0)
    checksum = 0
    for start in range(0, end, _BLOCK):
        checksum = zlib.crc32(file.read(min(_BLOCK, end - start)), checksum)
    if version < 1 or file.read() != _CHECKSUM.pack(checksum):
        raise ValueError("It is damaged: its checksum does not match. Copy or save it again.")
    return end


def _read_entry(file: BinaryIO, place: int, end: int) -> tuple[str, NDArray[Any] | None, int]:
    """The name and values of the entry at `place`, where the file stands, and the next one's place.

    The values are None for a type that a later version added.
    """
    overrun = "An entry runs past the end of the file."
    if end - place < _ENTRY.size:
        raise ValueError(overrun)
    code, n_dimensions, name_size, n_bytes = _ENTRY.unpack(file.read(_ENTRY.size))
    head_size = 8 * n_dimensions + name_size + -name_size % 8
    stop = place + _ENTRY.size + head_size + n_bytes + -n_bytes % 8
    if stop > end or n_dimensions > _MOST_DIMENSIONS:
        raise ValueError(overrun)
    head = file.read(head_size)
    name = head[8 * n_dimensions : 8 * n_dimensions + name_size].decode()
    shape = _SHAPES[n_dimensions].unpack_from(head)
    array = _read_values(file, name, code.decode("latin-1"), shape, n_bytes)
    file.seek(stop)
    return name, array, stop


def _read_values(
    file: Any, name: str, kind: str, shape: tuple[int, ...], n_bytes: int
) -> NDArray[Any] | None:
    count = math.prod(shape)
    if kind in NUMBER_TYPES:
        if count * int(kind[1]) == n_bytes:
            values = np.empty(shape, "<" + kind)
            if file.readinto(values) == n_bytes:
                return values if values.dtype.isnative else values.astype(kind)
    elif kind != "tx":
        return None
    elif 8 * count <= n_bytes:
        ends = [0, *struct.unpack(f"<{count}Q", file.read(8 * count))]
        text = file.read(n_bytes - 8 * count)
        if ends == sorted(ends) and ends[-1] == len(text):
            return np.array([text[a:b].decode() for a, b in pairwise(ends)], object).reshape(shape)
    raise ValueError(f"The {n_bytes} bytes of {name!r} do not fit its shape {shape}.")
