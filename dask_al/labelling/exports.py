"""A pool's labels as a table, and what is needed to recognise its earlier output files."""

from typing import Any

from dask_al.store.state import State, history
from dask_al.tables.earlier_tables import EarlierTables
from dask_al.tables.export import text_column


def label_columns(state: State, with_history: bool) -> dict[str, Any]:
    changes = list(history(state.folder))
    if not with_history:
        times = {row: time for time, row, _ in changes}
        changes = [(times[row], row, state.annotations[row]) for row in state.labels]
    columns = {
        "id": [annotation.id for _, _, annotation in changes],
        "label": [annotation.label or "" for _, _, annotation in changes],
        "time": [time for time, _, _ in changes],
    }
    if with_history:
        columns["status"] = [annotation.status for _, _, annotation in changes]
    return {name: text_column(values) for name, values in columns.items()}


def earlier_tables(state: State) -> EarlierTables:
    def known_labels() -> set[tuple[str, str]]:
        return {(a.id, a.label or "") for _, _, a in history(state.folder)}

    return EarlierTables(state.schema.source_columns, known_labels)
