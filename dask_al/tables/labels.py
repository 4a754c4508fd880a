"""Reads a column of labels, in which a bare `NA` is a class unless the file shows otherwise."""

from bisect import bisect_left, bisect_right

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.classes import MISSING_MARKS
from dask_al.core.progress import notes
from dask_al.tables.table import Batch


class LabelReader:
    """Serves one pass over one or more tables."""

    def __init__(self) -> None:
        self._noted: set[str] = set()

    def read(self, batch: Batch, name: str, text: pa.Array) -> pa.Array:
        """The `text` of the column `name`, made blank where a row has no label."""
        if not pc.any(pc.is_in(text, pa.array(MISSING_MARKS))).as_py():
            return text
        table, records = batch.table, batch.records
        marks, quoted = table.nulls(name)
        own = quoted[bisect_left(quoted, records[0]) : bisect_right(quoted, records[-1])]
        is_mark = pc.is_in(text, pa.array(marks, pa.string()))
        missing = pc.and_not(is_mark, pa.array(np.isin(records, own)))
        if table.name not in self._noted and len(found := text.filter(missing)):
            notes.info(f"{table.name}: a label {found[0]} without quotes counts as blank.")
            self._noted.add(table.name)
        return pc.if_else(missing, "", text)
