"""The base class of tables that are read a row at a time, as JSON and spreadsheets are."""

from abc import abstractmethod
from collections.abc import Iterator

import pyarrow as pa

from dask_al.tables.table import Batch, Table

_MOST_CELLS, _MOST_CHARACTERS = 2**18, 2**23  # in one batch

NumberedRows = Iterator[tuple[int, list[str]]]


class RowTable(Table):
    row_name = "row"  # what a message calls one

    @abstractmethod
    def rows(self, columns: list[str]) -> NumberedRows:
        """Yield the number of each row, and its text in each of these columns."""

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        rows = self.rows(columns)
        while some := _next_rows(rows):
            records, cells = zip(*some, strict=True)
            arrays = [pa.array(column, pa.string()) for column in zip(*cells, strict=True)]
            yield Batch(self, pa.record_batch(arrays, columns), records)

    def place(self, record: int) -> str:
        return f"{self.name}, {self.row_name} {record}"


def _next_rows(rows: NumberedRows) -> list[tuple[int, list[str]]]:
    some, characters = [], 0
    for row in rows:
        some.append(row)
        characters += sum(map(len, row[1]))
        if characters > _MOST_CHARACTERS or len(some) * (len(row[1]) + 1) > _MOST_CELLS:
            break
    return some
