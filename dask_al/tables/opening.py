"""Chooses the reader for a user's table."""

import os
from typing import Any

from dask_al.core.errors import InputError
from dask_al.core.executor import IN_TURN, Executor
from dask_al.storage import open_folder
from dask_al.storage.user_files import File, find_file, find_files
from dask_al.tables import json_lines
from dask_al.tables.arrays import ArrayTable
from dask_al.tables.delimited import DelimitedTable
from dask_al.tables.folders import JoinedTable, KeyedTable, Keys, table_files
from dask_al.tables.frames import frame_table
from dask_al.tables.parquet import ParquetTable, is_parquet
from dask_al.tables.table import Dialect, Table
from dask_al.tables.table_formats import warn_if_in_a_table
from dask_al.tables.text_file import suffix_of
from dask_al.tables.typed import reading

_UNREADABLE = (".xls", ".ods", ".npz", ".zip", ".feather", ".pkl")
_ZARR_METADATA = ("zarr.json", ".zarray", ".zgroup")

Found = Table | list[tuple[File, Keys]]


def find_source(source: Any) -> Found:
    """A frame or an array as a table, or the files at a path, a URL or a glob. None is read yet."""
    if not isinstance(source, str | os.PathLike):
        is_frame = hasattr(source, "columns") and not hasattr(source, "dims")
        return frame_table(source) if is_frame else ArrayTable.of(source)
    with reading(source, "a table"):
        if file := find_file(source):
            if file.size and is_parquet(file):
                warn_if_in_a_table(file)
            return [(file, {})]
        place = os.fspath(source).rstrip("/") or "/"
        if "*" not in place and "?" not in place:
            folder = open_folder(place)
            if any(folder.read(name) is not None for name in _ZARR_METADATA):
                return ArrayTable.from_zarr(place)
        return table_files(place, find_files(place))


def open_file(
    file: File,
    keys: Keys,
    dialect: Dialect,
    expected: tuple[str, ...] = (),
    executor: Executor = IN_TURN,
) -> Table:
    table: Table
    suffix = suffix_of(file)
    if file.size == 0:
        raise InputError(f"{file} is empty.")
    if is_parquet(file):
        table = ParquetTable(file)
    elif suffix in _UNREADABLE:
        raise InputError(f"Cannot read {suffix} files such as {file}. Save it as CSV or Parquet.")
    elif suffix in json_lines.SUFFIXES:
        table = json_lines.JsonLinesTable(file, dialect, executor)
    elif suffix in (".xlsx", ".xlsm"):
        from dask_al.tables.excel import ExcelTable  # slow to import

        table = ExcelTable(file, expected)
    elif suffix == ".npy":
        table = ArrayTable.from_npy(file)
    else:
        table = DelimitedTable(file, dialect, expected)
    return KeyedTable(table, keys) if keys else table


def open_table(source: Any, dialect: Dialect, expected: tuple[str, ...] = ()) -> Table:
    """Open a source to be read in this process, such as a file of labels or costs.

    `expected` lists column names that help to find the header of a text file or a worksheet.
    """
    found = find_source(source)
    if isinstance(found, Table):
        return found
    tables = [open_file(file, keys, dialect, expected) for file, keys in found]
    return tables[0] if len(tables) == 1 else JoinedTable(str(source), tables)
