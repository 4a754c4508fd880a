"""The rows of a pool as a machine sees them."""

from typing import Any

import numpy as np
import pandas as pd

from dask_al.columns.base import Column, Textual
from dask_al.sheets.sheet import unused_name
from dask_al.store.state import State
from dask_al.store.table import StoredTable


def table_columns(state: State) -> list[Column]:
    """The kept and the feature columns that the pool can give back. It warns of inexact ones."""
    schema, table = state.schema, StoredTable.of(state)
    columns = [*schema.only_kept, *schema.columns]
    for column in columns:
        if isinstance(column, Textual) and column.is_vector:
            table.require_legible(column)
    legible = list(filter(schema.is_legible, columns))
    table.warn_if_recovered(legible)
    return legible


def frame_of(state: State, columns: list[Column], rows: list[int], ids: list[str]) -> pd.DataFrame:
    values = StoredTable.of(state).tidied(columns, np.array(rows, np.int64))
    found: dict[str, Any] = {"id": ids}
    for column in columns:
        name = unused_name("id", ["id", *values]) if column.name == "id" else column.name
        found[name] = column.as_pandas(values[column.name])
    return pd.DataFrame(found)
