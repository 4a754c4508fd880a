"""Makes the sheet for some rows of a stored pool."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dask_al.columns.schema import Category, Numeric, Schema
from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.pool import Pool
from dask_al.sheets.sheet import SHEET_COLUMNS, Sheet
from dask_al.store.ids import Ids
from dask_al.store.recovery import as_cells
from dask_al.store.state import State

Shown = list[Numeric | Category]


def shown_columns(schema: Schema, names: Sequence[str]) -> Shown:
    """The feature columns with these names, apart from those that every sheet shows anyway."""
    shown: Shown = []
    for name in map(schema.stored_name, names):
        column = next((column for column in schema.columns if column.name == name), None)
        if name in schema.kept or column is None:  # the id and the price are there too
            continue
        if name.casefold() in SHEET_COLUMNS:
            raise InputError(f"The sheet has its own column {name!r}, so it cannot show yours.")
        if not isinstance(column, Numeric | Category):
            raise InputError(
                f"The pool holds the column {name!r} only as hashed or embedded features. Make "
                "the pool again with --overwrite, and name the column with --show."
            )
        shown.append(column)
    return shown


def sheet_for(state: State, pool: Pool, rows: list[int], shown: Shown) -> Sheet:
    """A sheet with nothing on it that could sway the labeller."""
    wanted = np.array(rows, np.int64)
    features = pool.take(np.sort(wanted)).features_of(wanted)
    return sheet_with(state, rows, features, shown, [], 0.0, {})


def sheet_with(
    state: State,
    rows: list[int],
    features: Floats,
    shown: Shown,
    scores: list[float],
    tolerance: float,
    reasons: dict[str, list[Any]],
) -> Sheet:
    ids, slices = Ids(state), state.schema.slices
    names = ids.of(rows)
    cells = ids.kept(rows) | {c.name: as_cells(c, features[:, slices[c.name]]) for c in shown}
    references = state.references.texts_for(rows, names, features)
    classes = state.costs.classes if state.costs else tuple(sorted(state.answered_classes))
    return Sheet(names, scores, cells, tolerance, reasons | {"ref": references}, classes)
