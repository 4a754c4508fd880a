"""One Parquet file as a table."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from dask_al.store.tables.table import Batch
from dask_al.store.tables.typed import TEXT_ROWS, TypedTable, joined, reading

SUFFIXES = (".parquet", ".pq")
_MAGIC = b"PAR1"
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")  # as pandas and Dask store it


def is_parquet(path: Path) -> bool:
    """By its suffix, or else by its first and last bytes."""
    if path.suffix.lower() in SUFFIXES:
        return True
    with reading(path, "a table"), path.open("rb") as file:
        if file.read(4) != _MAGIC:
            return False
        # A file that was cut short still goes on with a page header, which no text does.
        has_page = file.read(1) == b"\x15"
        file.seek(-4, os.SEEK_END)
        return has_page or file.read() == _MAGIC


class ParquetTable(TypedTable):
    def __init__(self, path: Path) -> None:
        self._path, self._metadata = path, None
        with reading(path, "a Parquet file"), self._open() as file:
            self._metadata, schema = file.metadata, file.schema_arrow
            pandas = schema.pandas_metadata or {}
        described = {c.get("field_name", c["name"]): c for c in pandas.get("columns", [])}
        indexes = pandas.get("index_columns", [])
        nameless = {n for n, c in described.items() if c["name"] is None and n in indexes}
        nameless |= {name for name in schema.names if name.startswith(_UNNAMED_INDEX)}
        fields = [field for field in schema if field.name not in nameless]
        super().__init__(str(path), [field.name for field in fields])
        self.index_columns = frozenset(nameless.intersection(schema.names))
        self.has_own_index = bool(self.index_columns) or any(map(_is_own_range, indexes))
        self._fields = dict(zip(self.columns, fields, strict=True))
        self._fields |= {name: schema.field(name) for name in self.index_columns}
        # Arrow restores only categories of text by itself.
        self._categorical = {
            field.name
            for field in fields
            if described.get(field.name, {}).get("pandas_type") == "categorical"
            and pa.types.is_primitive(field.type)
        }

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        wanted = set(map(self.require, columns))
        types = {name: field.type for name, field in self._fields.items()}
        text = [name for name in types if name in wanted and not _has_fixed_width(types[name])]
        wanted.difference_update(text)
        # A dictionary ends a batch with its row group, and the statistics' last bit follows that.
        fixed = [name for name in types if name in wanted or pa.types.is_dictionary(types[name])]
        with reading(self._path, "a Parquet file"):
            pieces = self._pieces(text, TEXT_ROWS) if text else None
            batches = joined(self._pieces(fixed, self.batch_rows), pieces)
            yield from self._numbered(map(self._with_categories, batches))

    def _open(self) -> pyarrow.parquet.ParquetFile:
        # In nanoseconds, Spark's INT96 timestamps would wrap around outside 1677 to 2262.
        return pyarrow.parquet.ParquetFile(
            self._path,
            metadata=self._metadata,
            buffer_size=2**16,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",
        )

    def _pieces(self, names: list[str], rows: int) -> Iterator[pa.RecordBatch]:
        stored = [self._fields[name].name for name in names]
        with self._open() as file:
            for data in file.iter_batches(rows, columns=stored, use_threads=False):
                yield (
                    data
                    if names == data.schema.names
                    else data.select(stored).rename_columns(names)
                )

    def _with_categories(self, data: pa.RecordBatch) -> pa.RecordBatch:
        for at, name in enumerate(data.schema.names):
            if self._fields[name].name in self._categorical:
                data = data.set_column(at, name, data.column(at).dictionary_encode())
        return data


def _is_own_range(index: Any) -> bool:
    """pandas stores an evenly spaced index only as its start and step."""
    usual = (None, 0, 1)
    return isinstance(index, dict) and (index["name"], index["start"], index["step"]) != usual


def _has_fixed_width(kind: pa.DataType) -> bool:
    return bool(pa.types.is_primitive(kind) or pa.types.is_dictionary(kind))
