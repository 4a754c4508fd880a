"""Reads a kept column as numbers, dates or durations, with the parsers of an ingest."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa

from dask_al.columns.base import Column, ColumnValues, Kept
from dask_al.columns.cells.numbers import NumberReader, long_numbers
from dask_al.columns.numeric import Date, Duration, Number
from dask_al.core.arrays import Ints
from dask_al.core.errors import InputError
from dask_al.core.progress import held_notes
from dask_al.store.contents import Notation
from dask_al.store.table import StoredTable
from dask_al.tables.table import Batch, Table

_FIRST_ROWS = 1000


class _Origin(Table):
    """Stands for the table that some of a pool's rows came from."""

    def __init__(self, name: str, separator: str | None) -> None:
        super().__init__("The pool", [name])
        self.separator = separator

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        return iter(())


def kind_of(name: str, table: StoredTable) -> Column:
    """The kind that can read all the first cells of a kept column, or else `Kept`."""
    rows = np.arange(min(table.first_rows, _FIRST_ROWS))
    if any(table.values(Kept(name), rows)):
        for kind in (Number, Date, Duration):
            with suppress(InputError), held_notes():
                parsed_as(kind(name), table, rows)
                return kind(name)
    return Kept(name)


def parsed_as(column: Column, table: StoredTable, rows: Ints) -> ColumnValues:
    """The values of the kept column of this name in some rows, if it were of this kind."""
    texts, values = table.values(Kept(column.name), rows), np.empty(len(rows))
    # Formats 1 to 3 recorded one mark for all rows. Beside a decimal comma, points group digits.
    first = Notation(0, ",", ";") if table.schema.decimal == "," else Notation(0, None, ",")
    notations = [first, *table.notations]
    sources = np.searchsorted([notation.start for notation in notations], rows, "right") - 1
    for source in np.unique(sources):
        own = sources == source
        values[own] = _parsed(column, texts[own], rows[own], notations[source])
    if not (long := long_numbers(values, lambda: pa.array(texts, pa.string()))):
        return values
    exact = values.astype(object)
    exact[list(long)] = list(long.values())
    return exact


def read_checked(column: Column, batch: Batch, name: str, decimal: str | None) -> ColumnValues:
    """A column that no first pass has read. Without a `decimal` mark, its cells must show it."""
    numbers = NumberReader(decimal)
    values: ColumnValues = column.read(batch, name, numbers)
    mark = decimal or numbers.marks.decimal_mark(batch.table.separator)
    if numbers.marks.misread_with(mark):
        values = column.read(batch, name, NumberReader(mark))
    return values


def _parsed(column: Column, texts: ColumnValues, rows: Ints, notation: Notation) -> ColumnValues:
    data = pa.record_batch({column.name: pa.array(texts, pa.string())})
    batch = Batch(_Origin(column.name, notation.separator), data, rows)
    if notation.separator is None and any("." in text for text in texts):
        notation = notation._replace(decimal=None)  # a typed source writes numbers with a point
    try:
        return read_checked(column, batch, column.name, notation.decimal)
    except InputError as error:
        raise InputError(
            f"{error} That takes a new ingest. Until then, the column {column.name!r} is kept as "
            "text, and can be compared with text by == or in."
        ) from None
