"""Batches from rows of Python values, as JSON and spreadsheets give them."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from dask_al.tables.table import Batch, Table

_MOST_CELLS, _MOST_CHARACTERS = 2**18, 2**23  # in one batch


def batches_of(
    table: Table, columns: list[str], rows: Iterable[tuple[int, Sequence[str]]]
) -> Iterator[Batch]:
    """`rows` are pairs of a record's number and its text in each of the columns."""
    waiting = iter(rows)
    while some := _next_rows(waiting):
        records, cells = zip(*some, strict=True)
        arrays = [pa.array(column, pa.string()) for column in zip(*cells, strict=True)]
        yield Batch(table, pa.record_batch(arrays, columns), records)


def _next_rows(rows: Iterator[tuple[int, Sequence[str]]]) -> list[tuple[int, Sequence[str]]]:
    some, characters = [], 0
    for row in rows:
        some.append(row)
        characters += sum(map(len, row[1]))
        if characters > _MOST_CHARACTERS or len(some) * (len(row[1]) + 1) > _MOST_CELLS:
            break
    return some
