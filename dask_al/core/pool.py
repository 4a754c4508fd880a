"""A pool is rows that can be folded over. Only its implementations know where the rows live."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.moments import LARGEST_VALUE, Moments, first_unusable, require_width

T = TypeVar("T")

_CHUNK_BYTES = 8 * 2**20


@dataclass(frozen=True, eq=False)
class Block:
    """Rows with their numbers in the pool, in rising order."""

    rows: Ints
    features: Floats

    @classmethod
    def starting_at(cls, first: int, features: Floats) -> "Block":
        return cls(np.arange(first, first + len(features)), features)

    def joined(self, other: "Block") -> "Block":
        rows, index = np.unique(np.concatenate([self.rows, other.rows]), return_index=True)
        return Block(rows, np.concatenate([self.features, other.features])[index])

    def pieces(self, length: int) -> Iterator["Block"]:
        for at in range(0, len(self.rows), length):
            yield Block(self.rows[at : at + length], self.features[at : at + length])

    def positions_of(self, rows: Ints) -> Ints:
        """Where those of the sorted `rows` lie that fall in this run of consecutive rows."""
        first = int(self.rows[0])
        start, stop = np.searchsorted(rows, [first, first + len(self.rows)])
        return rows[start:stop] - first

    def features_of(self, rows: Ints) -> Floats:
        return self.features[np.searchsorted(self.rows, rows)]


Column = Callable[[Block], Floats]


class Pool(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def width(self) -> int: ...

    @property
    def moments(self) -> Moments: ...

    @property
    def cores(self) -> int:
        """How many chunks a fold works on at once."""

    def fold(self, part: Callable[[Block], T], merge: Callable[[T, T], T], title: str) -> T:
        """Apply `part` to each chunk, which is never empty, and merge neighbours in row order."""

    def take(self, rows: Ints) -> Block:
        """The rows with these sorted, distinct numbers."""


class Cache(Protocol):
    """Keeps values that were derived from a pool's chunks."""

    def column(self, key: int, compute: Column) -> Column: ...

    def holds(self, key: int) -> bool: ...


class MemoryPool:
    """A pool that is one array, folded in the calling thread."""

    cores = 1

    def __init__(self, features: NDArray[Any]) -> None:
        self.whole = Block.starting_at(0, as_floats(features))
        self.size, self.width = features.shape

    @cached_property
    def moments(self) -> Moments:
        return checked_moments(self.whole)

    def fold(self, part: Callable[[Block], T], merge: Callable[[T, T], T], title: str) -> T:
        return part(self.whole)

    def take(self, rows: Ints) -> Block:
        return Block(rows, self.whole.features[rows])


def default_chunk_rows(size: int, width: int) -> int:
    """A power of two: at most 8 MiB, and small enough that a mid-sized pool fills several cores."""
    by_bytes = min(_CHUNK_BYTES // (4 * width), 2**17)
    return 1 << (min(by_bytes, max(size // 16, 4096)).bit_length() - 1)


def require_matrix(name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """A user's array must be numbers as rows by features, of a known size."""
    if len(shape) != 2 or dtype.kind not in "fiub":
        raise InputError(
            f"{name} must hold numbers as rows by features, not {dtype} of shape {shape}."
        )
    if np.isnan(shape).any():
        raise InputError(f"{name} has chunks of unknown size. Call compute_chunk_sizes() first.")
    require_width(shape[1])


def as_floats(values: Any) -> Floats:
    """A plain array: float32 where that loses nothing, else float64. A masked value becomes NaN."""
    if hasattr(values, "todense"):
        values = values.todense()
    dtype = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
    return np.asarray(np.ma.filled(values.astype(dtype, copy=False), np.nan))


def checked_moments(block: Block) -> Moments:
    if (unusable := first_unusable(block.features)) is not None:
        raise InputError(
            f"Row {block.rows[unusable[0]]}, feature {unusable[1]} is {block.features[unusable]:g}"
            f". Features must be finite, and within ±{LARGEST_VALUE:g}."
        )
    return Moments.of(block.features)
