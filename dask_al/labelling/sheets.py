"""Makes the sheet for some rows of a stored pool."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dask_al.columns.base import Column, Kept
from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.pool import Pool
from dask_al.sheets.sheet import SHEET_COLUMNS, Sheet
from dask_al.store.ids import Ids
from dask_al.store.state import State
from dask_al.store.table import StoredTable


def shown_columns(state: State, names: Sequence[str]) -> list[Column]:
    """The columns of a sheet: the kept ones, and then the feature columns with these names."""
    schema, table = state.schema, StoredTable.of(state)
    shown: list[Column] = list(map(Kept, schema.kept))
    for column in map(schema.column, names):
        if column.name in schema.kept or column.name not in (*schema.slices, *schema.empty):
            continue  # the id and the price are on every sheet too
        if column.name.casefold() in SHEET_COLUMNS:
            raise InputError(
                f"The sheet has its own column {column.name!r}, so it cannot show yours."
            )
        table.require_legible(column)
        shown.append(column)
    table.warn_if_recovered(shown)
    return shown


def shown_cells(
    state: State, columns: list[Column], rows: Ints, features: Floats | None = None
) -> dict[str, list[str]]:
    values = StoredTable.of(state).tidied(columns, rows, features) if columns else {}
    return {column.name: column.as_cells(values[column.name]) for column in columns}


def cells_of(state: State, name: str, rows: list[int]) -> list[str]:
    """What a sheet would show in a column, or nothing if no sheet can show it."""
    schema = state.schema
    if name not in (*schema.kept, *schema.slices):
        return []
    column = Kept(name) if name in schema.kept else schema.column(name)
    if not schema.is_legible(column):
        return []
    return shown_cells(state, [column], np.array(rows, np.int64))[name]


def sheet_for(state: State, pool: Pool, rows: list[int], shown: list[Column]) -> Sheet:
    """A sheet with nothing on it that could sway the labeller."""
    wanted = np.array(rows, np.int64)
    features = pool.take(np.sort(wanted)).features_of(wanted)
    return sheet_with(state, rows, features, shown, [], 0.0, {})


def sheet_with(
    state: State,
    rows: list[int],
    features: Floats,
    shown: list[Column],
    scores: list[float],
    tolerance: float,
    reasons: dict[str, list[Any]],
) -> Sheet:
    names = Ids(state).of(rows)
    cells = shown_cells(state, shown, np.array(rows, np.int64), features)
    references = state.references.texts_for(rows, names, features[:, : len(state.moments.mean)])
    classes = tuple(sorted(state.classes))
    return Sheet(names, scores, cells, tolerance, reasons | {"ref": references}, classes)
