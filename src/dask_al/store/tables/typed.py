"""Tables whose columns have types: Parquet files, data frames and 2-D arrays."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import zarr

from dask_al.core.classes import as_text
from dask_al.core.errors import InputError
from dask_al.core.pool import as_floats, require_matrix
from dask_al.store.tables.table import Batch, Table

_BATCH_BYTES = 8 * 2**20


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        self._path = path
        with _reading(path, "a Parquet file"):
            names = pyarrow.parquet.read_schema(path).names
        # pandas stores the index of a filtered or shuffled frame under this name.
        self._stored = [name for name in names if not name.startswith("__index_level_")]
        super().__init__(str(path), self._stored)
        self.has_own_index = len(self._stored) < len(names)

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        with (
            _reading(self._path, "a Parquet file"),
            pyarrow.parquet.ParquetFile(self._path, buffer_size=2**16, pre_buffer=False) as file,
        ):
            yield from _numbered(
                self, file.iter_batches(_batch_rows(self), columns=self._stored, use_threads=False)
            )


class FrameTable(Table):
    def __init__(self, frame: Any) -> None:
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            raise InputError("Of all frames, only pandas' are read. Save this one as Parquet.")
        super().__init__("The data frame", [str(name) for name in frame.columns])
        self._frame = frame.set_axis(self.columns, axis="columns")
        self.has_own_index = not frame.index.equals(pd.RangeIndex(len(frame)))

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        rows = _batch_rows(self)
        for start in range(0, len(self._frame), rows):
            some = self._frame.iloc[start : start + rows]
            with _reading(self.name, "a table"):
                data = pa.table({name: _arrow(some[name]) for name in columns})
            yield Batch(
                self, data.combine_chunks().to_batches()[0], range(start, start + len(some))
            )


def _arrow(series: Any) -> pa.Array:
    """A column of mixed Python objects is read as text, like a column of a CSV file."""
    if series.dtype == object:
        return pa.array(map(as_text, series), pa.string())
    return pa.array(series)


class ArrayTable(Table):
    """Its columns are called x0, x1 and so on."""

    def __init__(self, name: str, array: Callable[[], Any]) -> None:
        self._array = array
        with _reading(name, "an array"):
            shape, dtype = array().shape, array().dtype
        require_matrix(name, shape, dtype)
        super().__init__(name, [f"x{index}" for index in range(shape[1])])

    @classmethod
    def of(cls, array: Any) -> "ArrayTable":
        if not hasattr(array, "shape"):
            raise InputError(f"A source is a path, a data frame or an array, not {type(array)}.")
        return cls("The array", lambda: array)

    @classmethod
    def from_npy(cls, path: Path) -> "ArrayTable":
        # Mapped anew for each batch, or every page read would stay in this process's memory.
        return cls(str(path), lambda: np.load(path, mmap_mode="r"))

    @classmethod
    def from_zarr(cls, path: Path) -> "ArrayTable":
        with _reading(path, "a Zarr array (name the array's own folder, not its group's)"):
            array = zarr.open_array(path, mode="r")
        return cls(str(path), lambda: array)

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        with _reading(self.name, "an array"):
            yield from _numbered(self, self._record_batches())

    def _record_batches(self) -> Iterator[pa.RecordBatch]:
        array, rows = self._array(), _batch_rows(self)
        step = max(array.chunks[0], rows) if isinstance(array, zarr.Array) else rows
        for start in range(0, array.shape[0], step):
            stored = np.asanyarray(self._array()[start : start + step])
            for first in range(0, len(stored), rows):
                columns = as_floats(stored[first : first + rows]).T.astype(np.float64, order="C")
                yield pa.record_batch(list(columns), self.columns)


def _batch_rows(table: Table) -> int:
    return max(_BATCH_BYTES // (8 * max(len(table.columns), 1)), 2048)


def _numbered(table: Table, batches: Iterable[pa.RecordBatch]) -> Iterator[Batch]:
    start = 0
    for data in batches:
        if len(data):
            yield Batch(table, data.rename_columns(table.columns), range(start, start + len(data)))
        start += len(data)


@contextmanager
def _reading(name: object, kind: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, ValueError, OSError, EOFError, RuntimeError) as error:
        raise InputError(f"Cannot read {name} as {kind}: {error}") from error
