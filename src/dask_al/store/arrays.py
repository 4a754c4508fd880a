"""The pool's Zarr arrays: creating them, adding rows, and reading ids and kept text."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import BytesCodec, Crc32cCodec, ZstdCodec

from dask_al.core.errors import StorageError
from dask_al.core.version import __version__
from dask_al.store.folder import Folder
from dask_al.store.layout import Layout
from dask_al.store.state import FORMAT, FORMAT_VERSION
from dask_al.store.zarr_store import FolderStore

_TEXT_CHUNK_ROWS = 2**14  # text is fetched a row at a time
TEXT = np.dtypes.StringDType()


def create_arrays(folder: Folder, layout: Layout) -> None:
    attributes = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "identity": uuid.uuid4().hex,
    }
    _fill(zarr.create_group(FolderStore(folder), attributes=attributes), layout)


def expected_metadata(layout: Layout) -> dict[str, dict[str, Any]]:
    """Each array's Zarr metadata, as it is before the first row."""
    files: dict[str, Any] = {}
    _fill(zarr.create_group(files), layout)
    names = [key.split("/")[0] for key in files if key.endswith("/zarr.json")]
    return {n: json.loads(files[f"{n}/zarr.json"].to_bytes()) for n in names if n != "derived"}


def _fill(group: zarr.Group, layout: Layout) -> None:
    for name in ("log", "derived"):  # as groups, Zarr and xarray pass over them without a warning
        group.create_group(name)
    width = len(layout.features)

    def raw_array(name: str, dtype: str, **across: int) -> None:
        group.create_array(
            name,
            shape=(0, *across.values()),
            chunks=(layout.chunk_rows, *across.values()),
            dtype=dtype,
            fill_value=np.nan,
            serializer=BytesCodec(endian="little"),
            compressors=[Crc32cCodec()],
            dimension_names=["row", *across],
        )

    def text_array(name: str, shape: tuple[int, ...], dimensions: list[str]) -> Any:
        first = shape[0] or min(layout.chunk_rows, _TEXT_CHUNK_ROWS)
        return group.create_array(
            name,
            shape=shape,
            chunks=(first, *shape[1:]),
            dtype=str,
            compressors=[ZstdCodec(level=1), Crc32cCodec()],
            dimension_names=dimensions,
        )

    raw_array("features", "float32", feature=width)
    if layout.price_column is not None:
        raw_array("price", "float64")
    text_array("feature", (width,), ["feature"])[:] = np.array(layout.features, TEXT)
    if layout.id_column is not None:
        text_array("id", (0,), ["row"])
    if layout.kept:
        text_array("kept", (0, len(layout.kept)), ["row", "column"])
        text_array("column", (len(layout.kept),), ["column"])[:] = np.array(layout.kept, TEXT)


class RowWriter:
    """Fills an array from a given row on, writing each chunk once."""

    def __init__(self, folder: Folder, name: str, start: int, stop: int) -> None:
        self._folder, self._store = folder, FolderStore(folder)
        array = zarr.open_array(self._store, path=name, mode="r+")
        # A chunk of blank text must be stored too, so that a missing file always means damage.
        self._array = array.with_config({"write_empty_chunks": True})
        self._array.resize((stop, *array.shape[1:]))
        self._start = self._next = start
        self._waiting: list[NDArray[Any]] = []

    def add(self, values: NDArray[Any]) -> None:
        self._waiting.append(values)
        size, step = self._array.shape[0], self._array.chunks[0]
        end = self._next + sum(len(piece) for piece in self._waiting)
        while self._next < (stop := min(self._next // step * step + step, size)) <= end:
            values = np.concatenate(self._waiting) if len(self._waiting) > 1 else self._waiting[0]
            # Zarr writes text in memory order, whatever the array's strides say.
            self._array[self._next : stop] = np.ascontiguousarray(values[: stop - self._next])
            self._next, self._waiting = stop, [values[stop - self._next :]]

    def abandon(self) -> None:
        self._store.abandoned = True

    def undo(self) -> None:
        array = zarr.open_array(FolderStore(self._folder), path=self._array.path, mode="r+")
        array.resize((self._start, *array.shape[1:]))


class TextArray:
    """Reads `id` or `kept`."""

    def __init__(self, folder: Folder, name: str, size: int = 1) -> None:
        self._path = folder / name
        with self._reporting_damage():
            self._array = zarr.open_array(FolderStore(folder, read_only=True), path=name, mode="r")
            if self._array.shape[0] < size:
                raise ValueError("the array is too short")

    def between(self, start: int, stop: int) -> Any:
        with self._reporting_damage():
            return np.asarray(self._array[start:stop]).tolist()

    def at(self, rows: list[int]) -> list[Any]:
        found, step = {}, self._array.chunks[0]
        for chunk, wanted in groupby(sorted(rows), lambda row: row // step):
            values = self.between(chunk * step, (chunk + 1) * step)
            found.update({row: values[row % step] for row in wanted})
        return [found[row] for row in rows]

    def in_chunks(self, size: int) -> Iterator[tuple[int, list[Any]]]:
        for start in range(0, size, _TEXT_CHUNK_ROWS):
            yield start, self.between(start, min(start + _TEXT_CHUNK_ROWS, size))

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, ValueError, LookupError, TypeError) as error:
            raise StorageError(
                f"A file in {self._path} is missing or damaged. Restore it from a copy of the pool."
            ) from error
