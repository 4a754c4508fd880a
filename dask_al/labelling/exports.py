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
    schema = state.schema
    roles = filter(None, (schema.id_column, schema.label_column, schema.price_column))
    names = (column.name for column in schema.columns)
    return EarlierTables(
        {*roles, *names, *schema.kept, *schema.ignored},
        lambda: {
            (annotation.id, annotation.label or "") for _, _, annotation in history(state.folder)
        },
    )
