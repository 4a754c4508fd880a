"""Creates a pool, overwrites it or appends rows to it. Each happens whole or not at all."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from dask_al.columns.schema import Schema
from dask_al.core.annotations import Annotation, require_room_for
from dask_al.core.classes import LabelNormaliser
from dask_al.core.errors import InputError, StorageError, counted, listed
from dask_al.core.executor import Executor
from dask_al.core.progress import notes
from dask_al.features.drift import drifted_columns, require_no_far_values, warn_of_drift
from dask_al.features.passes import CheckedSource
from dask_al.features.roles import Roles
from dask_al.features.rows import require_columns
from dask_al.ingestion.checks import ClassOf, IngestChecks
from dask_al.ingestion.embedding import embed_texts
from dask_al.ingestion.id_index import remove_unused_runs
from dask_al.ingestion.labelled_rows import require_labelled_rows
from dask_al.ingestion.write_rows import write_rows
from dask_al.storage import log
from dask_al.storage.disk import Disk
from dask_al.storage.folder import Folder
from dask_al.store.array_writer import fitted_to_text, write_consolidated, write_group
from dask_al.store.arrays import coordinates, row_arrays
from dask_al.store.changes.base import Change
from dask_al.store.changes.marks import (
    Marks,
)
from dask_al.store.changes.rows import AddRows, Overwrite, SetSchema
from dask_al.store.contents import Notation
from dask_al.store.identity import pool_identity
from dask_al.store.ids import Ids
from dask_al.store.row_costs import costs_of_new_rows
from dask_al.store.staging import (
    EMBEDDINGS,
    Replaced,
    Staging,
    concurrent_ingest,
    finish,
    has_embeddings,
    require_vacant,
    staged,
)
from dask_al.store.state import State, as_logged
from dask_al.tables.source import Sources

# Gives an executor whose workers pass a check, which is a function that raises if they do not.
ExecutorFor = Callable[[Callable[[], object]], Executor]


class Recipe(NamedTuple):
    """What a new pool is made from."""

    sources: Sources
    roles: Roles
    scaling: str
    chunk_rows: int | None
    executor_for: ExecutorFor


class _NewPool(NamedTuple):
    """A staged pool, and the changes of its first log entry."""

    layout: SetSchema
    rows: AddRows
    labels: list[Change]
    replaced: Replaced


def create(place: Folder, recipe: Recipe) -> None:
    # The embeddings must outlive an interruption, so they need the pool's own folder.
    with (
        place.for_new_pool(in_place=recipe.roles.needs_model) as folder,
        staged(folder, 0) as staging,
    ):
        left_over = require_vacant(place)
        new = _stage_pool(staging, recipe, uuid.uuid4().hex)
        files = staging.claim(new.replaced)
        entry = [new.layout, replace(new.rows, files=files), *new.labels]
        if not log.append(folder, 0, as_logged(entry)):
            staging.may_be_committed = False
            raise concurrent_ingest()
    # Where locks do not work, another ingest's folder may have replaced ours.
    if all(change.get("staged") != files["staged"] for change in log.first_changes(place)):
        raise concurrent_ingest()
    finish(place, files)
    if recipe.roles.needs_model or has_embeddings(left_over):
        with suppress(OSError):
            place.remove(EMBEDDINGS)


def overwrite(
    folder: Folder, recipe: Recipe, taken_over: Callable[[State, State], list[Change]]
) -> None:
    """Replace a pool's rows, by one entry in its own log that no other writer can miss.

    `taken_over` gives the changes with the labels of both the new table and the old pool.
    """
    if not isinstance(folder, Disk):
        raise InputError(
            "A pool on S3 cannot be overwritten. Make one under a new name, and give it the labels "
            "with `dask-al label NEW OLD`."
        )
    old = State(folder)
    with (
        folder.sole_writer(),
        staged(folder, 0, old.refreshed(to_write=True).overwritten + old.size) as staging,
    ):
        size, retired = old.size, [*_array_names(old.schema), "derived"]
        new = _stage_pool(staging, recipe, pool_identity(folder), old)
        rebuilt = State.staged(
            Disk(folder.path / staging.files_key), [new.layout, new.rows, *new.labels]
        )
        in_the_way = set(_array_names(rebuilt.schema)).intersection(folder.names("")) - {*retired}
        if in_the_way:
            raise InputError(f"Overwriting {folder} would delete {listed(in_the_way)}. Move that.")

        def changes() -> list[Change]:
            staging.may_be_committed = False  # this runs again only if the entry lost its race
            if old.size != size:
                raise concurrent_ingest()
            try:
                carried = taken_over(rebuilt, old)
            except StorageError as error:  # where locks fail, another ingest may drop our files
                raise concurrent_ingest() if staging.files_key in str(error) else error from None
            added = replace(new.rows, files=staging.retire(retired) | staging.claim(new.replaced))
            return [Overwrite(staging.overwritten), new.layout, added, *carried]

        old.commit(changes)
    if old.size < size:
        notes.warning(f"The pool had {size:,} rows, and now has {old.size:,}.")


def _array_names(schema: Schema) -> list[str]:
    return [*row_arrays(schema), *(array.name for array in coordinates(schema))]


def _stage_pool(
    staging: Staging, recipe: Recipe, identity: str, old: State | None = None
) -> _NewPool:
    sources = recipe.sources
    roles = replace(recipe.roles, earlier=old.schema.embedded if old else ())
    executor, class_of = recipe.executor_for(staging.require_open), _class_reader(None)
    source = CheckedSource.for_new_schema(
        sources.partitions(executor, roles.label),
        roles,
        recipe.scaling,
        sources.dialect.decimal,
        executor,
        chunk_rows=recipe.chunk_rows,
        checks=IngestChecks(staging, None, class_of, executor),
    )
    schema, longest = source.schema, source.found.statistics.longest
    write_group(staging, schema, identity)
    arrays = [fitted_to_text(array, longest) for array in row_arrays(schema).values()]
    if old and schema.is_slow:  # the take-over would notice it only after the embedding
        require_labelled_rows(old, source, executor)
    embedded = embed_texts(staging, source, executor, old)
    written = write_rows(staging, arrays, source, embedded, executor)
    rows = AddRows(written.moments, notations=_notations(source, 0))
    labels = _label_changes(written.annotations, class_of)
    return _NewPool(SetSchema(schema), rows, labels, written.replaced)


def append(
    state: State, sources: Sources, schema: Schema, label: str | None, executor_for: ExecutorFor
) -> None:
    """Add rows to a pool. They become visible when their log entry is committed.

    `label` is a label column that every table must have.
    """
    folder = state.folder
    folder.require_safe_replacing()
    with (
        folder.sole_writer(),
        staged(folder, state.refreshed(to_write=True).size, state.overwritten) as staging,
    ):
        start, old_version = staging.start, state.measured_version
        with state.reading():
            executor = executor_for(staging.require_open)
            partitions = sources.partitions(executor, schema.label_column, schema.source_columns)
            if label:
                for table in partitions.firsts:
                    table.require(label)
            old = Ids(state).chunks if schema.id_column else None
            require_columns(partitions, schema)
            checks = IngestChecks(staging, old, _class_reader(state), executor)
            source = CheckedSource.for_schema(
                partitions, schema, sources.dialect.decimal, executor, checks=checks
            )
            if (costs := state.costs) and costs.formulas:
                source = replace(source, check=partial(costs_of_new_rows, schema, costs))
            found, arrays = source.found, row_arrays(schema)
            stored = [array.as_stored(folder) for array in arrays.values()]
            embedded = embed_texts(staging, source, executor)
            written = write_rows(staging, stored, source, embedded, executor)
            before, numbers = state.moments, found.statistics.numeric
            require_no_far_values(schema, before.merged(written.moments), numbers)
            drift = drifted_columns(schema, before, written.moments, numbers)
            written.replaced.update(write_consolidated(staging, arrays, start + found.rows))

        def changes() -> list[Change]:
            staging.may_be_committed = False  # this runs again only if the entry lost its race
            if state.size != start:
                raise concurrent_ingest()
            if state.costs is not costs and state.costs and state.costs.formulas:
                raise InputError("The costs changed meanwhile, so nothing was added. Try again.")
            require_room_for(len(state.labels) + len(written.annotations))
            # The classes may have been declared meanwhile.
            class_of = _class_reader(state)
            labels = _label_changes(written.annotations, class_of)
            added = AddRows.appended(state, written.moments, drift)
            files = staging.claim(written.replaced)
            return [replace(added, notations=_notations(source, start), files=files), *labels]

        state.commit(changes)
    warn_of_drift(drift)
    remove_unused_runs(folder, start + found.rows)
    with suppress(OSError):
        for key in embedded.spent:  # the others may be of another append that was interrupted
            folder.remove(key)
    outcome = "The default bandwidth and the stored densities stay as they were."
    if state.measured_version != old_version:
        outcome = "The default bandwidth and the density will be measured anew."
        with suppress(OSError):
            folder.remove(f"derived/{old_version}")
    notes.info(f"Added {counted(found.rows, 'row')}. {outcome}")


def _notations(source: CheckedSource, start: int) -> list[Notation]:
    """Where the way of writing numbers changes among the new rows, if the pool keeps any text."""
    found, notations = source.found, list[Notation]()
    if not (source.schema.kept or source.schema.id_column):
        return []
    parts = zip(found.partitions.parts, found.statistics.summaries, found.decimals, strict=True)
    for table, summary, decimal in parts:
        if not notations or notations[-1][1:] != (decimal, table.separator):
            notations.append(Notation(start, decimal, table.separator))
        start += summary.rows
    return notations


def _class_reader(state: State | None) -> ClassOf:
    normaliser = state.normaliser() if state else LabelNormaliser([], declared=False)

    @cache
    def class_of(label: str) -> str:
        name = normaliser(state.references.name_in_table(label, state.classes) if state else label)
        normaliser.warn_of_missing_markers([name])
        return name

    return class_of


def _label_changes(given: dict[int, Annotation], class_of: ClassOf) -> list[Change]:
    return Marks.of({row: a._replace(label=class_of(a.label or "")) for row, a in given.items()})
