"""The columns of a Parquet file."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.parquet

from centroda._cli.request import Request, Table
from centroda._cli.streams import seekable


def read_parquet(request: Request) -> Table:
    with seekable(request) as file:
        try:
            # Arrow's threads would call back into the Python file.
            reader = pyarrow.parquet.ParquetFile(
                file, pre_buffer=False, page_checksum_verification=True
            )
            cells = reader.read(use_threads=False)
            cells.validate(full=True)
        except MemoryError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"It is damaged, or no Parquet file: {error}") from None
    if not cells.num_rows:
        raise ValueError("It has no rows.")
    names = [name.strip() for name in cells.column_names]
    # A range of row numbers is described there, and not stored.
    described = (cells.schema.pandas_metadata or {}).get("index_columns", ())
    index = [name.strip() for name in described if isinstance(name, str)]
    index += [name for name in names if name.startswith("__index_level_")]
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in cells.columns
    ]
    return Table(columns, names, index)
