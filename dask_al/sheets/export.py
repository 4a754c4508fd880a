"""Writes scores, predictions and labels in pieces: to a file, Parquet parts or a data frame."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import PurePosixPath
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from dask_al.core.arrays import Ints
from dask_al.core.classes import MISSING_MARKERS
from dask_al.core.errors import InputError
from dask_al.sheets.earlier_tables import EarlierTables
from dask_al.sheets.formulas import FORMULA, csv_line, escaped
from dask_al.storage import open_folder
from dask_al.storage.folder import PathLike, is_s3, local_path
from dask_al.storage.output_files import output_file, write_all
from dask_al.storage.output_parts import OutputParts

Destination = PathLike | BinaryIO | None
Columns = Mapping[str, Any]
Prepare = Callable[[int, Columns], Any]

_WORKSHEET_ROWS = 2**20

# Without quotes, a class such as NA would not be read back as one.
_NEEDS_QUOTES = rf"[^\w.:+ -]|^[+-]|^({'|'.join(map(re.escape, MISSING_MARKERS))})$"


class Output(NamedTuple):
    """Where a table goes, a piece at a time.

    Tasks call `prepare` with the number of a piece's first row and its columns. The client passes
    the results to `write`, in order. That returns the data frame, if there is no destination.
    """

    prepare: Prepare
    write: Callable[[Iterable[Any]], Any]
    is_written_by_tasks: bool = False
    is_workbook: bool = False

    def require_room_for(self, rows: int) -> None:
        if self.is_workbook and rows >= _WORKSHEET_ROWS:
            raise InputError(
                f"A worksheet holds {_WORKSHEET_ROWS:,} rows with its header, and these are "
                f"{rows:,} without it. Write CSV or Parquet."
            )


def text_column(values: range | Sequence[str | None], positions: Ints | None = None) -> pa.Array:
    """The values as a column of text: all, or those at some positions."""
    if positions is None:
        positions = np.arange(len(values))
    if isinstance(values, range):
        return pa.array(np.asarray(positions) + values.start).cast(pa.string())
    return pa.array(values, pa.string()).take(positions)


def open_output(out: Destination, earlier: EarlierTables, force: bool) -> Output:
    """Check a destination. A file appears there only once it is complete."""
    if out is None:
        return Output(_as_table, lambda tables: pa.concat_tables(tables).to_pandas())
    if isinstance(out, io.TextIOBase):
        raise InputError("Give a path, or a file that is open in binary mode.")
    if not isinstance(out, str | os.PathLike):
        return Output(partial(_as_csv, ","), partial(_write_csv, out))
    if os.fspath(out).endswith("/"):
        (parts := OutputParts(open_folder(out), force)).check(earlier.include)
        finish = partial(parts.write, earlier.include)
        return Output(partial(_write_part, parts), finish, is_written_by_tasks=True)
    formats: dict[str, tuple[Prepare, Callable[[BinaryIO, Iterable[Any]], None]]] = {
        ".csv": (partial(_as_csv, ","), _write_csv),
        ".tsv": (partial(_as_csv, "\t"), _write_csv),
        ".parquet": (_as_table, _write_parquet),
        ".xlsx": (_as_table, _write_excel),
    }
    if (suffix := PurePosixPath(out).suffix.lower()) not in formats:
        raise InputError(
            f"Cannot tell the format of {out}. End its name in .csv, .tsv, .parquet or .xlsx, or "
            "in / for a folder of Parquet files."
        )
    (target := output_file(out, earlier.include, force)).check()

    def write(pieces: Iterable[Any]) -> None:
        with target.open() as file:
            formats[suffix][1](file, pieces)

    return Output(formats[suffix][0], write, is_workbook=suffix == ".xlsx")


def require_other_file(source: Any, out: Any, force: bool) -> None:
    if not force and _same_file(source, out):
        raise InputError(
            f"The predictions would replace their source, {out}. Name another file, or replace it "
            "with --force."
        )


def _same_file(one: Any, other: Any) -> bool:
    places = [os.fspath(place) for place in (one, other) if isinstance(place, str | os.PathLike)]
    if len(places) < 2 or any(map(is_s3, places)):
        return len(places) == 2 and places[0].rstrip("/") == places[1].rstrip("/")
    paths = [local_path(place) for place in places]
    return all(path.exists() for path in paths) and paths[0].samefile(paths[1])


def _as_table(first_row: int, columns: Columns) -> pa.Table:
    return pa.table(columns)


def _write_part(parts: OutputParts, first_row: int, columns: Columns) -> str:
    _write_parquet(data := io.BytesIO(), [pa.table(columns)])
    return parts.write_part(first_row, data.getvalue())


def _write_parquet(file: BinaryIO, pieces: Iterable[pa.Table]) -> None:
    first, tables = _peeked(pieces)
    with pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=["prediction"]) as writer:
        for table in tables:
            writer.write_table(table)


def _write_excel(file: BinaryIO, pieces: Iterable[pa.Table]) -> None:
    from dask_al.tables.excel import write_workbook  # slow to import

    first, tables = _peeked(pieces)
    rows = (list(row.values()) for table in tables for row in table.to_pylist())
    write_workbook(file, first.column_names, rows)


def _write_csv(file: BinaryIO, pieces: Iterable[tuple[bytes, bytes]]) -> None:
    (header, _), texts = _peeked(pieces)
    write_all(file, header)
    for _, lines in texts:
        write_all(file, lines)


def _peeked(pieces: Iterable[Any]) -> tuple[Any, Iterator[Any]]:
    first = next(rest := iter(pieces))
    return first, chain([first], rest)


def _as_csv(separator: str, first_row: int, columns: Columns) -> tuple[bytes, bytes]:
    """The header, and the lines below it."""
    table = pa.table(columns)
    quoting = "none"  # Arrow's other styles quote every piece of text
    for index, column in enumerate(table.columns):
        if column.type == pa.string() and _any_matches(column, _NEEDS_QUOTES):
            quoting = "needed"
            table = table.set_column(index, table.field(index), _escaped(column))
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style=quoting
    )
    pyarrow.csv.write_csv(table, text := io.BytesIO(), options)
    return csv_line(table.column_names, separator).encode(), text.getvalue()


def _any_matches(column: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def _escaped(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if not _any_matches(column, FORMULA):
        return column
    coded = column.combine_chunks().dictionary_encode()  # a class is escaped once, not in each row
    texts = [escaped(text) for text in coded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(coded.indices)
