"""Chooses the reader for a user's table."""

import os
from typing import Any

from dask_al.core.errors import InputError
from dask_al.storage.folder import local_path
from dask_al.tables.delimited import DelimitedTable
from dask_al.tables.parquet import ParquetTable, is_parquet
from dask_al.tables.partitioned import ParquetFolder
from dask_al.tables.table import Dialect, Table
from dask_al.tables.table_formats import warn_if_in_a_table
from dask_al.tables.typed import ArrayTable, FrameTable

_UNREADABLE = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".npz", ".zip", ".feather", ".pkl")


def open_table(source: Any, dialect: Dialect, expected: tuple[str, ...] = ()) -> Table:
    """Open a path, a data frame or a 2-D array as a table.

    `expected` lists column names that help to find the header line of a text file.
    """
    if not isinstance(source, str | os.PathLike):
        is_frame = hasattr(source, "columns") and not hasattr(source, "dims")
        return FrameTable(source) if is_frame else ArrayTable.of(source)
    path = local_path(source)
    suffix = path.suffix.lower()
    if not path.exists():
        raise InputError(f"The file {path} does not exist.")
    if path.is_dir():
        is_zarr = any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))
        return ArrayTable.from_zarr(path) if is_zarr else ParquetFolder(path)
    if not path.is_file():
        raise InputError(f"{path} is not a regular file. Save it first: it is read more than once.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")
    if is_parquet(path):
        warn_if_in_a_table(path)
        return ParquetTable(path)
    if suffix in _UNREADABLE:
        raise InputError(f"Cannot read {suffix} files such as {path}. Save it as CSV or Parquet.")
    if suffix == ".npy":
        return ArrayTable.from_npy(path)
    return DelimitedTable(path, dialect, expected)
