"""Random numbers computed from a salt and a row number, so chunks and workers cannot alter them."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from dask_al.core.arrays import Floats, Ints

Hashes = NDArray[np.uint64]
NO_HASHES: Hashes = np.zeros(0, np.uint64)


def digest(*parts: str | int | bytes) -> int:
    """A 64-bit hash that is the same in every process and on every machine."""
    hasher = hashlib.blake2b(digest_size=8)
    for part in parts:
        data = part if isinstance(part, bytes) else str(part).encode()
        hasher.update(len(data).to_bytes(8, "little") + data)
    return int.from_bytes(hasher.digest(), "little")


def scrambled(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output function, in place. It maps different numbers to different numbers."""
    values ^= values >> 30
    values *= 0xBF58476D1CE4E5B9
    values ^= values >> 27
    values *= 0x94D049BB133111EB
    values ^= values >> 31
    return values


def row_hashes(features: Floats) -> Hashes:
    """A hash of each row's features, which its copies share."""
    bits = (features.astype(np.float32) + np.float32(0)).view(np.uint32)  # adding 0 turns -0 to 0
    factors = scrambled(np.arange(1, features.shape[1] + 1, dtype=np.uint64))
    return scrambled(scrambled(bits + factors).sum(axis=1, dtype=np.uint64))


def shuffled(salt: int, size: int) -> Ints:
    """The numbers below `size` in a random order."""
    return np.argsort(uniform(salt, np.arange(size)), kind="stable")


def sampled(salt: int, size: int, count: int) -> Ints:
    """A stratified sample of `count` numbers below `size`, or all of them if there are fewer."""
    if size <= count:
        return np.arange(size)
    bounds = np.arange(count + 1) * size // count
    return bounds[:-1] + (uniform(salt, np.arange(count)) * np.diff(bounds)).astype(np.int64)


def uniform(salt: int, rows: Ints) -> Floats:
    """One draw from (0, 1) for each row number."""
    bits = rows.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits += np.uint64(salt)
    return ((scrambled(bits) >> 12).view(np.int64) + 0.5) * 2.0**-52
