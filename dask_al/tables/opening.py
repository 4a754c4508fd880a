"""Finds the files of a user's sources, and opens them as tables."""

import os
import re
from typing import Any

from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.storage import open_folder
from dask_al.storage.user_files import find_file, find_files
from dask_al.tables.arrays import ArrayTable
from dask_al.tables.folders import (
    JoinedTable,
    KeyedTable,
    SourceFile,
    require_readable,
    table_files,
)
from dask_al.tables.formats import format_of, is_parquet
from dask_al.tables.frames import frame_table
from dask_al.tables.managed_tables import ManagedTables
from dask_al.tables.table import Dialect, FileOptions, Table
from dask_al.tables.typed import reading

_BOOKKEEPING = re.compile(
    r"(^|/)_(SUCCESS|delta_log|(common_)?metadata|(started|committed)_\d+)/?$"
)
_ZARR_METADATA = ("zarr.json", ".zarray", ".zgroup")

Found = Table | list[SourceFile]


def find_sources(sources: list[Any], any_format: bool = False) -> list[Found]:
    """For each source, its table if it is a frame or an array, and else its files, still unread."""
    managed, is_alone = ManagedTables(), len(sources) == 1
    # A shell's `table/*` also names what Spark and Delta keep beside the data.
    sources = [one for one in sources if is_alone or not _is_bookkeeping(one)] or sources
    found = [_found(source, managed, any_format, is_alone) for source in sources]
    files = [file for some in found if not isinstance(some, Table) for file in some]
    names = {name for file in files for name in file.hidden}
    values = {name: {file.hidden.get(name) for file in files} for name in names}
    varying = {name for name, own in values.items() if len(own) > 1 and None not in own}
    return [
        some if isinstance(some, Table) else [file.showing(varying) for file in some]
        for some in found
    ]


def _is_bookkeeping(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and bool(_BOOKKEEPING.search(os.fspath(source)))


def _found(source: Any, managed: ManagedTables, any_format: bool, is_alone: bool) -> Found:
    if not isinstance(source, str | os.PathLike):
        is_frame = hasattr(source, "columns") and not hasattr(source, "dims")
        return frame_table(source) if is_frame else ArrayTable.of(source)
    with reading(source, "a table"):
        if file := find_file(source):
            tables = managed.around(file.folder) if file.size and is_parquet(file) else []
            if not is_alone:  # as from a glob that the shell has expanded
                require_readable(tables)
            for table in tables:
                if table.problem:
                    notes.warning(f"{file} belongs to {table}. {table.explanation}")
            return [SourceFile.at(file, "", tables)]
        place = os.fspath(source).rstrip("/") or "/"
        if "*" not in place and "?" not in place:
            folder = open_folder(place)
            if any(folder.read(name) is not None for name in _ZARR_METADATA):
                return ArrayTable.from_zarr(place)
        return table_files(place, find_files(place), managed, any_format)


def open_file(source: SourceFile, options: FileOptions) -> list[Table]:
    """The table in a file, or all of them if the options allow several."""
    if source.file.size == 0:
        raise InputError(f"{source.file} is empty.")
    found = format_of(source.file).read(source.file, options)
    return [_keyed(table, source) for table in ([found] if isinstance(found, Table) else found)]


def _keyed(table: Table, source: SourceFile) -> Table:
    table.is_sparse |= source.is_managed
    if not (source.keys or source.optional or source.hidden):
        return table
    optional = source.optional.keys() - source.keys.keys()
    return KeyedTable(table, source.optional | source.keys, optional, source.hidden)


def open_table(source: Any, dialect: Dialect, expected: tuple[str, ...] = ()) -> Table:
    """Open a source to be read in this process, such as a file of labels or costs.

    `expected` lists column names that help to find the header of a text file or a worksheet.
    """
    (found,) = find_sources([source])
    if isinstance(found, Table):
        return found
    # Optional keys are left out, since more columns would change the data of a stored job.
    files = (one if one.is_managed else one._replace(optional={}) for one in found)
    tables = [table for file in files for table in open_file(file, FileOptions(dialect, expected))]
    return tables[0] if len(tables) == 1 else JoinedTable(str(source), tables)
