"""Looks up the ids of rows, and the rows of ids."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dask_al.core.progress import progress
from dask_al.storage.folder import Folder
from dask_al.store.arrays import Array, row_arrays
from dask_al.store.state import State

IdsBetween = Callable[[int, int], range | list[str]]


@dataclass(frozen=True)
class IdChunks:
    """A reader of stored ids, small enough to send with a task."""

    folder: Folder
    array: Array

    def between(self, start: int, stop: int) -> list[str]:
        return [row_id for _, ids in self.in_chunks(start, stop) for row_id in ids]

    def in_chunks(self, start: int, stop: int) -> Iterator[tuple[int, list[str]]]:
        """Yield the ids of these rows a chunk at a time, after the number of the first."""
        step = self.array.chunk_rows
        for edge in range(start - start % step, stop, step):
            first = max(edge, start)
            yield (
                first,
                self.array.read(self.folder, edge // step)[first - edge : stop - edge].tolist(),
            )


class Ids:
    """A reader of a pool's ids. Without an id column, a row's id is its number."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._numbered = state.schema.id_column is None

    def of(self, rows: list[int]) -> list[str]:
        if self._numbered:
            return list(map(str, rows))
        return list(self._stored.take(self._state.folder, np.array(rows, np.int64)))

    @property
    def chunks(self) -> IdChunks:
        return IdChunks(self._state.folder, self._stored)

    @property
    def between(self) -> IdsBetween:
        """A picklable function that gives the ids from one row up to another."""
        return range if self._numbered else self.chunks.between

    def rows(self, ids: Iterable[str]) -> dict[str, int]:
        """The row of each id that exists. Only ids without an annotation need a scan."""
        wanted = set(ids)
        size = self._state.size
        if self._numbered:
            numbers = {int(text) for text in wanted if text.isdecimal() and len(text) < 19}
            return {str(row): row for row in numbers if row < size and str(row) in wanted}
        known = self._state.taken_ids
        found = {row_id: known[row_id] for row_id in wanted if row_id in known}
        if len(found) == len(wanted):
            return found
        with progress("Finding ids", size) as bar:
            for start, chunk in self.chunks.in_chunks(0, size):
                if not wanted.isdisjoint(chunk):
                    found.update((i, row) for row, i in enumerate(chunk, start) if i in wanted)
                if len(found) == len(wanted):
                    break
                bar.update(len(chunk))
        return found

    @cached_property
    def _stored(self) -> Array:
        return row_arrays(self._state.schema)["id"].as_stored(self._state.folder)
