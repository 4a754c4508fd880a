"""An ingest from start to end: it creates a pool, appends to one, or overwrites one."""

from functools import partial
from typing import Any, Literal

from dask_al.engine.executor import executor_for
from dask_al.features.roles import Roles, schema_for_append
from dask_al.ingestion import write
from dask_al.ingestion.summary import log_summary
from dask_al.ingestion.take_over import carried_over, report_take_over
from dask_al.storage.folder import Folder
from dask_al.store.identity import restore_if_set_aside
from dask_al.store.staging import is_vacant, require_vacant
from dask_al.store.state import State
from dask_al.tables.source import Sources
from dask_al.tables.table import Dialect

Mode = Literal["create", "append", "overwrite"]


def ingested(
    folder: Folder,
    mode: Mode,
    source: Any,
    dialect: Dialect,
    roles: Roles,
    scale: str | None,
    chunk_rows: int | None,
) -> State:
    restore_if_set_aside(folder)
    if mode == "create":
        require_vacant(folder)
    sources = Sources(source, dialect)
    if mode == "append":
        state = State(folder)
        schema = schema_for_append(state.schema, roles, scale, chunk_rows)
        executor = partial(executor_for, sources, schema.is_slow)
        write.append(state, sources, schema, roles.label, executor)
    else:
        executor = partial(executor_for, sources, roles.needs_model)
        recipe = write.Recipe(sources, roles, scale or "standard", chunk_rows, executor)
        if mode == "overwrite" and not is_vacant(folder):
            write.overwrite(folder, recipe, carried_over)
            report_take_over(state := State(folder))
        else:
            write.create(folder, recipe)
            state = State(folder)
    log_summary(state)
    return state
