"""A cache of computed values in the pool's folder. Missing or damaged ones are computed again."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dask_al.core.arrays import Floats, Ints
from dask_al.core.pool import Block, RowFunction
from dask_al.storage.checksums import with_checksum, without_checksum
from dask_al.storage.folder import Folder

_MOST_REMEMBERED_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Derived:
    folder: Folder
    data_version: str
    chunks: int
    width: int

    def column(self, key: int, compute: RowFunction) -> RowFunction:
        """Wrap `compute` so that each chunk's float32 result is cached on first use."""
        return partial(self._read_through, key, compute)

    def holds(self, key: int) -> bool:
        """Whether every chunk of a column is cached."""
        return len(self.folder.names(self._key(f"{key:016x}"))) >= self.chunks

    def take(self, rows: Ints, read: Callable[[Ints], Block]) -> Block:
        """`read(rows)`, cached, since reading scattered rows costs as much as reading the pool."""
        record = np.dtype([("row", "<i8"), ("features", "<f4", (self.width,))])
        body = self.load("rows")
        stored = np.empty(0, record) if body is None else body.view(record)
        known = Block(stored["row"].copy(), stored["features"])
        missing = rows[~np.isin(rows, known.rows)]
        if len(missing):
            known = known.joined(read(missing))
            if len(known.rows) * record.itemsize <= _MOST_REMEMBERED_BYTES:
                stored = np.empty(len(known.rows), record)
                stored["row"], stored["features"] = known.rows, known.features
                self.store("rows", stored.view(np.uint8))
        return Block(rows, known.features_of(rows))

    def load(self, name: str) -> NDArray[np.uint8] | None:
        return without_checksum(self.folder.read(self._key(name)))

    def store(self, name: str, *parts: bytes | NDArray[np.uint8]) -> None:
        with suppress(OSError):  # a read-only pool or a full disk is only slower
            self.folder.write(self._key(name), with_checksum(*parts), synced=False)

    def _key(self, name: str) -> str:
        return f"derived/{self.data_version}/{name}"

    def _read_through(self, key: int, compute: RowFunction, block: Block) -> Floats:
        name = f"{key:016x}/{block.rows[0]}"
        body = self.load(name)
        if body is not None and len(body) == 4 * len(block.rows):
            return body.view("<f4")
        values = compute(block).astype("<f4")
        self.store(name, values.view(np.uint8))
        return values
