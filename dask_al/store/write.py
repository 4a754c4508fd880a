"""Creates a pool or appends rows to one. An interruption leaves everything as it was."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.core.annotations import require_room_for
from dask_al.core.classes import LabelNormaliser
from dask_al.core.errors import InputError, counted
from dask_al.core.moments import Moments
from dask_al.core.progress import notes, progress
from dask_al.features.roles import require_known_columns
from dask_al.features.rows import Rows, read_rows, warn_of_new_values
from dask_al.features.schema import Schema
from dask_al.features.statistics import ColumnStatistics
from dask_al.storage import log
from dask_al.storage.folder import Folder
from dask_al.store.array_writer import ArrayWriter, TextLength, write_group
from dask_al.store.arrays import Array, coordinates, row_arrays
from dask_al.store.ids import Ids
from dask_al.store.staging import (
    Staging,
    concurrent_ingest,
    finish,
    remove_old_leftovers,
    require_vacant,
    staged,
)
from dask_al.store.state import State, annotations_changes, rows_change, schema_change
from dask_al.store.unique_ids import UniqueIds
from dask_al.tables.table import Dialect, Table


@dataclass(frozen=True)
class Sources:
    """The tables of one ingest, and the options for reading them."""

    tables: list[Table]
    dialect: Dialect

    def rows(self, schema: Schema, title: str, total: int | None = None) -> Iterator[Rows]:
        with progress(title, total) as bar:
            for table in self.tables:
                require_known_columns(table, schema)
                for rows in read_rows(table, schema, self.dialect):
                    yield rows
                    bar.update(len(rows))


def create(place: Folder, sources: Sources, draft: Schema, chunk_rows: int | None) -> None:
    with place.for_new_pool() as folder, staged(folder, 0) as staging:
        require_vacant(place)
        statistics = ColumnStatistics(draft, 0, LabelNormaliser([], declared=False))
        lengths = {name: TextLength(columns) for name, columns in _text_columns(draft).items()}
        for rows in _checked_rows(sources, draft, folder, None):
            statistics.add(rows)
            for length in lengths.values():
                length.add(rows.texts)
        schema = statistics.schema(chunk_rows)
        arrays = row_arrays(schema)
        arrays |= {name: length.fitted(arrays[name]) for name, length in lengths.items()}
        write_group(staging, schema)
        moments = _write_rows(staging, arrays, sources, schema, statistics.end)
        added = rows_change(moments) | staging.claim()
        changes = [schema_change(schema), added, *annotations_changes(statistics.annotations)]
        if not log.append(folder, 0, changes):
            staging.may_be_committed = False
            raise concurrent_ingest()
    # Where locks do not work, another ingest's folder may have replaced ours.
    if all(change.get("staged") != added["staged"] for change in log.first_changes(place)):
        raise concurrent_ingest()
    finish(place, added)
    remove_old_leftovers(place, [*arrays, *(array.name for array in coordinates(schema))])


def append(state: State, sources: Sources, schema: Schema) -> None:
    """Add rows to a pool. They become visible when their log entry is committed."""
    folder = state.folder
    with folder.sole_writer(), staged(folder, state.refreshed(to_write=True).size) as staging:
        start = state.size
        old_version = state.data_version
        statistics = ColumnStatistics(schema, start, state.normaliser())
        for rows in _checked_rows(sources, schema, folder, Ids(state)):
            statistics.add(rows)
        if statistics.end == start:
            raise InputError(f"{sources.tables[0].name} has no rows.")
        arrays = {name: array.as_stored(folder) for name, array in row_arrays(schema).items()}
        moments = _write_rows(staging, arrays, sources, schema, statistics.end)

        def changes() -> list[log.Change]:
            staging.may_be_committed = False  # this runs again only if the entry lost its race
            if state.size != start:
                raise concurrent_ingest()
            require_room_for(len(state.labels) + len(statistics.annotations))
            normaliser = state.normaliser()  # the classes may have been declared meanwhile
            annotations = {
                row: annotation._replace(label=normaliser(annotation.label or ""))
                for row, annotation in statistics.annotations.items()
            }
            added = rows_change(state.moments.merged(moments)) | staging.claim()
            return [added, *annotations_changes(annotations)]

        state.commit(changes)
    with suppress(OSError):
        folder.remove(f"derived/{old_version}")
    notes.info(
        f"Added {counted(statistics.end - start, 'row')}. The default bandwidth and the density "
        "will be measured anew."
    )


def _checked_rows(
    sources: Sources, schema: Schema, folder: Folder, old: Ids | None
) -> Iterator[Rows]:
    """Yield the rows for the first pass, and raise at its end if an id is repeated."""
    id_column = schema.id_column
    if id_column is None:
        yield from sources.rows(schema, "Checking")
        return

    def again() -> Iterator[tuple[list[str], Callable[[int], str]]]:
        yield from ((ids, str) for _, ids in (old.in_chunks() if old else ()))
        for rows in sources.rows(schema, "Finding a repeated id"):
            yield rows.texts[id_column].to_pylist(), rows.batch.place

    with UniqueIds(folder.scratch) as unique:
        for _, ids in old.in_chunks() if old else ():
            unique.add(ids)
        for rows in sources.rows(schema, "Checking"):
            yield rows
            unique.add(rows.texts[id_column].to_pylist())
        unique.check(again())


def _write_rows(
    staging: Staging, arrays: dict[str, Array], sources: Sources, schema: Schema, stop: int
) -> Moments:
    """The second pass, which stages the rows and returns their moments."""
    writers = {name: ArrayWriter(staging, array, stop) for name, array in arrays.items()}
    moments = None
    end = staging.start
    for rows in warn_of_new_values(sources.rows(schema, "Writing", stop - end), schema):
        end += len(rows)
        if end > stop:
            break
        values = _array_values(rows, schema)
        own = Moments.of(values["features"])
        moments = moments.merged(own) if moments else own
        for name, writer in writers.items():
            writer.add(values[name])
    if end != stop or moments is None:
        raise InputError("A source changed while it was being read. Try again.")
    return moments


def _array_values(rows: Rows, schema: Schema) -> dict[str, NDArray[Any]]:
    values = {"features": rows.features(schema)}
    if rows.prices is not None:
        values["price"] = rows.prices
    for name, columns in _text_columns(schema).items():
        cells = [rows.texts[column].to_numpy(zero_copy_only=False) for column in columns]
        values[name] = cells[0] if name == "id" else np.column_stack(cells)
    return values


def _text_columns(schema: Schema) -> dict[str, list[str]]:
    """The table's columns that go into each array of text."""
    columns = {"id": [schema.id_column] if schema.id_column else [], "kept": schema.kept}
    return {name: names for name, names in columns.items() if names}
