"""A folder or a glob as the files of one table, as Dask, Spark, Hive and DuckDB write them."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, takewhile
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from dask_al.core.errors import InputError, listed
from dask_al.core.executor import Executor
from dask_al.core.progress import notes
from dask_al.storage.user_files import File, Listing
from dask_al.tables.formats import FORMATS, PARQUET, is_parquet, named_format
from dask_al.tables.managed_tables import Keys, ManagedTable, ManagedTables
from dask_al.tables.table import Batch, Table, WrappedTable

_PART_SUFFIX = re.compile(r"(\.(parquet|parq|pqt?|c\d+|snappy|gz|gzip|zstd?))?")


class SourceFile(NamedTuple):
    """A file to read, with the columns that its folders or its table's log give it.

    `keys` come from the `key=value` folders below the one that the user named. That folder and
    those above it may have nothing to do with the table. So a pool need not have the `optional`
    keys, and the `hidden` ones are read only if it has them.
    """

    file: File
    keys: Keys
    optional: Keys
    hidden: Keys
    is_managed: bool  # whether a log lists it, so that it may lack columns that were added later

    @classmethod
    def at(cls, file: File, path: str, tables: list[ManagedTable]) -> "SourceFile":
        """`path` leads from the folder that the user named to the file, or is empty."""
        if tables and not tables[0].problem:
            return cls(file, {}, tables[0].keys_of(file), {}, True)
        folders, below = PurePosixPath(file.folder).parts, PurePosixPath(path).parent.parts
        above = folders[: len(folders) - len(below)]
        named = list(takewhile(lambda part: "=" in part, reversed(above))) if path else []
        return cls(file, _keys(below), _keys(named[::-1]), _keys(above), False)

    def showing(self, names: Collection[str]) -> "SourceFile":
        shown = {name: value for name, value in self.hidden.items() if name in names}
        return self._replace(optional=shown | self.optional)


def table_files(
    place: str, listing: Listing, managed: ManagedTables, any_format: bool
) -> list[SourceFile]:
    """The files to read, in natural order, so that part.9 comes before part.10.

    A subfolder named `key=value` gives its files the column `key`, as in Hive partitioning.
    """
    tables = managed.by_folder(listing)
    for folder in sorted(tables):
        require_readable(tables[folder])
    if not listing.files:
        raise InputError(f"There is no file at {place}.")
    paths = (
        list(listing.files) if listing.is_glob else _table_paths(place, listing.files, any_format)
    )
    # Spark writes a partition without rows as an empty file, unless it is Parquet.
    files = listing.files
    empty = [path for path in paths if not files[path].size and not is_parquet(files[path])]
    if 0 < len(empty) < len(paths):
        notes.warning(f"{place}: empty files are left out: {listed(sorted(empty), 3)}.")
        paths = list(set(paths) - set(empty))
    return [
        SourceFile.at(files[path], path, tables[files[path].folder])
        for path in sorted(paths, key=_natural_order)
    ]


def require_readable(tables: list[ManagedTable]) -> None:
    for table in tables:
        if table.problem:
            raise InputError(f"Cannot read {table}. {table.explanation}")


def _table_paths(place: str, files: dict[str, File], any_format: bool) -> list[str]:
    """The files of a folder that hold tables. Unless `any_format` will do, they must share one."""
    named = {path: named_format(file) for path, file in files.items()}
    known = {path: one.name for path, one in named.items() if one and one != PARQUET}
    parts = [path for path, file in files.items() if path not in known and is_parquet(file)]
    # Leave out copies such as part.0.parquet.bak, unless no file has a usual suffix.
    parts = [path for path in parts if _PART_SUFFIX.fullmatch(files[path].suffix)] or parts
    kinds, paths = ({PARQUET.name}, parts) if parts else (set(known.values()), list(known))
    if any_format and paths:
        kinds, paths = {"table"}, [*parts, *known]
    *names, last = (one.name for one in FORMATS)
    content = " and ".join(sorted(kinds)) or f"no {', '.join(names)} or {last}"
    if len(kinds) != 1:
        raise InputError(f"{place} holds {content} files. Name the files, as in '{place}/*.csv'.")
    if others := sorted(files.keys() - set(paths)):
        notes.warning(f"{place}: only {content} files are read, and not {listed(others, 3)}.")
    return paths


def _keys(parts: Sequence[str]) -> Keys:
    pairs = (map(unquote, part.split("=", 1)) for part in parts if "=" in part)
    return {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}


def _natural_order(path: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path), path


class KeyedTable(WrappedTable):
    """A file's table, with a column for each key of its folders that the file itself lacks."""

    def __init__(
        self, table: Table, keys: Keys, optional: Collection[str] = (), hidden: Keys | None = None
    ) -> None:
        self._table, self._hidden = table, hidden or {}
        self._keys = {key: value for key, value in keys.items() if not table.find(key)}
        super().__init__(table, self._keys)
        self.blank |= {key for key, value in self._keys.items() if not value}
        self.optional |= self._keys.keys() & optional

    def partitions(self, executor: Executor, most_bytes: int, label: str | None) -> list[Table]:
        parts = self._table.partitions(executor, most_bytes, label)
        return [KeyedTable(part, self._keys, self.optional, self._hidden) for part in parts]

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        asked = {k: v for k, v in self._hidden.items() if k in columns and not self._table.find(k)}
        keys = asked | self._keys
        for batch in self._table.batches([name for name in columns if name not in keys]):
            yield _with_keys(batch, keys) if keys else batch

    def find(self, name: str) -> str | None:
        own = super().find(name) or self._table.find(name)
        return own or (name if name in self._hidden else None)

    def place(self, record: int) -> str:
        return self._table.place(record)


def _with_keys(batch: Batch, keys: Keys) -> Batch:
    data = batch.data if batch.data.num_columns else pa.record_batch({"": pa.nulls(len(batch))})
    for key, value in keys.items():
        data = data.append_column(key, pa.repeat(value, len(batch)))
    return batch.with_data(data, batch.records)


class JoinedTable(Table):
    """The tables of several files, one after another."""

    def __init__(self, name: str, tables: list[Table]) -> None:
        require_same_columns(tables)
        super().__init__(name, tables[0].columns)
        self._tables, self.is_array = tables, all(table.is_array for table in tables)

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        return (batch for table in self._tables for batch in table.batches(columns))


def require_same_columns(files: list[Table]) -> None:
    for before, table in pairwise(files):
        if odd := sorted(set(table.columns) ^ set(before.columns)):
            raise InputError(f"{table.name} and {before.name} differ in the columns {listed(odd)}.")
