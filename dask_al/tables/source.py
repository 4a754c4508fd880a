"""The sources of an ingest or a prediction, cut into partitions that tasks read on their own."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, groupby, pairwise
from typing import Any

from dask_al.core.errors import InputError
from dask_al.core.executor import IN_TURN, Executor
from dask_al.storage.user_files import File
from dask_al.tables.folders import KeyedTable, SourceFile, require_same_columns
from dask_al.tables.formats import PARQUET, format_of, named_format
from dask_al.tables.opening import find_sources, open_file
from dask_al.tables.small_files import SmallFiles
from dask_al.tables.table import MOST_PARTITION_BYTES, Dialect, FileOptions, Table
from dask_al.tables.text_file import COMPRESSIONS

_LEAST_PARTITION_BYTES = 2**22
_PARTITIONS = 16  # of a source that is neither small nor large
_SMALL_FILE_BYTES = 2**16
_MANY_FILES = 64  # a longer run of small files is joined into partitions of this many


@dataclass(frozen=True)
class Partitions:
    """The partitions of some tables, in the order of their rows.

    A table is a file, a frame, an array or a folder of Parquet files.
    """

    parts: list[Table]
    tables: list[range]  # the numbers of each table's partitions

    @classmethod
    def of(cls, tables: list[list[Table]]) -> "Partitions":
        edges = accumulate(map(len, tables), initial=0)
        return cls(list(chain(*tables)), [range(*pair) for pair in pairwise(edges)])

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
        self._found = find_sources(given)
        self._objects = [found for found in self._found if isinstance(found, Table)]
        self._entries = [e for found in self._found if not isinstance(found, Table) for e in found]

    @property
    def files(self) -> list[File]:
        """The files that a worker must be able to read."""
        own = (table.file for table in self._objects if table.file)
        return [*(entry.file for entry in self._entries), *own]

    @property
    def is_in_memory(self) -> bool:
        return any(table.is_in_memory for table in self._objects)

    def partitions(
        self, executor: Executor, label: str | None = None, columns: Collection[str] = ()
    ) -> Partitions:
        """Cut the sources into partitions, which are the same with any executor.

        `columns` names a pool's columns. A JSON Lines file that lacks one gets it as a blank one.
        """
        size = sum(e.file.size for e in self._entries) + sum(t.nbytes for t in self._objects)
        most_bytes = min(max(size // _PARTITIONS, _LEAST_PARTITION_BYTES), MOST_PARTITION_BYTES)
        cut = partial(_cut_file, self.dialect, most_bytes, label)
        # A task opens and cuts each file, except that cutting a large text file takes many tasks.
        small = [entry for entry in self._entries if not _needs_tasks(entry.file, most_bytes)]
        in_tasks = iter(executor.map("Opening", partial(cut, IN_TURN), small))
        tables, is_small = [], []
        for found in self._found:
            if isinstance(found, Table):
                tables.append(found.partitions(executor, most_bytes, label))
                is_small.append(False)
                continue
            files = [
                cut(executor, entry) if _needs_tasks(entry.file, most_bytes) else next(in_tasks)
                for entry in found
            ]
            flags = [_is_small(entry.file) for entry in found]
            if len(files) > 1 and all(p[0].is_parquet and not p[0].is_sparse for p in files):
                require_same_columns([parts[0] for parts in files])
                files = [[part for parts in _joined(files, flags) for part in parts]]
                flags = [False]
            tables += files
            is_small += flags
        return Partitions.of(list(_joined(_with_all_sparse_columns(tables, columns), is_small)))


def _is_small(file: File) -> bool:
    """Whether a file may share a partition. A compressed one may hold many rows."""
    found = named_format(file)
    is_plain = found and (found.is_text or found == PARQUET) and file.suffix not in COMPRESSIONS
    return bool(is_plain) and file.size <= _SMALL_FILE_BYTES


def _joined(tables: list[list[Table]], is_small: list[bool]) -> Iterator[list[Table]]:
    """The tables, in which many consecutive small files with the same columns are joined."""

    def form(pair: tuple[list[Table], bool]) -> object:
        (first, *others), small = pair
        return small and not others and (first.columns, first.separator, first.is_parquet)

    for key, pairs in groupby(zip(tables, is_small, strict=True), form):
        run = [parts for parts, _ in pairs]
        if not key or len(run) <= _MANY_FILES:
            yield from run
            continue
        for start in range(0, len(run), _MANY_FILES):
            yield [SmallFiles([parts[0] for parts in run[start : start + _MANY_FILES]])]


def _with_all_sparse_columns(tables: list[list[Table]], own: Collection[str]) -> list[list[Table]]:
    """The tables, in which each sparse one gets the columns of the other sparse ones, as blanks.

    They get the pool's `own` columns too, unless a file has a column that the pool lacks. That may
    be a misspelling, so the missing column must then be reported.
    """
    sparse = [first for first, *_ in tables if first.is_sparse]
    names = {name.casefold(): name for table in sparse for name in table.columns}
    optional = {name.casefold() for table in sparse for name in table.optional}
    if names.keys() - optional <= {name.casefold() for name in own}:
        names = {name.casefold(): name for name in sorted(own)} | names
    spellings = dict.fromkeys([*(n for table in sparse for n in table.columns), *names.values()])
    completed: list[list[Table]] = []
    for parts in tables:
        first = parts[0]
        lacking = {name: "" for name in spellings if first.is_sparse and not first.find(name)}
        completed.append([KeyedTable(part, lacking) for part in parts] if lacking else parts)
    return completed


def _needs_tasks(file: File, most_bytes: int) -> bool:
    is_large = file.size > 2 * most_bytes
    return is_large and file.suffix not in COMPRESSIONS and format_of(file).is_text


def _cut_file(
    dialect: Dialect, most_bytes: int, label: str | None, executor: Executor, source: SourceFile
) -> list[Table]:
    (table,) = open_file(source, FileOptions(dialect, executor=executor))
    return table.partitions(executor, most_bytes, label)
