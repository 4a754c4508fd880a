"""One Parquet file as a table."""

import json
from collections.abc import Callable, Iterator
from copy import copy
from operator import methodcaller

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from dask_al.core.executor import Executor
from dask_al.storage.user_files import File, S3File
from dask_al.tables.arrow_types import durations, uuids
from dask_al.tables.table import Batch, FileOptions, Table, is_list_of_numbers
from dask_al.tables.typed import TEXT_ROWS, TypedTable, join_columns, reading

_LIST_VALUES = 2**19  # in a batch with embeddings, which then stays in the processor's cache
_FROM_BYTES = {"UUID": uuids, "Interval": durations}
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")  # as pandas and Dask store it


class ParquetTable(TypedTable):
    is_parquet = True

    def __init__(self, source: File, options: FileOptions) -> None:
        self._source = source
        self._row_groups: range | None = None  # all
        with reading(source, "a Parquet file"), self._open() as file:
            schema = file.schema_arrow
            logical_types = {column.path: str(column.logical_type) for column in file.schema}
        nameless, categorical, has_own_range = _pandas_metadata(schema)
        class_labels = _class_labels(schema)
        self._index_columns = frozenset(  # not among `columns`, but found when named
            name for name in schema.names if name in nameless or name.startswith(_UNNAMED_INDEX)
        )
        fields = [field for field in schema if field.name not in self._index_columns]
        super().__init__(str(source), [field.name for field in fields])
        self.has_own_index = bool(self._index_columns) or has_own_range
        self._fields = dict(zip(self.columns, fields, strict=True))
        self._fields |= {name: schema.field(name) for name in self._index_columns}
        # For types that the file records but Arrow does not restore.
        self._conversions: dict[str, Callable[[pa.Array], pa.Array] | None] = {}
        for name, field in self._fields.items():
            if field.name in categorical and pa.types.is_primitive(field.type):
                self._conversions[name] = methodcaller("dictionary_encode")
            elif field.name in class_labels:
                self._conversions[name] = _without_unlabelled
            elif pa.types.is_fixed_size_binary(field.type):
                self._conversions[name] = _FROM_BYTES.get(logical_types[field.name])

    def partitions(self, executor: Executor, most_bytes: int, label: str | None) -> list[Table]:
        """Runs of whole row groups."""
        with reading(self.name, "a Parquet file"), self._open() as file:
            groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
        parts: list[Table] = []
        first = first_record = rows = size = 0
        for stop, group in enumerate(groups, 1):
            rows += group.num_rows
            size += max(group.total_byte_size, 4 * group.num_rows * group.num_columns)
            if size >= most_bytes or stop == len(groups):
                parts.append(part := copy(self))
                part._row_groups, part.first_record = range(first, stop), first_record
                first, first_record, size = stop, rows, 0
        return parts or [self]

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        wanted = set(map(self.require, columns))
        types = {name: field.type for name, field in self._fields.items()}
        text = [name for name in types if name in wanted and not _has_fixed_width(types[name])]
        wanted.difference_update(text)
        # Always read dictionary columns: they make batches end with row groups, and the batch
        # boundaries decide how the column statistics are rounded.
        fixed = [name for name in types if name in wanted or pa.types.is_dictionary(types[name])]
        with reading(self.name, "a Parquet file"):
            has_lists = any(is_list_of_numbers(types[name]) for name in fixed)
            rows = self._rows_with_lists() if has_lists else self.batch_rows
            pieces = self._pieces(text, TEXT_ROWS) if text else None
            batches = join_columns(self._pieces(fixed, rows), pieces)
            yield from self._numbered(map(self._converted, batches))

    def find(self, name: str) -> str | None:
        return name if name in self._index_columns else super().find(name)

    def _rows_with_lists(self) -> int:
        with self._open() as file:
            groups = map(file.metadata.row_group, self._row_groups or range(file.num_row_groups))
            widths = [
                sum(group.column(at).num_values for at in range(group.num_columns))
                // group.num_rows
                for group in groups
                if group.num_rows
            ]
        return max(_LIST_VALUES // max(widths, default=1), TEXT_ROWS)

    def _open(self) -> pyarrow.parquet.ParquetFile:
        is_remote = isinstance(self._source, S3File)
        # In nanoseconds, Spark's INT96 timestamps would wrap around outside 1677 to 2262.
        return pyarrow.parquet.ParquetFile(
            self._source.for_arrow(),
            buffer_size=0 if is_remote else 2**16,
            pre_buffer=is_remote,  # a few large requests, at the price of holding their bytes
            coerce_int96_timestamp_unit="us",
        )

    def _pieces(self, names: list[str], rows: int) -> Iterator[pa.RecordBatch]:
        stored = [self._fields[name].name for name in names]
        with self._open() as file:
            for data in file.iter_batches(rows, self._row_groups, stored, use_threads=False):
                is_ready = names == data.schema.names
                yield data if is_ready else data.select(stored).rename_columns(names)

    def _converted(self, data: pa.RecordBatch) -> pa.RecordBatch:
        for at, name in enumerate(data.schema.names):
            if convert := self._conversions.get(name):
                data = data.set_column(at, name, convert(data.column(at)))
        return data


def _without_unlabelled(column: pa.Array) -> pa.Array:
    return pc.if_else(pc.less(column, 0), None, column)


def _class_labels(schema: pa.Schema) -> set[str]:
    """The columns of Hugging Face's type ClassLabel, in which -1 means that there is none."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            n for n, f in features.items() if isinstance(f, dict) and f["_type"] == "ClassLabel"
        }
    except (TypeError, KeyError, ValueError):
        return set()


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
    checks = (pa.types.is_primitive, pa.types.is_dictionary, is_list_of_numbers)
    return any(check(kind) for check in checks)
