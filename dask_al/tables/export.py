"""Writes scores, predictions and labels as they arrive, to CSV, Parquet or a data frame."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from dask_al.core.arrays import Ints
from dask_al.core.errors import InputError
from dask_al.storage.folder import PathLike, local_path
from dask_al.storage.output_files import OutputFile, write_all
from dask_al.tables.earlier_tables import EarlierTables
from dask_al.tables.formulas import FORMULA, csv_line, escaped

Destination = PathLike | BinaryIO | None


def text_column(values: range | Sequence[str], positions: Ints | None = None) -> pa.Array:
    """The values as a column of text: all, or those at some positions."""
    if positions is None:
        positions = np.arange(len(values))
    if isinstance(values, range):
        return pa.array(np.asarray(positions) + values.start).cast(pa.string())
    return pa.array(values, pa.string()).take(positions)


def table_file(out: PathLike, earlier: EarlierTables, force: bool) -> OutputFile:
    """The output file for a table. Its suffix must name a supported format."""
    path = local_path(out)
    if path.suffix.lower() not in (".csv", ".tsv", ".parquet"):
        raise InputError(
            f"Cannot tell the format of {path}. End its name in .csv, .tsv or .parquet."
        )
    return OutputFile(path, earlier.include, force)


def export(
    pieces: Iterable[Mapping[str, Any]], out: Destination, earlier: EarlierTables, force: bool
) -> Any:
    """Write `pieces`, one or more mappings of columns, as one table.

    With no destination, return a data frame instead. A file appears only once it is complete.
    """
    tables = (pa.table(piece) for piece in pieces)
    if out is None:
        return pa.concat_tables(tables).to_pandas()
    if isinstance(out, io.TextIOBase):
        raise InputError("Give a path, or a file that is open in binary mode.")
    if not isinstance(out, str | os.PathLike):
        return _write_csv(tables, out, ",")
    output = table_file(out, earlier, force)
    suffix = output.path.suffix.lower()
    with output.open() as file:
        if suffix == ".parquet":
            _write_parquet(tables, file)
        else:
            _write_csv(tables, file, "\t" if suffix == ".tsv" else ",")
    return None


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=["prediction"]) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_csv(tables: Iterator[pa.Table], file: BinaryIO, separator: str) -> None:
    first = next(tables)
    write_all(file, csv_line(first.column_names, separator).encode())
    for table in chain([first], tables):
        quoting = "none"  # Arrow's other styles quote every piece of text
        for index, column in enumerate(table.columns):
            if column.type == pa.string() and _any_matches(column, r"[^\w.:+ -]|^[+-]"):
                quoting = "needed"
                table = table.set_column(index, table.field(index), _escaped(column))
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style=quoting
        )
        text = io.BytesIO()  # Arrow would not notice a partial write to `file`
        pyarrow.csv.write_csv(table, text, options)
        write_all(file, text.getvalue())


def _any_matches(column: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def _escaped(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if not _any_matches(column, FORMULA):
        return column
    coded = column.combine_chunks().dictionary_encode()  # a class is escaped once, not in each row
    texts = [escaped(text) for text in coded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(coded.indices)
