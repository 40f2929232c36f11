"""From a command's arguments to the rows and labels of its data file."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from centroda._cli import arrays
from centroda._cli.streams import uncompressed_name
from centroda._model_file import Contents
from centroda._tables.pipelines import of_features
from centroda._tables.request import (
    STANDARD_INPUT,
    Data,
    Request,
    Table,
    check_width,
    require_arrow,
)

FORMATS = ("csv", "parquet", "npy", "npz", "svmlight")

_TABLES = ("csv", "parquet")
_EXTENSIONS = {
    **{f".{name}": name for name in FORMATS},
    **dict.fromkeys((".svm", ".libsvm"), "svmlight"),
    ".pq": "parquet",
}
_LABEL_TABLE = re.compile(
    r"(.+?\.(?:csv|tsv|txt|parquet|pq)(?:\.(?:gz|bz2|xz|zst))?)/?(?::(.*))?", re.IGNORECASE
)


class _Labels(NamedTuple):
    name: str
    values: NDArray[Any]


def format_of(arguments: Namespace) -> str:
    return arguments.format or _format_by_name(arguments.data)


def label_file(label: str) -> str | None:
    """The file that --label names as FILE or FILE:COLUMN, if it is no column of the data."""
    if label.lower().endswith(".npy"):
        return label
    match = _LABEL_TABLE.fullmatch(label)
    return match[1] if match and Path(match[1]).exists() else None


def read_data(
    arguments: Namespace, labels: Sequence[str], contents: Contents | None = None
) -> tuple[Data, list[str]]:
    """The rows as the models in `contents` take them, with `labels`; and the labels' names."""
    request = _request(arguments, [label for label in labels if not label_file(label)], contents)
    kind = format_of(arguments)
    with _reading(request):
        if request.is_folder and kind != "parquet":
            raise ValueError(f"It is a folder, and only Parquet is read from one, not {kind}.")
        if kind not in _TABLES and (request.categorical or request.fill_missing):
            raise ValueError(
                "--categorical and --fill-missing, and the models trained with them, need CSV or "
                f"Parquet, not {kind}."
            )
        table = _read_table(kind, request) if kind in _TABLES else None
    outside = {name: _read_label_file(name, request, table) for name in labels if label_file(name)}
    with _reading(request):
        if table is None:
            data = getattr(arrays, f"read_{kind}")(request)
        else:
            from centroda._cli.tables import select

            # A copy of the labels among the data must not become a feature.
            copies = [one.name for key, one in outside.items() if _LABEL_TABLE.fullmatch(key)]
            spare = [*request.spare, *(copies if table.names else ())]
            data = select(table, request._replace(spare=spare))
        check_width(data.X.shape[1], request)
    inside = iter(data.labels)
    columns = [outside.get(label) or _Labels(label.strip(), next(inside)) for label in labels]
    for label, column in zip(labels, columns, strict=True):
        _check_length(label, column.values, data.X.shape[0])
    return data._replace(labels=[one.values for one in columns]), [one.name for one in columns]


def _format_by_name(path: str) -> str:
    if Request(path).is_folder:
        return "parquet"
    suffix = uncompressed_name(path).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{path} is a workbook. Export its sheet as CSV.")
    return _EXTENSIONS.get(suffix, "csv")


def _request(arguments: Namespace, labels: list[str], contents: Contents | None) -> Request:
    request = Request(
        arguments.data,
        labels,
        arguments.ignore,
        kept=getattr(arguments, "keep", ()),
        header=arguments.header,
        separator=arguments.separator,
        decimal_comma=arguments.decimal_comma,
        encoding=arguments.encoding,
        first_index=arguments.first_index,
    )
    if contents is None:
        return request._replace(
            categorical=arguments.categorical, fill_missing=arguments.fill_missing
        )
    model, encoding = of_features(contents.models[0]), contents.encoding
    names = getattr(model, "feature_names_in_", None)
    request = request._replace(
        spare=[name for name in contents.label_names if name is not None],
        feature_names=None if names is None else list(names),
        n_features=model.n_features_in_,
        first_index=contents.first_index if request.first_index is None else request.first_index,
    )
    if encoding is None:
        return request
    return request._replace(
        feature_names=None if names is None else encoding.columns,
        n_features=len(encoding.columns),
        categorical=[*encoding.categories],
        fill_missing=encoding.fill is not None,
    )


def _read_table(kind: str, request: Request) -> Table:
    require_arrow(kind)
    if kind == "csv":
        from centroda._cli.csv_files import read_csv

        return read_csv(request)
    from centroda._cli.parquet_files import read_parquet

    return read_parquet(request)


def _read_label_file(label: str, of_data: Request, data: Table | None) -> _Labels:
    match = None if label.lower().endswith(".npy") else _LABEL_TABLE.fullmatch(label)
    request = Request(
        match[1] if match else label,
        [match[2]] if match and match[2] else [],
        header=of_data.header,
        separator=of_data.separator,
        encoding=of_data.encoding,
    )
    stem = uncompressed_name(request.path).stem
    with _reading(request):
        if not match:
            return _Labels(stem, arrays.read_label_file(request))
        table = _read_table(_format_by_name(request.path), request)
        from centroda._cli.label_tables import select_labels

        name, values = select_labels(table, request, data)
        return _Labels(name or stem, values)


def _check_length(label: str, values: NDArray[Any], n_rows: int) -> None:
    if values.shape == (n_rows,):
        return
    is_one_off = _LABEL_TABLE.fullmatch(label) and abs(len(values) - n_rows) == 1
    raise ValueError(
        f"{label} has shape {values.shape}, but there are {n_rows} rows to label."
        + (" Give both files a header, or neither with --no-header." if is_one_off else "")
    )


@contextmanager
def _reading(request: Request) -> Iterator[None]:
    """Errors start with the name of the file."""
    try:
        if request.path != STANDARD_INPUT and not Path(request.path).exists():
            raise ValueError("There is no such file.")
        yield
    except ValueError as error:
        raise ValueError(f"{request.source}: {error}") from None
