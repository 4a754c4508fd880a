"""A stored pool as a job's data set. Each run reads its chunks in turn, and holds none of them."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from dask_al.core.arrays import Ints, Mask
from dask_al.core.classes import LabelNormaliser
from dask_al.core.dataset import LARGEST_DATA_BYTES, Dataset
from dask_al.core.errors import InputError, listed
from dask_al.core.hashing import digest, row_hashes, sampled, uniform
from dask_al.core.pool import Block
from dask_al.experiments.copies import copies_in
from dask_al.storage import open_folder
from dask_al.storage.folder import PathLike
from dask_al.store.arrays import row_arrays
from dask_al.store.chunks import FeatureChunks
from dask_al.store.derived import Derived
from dask_al.store.recovery import views_of
from dask_al.store.state import State

T = TypeVar("T")

_SAMPLE_VALUES = 2**22


class SerialPool:
    """A `Pool` over stored chunks, processed in the calling thread."""

    cores = 1
    cache: Derived  # set by `with_scratch`

    def __init__(self, state: State) -> None:
        self.folder = state.folder
        self._chunks = FeatureChunks(state.folder, row_arrays(state.schema)["features"])
        self.size, self.width = state.size, len(state.schema.features)
        self.moments, self.measured_rows = state.measured, state.measured.count
        self.views, self.data_version = views_of(state.schema), state.data_version

    def with_scratch(self) -> Self:
        """With a temporary cache. Each run has its own densities, which the pool need not keep."""
        pool, folder = copy(self), tempfile.mkdtemp(prefix="dask-al-")
        weakref.finalize(pool, shutil.rmtree, folder, ignore_errors=True)
        chunks = -(-self.measured_rows // self._chunks.array.chunk_rows)
        pool.cache = Derived(open_folder(folder), "run", chunks, self.width)
        return pool

    def fold(self, part: Callable[[Block], T], merge: Callable[[T, T], T], title: str) -> T:
        return reduce(merge, map(part, self._blocks()))

    def take(self, rows: Ints) -> Block:
        return self.cache.take(rows, self.read)

    def read(self, rows: Ints) -> Block:
        return Block(rows, self._chunks.array.take(self.folder, rows))

    def _blocks(self) -> Iterator[Block]:
        step = self._chunks.array.chunk_rows
        for start in range(0, self.size, step):
            yield Block.starting_at(start, self._chunks(start, min(start + step, self.size)))


@dataclass(frozen=True, eq=False)
class StoredDataset(Dataset):
    """A data set whose `features` are empty, since they stay in the `pool`."""

    pool: SerialPool = field(kw_only=True)
    has_copies: bool = False

    def with_copies(self) -> "StoredDataset":
        """Looks for copies among rows that are sampled by their features, and so stay together."""
        pool = self.pool
        share = _SAMPLE_VALUES / (pool.size * pool.width)
        rows = pool.fold(lambda b: [b.features[_drawn(0, share, b)]], list.__add__, "")
        return replace(self, has_copies=copies_in(np.vstack(rows), self.columns) is not None)

    def test_rows_for(self, seed: int, count: int) -> Ints:
        """So many random rows, or about so many if their copies must go with them."""
        size = self.pool.size
        if not self.has_copies:
            return sampled(digest(seed, "split"), size, count)
        rows = self.pool.fold(lambda b: [b.rows[_drawn(seed, count / size, b)]], list.__add__, "")
        return np.concatenate(rows)

    @property
    def held_bytes(self) -> int:
        return self.truth.nbytes

    @cached_property
    def salt(self) -> int:
        return digest(self.truth.astype("<i2", copy=False).tobytes())

    @cached_property
    def key(self) -> int:
        key = digest(self.salt, self.pool.data_version, repr(self.classes), repr(self.positive))
        return digest(key, "copies") if self.has_copies else key


def _drawn(seed: int, share: float, block: Block) -> Mask:
    return uniform(digest(seed, "split"), row_hashes(block.features).view(np.int64)) < share


def read_pool(place: PathLike, column: str | None) -> StoredDataset:
    """The true classes are in a kept `column`, or else they are the pool's own labels."""
    state = State(open_folder(place))
    if 2 * state.size > LARGEST_DATA_BYTES:
        raise InputError(f"A job's pool has at most {LARGEST_DATA_BYTES // 2:,} rows.")
    normaliser, numbers = LabelNormaliser([], declared=False), dict[str, int]()
    truth: np.ndarray = np.empty(state.size, np.int16)
    start = 0
    for texts in _classes(state, column):
        codes, names = pd.factorize(texts)
        if (names == "").any():
            row = start + (texts == "").argmax()
            raise InputError(f"Row {row} has no class. An experiment needs every row's class.")
        known = [numbers.setdefault(normaliser(name), len(numbers)) for name in names]
        truth[start : start + len(texts)] = np.array(known)[codes]
        start += len(texts)
    normaliser.warn_of_missing_markers(numbers)
    pool = SerialPool(state)
    named = Dataset.of(np.empty((0, pool.width)), list(numbers))
    truth = named.truth.astype(np.int16)[truth]
    columns = state.schema.separate_values
    return StoredDataset(named.features, truth, named.classes, columns=columns, pool=pool)


def _classes(state: State, column: str | None) -> Iterator[np.ndarray]:
    kept = state.schema.kept
    if column in (None, state.schema.label_column) and len(labels := state.labels) == state.size:
        yield np.array([labels[row] for row in range(state.size)], object)
        return
    if column not in kept:
        raise InputError(
            "Ingest the pool with --keep for its column of true classes, and name that with the "
            f"key 'label'. Its kept columns are: {listed(kept) if kept else 'none'}."
        )
    array = row_arrays(state.schema)["kept"].as_stored(state.folder)
    for chunk, start in enumerate(range(0, state.size, array.chunk_rows)):
        yield array.read(state.folder, chunk)[: state.size - start, kept.index(column)]
