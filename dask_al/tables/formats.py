"""The table of the file formats that a source may have. A format is one class and one line."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dask_al.core.errors import InputError
from dask_al.storage.user_files import File
from dask_al.tables.arrays import NpyTable
from dask_al.tables.csv.delimited import DelimitedTable
from dask_al.tables.json_lines import JsonLinesTable
from dask_al.tables.parquet import ParquetTable
from dask_al.tables.table import FileOptions, Table
from dask_al.tables.text_file import suffix_of
from dask_al.tables.typed import reading


class Format(NamedTuple):
    """A file format. `read` is its `Table` class, or a function if a file holds several tables."""

    name: str
    suffixes: tuple[str, ...]
    read: Callable[[File, FileOptions], Table | Sequence[Table]]
    is_text: bool = False  # whether tasks must scan a large file to cut it into partitions


def _worksheets(file: File, options: FileOptions) -> Sequence[Table]:
    from dask_al.tables.excel import worksheet_tables  # slow to import

    return worksheet_tables(file, options)


FORMATS = [
    PARQUET := Format("Parquet", (".parquet", ".pq"), ParquetTable),
    CSV := Format("CSV", (".csv", ".tsv"), DelimitedTable, is_text=True),
    Format("JSON Lines", (".jsonl", ".ndjson", ".json"), JsonLinesTable, is_text=True),
    Format("Excel", (".xlsx", ".xlsm"), _worksheets),
    Format("NumPy", (".npy",), NpyTable),
]
_UNREADABLE = (".xls", ".ods", ".npz", ".zip", ".feather", ".pkl")  # and not to be taken for CSV
_PARQUET_MAGIC = b"PAR1"


def named_format(file: File) -> Format | None:
    """The format that a file's suffix names, if any."""
    suffix = suffix_of(file)
    return next((one for one in FORMATS if suffix in one.suffixes), None)


def format_of(file: File) -> Format:
    """The format in which to read a file. It is CSV unless its name or its bytes say otherwise."""
    found = PARQUET if is_parquet(file) else named_format(file)
    if found is None and (suffix := suffix_of(file)) in _UNREADABLE:
        raise InputError(f"Cannot read {suffix} files such as {file}. Save it as CSV or Parquet.")
    return found or CSV


def is_parquet(file: File) -> bool:
    """Whether a file is Parquet, judged by its suffix or else by its first and last bytes."""
    if file.suffix in PARQUET.suffixes:
        return True
    with reading(file, "a table"):
        start = file.read(0, 5)
        # A truncated file lacks the closing bytes, but its first page header tells it from text.
        return start[:4] == _PARQUET_MAGIC and (
            start[4:] == b"\x15" or file.read(file.size - 4, file.size) == _PARQUET_MAGIC
        )
