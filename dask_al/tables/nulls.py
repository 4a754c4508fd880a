"""Finds out from a file's quotes whether `NA` in a column is text or a missing value.

R's write.csv quotes all text, and readr and Postgres quote text that looks like their mark for a
missing value. All leave the mark itself bare.
"""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.annotations import require_room_for
from dask_al.core.classes import MISSING_MARKS
from dask_al.core.costs import MOST_CLASSES
from dask_al.tables.table import Nulls

# Yields the column in pieces, with null where one of the given texts stands without quotes.
Reader = Callable[[Sequence[str]], Iterator[pa.Array]]

_ONLY_EVER_A_MARK = "\\N"  # Postgres and MySQL, which write that text as \\N
_NOT_TEXT = re.compile(r"[\d\W]*|[\d.,+-]+e[+-]?\d+|-?inf|true|false", re.IGNORECASE)
_NEEDS_NO_QUOTES = re.compile(r"[\w.-]+")


def find_nulls(read: Reader, name_is_quoted: bool) -> Nulls:
    values: set[str] = set()  # all but the bare marks
    bare_marks = 0
    for cells in read(MISSING_MARKS):
        bare_marks += cells.null_count
        if len(values) <= 2 * MOST_CLASSES:  # more will be refused as classes
            distinct = cells.unique().drop_null().to_pylist()
            values.update(value.decode(errors="replace") for value in distinct)
    if not bare_marks:
        return Nulls([], [])
    words = [v for v in values if v not in MISSING_MARKS and not _NOT_TEXT.fullmatch(v)]
    by_choice = name_is_quoted or any(map(_NEEDS_NO_QUOTES.fullmatch, words))
    quotes_all_text = by_choice and not (words and any(cells.null_count for cells in read(words)))
    marks = [m for m in MISSING_MARKS if quotes_all_text or m in values or m == _ONLY_EVER_A_MARK]
    any_is_text = any(value.strip() in marks for value in values)
    return Nulls(marks, _records_with_text(read, marks) if any_is_text else [])


def _records_with_text(read: Reader, marks: list[str]) -> list[int]:
    records: list[int] = []
    start = 0
    for cells in read(marks):
        is_text = pc.is_in(pc.ascii_trim_whitespace(cells.view(pa.string())), pa.array(marks))
        records += (start + np.flatnonzero(is_text)).tolist()
        require_room_for(len(records))
        start += len(cells)
    return records
