"""The cells of an Excel workbook's worksheets as text, with what the workbook says about them.

This goes below openpyxl's rows, which are padded to their last formatted cell, and which tell
neither a formula's stored value from a placeholder nor 36 hours from a day in 1900.
"""

import datetime as dt
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from decimal import Decimal
from typing import Any, NamedTuple

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE, STRIP_RE
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from dask_al.core.classes import as_text
from dask_al.core.errors import InputError
from dask_al.storage.user_files import File
from dask_al.tables.typed import reading

_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)["']""")
_IS_UNCALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
# A sum or a mean of a column, which is named by its letters or else as a table's.
_TOTAL = re.compile(r"(?:SUM\(|SUBTOTAL\((?:10)?[19],)(?:([A-Z]+)\d+:\1\d+|\w*\[[^@]+\])\)")
_EAST_ASIAN_DATES = {*range(27, 32), 36, *range(50, 55), 57, 58}  # built-in number formats
_LONGEST_DURATION = 10_000  # days; a larger number in a format for times is a date


class WorksheetCell(NamedTuple):
    text: str
    problem: str = ""  # why its value cannot be used


class Workbook(ExcelReader):  # type: ignore[misc]
    """An open workbook. Get one from `opened`."""

    def read_strings(self) -> None:
        # openpyxl's own drops the escape from _x005F_x000D_, which then reads as a line break.
        if part := self.package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as source:
                for _, node in iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()

    @property
    def visible(self) -> list[str]:
        return [sheet.title for sheet in self.wb.worksheets if sheet.sheet_state == "visible"]

    def rows(self, title: str) -> Iterator[tuple[int, dict[int, WorksheetCell]]]:
        """The number of each row, and its cells that hold something by their position from 0."""
        with self.wb[title]._get_source() as source:
            for number, cells in _Parser(source, self).parse():
                yield number, dict(filter(None, cells))

    def merged_down(self, title: str) -> dict[int, list[tuple[int, int]]]:
        """For each row, the position and the last row of the cells that are merged down from it."""
        merges, tail = defaultdict[int, list[tuple[int, int]]](list), b""
        with self.wb[title]._get_source() as source:  # they are listed after all the rows
            while block := source.read(2**20):
                for letters, first, last in _MERGED.findall(tail + block):
                    position = column_index_from_string(letters.decode()) - 1
                    merges[int(first)].append((position, int(last)))
                tail = block[-64:]
        return dict(merges)


@contextmanager
def opened(file: File) -> Iterator[Workbook]:
    kind = "an Excel workbook"
    with reading(file, kind), ExitStack() as stack:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about styles and extensions, which do not matter
                book = Workbook(stack.enter_context(file.open()), read_only=True, data_only=True)
                stack.enter_context(closing(book.archive))
                book.read()
            yield book
        except (zipfile.BadZipFile, KeyError, SyntaxError) as error:  # the last is for bad XML
            raise InputError(f"Cannot read {file} as {kind}: {error}") from None


class _Parser(WorkSheetParser):  # type: ignore[misc]
    def __init__(self, source: Any, reader: Workbook) -> None:
        book = reader.wb
        numbers = [style.numFmtId for style in book._cell_styles]
        dates = {style for style, number in enumerate(numbers) if number in _EAST_ASIAN_DATES}
        dates.update(book._date_formats)
        super().__init__(
            source, reader.shared_strings, True, book.epoch, dates, book._timedelta_formats
        )
        self._times = {style for style in book._date_formats if _is_time(book, numbers[style])}
        settings = reader.archive.read(reader.parser.workbook_part_name)
        self._is_uncalculated = bool(_IS_UNCALCULATED.search(settings))

    def parse_cell(self, element: Any) -> tuple[int, WorksheetCell] | None:
        found = super().parse_cell(element)
        value, problem = found["value"], self._problem(found, element.find(FORMULA_TAG))
        is_time = found["data_type"] == "d" and found["style_id"] in self._times
        if is_time and element.get("t") != "d":
            days = float(element.findtext(VALUE_TAG))
            value = days if days < _LONGEST_DURATION and isinstance(value, dt.datetime) else value
        text = _as_text(value)
        return (found["column"] - 1, WorksheetCell(text, problem)) if text or problem else None

    def _problem(self, cell: dict[str, Any], formula: Any) -> str:
        value, kind = cell["value"], cell["data_type"]
        if formula is None and kind != "e":
            return ""
        place = f"{(letters := get_column_letter(cell['column']))}{cell['row']}"
        if kind == "e":
            problem = f"{place} holds the error {value}. Fix or empty that cell."
            return "" if value == "#N/A" else problem  # #N/A means missing
        # XlsxWriter stores 0 for a formula, and asks the next program to calculate it.
        is_placeholder = self._is_uncalculated and kind in "nd" and value in (0, dt.time())
        if is_placeholder or (value is None and kind == "n"):
            return (
                f"the formula in {place} has no stored value. Open the workbook in a spreadsheet "
                "program, let it recalculate, and save it."
            )
        if (total := _TOTAL.fullmatch(formula.text or "")) and total[1] in (letters, None):
            return f"the formula in {place} makes this a row of totals. Delete it."
        return ""


def _is_time(book: Any, number: int) -> bool:
    """Whether a number format shows hours or seconds, but no year."""
    custom = number - BUILTIN_FORMATS_MAX_SIZE
    code = book._number_formats[custom] if custom >= 0 else BUILTIN_FORMATS.get(number, "")
    letters = set(STRIP_RE.sub("", code).lower())
    return "y" not in letters and not letters.isdisjoint("hs")


def _as_text(value: Any) -> str:
    if isinstance(value, str) and "_x" in value:  # two escapes may make one character
        value = unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, float) and 1e16 <= abs(value) < 1e30:  # a long id, without an exponent
        return f"{Decimal(repr(value)):f}"
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        return value.date().isoformat()
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value) - dt.datetime.min
    return as_text(value / dt.timedelta(days=1) if isinstance(value, dt.timedelta) else value)
