"""Infers from a file's quotes whether `NA` in a column is text or a missing value.

R's write.csv quotes all text. readr and Postgres quote text that equals their missing-value marker.
All three write the marker itself without quotes.
"""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.annotations import require_room_for
from dask_al.core.classes import MISSING_MARKERS
from dask_al.core.costs import MOST_CLASSES
from dask_al.tables.table import Nulls

# Yields the column in pieces, with null where one of the given texts stands without quotes.
Reader = Callable[[Sequence[str]], Iterator[pa.Array]]

_ALWAYS_MISSING = "\\N"  # Postgres and MySQL write the real text as \\N
_NOT_TEXT = re.compile(r"[\d\W]*|[\d.,+-]+e[+-]?\d+|-?inf|true|false", re.IGNORECASE)
_NEEDS_NO_QUOTES = re.compile(r"[\w.-]+")


def find_nulls(read: Reader, name_is_quoted: bool) -> Nulls:
    """The markers that mean a missing value in one column, and the records that quote them."""
    values: set[str] = set()  # the distinct cells, except unquoted markers
    bare_markers = 0
    for cells in read(MISSING_MARKERS):
        bare_markers += cells.null_count
        if len(values) <= 2 * MOST_CLASSES:  # more will be refused as classes
            distinct = cells.unique().drop_null().to_pylist()
            values.update(value.decode(errors="replace") for value in distinct)
    if not bare_markers:
        return Nulls([], [])
    words = [v for v in values if v not in MISSING_MARKERS and not _NOT_TEXT.fullmatch(v)]
    needlessly_quoted = name_is_quoted or any(map(_NEEDS_NO_QUOTES.fullmatch, words))
    quotes_all_text = needlessly_quoted and not (
        words and any(cells.null_count for cells in read(words))
    )
    markers = [m for m in MISSING_MARKERS if quotes_all_text or m in values or m == _ALWAYS_MISSING]
    any_is_text = any(value.strip() in markers for value in values)
    return Nulls(markers, _records_with_text(read, markers) if any_is_text else [])


def _records_with_text(read: Reader, markers: list[str]) -> list[int]:
    records: list[int] = []
    start = 0
    for cells in read(markers):
        is_text = pc.is_in(pc.ascii_trim_whitespace(cells.view(pa.string())), pa.array(markers))
        records += (start + np.flatnonzero(is_text)).tolist()
        require_room_for(len(records))
        start += len(cells)
    return records
