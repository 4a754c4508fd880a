"""The sources of an ingest or a prediction, cut into partitions that tasks read on their own."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from dask_al.core.errors import InputError
from dask_al.core.executor import IN_TURN, Executor
from dask_al.storage.user_files import File
from dask_al.tables import json_lines
from dask_al.tables.folders import KeyedTable, Keys, require_same_columns
from dask_al.tables.opening import find_source, open_file
from dask_al.tables.table import MOST_PARTITION_BYTES, Dialect, Table

_LEAST_PARTITION_BYTES = 2**22
_PARTITIONS = 16  # of a source that is neither small nor large


@dataclass(frozen=True)
class Partitions:
    """The partitions of some tables, in the order of their rows.

    A table is a file, a frame, an array or a folder of Parquet files.
    """

    parts: list[Table]
    tables: list[range]  # the numbers of each table's partitions

    @classmethod
    def of(cls, tables: list[list[Table]]) -> "Partitions":
        parts: list[Table] = []
        numbers = []
        for table in tables:
            numbers.append(range(len(parts), len(parts) + len(table)))
            parts += table
        return cls(parts, numbers)

    @property
    def firsts(self) -> list[Table]:
        """The first partition of each table. The others have the same columns."""
        return [self.parts[numbers[0]] for numbers in self.tables]


class Sources:
    """What a user gave to be read: paths, URLs, globs, frames and arrays."""

    def __init__(self, source: Any, dialect: Dialect) -> None:
        given = list(source) if isinstance(source, list | tuple) else [source]
        if not given:
            raise InputError("Name at least one source.")
        self.dialect = dialect
        self._found = [find_source(one) for one in given]
        self._objects = [found for found in self._found if isinstance(found, Table)]
        self._entries = [e for found in self._found if not isinstance(found, Table) for e in found]

    @property
    def files(self) -> list[File]:
        """The files that a worker must be able to read."""
        own = (table.file for table in self._objects if table.file)
        return [*(file for file, _ in self._entries), *own]

    @property
    def is_in_memory(self) -> bool:
        return any(table.is_in_memory for table in self._objects)

    def partitions(
        self, executor: Executor, label: str | None = None, expected: tuple[str, ...] = ()
    ) -> Partitions:
        """Cut the sources. Where the cuts fall depends on the sources alone."""
        size = sum(file.size for file, _ in self._entries) + sum(t.nbytes for t in self._objects)
        most_bytes = min(max(size // _PARTITIONS, _LEAST_PARTITION_BYTES), MOST_PARTITION_BYTES)
        cut = partial(_cut_file, self.dialect, expected, most_bytes, label)
        # A task opens and cuts each file, except that cutting a large text file takes many tasks.
        small = [entry for entry in self._entries if not _needs_tasks(entry[0], most_bytes)]
        in_tasks = iter(executor.map("Opening", partial(cut, IN_TURN), small))
        tables = []
        for found in self._found:
            if isinstance(found, Table):
                tables.append(found.partitions(executor, most_bytes, label))
                continue
            files = [
                cut(executor, entry) if _needs_tasks(entry[0], most_bytes) else next(in_tasks)
                for entry in found
            ]
            if len(files) > 1 and all(parts[0].is_parquet for parts in files):
                require_same_columns([parts[0] for parts in files])
                files = [[part for parts in files for part in parts]]
            tables += files
        return Partitions.of(_with_all_sparse_columns(tables))


def _with_all_sparse_columns(tables: list[list[Table]]) -> list[list[Table]]:
    """The tables, with a blank column in each sparse one for those that only the others have."""
    names = dict.fromkeys(n for first, *_ in tables if first.is_sparse for n in first.columns)
    completed: list[list[Table]] = []
    for parts in tables:
        first = parts[0]
        lacking = {name: "" for name in names if first.is_sparse and not first.find(name)}
        completed.append([KeyedTable(part, lacking) for part in parts] if lacking else parts)
    return completed


def _needs_tasks(file: File, most_bytes: int) -> bool:
    splittable = (".csv", ".tsv", ".txt", ".dat", *json_lines.SUFFIXES)
    return file.size > 2 * most_bytes and file.suffix in splittable


def _cut_file(
    dialect: Dialect,
    expected: tuple[str, ...],
    most_bytes: int,
    label: str | None,
    executor: Executor,
    entry: tuple[File, Keys],
) -> list[Table]:
    return open_file(*entry, dialect, expected, executor).partitions(executor, most_bytes, label)
