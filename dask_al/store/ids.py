"""Looks up the ids and kept text of rows, and the rows of ids."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from dask_al.core.progress import progress
from dask_al.store.arrays import Array, row_arrays
from dask_al.store.state import State


class Ids:
    """A reader of a pool's ids. Without an id column, a row's id is its number."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._numbered = state.schema.id_column is None

    def of(self, rows: list[int]) -> list[str]:
        return [str(row) for row in rows] if self._numbered else self._take(self._stored, rows)

    def between(self, start: int, stop: int) -> range | list[str]:
        if self._numbered:
            return range(start, stop)
        ids: list[str] = self._stored.take(self._state.folder, np.arange(start, stop)).tolist()
        return ids

    def in_chunks(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each chunk of stored ids, after the number of its first row."""
        step = self._stored.chunk_rows
        for chunk, start in enumerate(range(0, self._state.size, step)):
            ids = self._stored.read(self._state.folder, chunk)
            yield start, ids[: self._state.size - start].tolist()

    def kept(self, rows: list[int]) -> dict[str, list[str]]:
        names = self._state.schema.kept
        cells = self._take(self._open("kept"), rows) if names else []
        return {name: [row[index] for row in cells] for index, name in enumerate(names)}

    def rows(self, ids: Iterable[str]) -> dict[str, int]:
        """The row of each id that exists. Only ids without an annotation need a scan."""
        wanted = set(ids)
        size = self._state.size
        if self._numbered:
            numbers = {int(text) for text in wanted if text.isdecimal() and len(text) < 19}
            return {str(row): row for row in numbers if row < size and str(row) in wanted}
        found = {a.id: row for row, a in self._state.annotations.items() if a.id in wanted}
        if len(found) == len(wanted):
            return found
        with progress("Finding ids", size) as bar:
            for start, chunk in self.in_chunks():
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
