"""Looks up the ids and kept text of rows, and the rows of ids."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.core.pool import Block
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
        return [str(row) for row in rows] if self._numbered else self._take(self._stored, rows)

    @property
    def chunks(self) -> IdChunks:
        return IdChunks(self._state.folder, self._stored)

    @property
    def between(self) -> IdsBetween:
        """A picklable function that gives the ids from one row up to another."""
        return range if self._numbered else self.chunks.between

    def kept(self, rows: list[int]) -> dict[str, list[str]]:
        names = self._state.schema.kept
        cells = self._take(self._open("kept"), rows) if names else []
        return {name: [row[index] for row in cells] for index, name in enumerate(names)}

    def features(self, rows: list[int]) -> NDArray[Any]:
        """The features of a few rows, read in this process."""
        in_order, positions = np.unique(np.array(rows, np.int64), return_inverse=True)
        array = row_arrays(self._state.schema)["features"]
        values: NDArray[Any] = array.take(self._state.folder, in_order)[positions]
        return values

    def cells(self, name: str) -> Callable[[Block], NDArray[Any]]:
        """A picklable function that gives a block's text in the id column or in a kept one."""
        folder, kept = self._state.folder, self._state.schema.kept
        if name not in kept:
            ids = self._stored
            return lambda block: ids.take(folder, block.rows)
        array, position = self._open("kept"), kept.index(name)
        return lambda block: array.take(folder, block.rows)[:, position]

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
        return self._open("id")

    def _open(self, name: str) -> Array:
        return row_arrays(self._state.schema)[name].as_stored(self._state.folder)

    def _take(self, array: Array, rows: list[int]) -> list[Any]:
        in_order, positions = np.unique(np.array(rows, np.int64), return_inverse=True)
        values: list[Any] = array.take(self._state.folder, in_order)[positions].tolist()
        return values
