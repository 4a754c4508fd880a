"""Converts Arrow's extension types and pandas' own types to plain Arrow columns."""

import json
import uuid
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.classes import as_text
from dask_al.tables.table import Batch, Records

_MONTHS = "a column of intervals counts months, which have no fixed length. Convert it to days."
_FREQUENCY = b"dask_al:frequency"  # marks timestamps that are the starts of pandas periods


class TypedBatch(Batch):
    """A batch that holds pandas periods as their start times, and prints them as pandas does."""

    def with_data(self, data: pa.RecordBatch, records: Records) -> Batch:
        return TypedBatch(self.table, data, records)

    def text(self, name: str) -> pa.Array:
        periods = periods_in(self, name)
        return super().text(name) if periods is None else _text_array(periods)


def periods_in(batch: Batch, name: str) -> Any:
    """The column as a `PeriodIndex`, or None if its source held no periods there."""
    frequency = (batch.data.field(name).metadata or {}).get(_FREQUENCY)
    if frequency is None:
        return None
    import pandas as pd

    return pd.DatetimeIndex(batch.data.column(name).to_pandas()).to_period(frequency.decode())


def plain_column(field: pa.Field, column: pa.Array) -> tuple[pa.Field, pa.Array]:
    """A field and its column, converted from an extension type to a plain Arrow type."""
    extension, parameters = _extension(field)
    metadata = None
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if extension == "arrow.uuid":
        column = uuids(column)
    elif extension == "arrow.bool8":
        column = pc.not_equal(column, 0)
    elif extension == "pandas.period":
        frequency = json.loads(parameters)["freq"]
        column, metadata = _period_starts(column, frequency), {_FREQUENCY: frequency}
    elif extension == "pandas.interval":
        column = _intervals(column, json.loads(parameters)["closed"])
    elif pa.types.is_run_end_encoded(column.type):
        column = pc.run_end_decode(column)
    elif pa.types.is_interval(column.type):
        raise ValueError(_MONTHS)
    return pa.field(field.name, column.type, metadata=metadata), column


def uuids(column: pa.Array) -> pa.Array:
    return _text_array(cell and uuid.UUID(bytes=cell) for cell in column.to_pylist())


def durations(column: pa.Array) -> pa.Array:
    """Convert Parquet's INTERVAL type, which holds months, days and milliseconds, to durations."""
    cells = b"".join(column.fill_null(bytes(12)).to_pylist())
    months, days, milliseconds = np.frombuffer(cells, "<u4").reshape(-1, 3).T.astype(np.int64)
    if months.any():
        raise ValueError(_MONTHS)
    missing = column.is_null().to_numpy(zero_copy_only=False)
    return pa.array(days * 86_400_000 + milliseconds, pa.duration("ms"), mask=missing)


def from_pandas(values: Any) -> pa.Array:
    """Convert a pandas array to Arrow. Python objects become text, as in a CSV file."""
    import pandas as pd

    if isinstance(values, pd.Categorical):
        levels = values.categories
        becomes_text = isinstance(levels, pd.PeriodIndex | pd.IntervalIndex)
        dictionary = _text_array(levels) if becomes_text else from_pandas(levels.array)
        return pa.DictionaryArray.from_arrays(values.codes, dictionary, mask=values.codes < 0)
    if type(values) in (pd.arrays.SparseArray, pd.arrays.NumpyExtensionArray):
        values = np.asarray(values)
        if values.dtype == object:
            return _text_array(values)
        wide = values.dtype == np.longdouble
        values = values.astype(np.float64 if wide else values.dtype.newbyteorder("="), copy=False)
    column = pa.array(values, from_pandas=True)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def holds_vectors(values: Any) -> bool:
    """Whether a pandas array holds Python lists or NumPy arrays of numbers, or else gaps."""
    if values.dtype.name != "object":
        return False
    cells = np.asarray(values)[~values.isna()]
    are_lists = len(cells) > 0 and all(isinstance(cell, list | np.ndarray) for cell in cells)
    first = next((cell for cell in cells if len(cell)), None) if are_lists else None
    return first is not None and all(isinstance(cell, Real) for cell in first)


def vectors_from_pandas(values: Any) -> pa.Array:
    cells = (
        np.asarray(c, np.float64) if isinstance(c, list | np.ndarray) else None for c in values
    )
    return pa.array(list(cells), pa.list_(pa.float64()))


def _extension(field: pa.Field) -> tuple[str, bytes]:
    """An extension type's name and parameters. An unregistered type has them in its metadata."""
    if isinstance(field.type, pa.ExtensionType):
        return field.type.extension_name, field.type.__arrow_ext_serialize__()
    if isinstance(field.type, pa.BaseExtensionType):
        return field.type.extension_name, b""
    metadata = field.metadata or {}
    name = metadata.get(b"ARROW:extension:name", b"").decode()
    return name, metadata.get(b"ARROW:extension:metadata", b"")


def _period_starts(ordinals: pa.Array, frequency: str) -> pa.Array:
    import pandas as pd

    counts = ordinals.fill_null(pd.NaT.value).to_numpy()
    return pa.array(pd.PeriodIndex.from_ordinals(counts, freq=frequency).to_timestamp())


def _intervals(bounds: pa.Array, closed: str) -> pa.Array:
    """Convert pandas intervals to categories, since `pandas.cut` uses them as such."""
    import pandas as pd

    pairs = zip(*(side.to_pylist() for side in bounds.flatten()), strict=True)
    cells = (None if left is None else pd.Interval(left, right, closed) for left, right in pairs)
    return _text_array(cells).dictionary_encode()


def _text_array(cells: Any) -> pa.Array:
    return pa.array(map(as_text, cells), pa.string())
