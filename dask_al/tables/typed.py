"""Tables whose columns have types: their base class, data frames and 2-D arrays."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.errors import InputError
from dask_al.core.pool import as_floats, require_matrix
from dask_al.tables.arrow_types import TypedBatch, from_pandas, plain_column
from dask_al.tables.table import Batch, Table
from dask_al.tables.user_arrays import by_rows, loaded, rows_per_read

_BATCH_BYTES = 8 * 2**20
_TEXT_BYTES = 32 * 2**20
TEXT_ROWS = 256  # the length of text is known only once it is read, so it is read in small pieces


class TypedTable(Table):
    index_columns: frozenset[str] = frozenset()  # not among `columns`, but found when named

    def __init__(self, name: str, header: list[str]) -> None:
        super().__init__(name, header)
        self.batch_rows = max(_BATCH_BYTES // (8 * max(len(header), 1)), 2048)

    def find(self, name: str) -> str | None:
        return name if name in self.index_columns else super().find(name)

    def _numbered(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Batch]:
        start = 0
        for data in batches:
            yield TypedBatch(self, data, range(start, start + len(data)))
            start += len(data)


class FrameTable(TypedTable):
    def __init__(self, frame: Any) -> None:
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            raise InputError("Of all frames, only pandas' are read. Save this one as Parquet.")
        super().__init__("The data frame", [str(name) for name in frame.columns])
        arrays = (series.array for _, series in frame.items())
        self._arrays = dict(zip(self.columns, arrays, strict=True))
        self._size = len(frame)
        self.has_own_index = not frame.index.equals(pd.RangeIndex(len(frame)))

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        kinds = {name: self._arrays[name].dtype for name in columns}
        text = {name: k for name, k in kinds.items() if k.kind in "OSU" and k.name != "category"}
        fixed = [name for name in kinds if name not in text]
        with reading(self.name, "a table"):
            pieces = self._pieces(text, TEXT_ROWS) if text else None
            yield from self._numbered(join_columns(self._pieces(fixed, self.batch_rows), pieces))

    def _pieces(self, names: Iterable[str], rows: int) -> Iterator[pa.RecordBatch]:
        for start in range(0, self._size, rows):
            columns = {name: self._column(name, slice(start, start + rows)) for name in names}
            if columns:
                yield pa.record_batch(columns)
            else:
                yield pa.record_batch({"": pa.nulls(min(rows, self._size - start))}).select([])

    def _column(self, name: str, rows: slice) -> pa.Array:
        with reading(f"the column {name!r}", "text or numbers"):
            return from_pandas(self._arrays[name][rows])


class ArrayTable(TypedTable):
    """A 2-D array as a table with the columns x0, x1 and so on."""

    def __init__(self, name: str, array: Callable[[], Any]) -> None:
        self._array = array
        with reading(name, "an array"):
            shape, dtype = array().shape, array().dtype
        require_matrix(name, shape, dtype)
        super().__init__(name, [f"x{index}" for index in range(shape[1])])

    @classmethod
    def of(cls, array: Any, name: str = "The array") -> "ArrayTable":
        if not hasattr(array, "shape") or not hasattr(array, "dtype"):
            raise InputError(f"A source is a path, a data frame or an array, not {type(array)}.")
        with reading(name, "an array"):
            rows = by_rows(name, array)
        return cls(name, lambda: rows)

    @classmethod
    def from_npy(cls, path: Path) -> "ArrayTable":
        # Mapped anew for each batch, or every page read would stay in this process's memory.
        return cls(str(path), lambda: np.load(path, mmap_mode="r"))

    @classmethod
    def from_zarr(cls, path: Path) -> "ArrayTable":
        import zarr  # slow to import

        with reading(path, "a Zarr array (name the array's own folder, not its group's)"):
            array = zarr.open_array(path, mode="r")
        return cls.of(array, str(path))

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        size = self._array().shape[0]
        step = rows_per_read(self._array(), self.batch_rows)
        spans = (slice(start, min(start + step, size)) for start in range(0, size, step))
        with reading(self.name, "an array"):
            yield from self._numbered(data for rows in spans for data in self._read(rows))

    def _read(self, rows: slice) -> Iterator[pa.RecordBatch]:
        stored = loaded(self._array()[rows])
        for first in range(0, stored.shape[0], self.batch_rows):
            values = as_floats(stored[first : first + self.batch_rows])
            yield pa.record_batch(list(values.T.astype(np.float64, order="C")), self.columns)


def join_columns(
    fixed: Iterable[pa.RecordBatch], text: Iterator[pa.RecordBatch] | None
) -> Iterator[pa.RecordBatch]:
    """Join batches of fixed-width columns with the same rows of the text columns.

    Where the text is long, a batch is split so that it stays near `_TEXT_BYTES`.
    """
    held: list[pa.RecordBatch] = []
    for data in fixed:
        most = _most_rows(data)
        while len(data):
            parts = [data[:most]]
            if text is not None:
                rows = sum(map(len, held))
                size = 0
                while rows < len(parts[0]) and size < _TEXT_BYTES:
                    held.append(next(text))
                    rows += len(held[-1])
                    size += held[-1].nbytes
                whole = pa.Table.from_batches(held)
                rows = min(rows, len(parts[0]))
                parts = [data[:rows], whole[:rows].combine_chunks().to_batches()[0]]
                held = whole[rows:].to_batches()
            pairs = [
                plain_column(*pair) for p in parts for pair in zip(p.schema, p.columns, strict=True)
            ]
            schema = pa.schema(field for field, _ in pairs)
            yield pa.record_batch([column for _, column in pairs], schema) if pairs else parts[0]
            data = data[len(parts[0]) :]


def _most_rows(data: pa.RecordBatch) -> int:
    """The most rows whose categorical columns fit in `_TEXT_BYTES` once decoded to text."""
    levels = (column.dictionary for column in data.columns if pa.types.is_dictionary(column.type))
    texts = (text for text in levels if text.type in (pa.string(), pa.large_string(), pa.binary()))
    longest: int = sum(pc.max(pc.binary_length(text)).as_py() or 0 for text in texts)
    return max(_TEXT_BYTES // max(longest, 1), 1)


@contextmanager
def reading(name: object, kind: str) -> Iterator[None]:
    """Turn a reading library's errors into an `InputError` that names the source."""
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, ValueError, OSError, EOFError, RuntimeError) as error:
        raise InputError(f"Cannot read {name} as {kind}: {error}") from error
