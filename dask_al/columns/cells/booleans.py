"""Reads true and false, or yes and no, as 1 and 0."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.cells.missing import without_missing
from dask_al.core.arrays import Floats
from dask_al.tables.table import Batch

WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_SPELLINGS = WORDS | {"1": 1.0, "0": 0.0}  # a column of digits alone is inferred as numeric


def read_booleans(batch: Batch, name: str) -> Floats:
    """A column as 1 and 0, with NaN where the value is missing."""
    text = without_missing(batch.text(name))
    places = pc.index_in(pc.utf8_lower(text), pa.array(list(_SPELLINGS)))
    if (index := pc.index(pc.and_(text.is_valid(), places.is_null()), True).as_py()) >= 0:
        remedy = "Fix that line, or make a new pool and name the column with --category."
        raise batch.cell_error(index, name, f"is neither true nor false. {remedy}")
    values: Floats = np.array([*_SPELLINGS.values(), np.nan])[places.fill_null(-1).to_numpy()]
    return values
