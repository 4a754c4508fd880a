"""A pool's Zarr arrays: their metadata, and their chunks as bytes.

Chunks are encoded here, following the Zarr 3 specification, and not by the `zarr` package, which
reads a missing chunk as fill values, takes three times as long, and follows a global configuration
that can change what it stores.
"""

import json
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.columns.schema import Schema
from dask_al.core.arrays import Ints
from dask_al.core.errors import InputError, StorageError
from dask_al.core.pool import LARGEST_CHUNK_BYTES
from dask_al.storage.checksums import with_checksum, without_checksum
from dask_al.storage.folder import Folder

LONG_NUMBERS = "long_numbers"  # the array with the digits that float64 leaves out of `numbers`
_MOST_KEPT_ROWS = 2**14  # in a chunk, since kept text is fetched a row at a time
# A chunk of the table has only as many columns as make this many values, so that a condition on
# one column reads few others.
_TABLE_CHUNK_VALUES = 2**18
_BLOSC: dict[str, Any] = {"cname": "lz4", "clevel": 5, "blocksize": 0}
_NUMBER_CODECS = [{"name": "bytes", "configuration": {"endian": "little"}}]
_TEXT_CODECS = [
    {"name": "vlen-utf8", "configuration": {}},
    {"name": "zstd", "configuration": {"level": 1, "checksum": False}},
]
_DTYPES: dict[str, Any] = {"float32": "<f4", "float64": "<f8", "string": object}


