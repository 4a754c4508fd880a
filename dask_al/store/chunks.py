"""Readers of a stored pool's features and prices, small enough to send with each task."""

from dataclasses import dataclass

from dask_al.core.arrays import Floats, Ints
from dask_al.core.pool import Block
from dask_al.storage.folder import Folder
from dask_al.store.arrays import Array


@dataclass(frozen=True)
class FeatureChunks:
    folder: Folder
    array: Array

    def __call__(self, start: int, stop: int) -> Floats:
        return self.array.read(self.folder, start // self.array.chunk_rows)[: stop - start]


@dataclass(frozen=True)
class PriceChunks:
    folder: Folder
    array: Array

    def __call__(self, block: Block) -> Floats:
        return self.of(block.rows)

    def of(self, rows: Ints) -> Floats:
        return self.array.take(self.folder, rows)
