"""Writes a pool's arrays into a staging, a chunk at a time."""

import json
import uuid
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dask_al.core.errors import InputError
from dask_al.core.version import __version__
from dask_al.features.schema import Schema
from dask_al.features.statistics import LARGEST_CHUNK_BYTES
from dask_al.store.arrays import Array, coordinates, group_metadata
from dask_al.store.staging import Staging
from dask_al.store.state import FORMAT, FORMAT_VERSION

_TEXT_CHUNK_BYTES = 32 * 2**20
_CELL_BYTES = 50  # the overhead of a Python string
_WINDOW_ROWS = 32


def write_group(staging: Staging, schema: Schema) -> None:
    """Stage the files of a new pool that do not depend on its rows."""
    attributes = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "identity": uuid.uuid4().hex,
    }
    staging.write("zarr.json", _as_json(group_metadata(attributes)))
    for name in ("log", "derived"):  # as groups, Zarr and xarray pass over them without a warning
        staging.write(f"{name}/zarr.json", _as_json(group_metadata({})))
    for array, names in coordinates(schema).items():
        staging.write(array.metadata_key, _as_json(array.metadata(len(names))))
        staging.write(array.key(0), array.encoded(np.array(names, object)))


class ArrayWriter:
    """Fills an array from the staging's first row up to `stop`, and writes each chunk once."""

    def __init__(self, staging: Staging, array: Array, stop: int) -> None:
        self._staging = staging
        self._array = array
        self._stop = stop
        self._next = staging.start
        self._chunk = array.empty_chunk()
        self._text_bytes = 0
        if filled := staging.start % array.chunk_rows:
            old = array.read(staging.folder, staging.start // array.chunk_rows)
            self._chunk[:filled] = old[:filled]
        metadata = array.metadata(stop)
        if staging.start:  # the user may have added attributes
            metadata = array.stored_metadata(staging.folder) | {"shape": metadata["shape"]}
        staging.write(array.metadata_key, _as_json(metadata), shared=True)

    def add(self, values: NDArray[Any]) -> None:
        step = self._array.chunk_rows
        while len(values):
            place = self._next % step
            piece, values = values[: step - place], values[step - place :]
            self._require_room(piece)
            self._chunk[place : place + len(piece)] = piece
            self._next += len(piece)
            if self._next % step == 0 or self._next == self._stop:
                self._write_chunk()

    def _write_chunk(self) -> None:
        step = self._array.chunk_rows
        number = (self._next - 1) // step
        shared = number * step < self._staging.start or (number + 1) * step > self._stop
        self._staging.write(
            self._array.key(number), self._array.encoded(self._chunk), shared=shared
        )
        self._chunk = self._array.empty_chunk()
        self._text_bytes = 0

    def _require_room(self, piece: NDArray[Any]) -> None:
        if self._array.is_text:
            self._text_bytes += sum(map(len, piece.flat))
        if self._text_bytes > LARGEST_CHUNK_BYTES:
            raise InputError(
                f"The new text is much longer than at the first ingest, so a chunk of "
                f"{self._array.name!r} would pass the limit of 1 GiB. Make a new pool of all rows."
            )


class TextLength:
    """Measures the text of some columns, to choose how many rows a chunk of them holds."""

    def __init__(self, columns: list[str]) -> None:
        self._columns = columns
        self._rest = np.zeros(0, np.int64)  # the bytes of the rows that fill no window yet
        self._longest = 0  # the bytes of the fullest window

    def add(self, texts: dict[str, pa.Array]) -> None:
        cells = [pc.binary_length(texts[name]).to_numpy() + _CELL_BYTES for name in self._columns]
        rows = np.concatenate([self._rest, np.sum(cells, axis=0, dtype=np.int64)])
        windows = np.add.reduceat(rows, np.arange(0, len(rows), _WINDOW_ROWS))
        self._longest = max(self._longest, int(windows.max()))
        self._rest = rows[len(rows) - len(rows) % _WINDOW_ROWS :]

    def fitted(self, array: Array) -> Array:
        """The array, with smaller chunks if its longest stretch of text needs them."""
        windows = max(_TEXT_CHUNK_BYTES // self._longest, 1)
        rows = _WINDOW_ROWS * 2 ** (windows.bit_length() - 1)
        return array.with_chunk_rows(min(rows, array.chunk_rows))


def _as_json(metadata: dict[str, Any]) -> bytes:
    return json.dumps(metadata, indent=2).encode()
