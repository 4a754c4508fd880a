"""Finds the separator and the header in the first lines of a CSV file."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from dask_al.core.classes import PLAIN_NUMBER
from dask_al.core.errors import InputError, listed
from dask_al.tables.csv.records import Splitter, unquoted

# On a tie the earlier one wins, because it is less likely to occur inside a cell.
_SEPARATORS = "\t;|,"
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Line:
    """A record near the top of the file. With quoted line breaks it spans several lines."""

    cells: list[str]
    quoted: list[bool]  # for each cell
    first: int  # the number of its first line, counting from 1
    last: int  # the number of its last line
    end: int  # the offset of the next record, in characters

    @property
    def filled(self) -> int:
        return sum(bool(cell) for cell in self.cells)


@dataclass(frozen=True)
class Header:
    """The header line, its separator, and any title lines above it."""

    separator: str
    line: Line
    titles: list[Line]


def find_header(name: str, head: str, separator: str | None, expected: tuple[str, ...]) -> Header:
    """Find the header in `head`, the file's first text. Prefer a line with the `expected` names."""
    readings = {sep: _lines(head, sep) for sep in separator or _SEPARATORS}
    if not all(readings.values()):
        raise InputError(f"{name} is empty, or is not a text table.")
    best = max(readings, key=lambda sep: _consistency(readings[sep]))
    for sep in (best, *readings):
        if (index := line_with(readings[sep], expected)) is not None:
            return Header(sep, readings[sep][index], readings[sep][:index])
    index = find_header_line(name, readings[best], ())
    return Header(best, readings[best][index], readings[best][:index])


def find_header_line(name: str, lines: list[Line], expected: tuple[str, ...]) -> int:
    """The position of the header among a table's first lines. Those above it are titles."""
    if (index := line_with(lines, expected)) is None:
        fullest = max(line.filled for line in lines)
        index = next(i for i, line in enumerate(lines) if not _is_title(line, lines, fullest))
        _require_names(name, lines[index], lines[index + 1 :])
    return index


def line_with(lines: list[Line], expected: tuple[str, ...]) -> int | None:
    """The position of the first line with all the `expected` names. None if none are expected."""
    wanted = {column.strip().casefold() for column in expected}
    if not wanted:
        return None
    names = ({cell.casefold() for cell in line.cells} for line in lines)
    return next((index for index, own in enumerate(names) if wanted <= own), None)


def _lines(head: str, separator: str) -> list[Line]:
    splitter = Splitter(separator)
    lines = []
    last = 0
    for text, end in islice(splitter.split(head), 1000):
        raw = splitter.cells(text)
        first = last + 1
        last = first + len(_LINE_END.findall(text))
        cells = [unquoted(cell).strip() for cell in raw]
        lines.append(Line(cells, [cell.startswith('"') for cell in raw], first, last, end))
    return [line for line in lines if line.filled]


def _usual_width(lines: list[Line]) -> int:
    widths = Counter(len(line.cells) for line in lines)
    return max(widths, key=lambda width: (widths[width], width))


def _consistency(lines: list[Line]) -> float:
    """The share of lines that have the usual number of cells, or zero if that number is one."""
    width = _usual_width(lines)
    return sum(len(line.cells) == width for line in lines) / len(lines) if width > 1 else 0.0


def _is_title(line: Line, lines: list[Line], fullest: int) -> bool:
    if line.filled > fullest / 2 or PLAIN_NUMBER.fullmatch(line.cells[0]):
        return False
    # A full-width line with only its first name blank is the header of a table with an index.
    return len(line.cells) < _usual_width(lines) or not line.cells[-1]


def _require_names(name: str, line: Line, below: list[Line]) -> None:
    """Refuse a header that looks like data. Consecutive column numbers or years are allowed."""
    numbers = [cell for cell in line.cells if PLAIN_NUMBER.fullmatch(cell)]
    first = int(numbers[0]) if numbers and re.fullmatch(r"\d{1,18}", numbers[0]) else 0
    counting = numbers == [str(first + step) for step in range(len(numbers))]
    plausible = len(numbers) > 1 and (first == 0 or (first > 1900 and len(numbers) > 2))
    all_text = not any(PLAIN_NUMBER.fullmatch(cell) for other in below for cell in other.cells)
    values = (pair for other in below for pair in enumerate(other.cells))
    if (numbers and not (counting and plausible)) or (
        all_text and not set(enumerate(line.cells)).difference(values)
    ):
        raise InputError(
            f"{name}, line {line.last}: this looks like data, not a header "
            f"({listed(line.cells, 5)}). Put a line of column names that are not numbers above it, "
            "or name the --separator of a text file."
        )
