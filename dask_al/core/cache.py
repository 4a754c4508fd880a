"""A pool's cache, which keeps computed values such as densities from one ask to the next."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]


class Cache(Protocol):
    """Bytes by name. They may be lost at any time, but never damaged.

    A chunk's values have the name `PREFIX/ROW`, where ROW is the number of its first row.
    """

    def load(self, name: str) -> Bytes | None: ...

    def store(self, name: str, *parts: bytes | Bytes) -> None: ...

    def has_every_chunk(self, prefix: str) -> bool: ...


class MemoryCache:
    """The cache of a pool that is a single chunk in memory."""

    def __init__(self) -> None:
        self._values: dict[str, Bytes] = {}

    def load(self, name: str) -> Bytes | None:
        return self._values.get(name)

    def store(self, name: str, *parts: bytes | Bytes) -> None:
        self._values[name] = np.concatenate([np.frombuffer(part, np.uint8) for part in parts])

    def has_every_chunk(self, prefix: str) -> bool:
        return f"{prefix}/0" in self._values


class _NoCache(MemoryCache):
    def store(self, name: str, *parts: bytes | Bytes) -> None:
        pass


NO_CACHE: Cache = _NoCache()
