"""The `ChunkedPool` that reads a stored pool."""

import math
from functools import partial
from typing import Any

from dask.delayed import delayed

from dask_al.clusters.workers import active_client, require_fit
from dask_al.columns.decoding import views_of
from dask_al.core.arrays import Floats, Ints
from dask_al.core.pool import Block
from dask_al.engine import scheduling
from dask_al.engine.chunked_pool import Chunk, ChunkedPool, ChunkGroup
from dask_al.store.arrays import row_arrays
from dask_al.store.chunks import FeatureChunks
from dask_al.store.derived import Derived
from dask_al.store.state import State

_SHARE_OF_WORKER_MEMORY = 0.4  # Dask starts to spill to disk at 0.6


class StoredPool(ChunkedPool):
    """One version of a stored pool's rows. On a cluster they stay in worker memory if they fit."""

    def __init__(self, state: State) -> None:
        step = state.schema.chunk_rows
        width = len(state.schema.features)
        read = FeatureChunks(state.folder, row_arrays(state.schema)["features"])
        bounds = [(at, min(at + step, state.size)) for at in range(0, state.size, step)]
        super().__init__([Chunk(*pair, partial(read, *pair)) for pair in bounds], width)
        self.views = views_of(state.schema)
        self.data_version = state.data_version
        self.moments, self.measured_rows = state.measured, state.measured.count
        chunks = math.ceil(self.measured_rows / step)
        self.scratch = self.derived = Derived(state.folder, state.measured_version, chunks, width)
        self._persisted: tuple[Any, list[Any], list[ChunkGroup]] = (None, [], [])

    def take(self, rows: Ints) -> Block:
        return self.derived.take(rows, super().take)

    def _require_ready(self) -> None:
        if client := active_client():
            require_fit(client, self.derived.folder)

    @property
    def _block_rows(self) -> int:
        return self.size  # derived values are stored by chunk

    def _whole_pool(self) -> list[ChunkGroup]:
        client = active_client()
        owner, futures, groups = self._persisted
        # Restarting the whole cluster cancels the tasks too.
        if client is not None and client is owner and not any(f.cancelled() for f in futures):
            return groups
        groups = super()._whole_pool()
        room = _SHARE_OF_WORKER_MEMORY * scheduling.worker_memory(client) if client else 0
        if 4 * self.size * self.width <= room:
            # Loaded by tasks, not scattered, so that Dask reads them again if a worker dies.
            futures = client.compute([delayed(_read_chunks)(group.sources) for group in groups])
            groups = [
                ChunkGroup(group.chunks, future)
                for group, future in zip(groups, futures, strict=True)
            ]
            self._persisted = (client, futures, groups)
        return groups


def _read_chunks(sources: list[Any]) -> list[Floats]:
    return [source() for source in sources]
