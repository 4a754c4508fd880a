"""Makes a pool or adds to one, so that an interruption leaves everything as it was."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from dask_al.core.classes import Speller
from dask_al.core.errors import InputError, counted
from dask_al.core.moments import Moments
from dask_al.core.progress import notes, progress
from dask_al.store import log
from dask_al.store.arrays import TEXT, RowWriter, create_arrays
from dask_al.store.folder import Folder
from dask_al.store.ids import Ids
from dask_al.store.ingest.roles import require_no_strangers
from dask_al.store.ingest.rows import Rows, read_rows, warn_of_new_values
from dask_al.store.ingest.survey import Survey
from dask_al.store.ingest.unique import UniqueIds
from dask_al.store.layout import Layout
from dask_al.store.state import State, layout_change, marks_changes, require_room_for, rows_change
from dask_al.store.tables import Dialect, Table


@dataclass(frozen=True)
class Sources:
    tables: list[Table]
    dialect: Dialect

    def rows(self, layout: Layout, title: str, total: int | None = None) -> Iterator[Rows]:
        with progress(title, total) as bar:
            for table in self.tables:
                require_no_strangers(table, layout)
                for rows in read_rows(table, layout, self.dialect):
                    yield rows
                    bar.update(len(rows))


def create(folder: Folder, sources: Sources, draft: Layout, chunk_rows: int | None) -> None:
    with folder.staging() as staging:
        survey = Survey(draft, 0, Speller([], declared=False))
        _survey(survey, sources, draft, staging, None)
        layout = survey.layout(chunk_rows)
        create_arrays(staging, layout)
        with _written(staging, sources, layout, 0, survey.end) as moments:
            changes = [layout_change(layout), rows_change(moments), *marks_changes(survey.marks)]
            log.append(staging, 0, changes)


def append(state: State, sources: Sources, layout: Layout) -> None:
    """The new rows count only once the log says so, which is the last step."""
    with state.folder.sole_writer():
        start, old_version = state.refreshed().size, state.data_version
        survey = Survey(layout, start, state.speller())
        _survey(survey, sources, layout, state.folder, Ids(state))
        if survey.end == start:
            raise InputError(f"{sources.tables[0].name} has no rows.")
        with _written(state.folder, sources, layout, start, survey.end) as moments:

            def changes() -> list[log.Change]:
                require_room_for(len(state.labels) + len(survey.marks))
                speller = state.speller()  # the classes may have been declared meanwhile
                marks = {
                    r: m._replace(label=speller(m.label or "")) for r, m in survey.marks.items()
                }
                return [rows_change(state.moments.merged(moments)), *marks_changes(marks)]

            state.commit(changes)
        with suppress(OSError):
            state.folder.remove(f"derived/{old_version}")
        notes.info(
            f"Added {counted(survey.end - start, 'row')}. The default bandwidth and the density "
            "will be measured anew."
        )


def _survey(
    survey: Survey, sources: Sources, layout: Layout, folder: Folder, old: Ids | None
) -> None:
    id_column = layout.id_column
    if id_column is None:
        for rows in sources.rows(layout, "Checking"):
            survey.add(rows)
        return

    def again() -> Iterator[tuple[list[str], Callable[[int], str]]]:
        yield from ((ids, str) for _, ids in (old.in_chunks() if old else ()))
        for rows in sources.rows(layout, "Finding a repeated id"):
            yield rows.texts[id_column].to_pylist(), rows.batch.place

    with UniqueIds(folder.scratch) as unique:
        for _, ids in old.in_chunks() if old else ():
            unique.add(ids)
        for rows in sources.rows(layout, "Checking"):
            survey.add(rows)
            unique.add(rows.texts[id_column].to_pylist())
        unique.check(again)


@contextmanager
def _written(
    folder: Folder, sources: Sources, layout: Layout, start: int, stop: int
) -> Iterator[Moments]:
    """Writes the rows and yields their moments. An error undoes them, unless the log has them."""
    names = ["features", *(["id"] if layout.id_column else []), *(["kept"] if layout.kept else [])]
    names += ["price"] * bool(layout.price_column)
    writers: dict[str, RowWriter] = {}

    def undo() -> None:
        # Ctrl-C can arrive just after the entry was stored. A first ingest has no log to ask.
        # Rows that cannot be taken back do not count, and the first error is the one to report.
        with suppress(OSError):
            if start == 0 or State(folder).size == start:
                for writer in writers.values():
                    writer.abandon()
                for writer in writers.values() if start else ():
                    writer.undo()

    with ExitStack() as on_error:
        on_error.callback(undo)
        for name in names:
            writers[name] = RowWriter(folder, name, start, stop)
        moments, end = None, start
        for rows in warn_of_new_values(sources.rows(layout, "Writing", stop - start), layout):
            end += len(rows)
            if end > stop:
                break
            features = rows.features(layout)
            moments = moments.merged(Moments.of(features)) if moments else Moments.of(features)
            writers["features"].add(features)
            if rows.prices is not None:
                writers["price"].add(rows.prices)
            if layout.id_column:
                writers["id"].add(np.array(rows.texts[layout.id_column].to_pylist(), TEXT))
            if layout.kept:
                writers["kept"].add(
                    np.array([rows.texts[n].to_pylist() for n in layout.kept], TEXT).T
                )
        if end != stop or moments is None:
            raise InputError("A source changed while it was being read. Try again.")
        yield moments
        on_error.pop_all()
