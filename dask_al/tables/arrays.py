"""2-D arrays as tables with the columns x0, x1 and so on."""

import math
from collections.abc import Iterator
from copy import copy
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.executor import Executor
from dask_al.core.pool import as_floats, require_matrix
from dask_al.storage.user_files import File
from dask_al.tables.lazy import LazyTable
from dask_al.tables.npy import NpyRows
from dask_al.tables.table import Batch, FileOptions, Records, Table
from dask_al.tables.typed import TypedTable, reading
from dask_al.tables.user_arrays import by_rows, is_a, is_zarr, loaded, rows_per_read, rows_per_task


class ArrayBatch(Batch):
    """Rows that are numbers already. They become Arrow columns only if someone asks for those."""

    def __init__(self, table: Table, values: Floats, records: Records) -> None:
        self.table, self.records, self._values = table, records, values

    @cached_property
    def data(self) -> pa.RecordBatch:
        columns = self._values.T.astype(np.float64, order="C")
        return pa.record_batch(list(columns), self.table.columns)

    def __getitem__(self, rows: slice) -> Batch:
        return ArrayBatch(self.table, self._values[rows], self.records[rows])

    def matrix(self, names: list[str]) -> Floats | None:
        if names == self.table.columns:
            return self._values
        positions = {name: at for at, name in enumerate(self.table.columns)}
        return self._values[:, [positions[name] for name in names]]


class ArrayTable(TypedTable):
    is_array = True

    def __init__(self, name: str, array: Any, first_record: int = 0) -> None:
        """`array` comes from `by_rows`."""
        require_matrix(name, array.shape, array.dtype)
        super().__init__(name, [f"x{index}" for index in range(array.shape[1])])
        self._array, self._rows = array, range(array.shape[0])
        self.first_record = first_record
        self.nbytes = math.prod(array.shape) * array.dtype.itemsize
        if is_zarr(array) or isinstance(array, NpyRows):
            self.file = array.file
        self.is_in_memory = not (self.file or is_a(array, "dask.array", "Array"))

    @classmethod
    def of(cls, array: Any, name: str = "The array") -> "ArrayTable":
        if not hasattr(array, "shape") or not hasattr(array, "dtype"):
            raise InputError(f"A source is a path, a data frame or an array, not {type(array)}.")
        with reading(name, "an array"):
            return cls(name, by_rows(name, array))

    @classmethod
    def from_zarr(cls, place: str) -> "ArrayTable":
        from dask_al.tables.user_zarr import ZarrRows  # slow to import

        with reading(place, "a Zarr array (name the array's own folder, not its group's)"):
            return cls(place, ZarrRows(place))

    def partitions(self, executor: Executor, most_bytes: int, label: str | None) -> list[Table]:
        array = self._array
        if is_a(array, "dask.array", "Array"):
            starts = accumulate(array.chunks[0], initial=0)
            return [
                LazyTable(self, self.name, task, partial(_computed, self.name, start))
                for start, task in zip(
                    starts, array.rechunk({1: -1}).to_delayed()[:, 0], strict=False
                )
            ]
        # A power of two, like the rows of a pool's chunk, so that few chunks span two partitions.
        wanted = 1 << max(most_bytes // (4 * len(self.columns)), 1).bit_length() - 1
        step = max(rows_per_task(array, wanted), rows_per_read(array, 1))
        parts: list[Table] = []
        for start in self._rows[::step] or [0]:
            parts.append(part := copy(self))
            part._rows = self._rows[start : start + step]
        return parts

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        step = rows_per_read(self._array, self.batch_rows)
        with reading(self.name, "an array"):
            for start in self._rows[::step]:
                stored = loaded(self._array[start : min(start + step, self._rows.stop)])
                for at in range(0, stored.shape[0], self.batch_rows):
                    values = as_floats(stored[at : at + self.batch_rows])
                    first = self.first_record + start + at
                    yield ArrayBatch(self, values, range(first, first + len(values)))


class NpyTable(ArrayTable):
    def __init__(self, file: File, options: FileOptions) -> None:
        with reading(file, "an array"):
            super().__init__(str(file), NpyRows(file))


def _computed(name: str, first_record: int, block: Any) -> Table:
    return ArrayTable(name, loaded(block), first_record)
