"""`dask_al.ingest`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from dask_al.core.classes import as_text, as_texts
from dask_al.core.errors import InputError, counted, listed
from dask_al.core.moments import SCALINGS
from dask_al.core.progress import notes
from dask_al.core.settings import require_one_of, whole_number
from dask_al.features.roles import Roles, draft_schema, schema_for_append
from dask_al.features.schema import Category, Numeric
from dask_al.labelling.project import Project
from dask_al.storage import open_folder
from dask_al.storage.folder import PathLike
from dask_al.store import write
from dask_al.store.staging import require_vacant
from dask_al.store.state import State
from dask_al.tables import Dialect, open_table

_MOST_LISTED = 100


def ingest(
    source: Any,
    pool: PathLike,
    *,
    id: str | None = None,
    label: str | None = None,
    keep: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    category: str | Sequence[str] = (),
    number: str | Sequence[str] = (),
    date: str | Sequence[str] = (),
    price: str | None = None,
    scale: str | None = None,
    chunk_rows: int | None = None,
    append: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Project:
    """Write a table to a new pool in a stream, or add it to one, and return the open pool.

    `source` is the path of a CSV, TSV, Parquet, `.npy` or Zarr array, a folder of Parquet files,
    a data frame, a 2-D array, or a list of these.
    `scale` is "standard" (the default), "minmax" or "none". See docs/tables.md.
    """
    if scale is not None:
        require_one_of("scale", scale, SCALINGS)
    if chunk_rows is not None:
        chunk_rows = whole_number("The number of rows in a chunk", chunk_rows, 1, 2**40)
    id, label, price = (as_text(name) or None for name in (id, label, price))
    folder, dialect = open_folder(pool), Dialect(encoding, separator, decimal)
    roles = Roles(id, label, price, *map(as_texts, (keep, ignore, category, number, date)))
    if not append:
        require_vacant(folder)
    given = source if isinstance(source, list | tuple) else [source]
    if not given:
        raise InputError("Name at least one source.")
    sources = write.Sources([open_table(one, dialect) for one in given], dialect)
    if id is None and any(table.has_own_index for table in sources.tables):
        notes.warning("Ids will be row numbers from 0, and not the data frame's index.")
    if append:
        state = State(folder)
        if label:
            for table in sources.tables:
                table.require(label)
        write.append(state, sources, schema_for_append(state.schema, roles, scale, chunk_rows))
    else:
        draft = draft_schema(sources.tables, roles, scale or "standard")
        write.create(folder, sources, draft, chunk_rows)
        state = State(folder)
    _describe(state)
    return Project(state)


def _describe(state: State) -> None:
    schema = state.schema
    notes.info(
        f"{state.folder} holds {counted(state.size, 'row')}, "
        f"{counted(len(schema.features), 'feature')} and {counted(len(state.labels), 'label')}."
    )
    if by_class := Counter(state.labels.values()):
        notes.info(f"Labels by class: {dict(by_class.most_common(20))}.")
    numeric = [column for column in schema.columns if isinstance(column, Numeric)]
    for kind, title in (("number", f"Numbers (scale {schema.scaling})"), ("boolean", "Booleans")):
        if names := [column.name for column in numeric if column.kind == kind]:
            notes.info(f"{title}: {listed(names, _MOST_LISTED)}.")
    for dated in (column for column in numeric if column.kind == "date"):
        form = f" ({dated.date_format})" if dated.date_format else ""
        notes.info(f"Date {dated.name!r}{form}: counted in days, then scaled like a number.")
    if gaps := [f"{column.name!r} {column.gaps:,}" for column in numeric if column.gaps]:
        shown = ", ".join(gaps[:_MOST_LISTED])
        notes.info(f"Missing values, filled with the mean and marked by a feature: {shown}.")
    for column in schema.columns:
        if isinstance(column, Category):
            notes.info(f"Category {column.name!r}: {listed(column.levels, 6)}.")
