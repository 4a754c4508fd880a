"""Looks up the ids and kept text of rows, and the rows of ids."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from dask_al.core.progress import progress
from dask_al.store.arrays import TextArray
from dask_al.store.state import State


class Ids:
    """A reader of a pool's ids. Without an id column, a row's id is its number."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._numbered = state.schema.id_column is None

    def of(self, rows: list[int]) -> list[str]:
        return [str(row) for row in rows] if self._numbered else self._stored.at(rows)

    def between(self, start: int, stop: int) -> range | list[str]:
        return range(start, stop) if self._numbered else self._stored.between(start, stop)

    def in_chunks(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each chunk of stored ids, after the number of its first row."""
        return self._stored.in_chunks(self._state.size)

    def kept(self, rows: list[int]) -> dict[str, list[str]]:
        names = self._state.schema.kept
        cells = self._open("kept").at(rows) if names else []
        return {name: [row[index] for row in cells] for index, name in enumerate(names)}

    def rows(self, ids: Iterable[str]) -> dict[str, int]:
        """The row of each id that exists. Only ids without an annotation need a scan."""
        wanted, size = set(ids), self._state.size
        if self._numbered:
            numbers = {int(text) for text in wanted if text.isdecimal() and len(text) < 19}
            return {str(row): row for row in numbers if row < size and str(row) in wanted}
        found = {
            annotation.id: row
            for row, annotation in self._state.annotations.items()
            if annotation.id in wanted
        }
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
    def _stored(self) -> TextArray:
        return self._open("id")

    def _open(self, name: str) -> TextArray:
        return TextArray(self._state.folder, self._state.schema, name)
