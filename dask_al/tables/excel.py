"""Excel workbooks: one worksheet as a table, and rows as a new workbook."""

import datetime as dt
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from decimal import Decimal
from itertools import islice
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import column_index_from_string

from dask_al.core.classes import as_text
from dask_al.core.errors import InputError, listed
from dask_al.core.progress import notes
from dask_al.storage.user_files import File
from dask_al.tables.cells import batches_of
from dask_al.tables.header import Line, find_header_line, line_with
from dask_al.tables.table import Batch, Table
from dask_al.tables.typed import reading

MOST_ROWS = 2**20  # of a worksheet
_LONGEST_CELL = 32_767
_HEAD_ROWS = 1000
_MERGED_DOWN = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)(\d+):\1(\d+)["']""")


class ExcelTable(Table):
    """The first visible worksheet with rows and the `expected` columns, or else with any cell."""

    may_have_footnotes = True

    def __init__(self, file: File, expected: tuple[str, ...]) -> None:
        self._file = file
        with _workbook(file) as book:
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            heads = {sheet.title: lines for sheet in sheets if (lines := _head(sheet))}
        if not heads:
            raise InputError(f"{file} is empty.")
        fitting = [
            title
            for title, lines in heads.items()
            if len(lines) > 1  # or it is a cover
            and (not expected or line_with(lines, expected) is not None)
        ]
        self._title = (fitting or list(heads))[0]
        if others := [title for title in (fitting if expected else heads) if title != self._title]:
            notes.warning(
                f"{file}: only the worksheet {self._title!r} is read, not {listed(others)}."
            )
        lines = heads[self._title]
        index = find_header_line(str(file), lines, expected)
        for title in lines[:index]:
            notes.info(f"{file}: row {title.first} stands above the header and is left out.")
        self._header_row = lines[index].first
        super().__init__(str(file), lines[index].cells)

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        return batches_of(self, columns, self._rows([self.columns.index(c) for c in columns]))

    def place(self, record: int) -> str:
        return f"{self.name}, row {record}"

    def _rows(self, positions: list[int]) -> Iterator[tuple[int, list[str]]]:
        first, width = self._header_row + 1, len(self.columns)
        with _workbook(self._file) as book, _workbook(self._file, values=False) as formulas:
            # This second reading advances only as far as blank cells need it to.
            with_formulas = enumerate(_cells(formulas[self._title], first), first)
            merges, merged = _merged_down(book[self._title]), dict[int, tuple[int, str]]()
            for number, row in enumerate(_cells(book[self._title], first), first):
                wanted = [at for at in positions if at < len(row)]
                if any(_is_blank(row[at]) for at in wanted):
                    written = next(cells for at, cells in with_formulas if at == number)
                    self._require_values(number, [(row[at], written[at]) for at in wanted])
                self._require_no_error(number, [row[at] for at in wanted])
                cells = [_as_text(cell.value) for cell in row] + [""] * (width - len(row))
                if any(cells[width:]):
                    raise InputError(f"{self.place(number)}: a cell lies beyond the header's end.")
                merged |= {
                    at: (last, cells[at]) for at, last in merges.get(number, ()) if at < width
                }
                if any(cells):
                    for at, (last, text) in merged.items():
                        cells[at] = text if number <= last else cells[at]
                    yield number, [cells[at] for at in positions]

    def _require_values(self, number: int, pairs: list[tuple[Any, Any]]) -> None:
        for cell, written in pairs:
            if _is_blank(cell) and written.data_type == "f":
                raise InputError(
                    f"{self.place(number)}: the formula in {written.coordinate} has no stored "
                    "value. Open the workbook in a spreadsheet program, and save it."
                )

    def _require_no_error(self, number: int, cells: list[Any]) -> None:
        for cell in cells:
            if cell.data_type == "e" and cell.value != "#N/A":  # that one means missing
                raise InputError(
                    f"{self.place(number)}: {cell.coordinate} holds the error {cell.value}. Fix or "
                    "empty that cell."
                )


def write_workbook(file: BinaryIO, header: list[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write one worksheet. Text is stored as text, so it neither runs nor turns into a number."""
    book = openpyxl.Workbook(write_only=True)
    book.properties.creator = "dask-al"
    sheet = book.create_sheet("dask-al")
    sheet.freeze_panes = "A2"

    def cell_for(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = ILLEGAL_CHARACTERS_RE.sub("\ufffd", value)[:_LONGEST_CELL]
        cell = WriteOnlyCell(sheet, text or None)
        cell.data_type, cell.number_format = "s", "@"  # so a label typed as 007 stays 007
        return cell

    sheet.append(list(map(cell_for, header)))
    for count, row in enumerate(rows, 2):
        if count > MOST_ROWS:
            sheet.close()
            raise InputError(f"A worksheet holds {MOST_ROWS:,} rows. Write CSV or Parquet.")
        sheet.append(list(map(cell_for, row)))
    book.save(file)


@contextmanager
def _workbook(file: File, values: bool = True) -> Iterator[Any]:
    kind = "an Excel workbook"
    with reading(file, kind), ExitStack() as stack:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about styles and extensions, which do not matter
                data = stack.enter_context(file.open())
                book = openpyxl.load_workbook(data, read_only=True, data_only=values)
            yield stack.enter_context(closing(book))
        except (zipfile.BadZipFile, KeyError, SyntaxError) as error:  # the last is for bad XML
            raise InputError(f"Cannot read {file} as {kind}: {error}") from None


def _cells(sheet: Any, first: int) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs record a wrong size
    yield from sheet.iter_rows(min_row=first)


def _merged_down(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """For each row, the position and the last row of the cells that are merged down from it."""
    merges, tail = defaultdict[int, list[tuple[int, int]]](list), b""
    with sheet._get_source() as source:  # openpyxl reads them only if it holds the whole sheet
        while block := source.read(2**20):
            for letters, first, last in _MERGED_DOWN.findall(tail + block):
                position = column_index_from_string(letters.decode()) - 1
                merges[int(first)].append((position, int(last)))
            tail = block[-64:]
    return dict(merges)


def _head(sheet: Any) -> list[Line]:
    rows = [[_as_text(cell.value) for cell in row] for row in islice(_cells(sheet, 1), _HEAD_ROWS)]
    width = max((at for row in rows for at, cell in enumerate(row, 1) if cell), default=0)
    padded = ([*row, *[""] * width][:width] for row in rows)
    return [Line(row, [], at, at, 0) for at, row in enumerate(padded, 1) if any(row)]


def _is_blank(cell: Any) -> bool:
    """Whether a cell has no value. A formula whose value is empty text has another type."""
    return cell.value is None and cell.data_type == "n"


def _as_text(value: Any) -> str:
    if isinstance(value, float) and 1e16 <= abs(value) < 1e30:  # a long id, without an exponent
        return f"{Decimal(repr(value)):f}"
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        return value.date().isoformat()
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value) - dt.datetime.min
    return as_text(value / dt.timedelta(days=1) if isinstance(value, dt.timedelta) else value)
