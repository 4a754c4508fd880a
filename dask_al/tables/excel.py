"""Excel workbooks: one worksheet as a table, and rows as a new workbook."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell import WriteOnlyCell

from dask_al.core.errors import InputError, listed
from dask_al.core.progress import notes
from dask_al.storage.user_files import File
from dask_al.tables.cells import NumberedRows, RowTable
from dask_al.tables.csv.header import Line, find_header_line, line_with
from dask_al.tables.table import FileOptions
from dask_al.tables.worksheets import Workbook, opened

_LONGEST_CELL = 32_767  # UTF-16 units
_HEAD_ROWS = 1000
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


def worksheet_tables(file: File, options: FileOptions) -> list["ExcelTable"]:
    """The first visible worksheet with the expected columns, and any others that have them."""
    expected = options.expected
    with opened(file) as book:
        heads = {title: lines for title in book.visible if (lines := _head(book, title))}
    if not heads:
        raise InputError(f"{file} is empty.")
    fitting = [
        title
        for title, lines in heads.items()
        if len(lines) > 1  # a single line is a cover page
        and (not expected or line_with(lines, expected) is not None)
    ]
    title = (fitting or list(heads))[0]
    first = ExcelTable(file, title, heads[title], expected)
    names = expected or tuple(name for name in first.columns if name not in first.unnamed)
    alike = [other for other in fitting[1:] if expected or _has_just(heads[other], names)]
    if alike and not options.allows_several:
        raise InputError(
            f"{file}: the worksheets {listed([title, *alike])} have the same columns. Put their "
            "rows on one worksheet, or hide those that are not to be read."
        )
    if not expected and not alike and (others := [other for other in heads if other != title]):
        notes.warning(f"{file}: only the worksheet {title!r} is read, not {listed(others)}.")
    tables = [first, *(ExcelTable(file, other, heads[other], names) for other in alike)]
    if alike:
        for table in tables:
            table.name = f"{file}, worksheet {table.title!r}"
    return tables


def _has_just(head: list[Line], names: tuple[str, ...]) -> bool:
    index = line_with(head, names)
    return index is not None and head[index].filled == len(names)


class ExcelTable(RowTable):
    may_have_footnotes = True

    def __init__(self, file: File, title: str, head: list[Line], expected: tuple[str, ...]) -> None:
        self._file, self.title = file, title
        index = find_header_line(str(file), head, expected)
        for line in head[:index]:
            notes.info(f"{file}: row {line.first} stands above the header and is left out.")
        self._header_row = head[index].first
        super().__init__(str(file), head[index].cells)

    def rows(self, columns: list[str]) -> NumberedRows:
        by_name = {name: at for at, name in enumerate(self.columns)}
        positions = [by_name[name] for name in columns]
        wanted = set(positions)
        with opened(self._file) as book:
            merges, merged = book.merged_down(self.title), dict[int, tuple[int, str]]()
            for number, cells in book.rows(self.title):
                if number <= self._header_row:
                    continue
                for at, cell in cells.items():
                    if cell.problem and at in wanted:
                        raise InputError(f"{self.place(number)}: {cell.problem}")
                texts = {at: cell.text for at, cell in cells.items() if cell.text}
                if max(texts, default=0) >= len(self.columns):
                    raise InputError(f"{self.place(number)}: a cell lies beyond the header's end.")
                merged |= {at: (last, texts.get(at, "")) for at, last in merges.get(number, ())}
                if texts:
                    texts |= {at: text for at, (last, text) in merged.items() if number <= last}
                    yield number, [texts.get(at, "") for at in positions]


def _head(book: Workbook, title: str) -> list[Line]:
    rows = takewhile(lambda row: row[0] <= _HEAD_ROWS, book.rows(title))
    texts = {at: {p: cell.text for p, cell in cells.items() if cell.text} for at, cells in rows}
    width = max((position + 1 for row in texts.values() for position in row), default=0)
    return [
        Line([row.get(position, "") for position in range(width)], [], at, at, 0)
        for at, row in texts.items()
        if row
    ]


def write_workbook(file: BinaryIO, header: list[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write one worksheet. Text is stored as text, so it neither runs nor turns into a number."""
    book = openpyxl.Workbook(write_only=True)
    book.properties.creator = "dask-al"
    sheet = book.create_sheet("dask-al")
    sheet.freeze_panes = "A2"

    def cell_for(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, _as_cell_text(value) or None)
        cell.data_type, cell.number_format = "s", "@"  # so a label typed as 007 stays 007
        return cell

    sheet.append(list(map(cell_for, header)))
    for row in rows:
        sheet.append(list(map(cell_for, row)))
    book.save(file)


def _as_cell_text(text: str) -> str:
    units = _NOT_IN_XML.sub("\ufffd", text).encode("utf-16-le")[: 2 * _LONGEST_CELL]
    return _LIKE_AN_ESCAPE.sub("_x005F_", units.decode("utf-16-le", "ignore"))
