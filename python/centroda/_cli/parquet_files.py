"""The columns of a Parquet file, or of a folder of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet

from centroda._cli.streams import seekable
from centroda._tables.cells import without_dictionary
from centroda._tables.request import Request, Table

_KEY = re.compile("/([^/=]+)=[^/]*(?=/)")  # of a subfolder NAME=VALUE


def read_parquet(request: Request) -> Table:
    if request.is_folder:
        return _read_folder(Path(request.path))
    cells = _read_file(request)
    return _as_table(cells, [cells.schema])


def _as_table(cells: Any, schemas: list[Any]) -> Table:
    if not cells.num_rows:
        raise ValueError("It has no rows.")
    names = [name.strip() for name in cells.column_names]
    # A range of row numbers is described there, and not stored.
    notes = (schema.pandas_metadata or {} for schema in schemas)
    described = (name for note in notes for name in note.get("index_columns", ()))
    index = {name.strip() for name in described if isinstance(name, str)}
    index |= {name for name in names if name.startswith("__index_level_")}
    return Table([without_dictionary(column) for column in cells.columns], names, sorted(index))


def _read_file(request: Request) -> Any:
    with seekable(request) as file, _as_arrow("It is damaged, or no Parquet file"):
        # Arrow's threads would call back into the Python file.
        reader = pyarrow.parquet.ParquetFile(
            file, pre_buffer=False, page_checksum_verification=True
        )
        cells = reader.read(use_threads=False)
        cells.validate(full=True)
    return cells


def _read_folder(folder: Path) -> Table:
    """Left to itself, Arrow would take the first part's columns, and read NAME=007 as 7."""
    import pyarrow.dataset as ds

    if (folder / "_delta_log").exists() or (folder / ".hoodie").exists():
        raise ValueError(
            "It is a Delta or Hudi table, whose files also hold deleted rows. Export it as Parquet."
        )
    kind, base = ds.ParquetFileFormat(page_checksum_verification=True), folder.resolve().as_posix()
    with _as_arrow("It is a folder, but its files are not the Parquet parts of one table"):
        parts = sorted(ds.dataset(base, format=kind).get_fragments(), key=_in_counting_order)
        if not parts:
            return _as_table(pa.table({}), [])
        schemas = [part.physical_schema for part in parts]
        stored = pa.unify_schemas([*map(_plain_schema, schemas)], promote_options="permissive")
        keys = [[*map(unquote, _KEY.findall(part.path, len(base)))] for part in parts]
        added = pa.schema({key: pa.string() for key in chain(*keys) if key not in stored.names})
        cells = ds.dataset(
            [part.path for part in parts],
            pa.unify_schemas([stored, added]),
            kind,
            partitioning=ds.partitioning(added, flavor="hive"),
            partition_base_dir=base,
        ).to_table()
        cells.validate(full=True)
        lacking: dict[str, str] = {}
        names = set(cells.column_names)
        for part, schema, own in zip(parts, schemas, keys, strict=True):
            absent = names.difference(schema.names, set(own).intersection(added.names))
            for name in absent if absent and part.count_rows() else ():
                lacking.setdefault(name.strip(), part.path[len(base) :].lstrip("/"))
    return _as_table(cells, schemas)._replace(lacking=lacking)


def _plain_schema(schema: Any) -> Any:
    """Arrow does not unify a dictionary with the type of its values."""
    return pa.schema(
        (field.name, field.type.value_type if pa.types.is_dictionary(field.type) else field.type)
        for field in schema
    )


def _in_counting_order(part: Any) -> list[Any]:
    """Dask's part.10 comes after its part.9."""
    return [int(text) if k % 2 else text for k, text in enumerate(re.split("([0-9]+)", part.path))]


@contextmanager
def _as_arrow(finding: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{finding}: {error}") from None
