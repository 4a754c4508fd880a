"""Reads a column of equal-length lists of numbers, stored as lists or as text like `[1, 2.5]`."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.cells.missing import without_missing
from dask_al.columns.cells.numbers import first_unparsed
from dask_al.core.arrays import Floats
from dask_al.core.classes import PLAIN_NUMBER
from dask_al.core.moments import LARGEST_VALUE, first_unusable
from dask_al.tables.table import Batch, characters, is_list_of_numbers

_LIST = re.compile(r"\[([^\[\]]*)\]")
_SHORTENED = (
    "holds a list with '...' in it, as NumPy prints a long array. Save such arrays as Parquet. "
    "For a Dask data frame, turn off Dask's setting dataframe.convert-string."
)


def first_length(batch: Batch, name: str) -> int | None:
    """The length of a column's first list. None if its first filled cell is no list of numbers."""
    column = batch.data.column(name)
    if is_list_of_numbers(column.type):
        return next(filter(None, pc.list_value_length(column).to_pylist()), None)
    first = _plain(without_missing(batch.text(name)).drop_null()[:1]).to_pylist()
    found = _LIST.fullmatch(first[0]) if first else None
    cells = found[1].replace(",", " ").split() if found else []
    return len(cells) if cells and PLAIN_NUMBER.fullmatch(cells[0]) else None


def read_vectors(batch: Batch, name: str, length: int) -> Floats:
    """A matrix with a row for each cell. That of a missing or empty list is NaN."""
    lists = batch.data.column(name)
    if not is_list_of_numbers(lists.type):
        lists = _split(batch, name)
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    for index in np.flatnonzero((lengths != length) & (lengths > 0))[:1]:
        problem = f"holds a list of length {lengths[index]:,}, but the first had length {length:,}."
        raise batch.error(index, f"column {name!r} {problem}")
    filled, cells = np.flatnonzero(lengths), lists.flatten()
    if cells.type != pa.float32():
        try:
            cells = cells.cast(pa.float64(), safe=False)
        except pa.ArrowInvalid:
            at = first_unparsed(cells)
            problem = f"holds a list with {cells[at].as_py()[:40]!r}, which is not a number."
            raise batch.error(filled[at // length], f"column {name!r} {problem}") from None
    values: Floats = cells.to_numpy(zero_copy_only=False).reshape(-1, length)
    if (unusable := first_unusable(values)) is not None:
        problem = f"holds a list with a value that is missing, or beyond ±{LARGEST_VALUE:g}."
        raise batch.error(filled[unusable[0]], f"column {name!r} {problem}")
    if len(filled) == len(batch):
        return values
    with_gaps = np.full((len(batch), length), np.nan, values.dtype)
    with_gaps[filled] = values
    return with_gaps


def _split(batch: Batch, name: str) -> pa.Array:
    text = _plain(without_missing(batch.text(name)))
    if b"..." in characters(text):
        batch.refuse(pc.match_substring(text, "..."), f"column {name!r} {_SHORTENED}")
    is_list = pc.and_(pc.starts_with(text, "["), pc.ends_with(text, "]"))
    if (index := pc.index(is_list, False).as_py()) >= 0:
        raise batch.cell_error(index, name, "is not a list of numbers such as [0.5, 2].")
    inner = pc.ascii_trim(pc.replace_substring(text, ",", " "), "[] \t\r\n")
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(inner, ""), None, inner))


def _plain(text: pa.Array) -> pa.Array:
    """The text, with `np.float32(0.5)` as `0.5`."""
    if b"np." not in characters(text):
        return text
    return pc.replace_substring_regex(text, r"np\.\w+\(([^()]*)\)", r"\1")
