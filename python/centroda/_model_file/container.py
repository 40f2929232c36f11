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
from itertools import pairwise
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
_BLOCK = 2**20


def type_of(array: NDArray[Any]) -> str:
    return "tx" if array.dtype == object else array.dtype.str[1:]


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
        while file.tell() < end:
            name, array = _read_entry(file, end)
            if name in seen:
                raise ValueError(f"It has two entries called {name!r}.")
            seen.add(name)
            if array is not None:
                entries[name] = array
    return entries


def _pieces(name: str, array: NDArray[Any]) -> Iterator[Any]:
    """An entry as buffers of bytes, which share the array's memory where they can."""
    values: Any
    if array.dtype == object:
        texts = [text.encode() for text in array.flat]
        values = np.cumsum([len(text) for text in texts]).astype("<u8").tobytes() + b"".join(texts)
    else:
        values = np.ascontiguousarray(array, "<" + type_of(array)).reshape(-1).view(np.uint8)
    key = name.encode()
    yield _ENTRY.pack(type_of(array).encode(), array.ndim, len(key), len(values))
    yield struct.pack(f"<{array.ndim}Q", *array.shape) + key + bytes(-len(key) % 8)
    yield values
    yield bytes(-len(values) % 8)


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


def _read_entry(file: BinaryIO, end: int) -> tuple[str, NDArray[Any] | None]:
    """The next entry's name and values; None for a type that a later version added."""
    overrun = ValueError("An entry runs past the end of the file.")
    if end - file.tell() < _ENTRY.size:
        raise overrun
    code, n_dimensions, name_size, n_bytes = _ENTRY.unpack(file.read(_ENTRY.size))
    start = file.tell() + 8 * n_dimensions + name_size + -name_size % 8
    stop = start + n_bytes + -n_bytes % 8
    if stop > end or n_dimensions > _MOST_DIMENSIONS:
        raise overrun
    shape = struct.unpack(f"<{n_dimensions}Q", file.read(8 * n_dimensions))
    name = file.read(name_size).decode()
    file.seek(start)
    array = _read_values(file, name, code.decode("latin-1"), shape, n_bytes)
    file.seek(stop)
    return name, array


def _read_values(
    file: Any, name: str, kind: str, shape: tuple[int, ...], n_bytes: int
) -> NDArray[Any] | None:
    count = math.prod(shape)
    mismatch = ValueError(f"The {n_bytes} bytes of {name!r} do not fit its shape {shape}.")
    if kind == "tx":
        if 8 * count > n_bytes:
            raise mismatch
        ends = [0, *np.frombuffer(file.read(8 * count), "<u8").tolist()]
        text = file.read(n_bytes - 8 * count)
        if ends != sorted(ends) or ends[-1] != len(text):
            raise mismatch
        return np.array([text[a:b].decode() for a, b in pairwise(ends)], object).reshape(shape)
    if kind not in NUMBER_TYPES:
        return None
    if count * int(kind[1]) != n_bytes:
        raise mismatch
    values = np.empty(count, "<" + kind)
    if file.readinto(values.view(np.uint8)) != n_bytes:
        raise mismatch
    return values.astype(kind, copy=False).reshape(shape)
