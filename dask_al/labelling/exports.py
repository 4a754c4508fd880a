"""A pool's labels as a table, and what is needed to recognise its earlier output files."""

from itertools import chain
from typing import Any

from dask_al.core.errors import counted
from dask_al.core.progress import notes
from dask_al.core.votes import Vote
from dask_al.sheets.earlier_tables import EarlierTables
from dask_al.sheets.export import text_column
from dask_al.sheets.sheet import unused_name
from dask_al.store.changes.marks import (
    AuditMarks,
    Marks,
)
from dask_al.store.contents import audit_of
from dask_al.store.history import history
from dask_al.store.state import State

_RANKS = ("machine", "person", "correction")


def label_columns(state: State, with_history: bool, of_audit: bool) -> dict[str, Any]:
    changes = history(state.folder, AuditMarks if of_audit else Marks)
    if not with_history:
        times, taken = {row: time for time, row, _ in changes}, state.taken
        changes = [(times[row], row, taken[row]) for row in _labelled(state, of_audit)]
    annotations = [annotation for _, _, annotation in changes]
    columns = {
        "id": [annotation.id for annotation in annotations],
        "label": [annotation.label or "" for annotation in annotations],
        "time": [time for time, _, _ in changes],
    }
    if with_history:
        columns["status"] = [annotation.status for annotation in annotations]
    if any(annotation.labeller or annotation.comment for annotation in annotations):
        for name in ("labeller", "comment"):
            own = unused_name(name, state.schema.source_columns)
            columns[own] = [getattr(annotation, name) for annotation in annotations]
    return {name: text_column(values) for name, values in columns.items()}


def vote_columns(state: State, of_audit: bool) -> dict[str, Any]:
    """A line for each answer that stands, whether it has won or not."""
    annotations = (a for row, a in state.taken.items() if state.is_audited(row) == of_audit)
    votes = [(annotation.id, vote) for annotation in annotations for vote in annotation.votes]
    columns = {
        "id": [row_id for row_id, _ in votes],
        "label": [vote.label for _, vote in votes],
        unused_name("labeller", state.schema.source_columns): [v.labeller for _, v in votes],
        "rank": [_RANKS[vote.rank] for _, vote in votes],
    }
    return {name: text_column(values) for name, values in columns.items()}


def _labelled(state: State, of_audit: bool) -> list[int]:
    if of_audit:
        return audit_of(state).rows_that_are("labelled")
    if state.audit and (answered := state.audit.rows_that_are("labelled")):
        notes.warning(
            f"This leaves out the audit's {counted(len(answered), 'answer')}. See --audit."
        )
    if tied := state.rows_that_are("tied"):
        notes.warning(f"This leaves out {counted(len(tied), 'row')} whose votes tie. See --votes.")
    return list(state.labels)


def earlier_tables(state: State) -> EarlierTables:
    def known_labels() -> set[tuple[str, str]]:
        changes = chain(history(state.folder), history(state.folder, AuditMarks))
        return {(a.id, vote.label) for _, _, a in changes for vote in a.votes or [Vote("", "")]}

    return EarlierTables(state.schema.source_columns, known_labels)
