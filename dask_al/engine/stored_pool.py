"""The chunks of a stored pool, with its cached values."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from dask_al.clusters.workers import require_fit, worker_memory
from dask_al.columns.base import Column
from dask_al.core import row_numbers
from dask_al.core.arrays import Floats, Ints
from dask_al.core.executor import Executor
from dask_al.core.method import is_built_in
from dask_al.core.pool import Block
from dask_al.engine.chunked_pool import Chunk, ChunkedPool, ChunkGroups
from dask_al.models.sklearn_adapter import SklearnAdapter
from dask_al.query.learner import Learner
from dask_al.store.arrays import row_arrays
from dask_al.store.chunks import FeatureChunks
from dask_al.store.derived import Derived
from dask_al.store.state import State
from dask_al.store.table import StoredTable

_SHARE_OF_WORKER_MEMORY = 0.4  # Dask starts to spill to disk at 0.6


class StoredPool(ChunkedPool):
    """One version of a stored pool's rows. On a cluster they stay in worker memory if they fit."""

    def __init__(self, state: State, executor: Executor | None = None) -> None:
        step = state.schema.chunk_rows
        width = len(state.schema.features)
        read = FeatureChunks(state.folder, row_arrays(state.schema)["features"])
        bounds = [(at, min(at + step, state.size)) for at in range(0, state.size, step)]
        super().__init__([Chunk(*pair, partial(read, *pair)) for pair in bounds], width, executor)
        self.table = StoredTable.of(state)
        self.kept: list[Column] | None = None  # as for `table_views`, if it has those
        self.folder, self.data_version = state.folder, state.data_version
        self.moments, self.measured_rows = state.measured, state.measured.count
        self.cache: Derived = Derived.of(state)
        self.block_rows = step  # derived values are stored by chunk
        self._persisted: tuple[Any, ChunkGroups] = None, ChunkGroups([], [])

    def for_learner(self, learner: Learner) -> Self:
        """The pool, with the views of its table if the model may need more than the features."""
        model = learner.model
        if not (isinstance(model, SklearnAdapter) and model.may_need_table):
            return self
        # Only a user's own strategy could notice the row numbers, so only then is a trial worth it.
        if not is_built_in(learner.strategy) and model.takes_arrays(self.moments):
            return self
        from dask_al.store.kept_values import kind_of  # these two import Arrow
        from dask_al.store.views import StoredValues, table_views

        pool, table = copy(self), self.table
        pool.chunks = [replace(c, source=partial(_with_row_numbers, c)) for c in self.chunks]
        pool.width = self.width + row_numbers.WIDTH
        pool.moments = row_numbers.widened(self.moments)
        pool.kept = [kind_of(column.name, table) for column in table.schema.only_kept]
        pool.views = table_views(table.schema, pool.kept, StoredValues(table))
        version = f"{self.cache.data_version}/numbered"
        pool.cache = replace(self.cache, data_version=version, width=pool.width)
        pool._persisted = None, ChunkGroups([], [])
        return pool

    def take(self, rows: Ints) -> Block:
        return self.cache.take(rows, super().take)

    def _ready_executor(self) -> Executor:
        executor = self._executor()
        if executor.client:
            require_fit(executor.client, self.folder)
        return executor

    def _whole_pool(self, executor: Executor) -> ChunkGroups:
        client, (owner, groups) = executor.client, self._persisted
        # Restarting the whole cluster cancels the tasks too.
        if client and client is owner and not any(f.cancelled() for f in groups.sources):
            return groups
        groups = super()._whole_pool(executor)
        if client and 4 * self.size * self.width <= _SHARE_OF_WORKER_MEMORY * worker_memory(client):
            # Loaded by tasks, not scattered, so that Dask reads them again if a worker dies.
            groups = groups._replace(sources=client.map(_read_chunks, groups.sources, pure=False))
            self._persisted = client, groups
        return groups


def _read_chunks(sources: list[Any]) -> list[Floats]:
    return [source() for source in sources]


def _with_row_numbers(chunk: Chunk) -> Floats:
    return row_numbers.appended(np.arange(chunk.start, chunk.stop), chunk.source())
