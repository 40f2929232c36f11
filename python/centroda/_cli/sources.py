"""From a command's arguments to the rows and labels of its data file."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from centroda._cli import arrays
from centroda._cli.request import Data, Request
from centroda._model_file import Contents

FORMATS = ("csv", "parquet", "npy", "npz", "svmlight")

_EXTENSIONS = {
    **{f".{name}": name for name in FORMATS},
    **dict.fromkeys((".svm", ".libsvm"), "svmlight"),
    ".pq": "parquet",
}


def format_of(arguments: Namespace) -> str:
    name = Path(arguments.data.lower().removesuffix(".gz").removesuffix(".bz2"))
    if arguments.format is None and name.suffix in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{arguments.data} is a workbook. Export its sheet as CSV.")
    return arguments.format or _EXTENSIONS.get(name.suffix, "csv")


def is_label_file(label: str) -> bool:
    return label.lower().endswith(".npy")


def read_data(
    arguments: Namespace, labels: Sequence[str], contents: Contents | None = None
) -> Data:
    """The rows, as the models in `contents` take them, and a column for each of `labels`."""
    request = Request(
        Path(arguments.data),
        [label for label in labels if not is_label_file(label)],
        arguments.ignore,
        decimal_comma=arguments.decimal_comma,
        encoding=arguments.encoding,
        first_index=arguments.first_index,
    )
    if contents is not None:
        names = getattr(contents.models[0], "feature_names_in_", None)
        request = request._replace(
            spare=[name for name in contents.label_names if name is not None],
            feature_names=None if names is None else list(names),
            n_features=contents.models[0].n_features_in_,
            first_index=contents.first_index
            if request.first_index is None
            else request.first_index,
        )
    data = _read(_reader(format_of(arguments)), request)
    n_rows, width = data.X.shape
    if request.n_features not in (None, width):
        raise ValueError(
            f"{request.path} has {width} features, but the model has {request.n_features}. "
            "Name any other columns with --ignore."
        )
    inside = iter(data.labels)
    columns = [
        _read(arrays.read_label_file, Request(Path(label)))
        if is_label_file(label)
        else next(inside)
        for label in labels
    ]
    for label, column in zip(labels, columns, strict=True):
        if column.shape != (n_rows,):
            raise ValueError(
                f"{label} has shape {column.shape}, but there are {n_rows} rows to label."
            )
    return data._replace(labels=columns)


def _reader(kind: str) -> Any:
    if kind not in ("csv", "parquet"):
        return getattr(arrays, f"read_{kind}")
    if find_spec("duckdb") is None:
        raise ImportError(
            f"Reading {kind} needs DuckDB. Install the cli extra, or: pip install duckdb"
        )
    from centroda._cli import tables

    return getattr(tables, f"read_{kind}")


def _read(reader: Any, request: Request) -> Any:
    try:
        if not request.path.exists():
            raise ValueError("There is no such file.")
        if not request.path.is_file():
            raise ValueError("It is a folder or a pipe. Give the name of a file.")
        return reader(request)
    except ValueError as error:
        raise ValueError(f"{request.path}: {error}") from None
