"""Splits delimited text into records and cells as Arrow does, in bounded memory.

Arrow tells neither line numbers nor which cells were quoted. The `csv` module hides the quotes
too, reads a line of any length, and has one limit on cells for the whole process.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple, TextIO

_QUOTED = r'"[^"]*+(?:""[^"]*+)*+'  # up to the closing quote
_CELL_PARTS = re.compile(rf'({_QUOTED})"?(.*)', re.DOTALL)
_STEP = 2**17
MOST_COLUMNS = 100_000


class Record(NamedTuple):
    line: int  # its first, from 1
    text: str  # without its line end


class TooLong(Exception):
    """A record passes the limit. `record` is its beginning."""

    def __init__(self, record: Record) -> None:
        self.record = record


class Splitter:
    """Without `quoting`, a quote is a character like any other."""

    def __init__(self, separator: str, quoting: bool = True) -> None:
        self.separator, self.quoting = separator, quoting
        self.longest = 0  # no record that was read had more characters
        mark = re.escape(separator)
        cell = rf'(?:{_QUOTED}"?)?[^{mark}\r\n]*+'
        record = rf"{cell}(?:{mark}{cell})*+" if quoting else r"[^\r\n]*+"
        self._cell = re.compile(rf"{mark}({cell})")
        self._record = re.compile(rf"({record})(\r\n?|\n|)")
        proper = rf'(?:{_QUOTED}"[^\S{mark}]*+|(?!")[^{mark}]*+)'
        # Repeats are counted to bound the memory that matching takes. No table is that wide.
        self._proper = re.compile(rf"{proper}(?:{mark}{proper}){{0,{MOST_COLUMNS}}}")
        closed = rf'(?<![^{mark}\n])"[^"\n]*+(?:""[^"\n]*+)*+"(?=[{mark}\n])'
        plain = rf'(?:[^"]++|{closed}|(?<=[^{mark}\n])"){{0,10000}}' if quoting else r"(?s).*"
        self._plain = re.compile(plain)

    def cells(self, text: str) -> list[str]:
        """A record's cells, with their quotes still on."""
        if self.quoting and '"' in text:
            return self._cell.findall(self.separator + text)
        return text.split(self.separator) if text else []

    def is_proper(self, text: str) -> bool:
        """Whether each quote that opens a cell of this record is closed at the cell's end."""
        return self._proper.fullmatch(text) is not None

    def split(self, text: str) -> Iterator[tuple[str, int]]:
        """The records of a text, each with the position after it."""
        return ((found[1], found.end()) for found in self._record.finditer(text) if found[0])

    def read(self, file: TextIO, line: int, limit: int, skim: bool = False) -> Iterator[Record]:
        """The records from `line` on, of a file that is open with universal newlines.

        To `skim` is to jump over most records of one line whose quotes are in order.
        """
        for _ in range(line - 1):
            file.readline(limit + 1)
        text = ""
        while more := file.read(min(max(_STEP, len(text)), limit + 1 - len(text))):
            text, start = text + more, 0
            self.longest = max(self.longest, len(text))
            while True:
                if skim:
                    stop = _at(self._plain, text, start).end()
                    line += text.count("\n", start, stop)
                    start = max(start, text.rfind("\n", start, stop) + 1)
                found = _at(self._record, text, start)
                if not found[2]:
                    break
                yield Record(line, found[1])
                line += found[0].count("\n")
                start = found.end()
            text = text[start:]
            if len(text) > limit:
                raise TooLong(Record(line, text))
        if text:
            yield Record(line, text)


def unquoted(cell: str) -> str:
    parts = _CELL_PARTS.match(cell)
    return parts[1][1:].replace('""', '"') + parts[2] if parts else cell


def is_open(cell: str) -> bool:
    return re.fullmatch(_QUOTED, cell) is not None


def _at(pattern: re.Pattern[str], text: str, start: int) -> re.Match[str]:
    found = pattern.match(text, start)
    assert found  # these patterns also match no text at all
    return found
