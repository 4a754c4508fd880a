"""Infers from a file's quotes whether `NA` in a column is text or a missing value.

R's write.csv quotes all text. readr and Postgres quote text that equals their missing-value marker.
All three write the marker itself without quotes.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.annotations import require_room_for
from dask_al.core.classes import MISSING_MARKERS
from dask_al.core.costs import MOST_CLASSES
from dask_al.core.executor import Executor

# Yields the column in pieces, with null where one of the given texts stands without quotes.
ColumnReader = Callable[[Sequence[str]], Iterator[pa.Array]]

_ALWAYS_MISSING = "\\N"  # Postgres and MySQL write the real text as \\N
_USUALLY_A_CLASS = "None"  # no writer of CSV marks a missing value with it by default
_NOT_TEXT = re.compile(r"[\d\W]*|[\d.,+-]+e[+-]?\d+|-?inf|true|false", re.IGNORECASE)
_NEEDS_NO_QUOTES = re.compile(r"[\w.-]+")


class Markers(NamedTuple):
    texts: list[str]  # those that mean a missing value where they have no quotes
    some_are_quoted: bool
    ambiguous: list[str]  # those that may as well name a class


def find_markers(readers: list[ColumnReader], name_is_quoted: bool, executor: Executor) -> Markers:
    """The missing-value markers of one column, from a reader for each partition of its file."""
    values, has_bare_markers = executor.fold("Reading labels", _distinct, _joined, readers)
    if not has_bare_markers:
        return Markers([], False, [])
    words = [v for v in values if v not in MISSING_MARKERS and not _NOT_TEXT.fullmatch(v)]
    needlessly_quoted = name_is_quoted or any(map(_NEEDS_NO_QUOTES.fullmatch, words))
    quotes_all_text = needlessly_quoted and not (
        words and any(executor.map("Reading labels", partial(_any_is_bare, words), readers))
    )
    markers = [m for m in MISSING_MARKERS if quotes_all_text or m in values or m == _ALWAYS_MISSING]
    ambiguous = [m for m in MISSING_MARKERS if m not in markers and m != _USUALLY_A_CLASS]
    return Markers(markers, any(value.strip() in markers for value in values), ambiguous)


def _distinct(read: ColumnReader) -> tuple[set[str], bool]:
    """The distinct cells except unquoted markers, and whether there are any of those."""
    found: tuple[set[str], bool] = (set(), False)
    for cells in read(MISSING_MARKERS):
        distinct = cells.unique().drop_null()[: 2 * MOST_CLASSES].to_pylist()
        values = {value.decode(errors="replace") for value in distinct}
        found = _joined(found, (values, cells.null_count > 0))
    return found


def _joined(one: tuple[set[str], bool], other: tuple[set[str], bool]) -> tuple[set[str], bool]:
    has_room = len(one[0]) <= 2 * MOST_CLASSES  # more will be refused as classes
    return one[0] | other[0] if has_room else one[0], one[1] or other[1]


def _any_is_bare(words: list[str], read: ColumnReader) -> bool:
    return any(cells.null_count for cells in read(words))


def records_with_text(read: ColumnReader, found: Markers) -> list[int]:
    """The records in which a marker is real text."""
    if not found.some_are_quoted:
        return []
    markers = found.texts
    records: list[int] = []
    start = 0
    for cells in read(markers):
        is_text = pc.is_in(pc.ascii_trim_whitespace(cells.view(pa.string())), pa.array(markers))
        records += (start + np.flatnonzero(is_text)).tolist()
        require_room_for(len(records))
        start += len(cells)
    return records
