"""CSV and TSV files, plain or gzipped. Every cell is read as text, so that `007` stays `007`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dask_al.core.arrays import Mask
from dask_al.core.errors import InputError, StorageError, counted, listed
from dask_al.core.executor import IN_TURN, Executor
from dask_al.core.progress import notes
from dask_al.storage.user_files import File
from dask_al.tables.csv import quotes
from dask_al.tables.csv.blocks import cut
from dask_al.tables.csv.header import find_header
from dask_al.tables.csv.nulls import Markers, find_markers, records_with_text
from dask_al.tables.csv.records import MOST_COLUMNS, Record, Splitter, TooLong, unquoted
from dask_al.tables.table import MOST_PARTITION_BYTES, Batch, FileOptions, Nulls, Table, is_ascii
from dask_al.tables.text_file import BLOCK_BYTES, WHOLE, TextBlock, TextFile, grouped

_LONGEST_HEADER = 2**21  # characters


class _Layout(NamedTuple):
    blocks: list[TextBlock]
    quoting: bool
    longest: int  # an upper bound on the characters of a record


class DelimitedTable(Table):
    may_have_footnotes = True

    def __init__(self, file: File, options: FileOptions) -> None:
        self.name = str(file)
        self._checked: _Layout | None = None
        self._markers: dict[str, Markers] = {}
        self._nulls: dict[str, Nulls] = {}
        with self._explaining_errors():
            self._text = TextFile(file, options.dialect.encoding)
            with self._text.open(WHOLE, newline="") as text:
                head = text.read(_LONGEST_HEADER)
        self._header = find_header(self.name, head, options.dialect.separator, options.expected)
        names = self._header.line.cells
        if self._header.line.end == _LONGEST_HEADER or len(names) > MOST_COLUMNS:
            raise InputError(
                f"{self.name}, line {self._header.line.first}: the header passes the limit of "
                f"{_LONGEST_HEADER:,} characters or {MOST_COLUMNS:,} columns. Is a quote left "
                "open?"
            )
        if not options.expected and "\ufffd" in "".join(names):
            raise self._text.wrong_encoding()
        for title in self._header.titles:
            notes.info(f"{file}: line {title.last} stands above the header and is left out.")
        super().__init__(self.name, names)
        self.separator = self._header.separator
        self._longest_row = 2 * min(max(2**20, 2**14 * len(names)), 2**24)
        below_header = head[self._header.line.end :].strip("\r\n")
        self._has_rows = bool(below_header) or len(head) == _LONGEST_HEADER

    def partitions(self, executor: Executor, most_bytes: int, label: str | None) -> list[Table]:
        layout = self._checked_layout(executor, most_bytes)
        parts = []
        for blocks in grouped(layout.blocks, most_bytes):
            parts.append(part := copy(self))
            part._checked, part._markers, part._nulls = layout._replace(blocks=blocks), {}, {}
        if len(parts) > 1 and label and (column := self.find(label)):
            markers = self._find_markers(parts, column, executor)  # the whole file decides
            for part in parts:
                part._markers[column] = markers
        return [*parts]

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
            markers = self._markers.get(column) or self._find_markers([self], column, IN_TURN)
            quoted = records_with_text(partial(self._read_column, column), markers)
            self._nulls[column] = Nulls(markers.texts, quoted, markers.ambiguous)
        return self._nulls[column]

    def place(self, record: int) -> str:
        """The file and line of a record. This rereads the file, since Arrow counts no lines."""
        whole = (line for line, cells in self._rows() if len(cells) == len(self.columns))
        line = next(islice(whole, record, None), None)
        return f"{self.name}, line {line}" if line else super().place(record)

    @property
    def _layout(self) -> _Layout:
        self._checked = self._checked or self._checked_layout(IN_TURN, MOST_PARTITION_BYTES)
        return self._checked

    def _checked_layout(self, executor: Executor, most_bytes: int) -> _Layout:
        """Cut the file into blocks, and check each row's quotes and length."""
        header = self._header
        with self._explaining_errors():
            cuts = cut(self._text, header, self._longest_row, most_bytes, executor)
            quoting, longest = quotes.check(self.name, header, cuts, self._records, executor)
        return _Layout(cuts.records if quoting else cuts.lines, quoting, longest)

    def _find_markers(
        self, parts: list["DelimitedTable"], column: str, executor: Executor
    ) -> Markers:
        quoted = self._header.line.quoted[self.columns.index(column)]
        readers = [partial(part._read_column, column) for part in parts]
        return find_markers([*readers], quoted and self._header.separator not in column, executor)

    def _read_column(self, column: str, null_values: Sequence[str]) -> Iterator[pa.Array]:
        return (data.column(0) for data in self._read([column], null_values))

    def _read(self, columns: list[str], null_values: Sequence[str] = ()) -> Iterator[Any]:
        layout, header, encoding = self._layout, self._header.line, self._text.encoding
        if not self._has_rows:
            return
        blank = self._header.separator + ' \t"'
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            quote_char='"' if layout.quoting else False,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip(blank) else "skip",
        )
        converting = pyarrow.csv.ConvertOptions(
            # As bytes, so that a column nobody needs cannot fail on its encoding.
            column_types=dict.fromkeys(columns, pa.binary()),
            include_columns=columns,
            null_values=null_values,
            strings_can_be_null=bool(null_values),
            quoted_strings_can_be_null=False,
        )
        for block in layout.blocks:
            length = block.stop - block.start + 1 if block.stop else BLOCK_BYTES
            reading = pyarrow.csv.ReadOptions(
                encoding="utf8" if encoding.startswith("utf-8") else encoding,
                skip_rows=0 if block.start else header.last,
                column_names=self.columns,
                # Arrow's blocks must hold any one row, at up to four bytes a character.
                block_size=max(length, 4 * layout.longest, 4 * header.end),
                use_threads=False,
            )
            with self._explaining_errors(), self._text.stream(block) as stream:
                if block.stop:
                    table = pyarrow.csv.read_csv(stream, reading, parsing, converting)
                    yield from table.to_batches()
                else:
                    with pyarrow.csv.open_csv(stream, reading, parsing, converting) as reader:
                        yield from reader

    def _decoded(self, data: pa.RecordBatch) -> pa.RecordBatch:
        # Checking each cell for UTF-8 is slow, and needless if all the bytes are ASCII.
        columns = (
            cells.view(pa.string()) if is_ascii(cells) else cells.cast(pa.string())
            for cells in data.columns
        )
        try:
            return pa.record_batch(list(columns), data.column_names)
        except pa.ArrowInvalid:
            raise self._text.wrong_encoding() from None

    def _records(self, splitter: Splitter, block: TextBlock, skip_plain: bool) -> Iterator[Record]:
        """The records of a block. Those of the first start with the header."""
        first = block.line if block.start else self._header.line.first
        with self._text.open(block, newline=None) as text:
            for _ in range(first - block.line):
                text.readline(self._longest_row + 1)
            yield from splitter.read(text, first, self._longest_row, skip_plain)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The cells of each record below the header, with the number of its first line."""
        splitter = Splitter(self._header.separator, self._layout.quoting)
        for block in self._layout.blocks:
            for line, text in self._records(splitter, block, skip_plain=False):
                if line != self._header.line.first:
                    yield line, splitter.cells(text)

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

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise self._text.wrong_encoding() from None
        except TooLong as error:
            raise InputError(
                f"{self.name}, line {error.record.line}: this line passes the limit of "
                f"{self._longest_row:,} characters. Shorten it, or save the table as Parquet."
            ) from None
        except pa.ArrowInvalid as error:
            if self._checked:
                self._require_equal_widths()
            raise InputError(f"Cannot read {self.name} as CSV: {error}") from error
        except StorageError:
            raise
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
