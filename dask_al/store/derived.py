"""A cache of computed values in the pool's folder. Missing or damaged ones are computed again."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Ints
from dask_al.core.cache import Bytes
from dask_al.core.pool import Block
from dask_al.storage.checksums import with_checksum, without_checksum
from dask_al.storage.folder import Folder
from dask_al.store.state import State

_MOST_REMEMBERED_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Derived:
    """The `Cache` of a stored pool."""

    folder: Folder
    data_version: str
    chunks: int
    width: int

    @classmethod
    def of(cls, state: State) -> "Derived":
        chunks = math.ceil(state.measured.count / state.schema.chunk_rows)
        return cls(state.folder, state.measured_version, chunks, len(state.schema.features))

    def has_every_chunk(self, prefix: str) -> bool:
        return len(self.folder.names(self._key(prefix))) >= self.chunks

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

    def load(self, name: str) -> Bytes | None:
        return without_checksum(self.folder.read(self._key(name)))

    def store(self, name: str, *parts: bytes | Bytes) -> None:
        with suppress(OSError):  # a read-only pool or a full disk is only slower
            self.folder.write(self._key(name), with_checksum(*parts), synced=False)

    def _key(self, name: str) -> str:
        return f"derived/{self.data_version}/{name}"
