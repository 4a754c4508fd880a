"""Reads the numbers of a stored pool.

A chunk is raw floats with a checksum, so it is read here and not through Zarr. That takes a third
of the time, and a missing chunk is an error where Zarr would fill it in.
"""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import StorageError
from dask_al.core.pool import Block
from dask_al.store.checksums import unsealed
from dask_al.store.folder import Folder


@dataclass(frozen=True)
class FeatureChunks:
    folder: Folder
    chunk_rows: int
    width: int

    def __call__(self, start: int, stop: int) -> Floats:
        key = f"features/c/{start // self.chunk_rows}/0"
        values = _read(self.folder, key, "<f4", self.chunk_rows * self.width)
        return values.reshape(self.chunk_rows, self.width)[: stop - start]


@dataclass(frozen=True)
class PriceChunks:
    folder: Folder
    chunk_rows: int

    def __call__(self, block: Block) -> Floats:
        return self.of(block.rows)

    def of(self, rows: Ints) -> Floats:
        """For rows in rising order."""
        prices, chunks = np.empty(len(rows)), rows // self.chunk_rows
        for chunk in chunks[np.flatnonzero(np.diff(chunks, prepend=-1))]:
            own = slice(*np.searchsorted(chunks, [chunk, chunk + 1]))
            stored = _read(self.folder, f"price/c/{chunk}", "<f8", self.chunk_rows)
            prices[own] = stored[rows[own] % self.chunk_rows]
        return prices


def _read(folder: Folder, key: str, dtype: str, count: int) -> Floats:
    body = unsealed(folder.read(key))
    if body is None or len(body) != count * np.dtype(dtype).itemsize:
        raise StorageError(f"{folder / key} is missing or damaged. Restore it from a copy.")
    return body.view(dtype)
