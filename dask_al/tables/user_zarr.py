"""Reads a user's own Zarr array on any worker, applying its CF attributes as xarray does."""

import asyncio
import base64
import math
import struct
from itertools import islice
from typing import Any

import numpy as np
import zarr
from zarr.abc.store import RangeByteRequest, SuffixByteRequest
from zarr.codecs import ShardingCodec
from zarr.core.sync import sync
from zarr.storage import LocalStore, ObjectStore, StorePath

from dask_al.core.errors import InputError
from dask_al.core.pool import require_matrix
from dask_al.core.progress import notes
from dask_al.storage.folder import is_s3, local_path
from dask_al.storage.user_files import find_file

_LARGEST_CHUNK_BYTES = 16 * 2**30
_DECODED_BYTES = 256 * 2**20  # Zarr decodes a read's chunks at once
_REQUESTS_AT_ONCE = 32
_CF_ATTRIBUTES = ("scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned")
_FEATURE_DIMENSIONS = ("feature", "features", "column", "columns", "variable", "variables")
_ABSENT = 2**64 - 1  # the offset of a chunk that its shard lacks


class ZarrRows:
    """A picklable view of a Zarr array whose row slices are unpacked and masked."""

    def __init__(self, name: str, array: Any = None) -> None:
        """Without an `array`, the name is the path or the URL of one."""
        url = name if array is None and is_s3(name) else None
        if array is None:
            array = zarr.open_array(_store_at(name), mode="r")
        require_matrix(name, array.shape, array.dtype)
        dimensions = getattr(array.metadata, "dimension_names", None)
        require_rows_first(name, dimensions or array.attrs.get("_ARRAY_DIMENSIONS") or [None, None])
        self.shape, self.dtype, self.chunks = array.shape, array.dtype, array.chunks
        chunk_bytes = math.prod(self.chunks) * self.dtype.itemsize
        if chunk_bytes > _LARGEST_CHUNK_BYTES:
            raise InputError(
                f"{name} has chunks of {chunk_bytes / 2**30:,.1f} GiB, and the limit is 16 GiB. "
                "Save it with fewer rows in a chunk."
            )
        self._read_columns = self.chunks[1] * max(_DECODED_BYTES // chunk_bytes, 1)
        self._format = array.metadata.zarr_format
        self._place: StorePath | str = url or StorePath(array.store, array.path)
        folder = url
        if isinstance(array.store, LocalStore):
            self._place = folder = str(array.store.root.resolve() / array.path)
        metadata = "zarr.json" if self._format == 3 else ".zarray"
        self.file = find_file(f"{folder}/{metadata}") if folder else None
        self._cf_attributes = _cf_attributes(name, array)
        warn_of_missing_chunks(name, array)

    def __getitem__(self, rows: slice) -> Any:
        # Reopen the array: if this worker cannot see it, Zarr would silently return fill values.
        try:
            place = _store_at(self._place) if isinstance(self._place, str) else self._place
            array = zarr.Array(sync(zarr.AsyncArray.open(place, self._format)))
        except FileNotFoundError:
            raise InputError(f"A worker cannot find the Zarr array {self._place}.") from None
        step = self._read_columns
        parts = [array[rows, at : at + step] for at in range(0, self.shape[1], step)]
        values = np.hstack(parts) if len(parts) > 1 else parts[0]
        if not self._cf_attributes:
            return values
        import xarray as xr

        packed = xr.Dataset({"x": (("row", "feature"), values, self._cf_attributes)})
        return xr.decode_cf(packed)["x"].to_numpy()


def _store_at(place: str) -> StorePath:
    """Made where it is used, so that no credentials are pickled."""
    if not is_s3(place):
        return StorePath(LocalStore(local_path(place), read_only=True))
    from dask_al.storage.s3_requests import connected

    return StorePath(ObjectStore(connected(place, retries=10), read_only=True))


def require_rows_first(name: str, dimensions: Any) -> None:
    first, second = (str(one).casefold() in _FEATURE_DIMENSIONS for one in dimensions)
    if first and not second:
        raise InputError(
            f"{name} has the dimensions {tuple(dimensions)}, but the first must be the rows. "
            "Transpose it, or rename that dimension."
        )


def warn_of_missing_chunks(name: str, array: Any) -> None:
    total = math.prod(_grid(array.shape, array.chunks))
    if missing := total - sync(_count_stored_chunks(array)):
        notes.warning(
            f"{name}: {missing:,} of {total:,} Zarr chunks are not stored, and read as the fill "
            f"value {array.fill_value or 0}. They were never written, were lost, or held only "
            "that value."
        )


def _cf_attributes(name: str, array: Any) -> dict[str, Any]:
    """The attributes that the CF conventions use to unpack and mask the stored numbers."""
    found = {key: array.attrs[key] for key in _CF_ATTRIBUTES if array.attrs.get(key) is not None}
    if array.metadata.zarr_format == 2 and "_ARRAY_DIMENSIONS" in array.attrs:
        # xarray keeps _FillValue as this format's fill value, but 0 is also Zarr's own default.
        if array.fill_value == 0 and not found:
            notes.warning(f"{name}: zeros are read as numbers. xarray would take them as missing.")
        elif array.fill_value is not None:
            found["_FillValue"] = array.fill_value
    try:
        for key in found.keys() - {"_Unsigned"}:
            found[key] = _number(found[key])
    except (ValueError, TypeError, struct.error):
        raise InputError(f"{name}: its attribute {key} is {found[key]!r}, not a number.") from None
    return {key: v for key, v in found.items() if not (isinstance(v, float) and math.isnan(v))}


def _number(value: Any) -> Any:
    if isinstance(value, list):
        return [_number(one) for one in value]
    if isinstance(value, str) and value.endswith("="):  # how xarray writes a float's _FillValue
        return struct.unpack("<d", base64.b64decode(value))[0]
    return value if isinstance(value, int | np.integer) else float(value)


def _grid(shape: Any, chunks: Any) -> list[int]:
    return [-(-size // step) for size, step in zip(shape, chunks, strict=True)]


async def _count_stored_chunks(array: Any) -> int:
    """Count the stored chunks. Zarr's `nchunks_initialized` is quadratic, and ignores shards."""
    places = np.ndindex(*_grid(array.shape, array.shards or array.chunks))
    count = 0
    while some := list(islice(places, _REQUESTS_AT_ONCE)):
        count += sum(await asyncio.gather(*(_chunks_stored_at(array, place) for place in some)))
    return count


async def _chunks_stored_at(array: Any, place: tuple[int, ...]) -> int:
    file = array.store_path / array.metadata.encode_chunk_key(place)
    if array.shards is None:
        return int(await file.exists())
    (codec,) = (one for one in array.metadata.codecs if isinstance(one, ShardingCodec))
    grid = _grid(array.shards, array.chunks)
    size = 16 * math.prod(grid)
    full_size = size + 4 * (len(codec.index_codecs) - 1)  # a checksum may follow the index
    at_start = codec.index_location.value == "start"
    request = RangeByteRequest(0, full_size) if at_start else SuffixByteRequest(full_size)
    if (index := await file.get(byte_range=request)) is None:
        return 0
    offsets = np.frombuffer(index.to_bytes()[:size], "<u8")[::2].reshape(grid)
    rest = np.subtract(array.shape, np.multiply(place, array.shards))
    return int(np.count_nonzero(offsets[tuple(map(slice, _grid(rest, array.chunks)))] != _ABSENT))
