"""Decides whether quotes in a file enclose cells. In Arrow, a stray quote would merge rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial

from dask_al.core.errors import InputError
from dask_al.core.executor import Executor
from dask_al.core.progress import notes
from dask_al.tables.csv.blocks import Cuts
from dask_al.tables.csv.header import Header
from dask_al.tables.csv.records import Record, Splitter, TooLong, is_open
from dask_al.tables.text_file import TextBlock

RecordReader = Callable[[Splitter, TextBlock, bool], Iterator[Record]]  # the bool is `skip_plain`

_REMEDY = 'To keep a quote as text, put the cell in quotes and double it, as in "5"" disk".'


class _QuoteIssue(Enum):
    OPEN = auto()  # a quote is never closed, or only by one in the middle of a later line
    TEXT_AFTER = auto()  # a cell goes on after its closing quote
    LINES = auto()  # a cell spans lines
    WIDE_LINES = auto()  # a cell spans lines, and most have as many cells as a row
    ROWS = auto()  # as WIDE_LINES, and those lines also look alike


def check(
    name: str, header: Header, cuts: Cuts, read: RecordReader, executor: Executor
) -> tuple[bool, int]:
    """Whether quotes enclose cells, and an upper bound on the length of a record."""
    found: dict[_QuoteIssue, int] = {}  # the first line with each kind of issue
    longest = cuts.longest
    for issues, length in executor.map(
        "Checking quotes", partial(_issues, header, read), cuts.doubtful
    ):
        found, longest = issues | found, max(longest, length)

    def lines_are_rows() -> bool:
        nonlocal longest
        answers = executor.map("Checking lines", partial(_are_rows, header, read), cuts.lines)
        longest = max(longest, *(length for _, length in answers))
        return all(answer for answer, _ in answers)

    # IANA's TSV has no quoting, so there a quote that breaks the rules of CSV is only text.
    may_be_bare = header.separator == "\t" and not any(header.line.quoted)
    if (
        may_be_bare
        and found.keys() & {_QuoteIssue.OPEN, _QuoteIssue.TEXT_AFTER}
        and lines_are_rows()
    ):
        notes.info(f"{name}: its quotes do not enclose cells, so they are read as text.")
        return False, longest
    if line := found.get(_QuoteIssue.OPEN):
        raise InputError(
            f"{name}, line {line}: is a quote left open, or is the row too long? {_REMEDY}"
        )
    if (line := found.get(_QuoteIssue.ROWS)) and not all(header.line.quoted) and lines_are_rows():
        raise InputError(
            f"{name}, line {line}: a quote opens a cell that takes in the rows below it. "
            f"{_REMEDY} If the cell really spans those lines, put every column name in quotes."
        )
    if line := found.get(_QuoteIssue.ROWS) or found.get(_QuoteIssue.WIDE_LINES):
        notes.warning(
            f"{name}, line {line}: a quoted cell takes in lines that have as many cells as a row. "
            f"If they are rows, its quotes are stray. {_REMEDY}"
        )
    elif _QuoteIssue.LINES in found:
        notes.info(f"{name}: some quoted cells span several lines.")
    if line := found.get(_QuoteIssue.TEXT_AFTER):
        notes.warning(
            f"{name}, line {line}: a cell goes on after its closing quote, and loses "
            f"that pair of quotes. {_REMEDY}"
        )
    return True, longest


def _issues(
    header: Header, read: RecordReader, block: TextBlock
) -> tuple[dict[_QuoteIssue, int], int]:
    splitter = Splitter(header.separator)
    found: dict[_QuoteIssue, int] = {}
    try:
        for record in read(splitter, block, True):
            if issue := _issue_in(record.text, splitter, len(header.line.cells)):
                found.setdefault(issue, record.line)
            if _QuoteIssue.OPEN in found:
                break
    except TooLong as error:
        if "\n" not in error.record.text:
            raise
        found[_QuoteIssue.OPEN] = error.record.line
    return found, splitter.longest


def _are_rows(header: Header, read: RecordReader, block: TextBlock) -> tuple[bool, int]:
    """Whether every line has as many cells as the header, if quotes are ordinary text."""
    splitter = Splitter(header.separator, quoting=False)
    lines = (record.text for record in read(splitter, block, False) if record.text.strip())
    separators = len(header.line.cells) - 1
    return all(line.count(header.separator) == separators for line in lines), splitter.longest


def _issue_in(text: str, splitter: Splitter, width: int) -> _QuoteIssue | None:
    if not splitter.is_proper(text):
        left_open = "\n" in text or is_open(splitter.cells(text)[-1])
        return _QuoteIssue.OPEN if left_open else _QuoteIssue.TEXT_AFTER
    if "\n" not in text:
        return None
    lines = [line for line in text.split("\n") if line.strip()]
    whole = [line for line in lines if line.count(splitter.separator) == width - 1]
    if width == 1 or len(whole) <= max(len(lines) / 2, 1):
        return _QuoteIssue.LINES
    rows = [line.split(splitter.separator) for line in whole]
    return _QuoteIssue.ROWS if _look_alike(rows) else _QuoteIssue.WIDE_LINES


def _look_alike(rows: list[list[str]]) -> bool:
    """Whether, in some column, most cells are equal apart from the numbers in them."""
    for column in zip(*rows, strict=True):
        forms = Counter(re.sub(r"-?\d[\d.,]*", "0", cell) for cell in column if cell)
        if max(forms.values(), default=0) > len(rows) / 2:
            return True
    return False
