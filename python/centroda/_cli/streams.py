"""From a file, a pipe or standard input to bytes and text."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from centroda._tables.request import STANDARD_INPUT, Request, require_arrow

_BLOCK = 2**16
_UNPACK = "archive. Unpack it, or pipe the table to standard input as -."
_EXPORT = "file, which is not read. Export it as CSV or Parquet."
_PACKED = "It is compressed with {0}. End its name with {1}, or unpack it."

# How the files that are taken for text by mistake begin. This only words a refusal.
_OTHER_FORMATS = {
    rb"PK\x03\x04": f"It is a zip {_UNPACK} Export a workbook as CSV; pass --format npz for npz.",
    rb"(?s).{257}ustar(\x0000|  \x00)": f"It is a tar {_UNPACK}",
    rb"7z\xbc\xaf": f"It is a 7z {_UNPACK}",
    rb"Rar!\x1a": f"It is a rar {_UNPACK}",
    rb"\x04\x22\x4d\x18": f"It is an lz4 {_UNPACK}",
    rb"\x1f\x9d": f"It is a compress (.Z) {_UNPACK}",
    rb"\x1f\x8b": _PACKED.format("gzip", ".gz"),
    rb"BZh[1-9]1AY": _PACKED.format("bzip2", ".bz2"),
    rb"\xfd7zXZ": _PACKED.format("xz", ".xz"),
    rb"\x28\xb5\x2f\xfd": _PACKED.format("zstd", ".zst"),
    rb"PAR1\x15": "It is a Parquet file. Pass --format parquet.",
    rb"\x93NUMPY": "It is an npy file. Pass --format npy.",
    rb"\x89CDA": "It is a model file. Give the model first, and then the data.",
    rb"\xd0\xcf\x11\xe0": "It is a workbook. Export its sheet as CSV.",
    rb"\x89HDF": f"It is an HDF5 {_EXPORT}",
    rb"ARROW1\x00": f"It is an Arrow (Feather) {_EXPORT}",
    rb"SQLite format": f"It is an SQLite {_EXPORT}",
    rb"MATLAB \d\.\d MAT": f"It is a MATLAB {_EXPORT}",
    rb"%%MatrixMarket": "It is a Matrix Market file, which is not read. Save it as npz.",
    rb"\x80[\x02-\x05]": f"It is a pickle {_EXPORT}",
    rb'\s*(\[\s*)?\{\s*"': f"It is a JSON {_EXPORT}",
    rb"(?i)(\xef\xbb\xbf)?(\s|%.*\n)*@relation\s": f"It is an ARFF {_EXPORT}",
}


def _open_zstd(file: Any) -> Any:
    require_arrow("zstd")
    import pyarrow as pa

    return pa.CompressedInputStream(file, "zstd")


_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}


def is_compressed(path: str) -> bool:
    return Path(path).suffix.lower() in _DECOMPRESSORS


def uncompressed_name(path: str) -> Path:
    return Path(path).with_suffix("") if is_compressed(path) else Path(path)


class _WatchedFile(io.BufferedReader):
    """bz2 and lzma stop in silence at a later part whose start is damaged."""

    has_ended = False

    def read(self, size: int | None = -1) -> bytes:
        content = super().read(size)
        self.has_ended |= size != 0 and not content
        return content


@contextmanager
def _opened(request: Request) -> Iterator[Any]:
    """The decompressed bytes, which the caller reads to their end."""
    path = Path(request.path)
    if request.path == STANDARD_INPUT:
        yield io.BytesIO(sys.stdin.buffer.read())
        return
    with _WatchedFile(io.FileIO(path)) as file:
        if not is_compressed(request.path):
            yield file
            return
        try:
            yield _DECOMPRESSORS[path.suffix.lower()](file)
            if not file.has_ended:
                raise EOFError("it has bytes after the last that can be unpacked")
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(
                f"It is damaged, or no {path.suffix} file: {error}. Copy or compress it again."
            ) from None


def seekable(request: Request) -> Any:
    """An open file of the decompressed bytes."""
    if request.is_file and not is_compressed(request.path):
        return Path(request.path).open("rb")
    with _opened(request) as stream:
        return io.BytesIO(stream.read())


def read_text(request: Request, errors: str = "strict") -> bytes:
    """The text in UTF-8, with no byte-order mark, and with a line feed after every line."""
    text = io.BytesIO()
    with _opened(request) as stream:
        buffered = io.BufferedReader(stream, _BLOCK)
        start = buffered.peek(_BLOCK)
        for signature, message in _OTHER_FORMATS.items():
            if re.match(signature, start):
                raise ValueError(message)
        decoded = io.TextIOWrapper(buffered, request.encoding, errors)
        try:
            block = last = decoded.read(_BLOCK).removeprefix("\N{BYTE ORDER MARK}")
            if block[:200].count("\0") > len(block[:200]) / 3:
                raise UnicodeError
            while block:
                text.write(block.encode())
                last, block = block, decoded.read(_BLOCK)
        except UnicodeError:
            buffered.read()  # a damaged archive would be the cause
            raise ValueError(
                f"It is not text in the encoding {request.encoding}. Name its own, such as "
                "--encoding cp1252 for Excel's CSV on Windows, or --encoding utf-16."
            ) from None
    text.write(b"" if last.endswith("\n") else b"\n")
    return text.getvalue()
