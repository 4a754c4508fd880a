"""A pool's Zarr arrays: their metadata, and their chunks as bytes.

Chunks are encoded here, following the Zarr 3 specification, and not by the `zarr` package, which
reads a missing chunk as fill values, takes three times as long, and follows a global configuration
that can change what it stores.
"""

import json
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.columns.schema import Schema
from dask_al.core.arrays import Ints
from dask_al.core.errors import StorageError
from dask_al.storage.checksums import with_checksum, without_checksum
from dask_al.storage.folder import Folder

MOST_TEXT_ROWS = 2**14  # in a chunk, since text is fetched a row at a time
_NUMBER_CODECS = [{"name": "bytes", "configuration": {"endian": "little"}}]
_TEXT_CODECS = [
    {"name": "vlen-utf8", "configuration": {}},
    {"name": "zstd", "configuration": {"level": 1, "checksum": False}},
]
_DTYPES: dict[str, Any] = {"float32": "<f4", "float64": "<f8", "string": object}


@dataclass(frozen=True)
class Array:
    """An array that is cut into chunks along its first dimension."""

    name: str
    data_type: str
    dimensions: tuple[str, ...]
    chunk_shape: tuple[int, ...]

    @property
    def chunk_rows(self) -> int:
        return self.chunk_shape[0]

    @property
    def is_text(self) -> bool:
        return self.data_type == "string"

    @property
    def metadata_key(self) -> str:
        return f"{self.name}/zarr.json"

    def key(self, chunk: int) -> str:
        return f"{self.name}/c/{chunk}" + "/0" * (len(self.dimensions) - 1)

    def with_chunk_rows(self, rows: int) -> "Array":
        return replace(self, chunk_shape=(rows, *self.chunk_shape[1:]))

    def metadata(self, rows: int) -> dict[str, Any]:
        return {
            "shape": [rows, *self.chunk_shape[1:]],
            "data_type": self.data_type,
            "chunk_grid": {
                "name": "regular",
                "configuration": {"chunk_shape": [*self.chunk_shape]},
            },
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
            "fill_value": "" if self.is_text else "NaN",
            "codecs": [*(_TEXT_CODECS if self.is_text else _NUMBER_CODECS), {"name": "crc32c"}],
            "attributes": {},
            "dimension_names": [*self.dimensions],
            "zarr_format": 3,
            "node_type": "array",
            "storage_transformers": [],
        }

    def stored_metadata(self, folder: Folder) -> dict[str, Any]:
        """Read the array's `zarr.json`. It has no checksum, so its fields are checked instead."""
        try:
            found: dict[str, Any] = json.loads(folder.read(self.metadata_key) or b"")
            # The first ingest chose the rows of a text chunk by the length of the text.
            array = self.with_chunk_rows(_chunk_rows(found)) if self.is_text else self
            expected = array.metadata(int(found["shape"][0]))
            if array.chunk_rows > 0 and all(found[k] == v for k, v in expected.items() if v):
                return found
        except (ValueError, LookupError, TypeError):
            pass
        raise damaged(folder, self.metadata_key)

    def as_stored(self, folder: Folder) -> "Array":
        """This array, with the chunk size that its stored metadata gives."""
        return self.with_chunk_rows(_chunk_rows(self.stored_metadata(folder)))

    def fill_values(self, rows: int) -> NDArray[Any]:
        shape = (rows, *self.chunk_shape[1:])
        return np.full(shape, "" if self.is_text else np.nan, _DTYPES[self.data_type])

    def encoded(self, *pieces: NDArray[Any]) -> bytes:
        """The bytes of a chunk that holds the rows of these pieces."""
        if not self.is_text:
            dtype = _DTYPES[self.data_type]
            return with_checksum(
                *(np.ascontiguousarray(p, dtype).ravel().view("u1") for p in pieces)
            )
        from numcodecs import VLenUTF8, Zstd

        cells = np.concatenate(pieces).ravel()
        return with_checksum(bytes(Zstd(level=1).encode(VLenUTF8().encode(cells))))

    def read(self, folder: Folder, chunk: int) -> NDArray[Any]:
        """Read a whole chunk, including any fill values past the pool's last row."""
        values = self._read_flat(folder, self.key(chunk))
        if values.size != math.prod(self.chunk_shape):
            raise damaged(folder, f"{self.key(chunk)} or {self.metadata_key}")
        return values.reshape(self.chunk_shape)

    def read_rows(self, folder: Folder, key: str) -> NDArray[Any]:
        """Read any number of `encoded` rows from a file."""
        return self._read_flat(folder, key).reshape(-1, *self.chunk_shape[1:])

    def _read_flat(self, folder: Folder, key: str) -> NDArray[Any]:
        body = without_checksum(folder.read(key))
        if body is not None and self.is_text:
            from numcodecs import VLenUTF8, Zstd

            cells: NDArray[Any] = VLenUTF8().decode(Zstd().decode(body))
            return cells
        if body is None or len(body) % np.dtype(_DTYPES[self.data_type]).itemsize:
            raise damaged(folder, key)
        numbers: NDArray[Any] = body.view(_DTYPES[self.data_type])
        return numbers

    def take(self, folder: Folder, rows: Ints) -> NDArray[Any]:
        """Read these rows, which must be sorted. Each chunk is read once."""
        chunks, offsets = np.divmod(rows, self.chunk_rows)
        values = np.empty((len(rows), *self.chunk_shape[1:]), _DTYPES[self.data_type])
        for chunk in chunks[np.flatnonzero(np.diff(chunks, prepend=-1))]:
            own = slice(*np.searchsorted(chunks, [chunk, chunk + 1]))
            values[own] = self.read(folder, chunk)[offsets[own]]
        return values


def _chunk_rows(metadata: dict[str, Any]) -> int:
    return int(metadata["chunk_grid"]["configuration"]["chunk_shape"][0])


def row_arrays(schema: Schema) -> dict[str, Array]:
    """The arrays that have an entry for each row of the pool."""
    rows, text_rows = schema.chunk_rows, min(schema.chunk_rows, MOST_TEXT_ROWS)
    arrays = [Array("features", "float32", ("row", "feature"), (rows, len(schema.features)))]
    if schema.price_column is not None:
        arrays.append(Array("price", "float64", ("row",), (rows,)))
    if schema.id_column is not None:
        arrays.append(Array("id", "string", ("row",), (text_rows,)))
    if schema.kept:
        arrays.append(Array("kept", "string", ("row", "column"), (text_rows, len(schema.kept))))
    return {array.name: array for array in arrays}


def coordinates(schema: Schema) -> dict[Array, list[str]]:
    """The single-chunk arrays that name the features and the kept columns, with those names."""
    named = {"feature": schema.features, "column": schema.kept}
    return {
        Array(name, "string", (name,), (len(values),)): values
        for name, values in named.items()
        if values
    }


def group_metadata(attributes: dict[str, Any]) -> dict[str, Any]:
    return {"attributes": attributes, "zarr_format": 3, "node_type": "group"}


def damaged(folder: Folder, key: str) -> StorageError:
    return StorageError(f"{folder / key} is missing or damaged. Restore it from a copy.")
