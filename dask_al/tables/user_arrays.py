"""Reads slices of rows from a user's own array: NumPy, SciPy, Dask, xarray or Zarr."""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from dask_al.core.pool import require_matrix

_READ_BYTES = 256 * 2**20
_MOST_READS = 8  # per chunk, since each read decodes the whole chunk


def is_a(value: Any, module: str, kind: str) -> bool:
    """`isinstance`, without importing a library that the caller does not use."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


def by_rows(name: str, array: Any) -> Any:
    """The array, checked and in a form whose rows can be sliced. Its values are not read yet."""
    require_matrix(name, array.shape, array.dtype)
    if is_a(array, "xarray", "DataArray"):
        from dask_al.tables.user_zarr import require_rows_first

        require_rows_first(name, array.dims)
        array = array.data if array.chunks else array.variable  # on disk until it is sliced
    if is_a(array, "zarr", "Array"):
        from dask_al.tables.user_zarr import ZarrRows

        return ZarrRows(name, array)
    for stored in _zarr_arrays_behind(array):
        from dask_al.tables.user_zarr import warn_of_missing_chunks

        warn_of_missing_chunks(name, stored)
    if is_a(array, "dask.array", "Array"):  # its metadata may hide that its blocks are sparse
        return array.map_blocks(_as_csr, meta=_as_csr(array._meta))
    return _as_csr(array)


def rows_per_read(array: Any, batch_rows: int) -> int:
    """How many rows to read at once, so that a chunk is not decoded again for every batch."""
    if is_zarr(array):
        return max(_rows_at_once(array, array.chunks[0]), batch_rows)
    if is_a(array, "dask.array", "Array"):
        chunk_rows = max(array.chunks[0])
    else:
        chunk_rows = getattr(array, "encoding", {}).get("chunks", [1])[0]
    return math.ceil(max(_rows_at_once(array, chunk_rows), 1) / batch_rows) * batch_rows


def rows_per_task(array: Any, least: int) -> int:
    """How many rows to give a task: whole Zarr chunks, where those are small enough.

    Tasks run at the same time, so tasks that shared a chunk would each hold all of it.
    """
    if not is_zarr(array):
        return least
    rows, columns = array.chunks
    width = array.shape[1]
    step: int = max(_rows_at_once(array, rows), rows * min(columns, width) // width)
    return max(least // step, 1) * step


def is_zarr(array: Any) -> bool:
    return is_a(array, "dask_al.tables.user_zarr", "ZarrRows")


def loaded(rows: Any) -> Any:
    """Load a slice of a `by_rows` array into memory. A sparse one stays sparse."""
    if is_a(rows, "xarray", "Variable"):
        rows = rows.data
    if is_a(rows, "dask.array", "Array"):
        rows = rows.compute()
    return _as_csr(rows) if hasattr(rows, "todense") else np.asanyarray(rows)


def _rows_at_once(array: Any, chunk_rows: int) -> int:
    """How many of a chunk's rows to read at once: all, or fewer if the chunk is very large."""
    size = min(chunk_rows, array.shape[0]) * array.shape[1] * array.dtype.itemsize
    reads: int = min(max(math.ceil(size / _READ_BYTES), 1), _MOST_READS)
    return math.ceil(chunk_rows / reads)


def _as_csr(array: Any) -> Any:
    """Convert a sparse array to CSR, which SciPy slices quickly and Dask can concatenate."""
    if not hasattr(array, "tocsr") or getattr(array, "fill_value", 0) != 0:
        return array
    from scipy.sparse import csr_matrix

    return csr_matrix(array.tocsr())


def _zarr_arrays_behind(array: Any) -> Iterator[Any]:
    """Yield the Zarr arrays that a lazy Dask or xarray array reads. Neither has an API for it."""
    if is_a(array, "zarr", "Array"):
        yield array
    elif is_a(array, "dask.array", "Array"):
        for key, layer in getattr(array.dask, "layers", {}).items():
            if str(key).startswith("original-"):
                for source in layer.values():
                    yield from _zarr_arrays_behind(source)
    elif type(array).__module__.startswith("xarray."):
        inner = (getattr(array, name, None) for name in ("_data", "array", "_array"))
        yield from _zarr_arrays_behind(next((one for one in inner if one is not None), None))
