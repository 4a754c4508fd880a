"""CSV and TSV files, plain or gzipped. Every cell is read as text, so that `007` stays `007`."""

import codecs
import csv
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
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
from dask_al.store.tables.header import find_header
from dask_al.store.tables.table import Batch, Dialect, Table

_HEAD_BYTES = 2**20


class DelimitedTable(Table):
    def __init__(self, path: Path, dialect: Dialect, expected: tuple[str, ...]) -> None:
        self._path, self.name = path, str(path)
        self._quotes_checked = False
        with self._explaining_errors(), pa.input_stream(path) as stream:
            head = stream.read(_HEAD_BYTES)
        # json's detector goes by the byte-order mark and never guesses a code page.
        self._encoding = codecs.lookup(dialect.encoding or json.detect_encoding(head)).name
        text = head.decode(self._encoding, errors="replace").removeprefix("\ufeff")
        self._header = find_header(self.name, text, dialect.separator, expected)
        if not expected and "\ufffd" in "".join(self._header.line.cells):
            raise self._wrong_encoding()
        for title in self._header.titles:
            notes.info(f"{path}: line {title.number} stands above the header and is left out.")
        super().__init__(self.name, self._header.line.cells)
        self.separator = self._header.separator

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        if not self._header.has_rows:
            return
        start = 0
        with self._explaining_errors(), self._reader() as reader:
            for data in reader:
                if not self._quotes_checked and any(map(_has_line_break, data.columns)):
                    # Arrow lets an unclosed quote swallow the rows after it.
                    self._require_well_formed(strict=True)
                    self._quotes_checked = True
                    notes.info(f"{self.name}: some quoted cells span several lines.")
                records = np.arange(start, start + len(data))
                start += len(data)
                filled = _filled_rows(data)
                if not filled.all():
                    data, records = data.filter(filled), records[filled]
                if len(data):
                    yield Batch(self, self._decoded(data.select(columns)), records)

    def place(self, record: int) -> str:
        """Arrow does not count lines, so this reads the file again. Only errors need it."""
        whole = (line for line, cells in self._records() if len(cells) == len(self.columns))
        line = next(islice(whole, record, None), None)
        return f"{self.name}, line {line}" if line else super().place(record)

    def _reader(self) -> Any:
        separator = self._header.separator
        return pyarrow.csv.open_csv(
            self._path,
            pyarrow.csv.ReadOptions(
                encoding="utf8" if self._encoding.startswith("utf-8") else self._encoding,
                skip_rows=self._header.line.number,
                column_names=self.columns,
                block_size=min(max(2**20, 2**14 * len(self.columns)), 2**24),
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: (
                    "error" if row.text.strip(separator + ' \t"') else "skip"
                ),
            ),
            # As bytes, so that a column nobody needs cannot fail on its encoding.
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(self.columns, pa.binary())),
        )

    def _decoded(self, data: pa.RecordBatch) -> pa.RecordBatch:
        try:
            return data.cast(pa.schema([(name, pa.string()) for name in data.column_names]))
        except pa.ArrowInvalid:
            raise self._wrong_encoding() from None

    def _records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """The records below the header, each with the number of its first line."""
        stream = pa.input_stream(self._path)
        with io.TextIOWrapper(stream, self._encoding, errors="replace", newline="") as text:
            line = self._header.line.number
            below = islice(text, line, None)
            reader = csv.reader(below, delimiter=self._header.separator, strict=strict)
            try:
                for cells in reader:
                    yield line + 1, cells
                    line = self._header.line.number + reader.line_num
            except csv.Error as error:
                raise InputError(
                    f"{self.name}, line {line + 1}: is a quote left open? ({error})"
                ) from None

    def _require_well_formed(self, strict: bool) -> None:
        for line, cells in self._records(strict):
            if len(cells) != len(self.columns) and "".join(cells).strip():
                raise InputError(
                    f"{self.name}, line {line}: found {counted(len(cells), 'cell')} "
                    f"({listed([cell[:30] for cell in cells], 4)}), but the header has "
                    f"{len(self.columns)}. Mend or delete that line, or name the --separator."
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
            self._require_well_formed(strict=False)
            raise InputError(f"Cannot read {self.name} as CSV: {error}") from error
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error}") from error


def _has_line_break(column: pa.Array) -> bool:
    data = bytes(column.buffers()[2] or b"")
    return b"\n" in data or b"\r" in data


def _filled_rows(data: pa.RecordBatch) -> Mask:
    filled = np.zeros(len(data), bool)
    for column in data.columns:
        trimmed = pc.ascii_trim_whitespace(column.view(pa.string()))
        filled |= pc.binary_length(trimmed).to_numpy() > 0
        if filled.all():
            break
    return filled
