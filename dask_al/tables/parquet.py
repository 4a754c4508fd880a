"""One Parquet file as a table."""

import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from dask_al.tables.arrow_types import durations, uuids
from dask_al.tables.table import Batch
from dask_al.tables.typed import TEXT_ROWS, TypedTable, join_columns, reading

SUFFIXES = (".parquet", ".pq")
_MAGIC = b"PAR1"
_FROM_BYTES = {"UUID": uuids, "Interval": durations}
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")  # as pandas and Dask store it


def is_parquet(path: Path) -> bool:
    """Whether a file is Parquet, judged by its suffix or else by its first and last bytes."""
    if path.suffix.lower() in SUFFIXES:
        return True
    with reading(path, "a table"), path.open("rb") as file:
        if file.read(4) != _MAGIC:
            return False
        # A truncated file lacks the closing bytes, but its first page header tells it from text.
        has_page = file.read(1) == b"\x15"
        file.seek(-4, os.SEEK_END)
        return has_page or file.read() == _MAGIC


class ParquetTable(TypedTable):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._metadata = None
        with reading(path, "a Parquet file"), self._open() as file:
            self._metadata, schema = file.metadata, file.schema_arrow
            logical_types = {column.path: str(column.logical_type) for column in file.schema}
        nameless, categorical, has_own_range = _pandas_metadata(schema)
        self.index_columns = frozenset(
            name for name in schema.names if name in nameless or name.startswith(_UNNAMED_INDEX)
        )
        fields = [field for field in schema if field.name not in self.index_columns]
        super().__init__(str(path), [field.name for field in fields])
        self.has_own_index = bool(self.index_columns) or has_own_range
        self._fields = dict(zip(self.columns, fields, strict=True))
        self._fields |= {name: schema.field(name) for name in self.index_columns}
        self._conversions = {}  # for types that the file records but Arrow does not restore
        for name, field in self._fields.items():
            if field.name in categorical and pa.types.is_primitive(field.type):
                self._conversions[name] = pa.Array.dictionary_encode
            elif pa.types.is_fixed_size_binary(field.type):
                self._conversions[name] = _FROM_BYTES.get(logical_types[field.name])

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        wanted = set(map(self.require, columns))
        types = {name: field.type for name, field in self._fields.items()}
        text = [name for name in types if name in wanted and not _has_fixed_width(types[name])]
        wanted.difference_update(text)
        # Always read dictionary columns: they make batches end with row groups, and the batch
        # boundaries decide how the column statistics are rounded.
        fixed = [name for name in types if name in wanted or pa.types.is_dictionary(types[name])]
        with reading(self._path, "a Parquet file"):
            pieces = self._pieces(text, TEXT_ROWS) if text else None
            batches = join_columns(self._pieces(fixed, self.batch_rows), pieces)
            yield from self._numbered(map(self._converted, batches))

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
                is_ready = names == data.schema.names
                yield data if is_ready else data.select(stored).rename_columns(names)

    def _converted(self, data: pa.RecordBatch) -> pa.RecordBatch:
        for at, name in enumerate(data.schema.names):
            if convert := self._conversions.get(name):
                data = data.set_column(at, name, convert(data.column(at)))
        return data


def _pandas_metadata(schema: pa.Schema) -> tuple[set[str], set[str], bool]:
    """Unnamed index columns, categorical columns, and whether the index is an unusual range."""
    try:
        indexes = schema.pandas_metadata["index_columns"]
        columns = {one["field_name"]: one for one in schema.pandas_metadata["columns"]}
        ranges = {(r["name"], r["start"], r["step"]) for r in indexes if isinstance(r, dict)}
        return (
            {name for name, one in columns.items() if one["name"] is None and name in indexes},
            {name for name, one in columns.items() if one["pandas_type"] == "categorical"},
            bool(ranges - {(None, 0, 1)}),
        )
    except (TypeError, KeyError, ValueError):  # it may be absent, or malformed by another writer
        return set(), set(), False


def _has_fixed_width(kind: pa.DataType) -> bool:
    return bool(pa.types.is_primitive(kind) or pa.types.is_dictionary(kind))
