"""Creates a pool or appends rows to one. An interruption leaves everything as it was."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from dask_al.core.annotations import Annotation, require_room_for
from dask_al.core.classes import LabelNormaliser
from dask_al.core.errors import InputError, counted
from dask_al.core.executor import Executor
from dask_al.core.progress import notes
from dask_al.features.fitting import fitted_schema
from dask_al.features.problems import Problems
from dask_al.features.roles import Roles, draft_schema
from dask_al.features.rows import require_columns
from dask_al.features.schema import Schema
from dask_al.features.survey import Survey, survey
from dask_al.storage import log
from dask_al.storage.folder import Folder
from dask_al.store.annotations import annotations_changes
from dask_al.store.array_writer import fitted_to_text, write_group
from dask_al.store.arrays import coordinates, row_arrays
from dask_al.store.id_index import Spiller, index_new_ids, remove_unused_runs
from dask_al.store.ids import IdChunks, Ids
from dask_al.store.repeated_ids import require_no_repeat
from dask_al.store.staging import (
    Staging,
    concurrent_ingest,
    finish,
    remove_old_leftovers,
    require_vacant,
    staged,
)
from dask_al.store.state import State, rows_change, schema_change
from dask_al.store.write_rows import text_columns, write_rows
from dask_al.tables.source import Partitions, Sources

# Gives an executor whose workers pass a check, which is a function that raises if they do not.
ExecutorFor = Callable[[Callable[[], object]], Executor]


def create(
    place: Folder,
    sources: Sources,
    roles: Roles,
    scaling: str,
    chunk_rows: int | None,
    executor_for: ExecutorFor,
) -> None:
    with place.for_new_pool() as folder, staged(folder, 0) as staging:
        require_vacant(place)
        executor, problems = executor_for(staging.require_open), Problems()
        partitions = sources.partitions(executor, roles.label)
        draft = draft_schema(partitions, roles, scaling, executor, problems)
        normaliser = LabelNormaliser([], declared=False)
        found = _checked(staging, partitions, sources, draft, None, normaliser, executor)
        found.statistics.problems.merge(problems)
        schema = fitted_schema(draft, found, chunk_rows, executor)
        arrays = row_arrays(schema)
        for name, columns in text_columns(schema).items():
            arrays[name] = fitted_to_text(
                arrays[name], [found.statistics.longest[c] for c in columns]
            )
        write_group(staging, schema)
        written = write_rows(staging, arrays, found, schema, executor)
        labels = _label_changes(written.annotations, normaliser)
        added = rows_change(written.moments) | staging.claim(written.replaced)
        if not log.append(folder, 0, [schema_change(schema), added, *labels]):
            staging.may_be_committed = False
            raise concurrent_ingest()
    # Where locks do not work, another ingest's folder may have replaced ours.
    if all(change.get("staged") != added["staged"] for change in log.first_changes(place)):
        raise concurrent_ingest()
    finish(place, added)
    remove_old_leftovers(place, [*arrays, *(array.name for array in coordinates(schema))])


def append(
    state: State, sources: Sources, schema: Schema, label: str | None, executor_for: ExecutorFor
) -> None:
    """Add rows to a pool. They become visible when their log entry is committed.

    `label` is a label column that every table must have.
    """
    folder = state.folder
    with folder.sole_writer(), staged(folder, state.refreshed(to_write=True).size) as staging:
        executor, start, old_version = (
            executor_for(staging.require_open),
            state.size,
            state.measured_version,
        )
        partitions = sources.partitions(executor, schema.label_column)
        for table in partitions.firsts if label else ():
            table.require(label or "")
        old = Ids(state).chunks if schema.id_column else None
        found = _checked(staging, partitions, sources, schema, old, state.normaliser(), executor)
        found.statistics.problems.raise_any()
        found.warn_of_new_values(schema)
        arrays = {name: array.as_stored(folder) for name, array in row_arrays(schema).items()}
        written = write_rows(staging, arrays, found, schema, executor)

        def changes() -> list[log.Change]:
            staging.may_be_committed = False  # this runs again only if the entry lost its race
            if state.size != start:
                raise concurrent_ingest()
            require_room_for(len(state.labels) + len(written.annotations))
            # The classes may have been declared meanwhile.
            labels = _label_changes(written.annotations, state.normaliser())
            added = rows_change(state.moments.merged(written.moments), state.measured)
            return [added | staging.claim(written.replaced), *labels]

        state.commit(changes)
    remove_unused_runs(folder, start + found.rows)
    outcome = "The default bandwidth and the stored densities stay as they were."
    if state.measured_version != old_version:
        outcome = "The default bandwidth and the density will be measured anew."
        with suppress(OSError):
            folder.remove(f"derived/{old_version}")
    notes.info(f"Added {counted(found.rows, 'row')}. {outcome}")


def _checked(
    staging: Staging,
    partitions: Partitions,
    sources: Sources,
    schema: Schema,
    old: IdChunks | None,
    normaliser: LabelNormaliser,
    executor: Executor,
) -> Survey:
    """The first pass, with the checks of the labels and the ids that span partitions."""
    require_columns(partitions, schema)
    if schema.id_column is None and any(table.has_own_index for table in partitions.firsts):
        notes.warning("Ids will be row numbers from 0, and not the data frame's index.")
    found = survey(
        partitions,
        schema,
        sources.dialect.decimal,
        executor,
        is_draft=staging.start == 0,
        sink_for=partial(Spiller, staging) if schema.id_column else None,
    )
    statistics = found.statistics
    with statistics.problems.about("the labels"):
        require_room_for(statistics.labels)
        for name, place in statistics.classes.items():
            try:
                normaliser(name)
            except InputError as error:
                raise InputError(f"{place()}: {error}") from None
        normaliser.warn_of_missing_markers(statistics.classes)
    if schema.id_column and schema.id_column not in statistics.problems and found.is_whole:
        spills = [spill for summary in statistics.summaries for spill in summary.ids.files]
        suspects = index_new_ids(staging, spills, old, staging.start + found.rows, executor)
        with statistics.problems.about(schema.id_column):
            if len(suspects):
                require_no_repeat(
                    suspects, partitions.parts, schema.id_column, old, staging.start, executor
                )
    return found


def _label_changes(given: dict[int, Annotation], normaliser: LabelNormaliser) -> list[log.Change]:
    return annotations_changes(
        {row: a._replace(label=normaliser(a.label or "")) for row, a in given.items()}
    )
