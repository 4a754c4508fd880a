"""A user's own array, whatever its library, as something to take runs of rows from."""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from dask_al.core.pool import require_matrix
from dask_al.core.progress import notes

_READ_BYTES = 256 * 2**20
_MOST_READS = 8  # of one chunk, which each read decodes whole
_FEATURE_DIMENSIONS = ("feature", "features", "column", "columns", "variable", "variables")


def is_a(value: Any, module: str, kind: str) -> bool:
    """`isinstance`, without importing a library that the caller does not use."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


def by_rows(name: str, array: Any) -> Any:
    """The array, checked and in a form whose rows can be sliced. Its values are not read yet."""
    require_matrix(name, array.shape, array.dtype)
    if is_a(array, "xarray", "DataArray"):
        _warn_if_transposed(name, array.dims)
        array = array.data if array.chunks else array.variable  # on disk until it is sliced
    if is_a(array, "zarr", "Array"):
        from dask_al.tables.user_zarr import ZarrRows, dimension_names

        _warn_if_transposed(name, dimension_names(array))
        return ZarrRows(name, array)
    for stored in _zarr_arrays_behind(array):
        from dask_al.tables.user_zarr import warn_of_missing_chunks

        warn_of_missing_chunks(name, stored)
    if is_a(array, "dask.array", "Array"):  # it does not always know that its blocks are sparse
        return array.map_blocks(_as_csr, meta=_as_csr(array._meta))
    return _as_csr(array)


def rows_per_read(array: Any, batch_rows: int) -> int:
    """Enough rows of what `by_rows` gave that no chunk is read again for every batch."""
    if is_zarr(array):
        return max(_share_of(array, array.chunks[0]), batch_rows)
    if is_a(array, "dask.array", "Array"):
        chunk_rows = max(array.chunks[0])
    else:
        chunk_rows = getattr(array, "encoding", {}).get("chunks", [1])[0]
    return math.ceil(max(_share_of(array, chunk_rows), 1) / batch_rows) * batch_rows


def rows_per_task(array: Any, least: int) -> int:
    """Tasks run at once, so those that shared a Zarr chunk would each hold all of it."""
    if not is_zarr(array):
        return least
    (rows, columns), width = array.chunks, array.shape[1]
    step: int = max(_share_of(array, rows), rows * min(columns, width) // width)
    return max(least // step, 1) * step


def is_zarr(array: Any) -> bool:
    return is_a(array, "dask_al.tables.user_zarr", "ZarrRows")


def loaded(rows: Any) -> Any:
    """A slice of what `by_rows` gave, in memory. A sparse one stays sparse."""
    if is_a(rows, "xarray", "Variable"):
        rows = rows.data
    if is_a(rows, "dask.array", "Array"):
        rows = rows.compute()
    return _as_csr(rows) if hasattr(rows, "todense") else np.asanyarray(rows)


def _share_of(array: Any, chunk_rows: int) -> int:
    """All rows of a chunk, or a part of them where they are too many to hold."""
    size = min(chunk_rows, array.shape[0]) * array.shape[1] * array.dtype.itemsize
    reads: int = min(max(math.ceil(size / _READ_BYTES), 1), _MOST_READS)
    return math.ceil(chunk_rows / reads)


def _as_csr(array: Any) -> Any:
    """Of the sparse formats, this is the one whose rows SciPy slices quickly and Dask joins."""
    if not hasattr(array, "tocsr") or getattr(array, "fill_value", 0) != 0:
        return array
    from scipy.sparse import csr_matrix

    return csr_matrix(array.tocsr())


def _zarr_arrays_behind(array: Any) -> Iterator[Any]:
    """Those that a lazy Dask or xarray array will read. Neither library has a call for this."""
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


def _warn_if_transposed(name: str, dimensions: Any) -> None:
    first, second = (str(one).casefold() in _FEATURE_DIMENSIONS for one in dimensions)
    if first and not second:
        notes.warning(
            f"{name} has the dimensions {tuple(dimensions)}, but the first is read as rows. "
            "Transpose it if that is wrong."
        )
