"""pandas and Dask data frames as tables."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any

import pyarrow as pa

from dask_al.core.errors import InputError
from dask_al.core.executor import IN_TURN, Executor
from dask_al.tables.arrow_types import from_pandas, holds_vectors, vectors_from_pandas
from dask_al.tables.lazy import LazyTable
from dask_al.tables.table import Batch, Table
from dask_al.tables.typed import TEXT_ROWS, TypedTable, join_columns, reading
from dask_al.tables.user_arrays import is_a


def frame_table(frame: Any) -> Table:
    if is_a(frame, "dask.dataframe", "DataFrame"):
        return DaskFrameTable(frame)
    if not is_a(frame, "pandas", "DataFrame"):
        raise InputError("Only pandas and Dask data frames are read. Save this one as Parquet.")
    return FrameTable("The data frame", frame)


class FrameTable(TypedTable):
    is_in_memory = True

    def __init__(self, name: str, frame: Any) -> None:
        import pandas as pd

        super().__init__(name, [str(column) for column in frame.columns])
        arrays = (series.array for _, series in frame.items())
        self._arrays = dict(zip(self.columns, arrays, strict=True))
        self._size = len(frame)
        self.nbytes = 8 * self._size * len(self.columns)
        self.has_own_index = not frame.index.equals(pd.RangeIndex(len(frame)))

    def partitions(self, executor: Executor, most_bytes: int, label: str | None) -> list[Table]:
        step = max(most_bytes // (8 * max(len(self.columns), 1)), 1)
        parts: list[Table] = []
        for start in range(0, max(self._size, 1), step):
            parts.append(part := copy(self))
            part._arrays = {
                name: cells[start : start + step] for name, cells in self._arrays.items()
            }
            part._size, part.first_record = min(step, self._size - start), start
        return parts

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        kinds = {name: self._arrays[name].dtype for name in columns}
        text = {name: k for name, k in kinds.items() if k.kind in "OSU" and k.name != "category"}
        fixed = [name for name in kinds if name not in text]
        with reading(self.name, "a table"):
            pieces = self._pieces(text, TEXT_ROWS) if text else None
            yield from self._numbered(join_columns(self._pieces(fixed, self.batch_rows), pieces))

    def _pieces(self, names: Iterable[str], rows: int) -> Iterator[pa.RecordBatch]:
        converters = {
            name: vectors_from_pandas if holds_vectors(self._arrays[name]) else from_pandas
            for name in names
        }
        for start in range(0, self._size, rows):
            columns = {}
            for name, convert in converters.items():
                with reading(f"the column {name!r}", "text or numbers"):
                    columns[name] = convert(self._arrays[name][start : start + rows])
            if columns:
                yield pa.record_batch(columns)
            else:
                yield pa.record_batch({"": pa.nulls(min(rows, self._size - start))}).select([])


class DaskFrameTable(Table):
    def __init__(self, frame: Any) -> None:
        super().__init__("The Dask data frame", [str(column) for column in frame.columns])
        self._frame = frame
        self.has_own_index = frame.index.name is not None

    def partitions(self, executor: Executor, most_bytes: int, label: str | None) -> list[Table]:
        tasks = {f"{self.name}, partition {n}": t for n, t in enumerate(self._frame.to_delayed())}
        return [LazyTable(self, name, tasks[name], partial(FrameTable, name)) for name in tasks]

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        for part in self.partitions(IN_TURN, 0, None):
            yield from part.batches(columns)
