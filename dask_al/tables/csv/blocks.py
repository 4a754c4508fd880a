"""Cuts a CSV file into blocks of whole records, although quoted cells may hold line ends.

A task cannot know whether its lines start inside a quoted cell, so it follows the quotes for both
cases. Chaining the tasks' answers from the top of the file then tells which case is true.
"""

import re
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dask_al.core.arrays import Ints
from dask_al.core.executor import Executor
from dask_al.tables.csv.header import Header
from dask_al.tables.text_file import WHOLE, NoLineEnd, TextBlock, TextFile

_REST_OF_QUOTED = rb'[^"]*+(?:""[^"]*+)*+"'
_QUOTE, _RETURN, _NEWLINE = b'"\r\n'


class Cuts(NamedTuple):
    """A file's blocks: of whole records if quotes enclose cells, and else of whole lines."""

    records: list[TextBlock]
    lines: list[TextBlock]
    doubtful: list[TextBlock]  # those of the `records` whose quotes need a closer look
    longest: int  # the bytes of the longest line


class _Skim(NamedTuple):
    start: int
    stop: int
    lines: int
    longest: int
    is_plain: bool  # every quote encloses a cell of one line
    ends_quoted: bool
    # For the case that the block starts inside a quoted cell: how many bytes and lines finish that
    # record, and whether the block then ends inside a quoted cell.
    rest: tuple[int, int, bool] | None


def cut(text: TextFile, header: Header, limit: int, most_bytes: int, executor: Executor) -> Cuts:
    """Cut a file into blocks. One with a line of more than `limit` bytes counts as doubtful."""
    if text.is_splittable:
        with suppress(NoLineEnd):
            start = 3 if text.file.read(0, 3) == b"\xef\xbb\xbf" else 0
            for _ in range(header.line.first - 1):  # a title's quotes do not count
                start = text.next_line(start)
            skim = partial(_skims, text, header.separator.encode(), start)
            found = executor.map("Splitting", skim, text.offsets(start, most_bytes))
            return _chained([one for some in found for one in some], header.line.first, limit)
    return Cuts([WHOLE], [WHOLE], [WHOLE], 0)


def _chained(skims: list[_Skim], line: int, limit: int) -> Cuts:
    record_starts, line_starts, doubtful = [(0, 1)], [(0, 1)], set()
    is_quoted = False
    for index, skim in enumerate(skims):
        if index:
            line_starts.append((skim.start, line))
        if is_quoted and skim.rest:
            length, lines, is_quoted = skim.rest
            record_starts.append((skim.start + length, line + lines))
            doubtful.add(skim.start + length)
        elif not is_quoted:
            if index:
                record_starts.append((skim.start, line))
            if not skim.is_plain or skim.longest > limit:
                doubtful.add(record_starts[-1][0])
            is_quoted = skim.ends_quoted
        line += skim.lines
    records, whole_lines = (_blocks(some, skims[-1].stop) for some in (record_starts, line_starts))
    suspects = [block for block in records if block.start in doubtful]
    return Cuts(records, whole_lines, suspects, max(skim.longest for skim in skims))


def _blocks(starts: list[tuple[int, int]], size: int) -> list[TextBlock]:
    stops = [*(start for start, _ in starts[1:]), size]
    pairs = zip(starts, stops, strict=True)
    return [TextBlock(start, stop, line) for (start, line), stop in pairs if start < stop]


def _skims(text: TextFile, separator: bytes, first: int, offsets: range) -> list[_Skim]:
    spans = text.spans(offsets, first)
    return [_skim(text.file.read(start, stop), start, separator) for start, stop in spans]


def _skim(data: bytes, start: int, separator: bytes) -> _Skim:
    values = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(values == _NEWLINE)
    if b"\r" in data:
        returns = np.flatnonzero(values == _RETURN)
        alone = returns[values.take(returns + 1, mode="clip") != _NEWLINE]
        ends = np.sort(np.append(ends, alone))
    ends = np.append(ends, len(data))
    longest = int(np.diff(ends, prepend=-1).max())
    shape = (start, start + len(data), len(ends) - 1, longest)
    if b'"' not in data:
        return _Skim(*shape, True, False, None)
    # The added line end is also what a quote at position 0 finds before it, at the index -1.
    is_plain = _is_plain(np.append(values, np.uint8(_NEWLINE)), ends, separator)
    quotes = rb'(?<=[^%s\r\n])"|"%s' % (re.escape(separator), _REST_OF_QUOTED)
    cells = re.compile(rb'(?:[^"]++|%s){0,10000}' % quotes)
    rest = None
    if found := re.match(rb'%s(?:[^"\r\n]++|%s)*+(?:\r\n?|\n)' % (_REST_OF_QUOTED, quotes), data):
        lines = int(np.searchsorted(ends, found.end()))
        rest = (found.end(), lines, not is_plain and _ends_quoted(cells, data, found.end()))
    return _Skim(*shape, is_plain, not is_plain and _ends_quoted(cells, data, 0), rest)


def _is_plain(values: NDArray[np.uint8], ends: Ints, separator: bytes) -> bool:
    quotes = np.flatnonzero(values == _QUOTE)
    is_edge = np.zeros(256, bool)
    is_edge[[*separator, _QUOTE, _RETURN, _NEWLINE]] = True
    return bool(
        is_edge[values[quotes[::2] - 1]].all()
        and is_edge[values[quotes[1::2] + 1]].all()
        and not (np.searchsorted(quotes, ends) % 2).any()
    )


def _ends_quoted(cells: re.Pattern[bytes], data: bytes, position: int) -> bool:
    while (found := cells.match(data, position)) and found.end() > position:
        position = found.end()
    return position < len(data)
