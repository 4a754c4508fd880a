"""The rows of a pool that a rebuild must keep, and a check of the new table for them."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.schema import Schema
from dask_al.core.errors import InputError, counted, listed
from dask_al.core.executor import Executor
from dask_al.features.passes import CheckedSource, Span
from dask_al.ingestion.same_rows import share_ids
from dask_al.store.state import State
from dask_al.tables.table import Table


def rows_to_keep(old: State) -> list[int]:
    return [*old.labels, *old.rows_that_are("tied"), *(old.audit.annotations if old.audit else ())]


def lacking_rows(ids: list[str]) -> InputError:
    return InputError(
        f"The new table lacks {counted(len(ids), 'row')} with a label or in the audit: "
        f"{listed(ids)}. Add the rows, or give the new pool only the labels that you "
        "want, with `dask-al export` and `dask-al label`."
    )


def require_labelled_rows(old: State, source: CheckedSource, executor: Executor) -> None:
    """Raises if the source lacks one of the `rows_to_keep`."""
    ids = {row: old.taken[row].id for row in rows_to_keep(old)}
    if ids and share_ids(old.schema, source.schema):
        task = partial(_ids_among, pa.array(ids.values(), pa.string()), source.schema)
        found = set[str]().union(
            *executor.map("Finding ids", task, *source.spans(is_embedded=True))
        )
        lacking = [row_id for row_id in ids.values() if row_id not in found]
    else:
        lacking = [row_id for row, row_id in ids.items() if row >= source.found.rows]
    if lacking:
        raise lacking_rows(lacking)


def _ids_among(wanted: pa.Array, schema: Schema, table: Table, span: Span) -> list[str]:
    batches = (rows.texts[schema.id_column or ""] for rows in span.parsed(table, schema))
    return [found for ids in batches for found in ids.filter(pc.is_in(ids, wanted)).to_pylist()]
