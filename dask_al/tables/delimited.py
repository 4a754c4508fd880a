"""CSV and TSV files, plain or gzipped. Every cell is read as text, so that `007` stays `007`."""

import codecs
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dask_al.core.arrays import Mask
from dask_al.core.errors import InputError, counted, listed
from dask_al.core.progress import notes
from dask_al.tables.header import find_header
from dask_al.tables.nulls import find_nulls
from dask_al.tables.quotes import choose_splitter
from dask_al.tables.records import MOST_COLUMNS, Record, Splitter, TooLong, unquoted
from dask_al.tables.table import Batch, Dialect, Nulls, Table

_LONGEST_HEADER = 2**21  # characters


class DelimitedTable(Table):
    def __init__(self, path: Path, dialect: Dialect, expected: tuple[str, ...]) -> None:
        self._path = path
        self.name = str(path)
        self._nulls: dict[str, Nulls] = {}
        with self._explaining_errors():
            with pa.input_stream(path) as stream:
                start = stream.read(4)
            # json's detector goes by the byte-order mark and never guesses a code page.
            self._encoding = codecs.lookup(dialect.encoding or json.detect_encoding(start)).name
            # Most codecs leave the byte-order mark in the text.
            self._has_bom = start.decode(self._encoding, "replace").startswith("\ufeff")
            with self._open(newline="") as file:
                head = file.read(_LONGEST_HEADER)
        self._header = find_header(self.name, head, dialect.separator, expected)
        names = self._header.line.cells
        if self._header.line.end == _LONGEST_HEADER or len(names) > MOST_COLUMNS:
            raise InputError(
                f"{self.name}, line {self._header.line.first}: the header passes the limit of "
                f"{_LONGEST_HEADER:,} characters or {MOST_COLUMNS:,} columns. Is a quote left "
                "open?"
            )
        if not expected and "\ufffd" in "".join(names):
            raise self._wrong_encoding()
        for title in self._header.titles:
            notes.info(f"{path}: line {title.last} stands above the header and is left out.")
        super().__init__(self.name, names)
        self.separator = self._header.separator
        self._block_size = min(max(2**20, 2**14 * len(names)), 2**24)
        self._longest_row = 2 * self._block_size
        below_header = head[self._header.line.end :].strip("\r\n")
        self._has_rows = bool(below_header) or len(head) == _LONGEST_HEADER

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        start = 0
        for data in self._read(self.columns):
            records = np.arange(start, start + len(data))
            start += len(data)
            filled = _filled_rows(data)
            if not filled.all():
                data, records = data.filter(filled), records[filled]
            if len(data):
                yield Batch(self, self._decoded(data.select(columns)), records)

    def nulls(self, name: str) -> Nulls:
        column = self.require(name)
        if column not in self._nulls:
            quoted = self._header.line.quoted[self.columns.index(column)]
            needlessly_quoted = quoted and self._header.separator not in column
            self._nulls[column] = find_nulls(partial(self._read_column, column), needlessly_quoted)
        return self._nulls[column]

    def place(self, record: int) -> str:
        """The file and line of a record. This rereads the file, since Arrow counts no lines."""
        whole = (line for line, cells in self._rows() if len(cells) == len(self.columns))
        line = next(islice(whole, record, None), None)
        return f"{self.name}, line {line}" if line else super().place(record)

    @cached_property
    def _splitter(self) -> Splitter:
        """The splitter for this file. Choosing it checks each row's quotes and length."""
        try:
            return choose_splitter(self.name, self._header, self._records)
        except TooLong as error:
            raise InputError(
                f"{self.name}, line {error.record.line}: this line passes the limit of "
                f"{self._longest_row:,} characters. Shorten it, or save the table as Parquet."
            ) from None

    def _read_column(self, column: str, null_values: Sequence[str]) -> Iterator[pa.Array]:
        return (data.column(0) for data in self._read([column], null_values))

    def _read(self, columns: list[str], null_values: Sequence[str] = ()) -> Iterator[Any]:
        with self._explaining_errors():
            splitter = self._splitter  # checks the file before Arrow reads any of it
            header = self._header.line
            if not self._has_rows:
                return
            blank = splitter.separator + ' \t"'
            with pyarrow.csv.open_csv(
                self._path,
                pyarrow.csv.ReadOptions(
                    encoding="utf8" if self._encoding.startswith("utf-8") else self._encoding,
                    skip_rows=header.last,
                    column_names=self.columns,
                    # A block must hold any one row, at up to four bytes a character.
                    block_size=max(self._block_size, 4 * splitter.longest, 4 * header.end),
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=splitter.separator,
                    quote_char='"' if splitter.quoting else False,
                    newlines_in_values=True,
                    invalid_row_handler=lambda row: "error" if row.text.strip(blank) else "skip",
                ),
                pyarrow.csv.ConvertOptions(
                    # As bytes, so that a column nobody needs cannot fail on its encoding.
                    column_types=dict.fromkeys(columns, pa.binary()),
                    include_columns=columns,
                    null_values=null_values,
                    strings_can_be_null=bool(null_values),
                    quoted_strings_can_be_null=False,
                ),
            ) as reader:
                yield from reader

    def _decoded(self, data: pa.RecordBatch) -> pa.RecordBatch:
        try:
            return data.cast(pa.schema([(name, pa.string()) for name in data.column_names]))
        except pa.ArrowInvalid:
            raise self._wrong_encoding() from None

    def _open(self, newline: str | None) -> io.TextIOWrapper:
        file = io.TextIOWrapper(pa.input_stream(self._path), self._encoding, "replace", newline)
        if self._has_bom:
            file.read(1)
        return file

    def _records(self, splitter: Splitter, skip_plain: bool) -> Iterator[Record]:
        """The records of the file, starting with the header."""
        with self._open(newline=None) as file:
            yield from splitter.read(file, self._header.line.first, self._longest_row, skip_plain)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The cells of each record below the header, with the number of its first line."""
        below = islice(self._records(self._splitter, skip_plain=False), 1, None)
        return ((line, self._splitter.cells(text)) for line, text in below)

    def _require_equal_widths(self) -> None:
        for line, cells in self._rows():
            if len(cells) != len(self.columns) and "".join(map(unquoted, cells)).strip():
                shown = listed((unquoted(cell)[:30] for cell in cells), 4)
                quoted = any(cell.startswith('"') for cell in cells)
                raise InputError(
                    f"{self.name}, line {line}: found {counted(len(cells), 'cell')} ({shown}), but "
                    f"the header has {len(self.columns)}. Fix or delete that line, or "
                    + ("look for a stray quote." if quoted else "name the --separator.")
                )

    def _wrong_encoding(self) -> InputError:
        return InputError(
            f"{self.name} is not {self._encoding} text. Save it as UTF-8, or name its encoding, "
            "such as --encoding cp1252 for Excel on Windows."
        )

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise self._wrong_encoding() from None
        except pa.ArrowInvalid as error:
            self._require_equal_widths()
            raise InputError(f"Cannot read {self.name} as CSV: {error}") from error
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error}") from error


def _filled_rows(data: pa.RecordBatch) -> Mask:
    """Which rows have a cell that is not blank."""
    filled = np.zeros(len(data), bool)
    for column in data.columns:
        trimmed = pc.ascii_trim_whitespace(column.view(pa.string()))
        filled |= pc.binary_length(trimmed).to_numpy() > 0
        if filled.all():
            break
    return filled
