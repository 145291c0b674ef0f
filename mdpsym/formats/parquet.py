"""Parquet, read with pyarrow."""

from typing import Any

from mdpsym.errors import InputError
from mdpsym.formats.document import read_document
from mdpsym.formats.file import File, parsing
from mdpsym.formats.raw import RawModel
from mdpsym.limits import require_memory
from mdpsym.options import Options


def read(file: File, options: Options) -> RawModel:
    return read_document(load(file), options)


def load(file: File) -> Any:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(
            'pyarrow is not installed. In a clone of mdpsym, run: pip install ".[parquet]"'
        ) from None
    with parsing("Parquet file"), file.open() as stream:
        parquet = ParquetFile(stream)
        groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
        values = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
        require_memory(32 * values + 2 * sum(group.total_byte_size for group in groups), "The table")
        table = parquet.read(use_threads=False)
        # pandas stores an index after the columns, and here it comes first.
        stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
        index = [name for name in stored if isinstance(name, str)]
        return table.select([*index, *(name for name in table.column_names if name not in index)])
