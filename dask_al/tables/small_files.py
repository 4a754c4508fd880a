"""Many small files as one partition, since a task and a batch each cost milliseconds."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from dask_al.tables.table import Batch, Table, WrappedTable

_RECORD_BITS = 40  # a record's number has its file's position above these


class SmallFiles(WrappedTable):
    """Consecutive tables with the same columns, whose rows are joined into large batches."""

    def __init__(self, tables: list[Table]) -> None:
        super().__init__(tables[0])
        self._tables = tables

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        held: list[tuple[int, Batch]] = []
        for position, table in enumerate(self._tables):
            for batch in table.batches(columns):
                if held and not batch.data.schema.equals(held[0][1].data.schema, True):
                    yield self._joined(held)
                    held = []
                held.append((position, batch))
        if held:
            yield self._joined(held)

    def by_file(self, batch: Batch) -> list[Batch]:
        positions, records = np.divmod(batch.records, 2**_RECORD_BITS)
        parts = []
        for own in np.split(np.arange(len(batch)), np.flatnonzero(np.diff(positions)) + 1):
            table = self._tables[positions[own[0]]]
            parts.append(type(batch)(table, batch.data[own[0] : own[-1] + 1], records[own]))
        return parts

    def find(self, name: str) -> str | None:
        return self._tables[0].find(name)

    def place(self, record: int) -> str:
        position, own = divmod(record, 1 << _RECORD_BITS)
        return self._tables[position].place(own)

    def _joined(self, held: list[tuple[int, Batch]]) -> Batch:
        data = pa.Table.from_batches([batch.data for _, batch in held]).combine_chunks()
        records = [np.asarray(batch.records) + (at << _RECORD_BITS) for at, batch in held]
        return type(held[0][1])(self, data.to_batches()[0], np.concatenate(records))
