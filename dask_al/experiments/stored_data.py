"""A stored pool as a job's data set. Each run reads its chunks in turn, and holds none of them."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from dask_al.columns.base import Kept
from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.core.classes import LabelNormaliser
from dask_al.core.dataset import LARGEST_DATA_BYTES, Dataset
from dask_al.core.errors import InputError, listed
from dask_al.core.executor import IN_TURN
from dask_al.core.hashing import digest, row_hashes, sampled, uniform
from dask_al.core.pool import Block
from dask_al.engine.chunked_pool import ChunkedPool
from dask_al.engine.stored_pool import StoredPool
from dask_al.experiments.copies import copies_in
from dask_al.storage import open_folder
from dask_al.storage.folder import PathLike
from dask_al.store.row_costs import amount_column, amounts_in
from dask_al.store.state import State
from dask_al.store.table import StoredTable

_SAMPLE_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class StoredDataset(Dataset):
    """A data set whose `features` are empty, since they stay in the `pool`."""

    pool: StoredPool = field(kw_only=True)
    has_copies: bool = False

    def pool_for_run(self) -> StoredPool:
        """The pool with a temporary cache, since it need not keep the densities of each run."""
        pool, folder = copy(self.pool), tempfile.mkdtemp(prefix="dask-al-")
        weakref.finalize(pool, shutil.rmtree, folder, ignore_errors=True)
        pool.cache = replace(pool.cache, folder=open_folder(folder))
        return pool

    def features_of(self, rows: Ints) -> Floats:
        """The features of these sorted rows, read without a cache."""
        return ChunkedPool.take(self.pool, rows).features

    def with_copies(self) -> "StoredDataset":
        """Sets `has_copies` from a sample, drawn by features so that copies are in it together."""
        pool = self.pool
        share = _SAMPLE_VALUES / (pool.size * pool.width)
        rows = pool.fold(lambda b: [b.features[_drawn(0, share, b)]], list.__add__, "")
        return replace(self, has_copies=copies_in(np.vstack(rows), self.columns) is not None)

    def test_rows_for(self, seed: int, count: int) -> Ints:
        """`count` random rows. Copies of a row go with it, which makes the count approximate."""
        size = self.pool.size
        if not self.has_copies:
            return sampled(digest(seed, "split"), size, count)
        rows = self.pool.fold(lambda b: [b.rows[_drawn(seed, count / size, b)]], list.__add__, "")
        return np.concatenate(rows)

    @property
    def held_bytes(self) -> int:
        return self.truth.nbytes + sum(values.nbytes for values in self.cost_columns.values())

    @cached_property
    def salt(self) -> int:
        return digest(self.truth.astype("<i2", copy=False).tobytes())

    @cached_property
    def key(self) -> int:
        key = digest(self.salt, self.pool.data_version, repr(self.classes), repr(self.positive))
        key = self._with_hints(key)
        return digest(key, "copies") if self.has_copies else key


def _drawn(seed: int, share: float, block: Block) -> Mask:
    return uniform(digest(seed, "split"), row_hashes(block.features).view(np.int64)) < share


def read_pool(
    place: PathLike, column: str | None, cost_columns: Sequence[str] = ()
) -> StoredDataset:
    """A pool as a data set, whose true classes are a kept `column` or else its own labels."""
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
    pool = StoredPool(state, IN_TURN)
    named = Dataset.of(np.empty((0, pool.width)), list(numbers))
    truth = named.truth.astype(np.int16)[truth]
    columns = state.schema.separate_values
    amounts = {name: _amounts(pool, name) for name in cost_columns}
    return StoredDataset(
        named.features, truth, named.classes, columns=columns, cost_columns=amounts, pool=pool
    )


def _amounts(pool: StoredPool, name: str) -> Floats:
    column = amount_column(pool.table.schema, name)
    spans = (np.arange(chunk.start, chunk.stop) for chunk in pool.chunks)
    return np.concatenate([amounts_in(pool.table, column, rows) for rows in spans])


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
    table, step = StoredTable.of(state), state.schema.chunk_rows
    for start in range(0, state.size, step):
        yield table.values(Kept(column), np.arange(start, min(start + step, state.size)))
