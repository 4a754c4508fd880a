"""Reads a kept column as numbers or dates, with the parsers that an ingest would have used."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from dask_al.columns.base import Column, ColumnValues, Kept
from dask_al.columns.cells.numbers import NumberReader, long_numbers
from dask_al.core.arrays import Ints
from dask_al.core.errors import InputError
from dask_al.store.contents import Notation
from dask_al.store.table import StoredTable
from dask_al.tables.table import Batch, Table


class _Origin(Table):
    """Stands for the table that some of a pool's rows came from."""

    def __init__(self, name: str, separator: str | None) -> None:
        super().__init__("The pool", [name])
        self.separator = separator

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        return iter(())


def parsed_as(column: Column, table: StoredTable, rows: Ints) -> ColumnValues:
    """The values of the kept column of this name in some sorted rows, if it were of this kind."""
    texts, values = table.values(Kept(column.name), rows), np.empty(len(rows))
    # Formats 1 to 3 recorded one mark for all rows. Beside a decimal comma, points group digits.
    first = Notation(0, ",", ";") if table.schema.decimal == "," else Notation(0, None, ",")
    notations = [first, *table.notations]
    edges = [*np.searchsorted(rows, [notation.start for notation in notations]), len(rows)]
    for notation, start, stop in zip(notations, edges, edges[1:], strict=False):
        if start < stop:
            values[start:stop] = _parsed(column, texts[start:stop], rows[start:stop], notation)
    if not (long := long_numbers(values, lambda: pa.array(texts, pa.string()))):
        return values
    exact = values.astype(object)
    exact[list(long)] = list(long.values())
    return exact


def _parsed(column: Column, texts: ColumnValues, rows: Ints, notation: Notation) -> ColumnValues:
    data = pa.record_batch({column.name: pa.array(texts, pa.string())})
    batch = Batch(_Origin(column.name, notation.separator), data, rows)
    try:
        numbers = NumberReader(notation.decimal)
        values: ColumnValues = column.read(batch, column.name, numbers)
        mark = notation.decimal or numbers.marks.decimal_mark(notation.separator)
        if numbers.marks.misread_with(mark):
            values = column.read(batch, column.name, NumberReader(mark))
    except InputError as error:
        raise InputError(
            f"{error} That takes a new ingest. Until then, the column {column.name!r} is kept as "
            "text, and can be compared with text by == or in."
        ) from None
    return values
