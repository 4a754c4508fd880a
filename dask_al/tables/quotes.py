"""Decides whether a file's quotes enclose cells. Arrow would let a stray one swallow rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from enum import Enum, auto

from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.tables.header import Header
from dask_al.tables.records import Record, Splitter, TooLong, is_open

Reader = Callable[[Splitter, bool], Iterator[Record]]  # the second argument is `skim`

_REMEDY = 'To keep a quote as text, put the cell in quotes and double it, as in "5"" disk".'


class _Doubt(Enum):
    OPEN = auto()  # a quote is never closed, or only by one in the middle of a later line
    TEXT_AFTER = auto()  # a cell goes on after its closing quote
    LINES = auto()  # a cell spans lines
    WIDE_LINES = auto()  # most of which have as many cells as a row
    ROWS = auto()  # and look alike


def settle_quotes(name: str, header: Header, read: Reader) -> Splitter:
    """Reads the whole file, and returns the splitter that suits it."""
    quoted, bare = Splitter(header.separator), Splitter(header.separator, quoting=False)
    width = len(header.line.cells)
    found: dict[_Doubt, int] = {}  # the first line with each kind of doubt
    try:
        for record in read(quoted, True):
            if doubt := _doubt(record.text, quoted, width):
                found.setdefault(doubt, record.line)
            if _Doubt.OPEN in found:
                break
    except TooLong as error:
        if "\n" not in error.record.text:
            raise
        found[_Doubt.OPEN] = error.record.line

    def lines_are_rows() -> bool:
        lines = (record.text for record in read(bare, False) if record.text.strip())
        return all(line.count(header.separator) == width - 1 for line in lines)

    # IANA's TSV has no quoting, so there a quote that breaks the rules of CSV is only text.
    may_be_bare = header.separator == "\t" and not any(header.line.quoted)
    if may_be_bare and found.keys() & {_Doubt.OPEN, _Doubt.TEXT_AFTER} and lines_are_rows():
        notes.info(f"{name}: its quotes do not enclose cells, so they are read as text.")
        return bare
    if line := found.get(_Doubt.OPEN):
        raise InputError(
            f"{name}, line {line}: is a quote left open, or is the row too long? {_REMEDY}"
        )
    if (line := found.get(_Doubt.ROWS)) and not all(header.line.quoted) and lines_are_rows():
        raise InputError(
            f"{name}, line {line}: a quote opens a cell that takes in the rows below it. "
            f"{_REMEDY} If the cell really spans those lines, put every column name in quotes."
        )
    if line := found.get(_Doubt.ROWS) or found.get(_Doubt.WIDE_LINES):
        notes.warning(
            f"{name}, line {line}: a quoted cell takes in lines that have as many cells as a row. "
            f"If they are rows, its quotes are stray. {_REMEDY}"
        )
    elif _Doubt.LINES in found:
        notes.info(f"{name}: some quoted cells span several lines.")
    if line := found.get(_Doubt.TEXT_AFTER):
        notes.warning(
            f"{name}, line {line}: a cell goes on after its closing quote, and loses "
            f"that pair of quotes. {_REMEDY}"
        )
    return quoted


def _doubt(text: str, splitter: Splitter, width: int) -> _Doubt | None:
    if not splitter.is_proper(text):
        left_open = "\n" in text or is_open(splitter.cells(text)[-1])
        return _Doubt.OPEN if left_open else _Doubt.TEXT_AFTER
    if "\n" not in text:
        return None
    lines = [line for line in text.split("\n") if line.strip()]
    whole = [line for line in lines if line.count(splitter.separator) == width - 1]
    if width == 1 or len(whole) <= max(len(lines) / 2, 1):
        return _Doubt.LINES
    return (
        _Doubt.ROWS
        if _alike([line.split(splitter.separator) for line in whole])
        else _Doubt.WIDE_LINES
    )


def _alike(rows: list[list[str]]) -> bool:
    """Whether most cells of some column differ in their numbers at most."""
    for column in zip(*rows, strict=True):
        forms = Counter(re.sub(r"-?\d[\d.,]*", "0", cell) for cell in column if cell)
        if max(forms.values(), default=0) > len(rows) / 2:
            return True
    return False
