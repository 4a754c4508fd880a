"""A pool's labels as a table, and how to tell its earlier outputs from a user's own files."""

from typing import Any

from dask_al.store.state import State, history
from dask_al.tables.earlier_tables import EarlierTables
from dask_al.tables.export import text_column


def label_columns(state: State, with_history: bool) -> dict[str, Any]:
    changes = list(history(state.folder))
    if not with_history:
        times = {row: time for time, row, _ in changes}
        changes = [(times[row], row, state.marks[row]) for row in state.labels]
    columns = {
        "id": [mark.id for _, _, mark in changes],
        "label": [mark.label or "" for _, _, mark in changes],
        "time": [time for time, _, _ in changes],
    }
    if with_history:
        columns["status"] = [mark.status for _, _, mark in changes]
    return {name: text_column(values) for name, values in columns.items()}


def earlier_tables(state: State) -> EarlierTables:
    layout = state.layout
    roles = filter(None, (layout.id_column, layout.label_column, layout.price_column))
    names = (column.name for column in layout.columns)
    return EarlierTables(
        {*roles, *names, *layout.kept, *layout.ignored},
        lambda: {(mark.id, mark.label or "") for _, _, mark in history(state.folder)},
    )
