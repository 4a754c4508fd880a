"""The interface to a pool of rows, wherever they are stored, and the pool held in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from dask_al.core.arrays import Floats, Ints
from dask_al.core.cache import NO_CACHE, Cache
from dask_al.core.errors import InputError
from dask_al.core.moments import LARGEST_VALUE, Moments, first_unusable, require_width

T = TypeVar("T")

LARGEST_CHUNK_BYTES = 2**30
_CHUNK_BYTES = 8 * 2**20


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of a pool: their row numbers, in ascending order, and their features."""

    rows: Ints
    features: Floats

    @classmethod
    def starting_at(cls, first: int, features: Floats) -> "Block":
        return cls(np.arange(first, first + len(features)), features)

    @cached_property
    def is_consecutive(self) -> bool:
        return len(self.rows) > 0 and bool((np.diff(self.rows) == 1).all())

    def joined(self, other: "Block") -> "Block":
        rows, index = np.unique(np.concatenate([self.rows, other.rows]), return_index=True)
        return Block(rows, np.concatenate([self.features, other.features])[index])

    def pieces(self, length: int) -> Iterator["Block"]:
        for at in range(0, len(self.rows), length):
            yield Block(self.rows[at : at + length], self.features[at : at + length])

    def positions_of(self, rows: Ints) -> Ints:
        """The positions in this block of those of the sorted `rows` that it holds."""
        first, last = int(self.rows[0]), int(self.rows[-1])
        start, stop = np.searchsorted(rows, [first, last + 1])
        if last - first + 1 == len(self.rows):
            return rows[start:stop] - first
        positions = np.searchsorted(self.rows, rows[start:stop])
        held: Ints = positions[self.rows[positions] == rows[start:stop]]
        return held

    def features_of(self, rows: Ints) -> Floats:
        return self.features[np.searchsorted(self.rows, rows)]


RowFunction = Callable[[Block], Floats]


class View(NamedTuple):
    """A form in which a scikit-learn classifier may get rows, and how features take that form."""

    description: str
    of: Callable[[Floats], Any]


AS_ARRAY = View(
    "the features as an array without column names", partial(np.array, dtype=np.float64)
)


class Pool(Protocol):
    """A matrix of `size` rows by `width` features, which is processed chunk by chunk."""

    @property
    def size(self) -> int: ...

    @property
    def width(self) -> int: ...

    @property
    def measured_rows(self) -> int:
        """How many of the first rows the `moments` and the stored densities were measured on."""

    @property
    def moments(self) -> Moments: ...

    @property
    def views(self) -> tuple[View, ...]:
        """The forms in which a scikit-learn classifier gets the rows. The first that works wins."""

    @property
    def cache(self) -> Cache: ...

    @property
    def cores(self) -> int:
        """How many chunks a fold works on at once."""

    def fold(self, part: Callable[[Block], T], merge: Callable[[T, T], T], title: str) -> T:
        """Map and reduce: applies `part` to each chunk and merges the results in row order.

        No chunk is empty. `title` labels the progress bar.
        """

    def take(self, rows: Ints) -> Block:
        """The rows with these sorted, distinct numbers."""


class MemoryPool:
    """A pool that is one array, processed in the calling thread."""

    cores = 1
    views = (AS_ARRAY,)
    cache = NO_CACHE

    def __init__(self, features: NDArray[Any]) -> None:
        self.whole = Block.starting_at(0, as_floats(features))
        self.size, self.width = features.shape
        self.measured_rows = self.size

    @cached_property
    def moments(self) -> Moments:
        return checked_moments(self.whole)

    def fold(self, part: Callable[[Block], T], merge: Callable[[T, T], T], title: str) -> T:
        return part(self.whole)

    def take(self, rows: Ints) -> Block:
        return Block(rows, self.whole.features[rows])


def default_chunk_rows(size: int, width: int, fewest: int = 4096) -> int:
    """Rows in a chunk: a power of two, and at most 8 MiB.

    A small pool has smaller chunks, down to `fewest` rows, to keep more cores busy.
    """
    by_bytes = min(_CHUNK_BYTES // (4 * width), 2**17)
    return 1 << (min(by_bytes, max(size // 16, fewest)).bit_length() - 1)


def require_matrix(name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Raises unless a user's array is a numeric matrix of known shape."""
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
    """The block's column statistics. Raises if a feature is not finite or is too large."""
    if (unusable := first_unusable(block.features)) is not None:
        raise InputError(
            f"Row {block.rows[unusable[0]]}, feature {unusable[1]} is {block.features[unusable]:g}"
            f". Features must be finite, and within ±{LARGEST_VALUE:g}."
        )
    return Moments.of(block.features)
