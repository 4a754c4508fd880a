"""Splits delimited text into records and cells as Arrow does, in bounded memory.

Arrow reports neither line numbers nor which cells were quoted. The `csv` module also hides the
quotes, reads lines of unlimited length, and has one field size limit for the whole process.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple, TextIO

_QUOTED = r'"[^"]*+(?:""[^"]*+)*+'  # up to the closing quote
_CELL_PARTS = re.compile(rf'({_QUOTED})"?(.*)', re.DOTALL)
_STEP = 2**17
MOST_COLUMNS = 100_000


class Record(NamedTuple):
    line: int  # the number of its first line, counting from 1
    text: str  # without its line end


class TooLong(Exception):
    """A record is longer than the limit. `record` holds the part that was read."""

    def __init__(self, record: Record) -> None:
        super().__init__(record)
        self.record = record


class Splitter:
    """A tokeniser for one separator. Without `quoting`, a quote is an ordinary character."""

    def __init__(self, separator: str, quoting: bool = True) -> None:
        self.separator = separator
        self.quoting = quoting
        self.longest = 0  # an upper bound on the length of the records read so far
        sep = re.escape(separator)
        cell = rf'(?:{_QUOTED}"?)?[^{sep}\r\n]*+'
        record = rf"{cell}(?:{sep}{cell})*+" if quoting else r"[^\r\n]*+"
        self._cell = re.compile(rf"{sep}({cell})")
        self._record = re.compile(rf"({record})(\r\n?|\n|)")
        proper = rf'(?:{_QUOTED}"[^\S{sep}]*+|(?!")[^{sep}]*+)'
        # The repeat count bounds the memory that matching takes. No table has more columns.
        self._proper = re.compile(rf"{proper}(?:{sep}{proper}){{0,{MOST_COLUMNS}}}")
        closed = rf'(?<![^{sep}\n])"[^"\n]*+(?:""[^"\n]*+)*+"(?=[{sep}\n])'
        plain = rf'(?:[^"]++|{closed}|(?<=[^{sep}\n])"){{0,10000}}' if quoting else r"(?s).*"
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

    def read(
        self, file: TextIO, line: int, limit: int, skip_plain: bool = False
    ) -> Iterator[Record]:
        """Yield the records of a file that stands at `line`, and is open with universal newlines.

        With `skip_plain`, most single-line records with well-formed quotes are left out, for speed.
        """
        text = ""
        while more := file.read(min(max(_STEP, len(text)), limit + 1 - len(text))):
            text += more
            start = 0
            self.longest = max(self.longest, len(text))
            while True:
                if skip_plain:
                    stop = _match_at(self._plain, text, start).end()
                    line += text.count("\n", start, stop)
                    start = max(start, text.rfind("\n", start, stop) + 1)
                found = _match_at(self._record, text, start)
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
    """Whether a cell starts with a quote that is never closed."""
    return re.fullmatch(_QUOTED, cell) is not None


def _match_at(pattern: re.Pattern[str], text: str, start: int) -> re.Match[str]:
    found = pattern.match(text, start)
    assert found  # these patterns also match the empty string
    return found