@dataclass(frozen=True)
class Array:
    """An array that is cut into chunks along its first dimension.

    An array of a table's `columns` may be cut across them too. The object then stands for the
    chunks of one `block` of columns, and its metadata for the whole array.
    """

    name: str
    data_type: str
    dimensions: tuple[str, ...]
    chunk_shape: tuple[int, ...]
    columns: tuple[str, ...] = ()
    block: int = 0
    is_compressed: bool = False  # text always is

    @property
    def chunk_width(self) -> int:
        return math.prod(self.chunk_shape[1:])

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.columns)}

    @property
    def blocks(self) -> list["Array"]:
        count = max(math.ceil(len(self.columns) / self.chunk_width), 1)
        return [replace(self, block=block) for block in range(count)]

    @property
    def block_columns(self) -> slice:
        """The positions of this block's columns. The last block may have room for more."""
        return slice(self.block * self.chunk_width, (self.block + 1) * self.chunk_width)

    def place_of(self, column: str) -> tuple["Array", int]:
        """A column's block, and its position in that."""
        block, position = divmod(self.positions[column], self.chunk_width)
        return replace(self, block=block), position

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
        return f"{self.name}/c/{chunk}" + f"/{self.block}" * (len(self.dimensions) - 1)

    def with_chunk_rows(self, rows: int) -> "Array":
        return replace(self, chunk_shape=(rows, *self.chunk_shape[1:]))

    def metadata(self, rows: int) -> dict[str, Any]:
        codecs: list[dict[str, Any]] = [*(_TEXT_CODECS if self.is_text else _NUMBER_CODECS)]
        if self.is_compressed:
            configuration = _BLOSC | {"shuffle": "shuffle", "typesize": 8}
            codecs.append({"name": "blosc", "configuration": configuration})
        return {
            "shape": [rows, *(len(self.columns) or width for width in self.chunk_shape[1:])],
            "data_type": self.data_type,
            "chunk_grid": {
                "name": "regular",
                "configuration": {"chunk_shape": [*self.chunk_shape]},
            },
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
            "fill_value": "" if self.is_text else "NaN",
            "codecs": [*codecs, {"name": "crc32c"}],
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
        if not self.is_text:
            return self
        return self.with_chunk_rows(_chunk_rows(self.stored_metadata(folder)))

    def fill_values(self, rows: int) -> NDArray[Any]:
        shape = (rows, *self.chunk_shape[1:])
        return np.full(shape, "" if self.is_text else np.nan, _DTYPES[self.data_type])

    def encoded(self, *pieces: Any) -> bytes:
        """The bytes of a chunk that holds the rows of these pieces.

        A piece is a NumPy array. One of text may also come from `text_rows`, which is faster.
        """
        if self.is_text:
            from numcodecs import Zstd

            count = sum(map(len, pieces)) * self.chunk_width
            body = b"".join([count.to_bytes(4, "little"), *map(_text_bytes, pieces)])
            if len(body) > LARGEST_CHUNK_BYTES:
                raise InputError(
                    "The new text is much longer than at the first ingest, so a chunk of "
                    f"{self.name!r} would pass the limit of 1 GiB. Make a new pool of all rows."
                )
            return with_checksum(bytes(Zstd(level=1).encode(body)))
        if self.is_compressed:
            from numcodecs import Blosc

            values = np.ascontiguousarray(np.concatenate(pieces), "<f8")
            return with_checksum(bytes(Blosc(shuffle=Blosc.SHUFFLE, **_BLOSC).encode(values)))
        dtype = _DTYPES[self.data_type]
        return with_checksum(*(np.ascontiguousarray(p, dtype).ravel().view("u1") for p in pieces))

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
        if body is not None and self.is_compressed:
            from numcodecs import Blosc

            body = np.frombuffer(Blosc().decode(body), np.uint8)
        if body is None or len(body) % np.dtype(_DTYPES[self.data_type]).itemsize:
            raise damaged(folder, key)
        numbers: NDArray[Any] = body.view(_DTYPES[self.data_type])
        return numbers

    def take(self, folder: Folder, rows: Ints) -> NDArray[Any]:
        """Read these rows. Each chunk is read once."""
        if (np.diff(rows) < 0).any():
            in_order, positions = np.unique(rows, return_inverse=True)
            return self.take(folder, in_order)[positions]
        if len(rows) and (chunk := rows[0] // self.chunk_rows) == rows[-1] // self.chunk_rows:
            return np.asarray(self.read(folder, chunk).take(rows - chunk * self.chunk_rows, axis=0))
        chunks, offsets = np.divmod(rows, self.chunk_rows)
        values = np.empty((len(rows), *self.chunk_shape[1:]), _DTYPES[self.data_type])
        for chunk in chunks[np.flatnonzero(np.diff(chunks, prepend=-1))]:
            own = slice(*np.searchsorted(chunks, [chunk, chunk + 1]))
            values[own] = self.read(folder, chunk)[offsets[own]]
        return values


def _chunk_rows(metadata: dict[str, Any]) -> int:
    return int(metadata["chunk_grid"]["configuration"]["chunk_shape"][0])


def text_rows(columns: list[Any]) -> Any:
    """Arrow columns of text as one of bytes, each row as the codec `vlen-utf8` writes it."""
    import pyarrow as pa
    import pyarrow.compute as pc

    parts = []
    for text in columns:
        lengths = pa.py_buffer(pc.binary_length(text).to_numpy().astype("<u4"))
        parts += [pa.Array.from_buffers(pa.binary(4), len(text), [None, lengths]), text]
    return pc.binary_join_element_wise(*(part.cast(pa.binary()) for part in parts), b"")


def _text_bytes(piece: Any) -> Any:
    if isinstance(piece, np.ndarray):
        from numcodecs import VLenUTF8

        return VLenUTF8().encode(piece.ravel())[4:]  # without the number of cells
    _, offsets, data = piece.buffers()
    edges = np.frombuffer(offsets, np.int32)
    return data[edges[piece.offset] : edges[piece.offset + len(piece)]]


def row_arrays(schema: Schema) -> dict[str, Array]:
    """The arrays that have an entry for each row of the pool."""
    rows, kept_rows = schema.chunk_rows, min(schema.chunk_rows, _MOST_KEPT_ROWS)
    arrays = [Array("features", "float32", ("row", "feature"), (rows, len(schema.features)))]
    if schema.price_column is not None:
        arrays.append(Array("price", "float64", ("row",), (rows,), (schema.price_column,)))
    if schema.id_column is not None:
        arrays.append(Array("id", "string", ("row",), (kept_rows,), (schema.id_column,)))
    if kept := tuple(schema.kept):
        arrays.append(Array("kept", "string", ("row", "column"), (kept_rows, len(kept)), kept))
    numbers = tuple(column.name for column in schema.numeric)
    if numbers and schema.table == "stored":
        shape = _table_chunk(rows, len(numbers))
        arrays.append(Array("numbers", "float64", ("row", "number"), shape, numbers, 0, True))
        arrays.append(Array(LONG_NUMBERS, "string", ("row",), (rows,)))
    strings = tuple(column.name for column in schema.textual if column.name not in kept)
    strings += tuple(schema.empty)
    if strings and schema.table != "absent":
        shape = _table_chunk(rows, len(strings))
        arrays.append(Array("strings", "string", ("row", "string"), shape, strings))
    return {array.name: array for array in arrays}


def _table_chunk(rows: int, columns: int) -> tuple[int, int]:
    blocks = math.ceil(columns / max(_TABLE_CHUNK_VALUES // rows, 1))
    return rows, math.ceil(columns / blocks)


def coordinates(schema: Schema) -> dict[Array, list[str]]:
    """The single-chunk arrays that name the features and the table's columns, with those names."""
    matrices = (array for array in row_arrays(schema).values() if array.dimensions[1:])
    named = {array.dimensions[1]: [*array.columns] or schema.features for array in matrices}
    return {Array(name, "string", (name,), (len(own),)): own for name, own in named.items()}


def group_metadata(attributes: dict[str, Any]) -> dict[str, Any]:
    return {"attributes": attributes, "zarr_format": 3, "node_type": "group"}


def damaged(folder: Folder, key: str) -> StorageError:
    return StorageError(f"{folder / key} is missing or damaged. Restore it from a copy.")
