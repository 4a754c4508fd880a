"""Reads a label column. The file's quoting shows whether `NA` is a class or a missing label."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.classes import MISSING_MARKERS
from dask_al.core.progress import notes
from dask_al.tables.table import Batch


class LabelReader:
    """A reader for one pass over some tables. It reports missing-value markers once per table."""

    def __init__(self, classes: Collection[str] = ()) -> None:
        self._classes = classes
        self._noted: set[str] = set()

    def read(self, batch: Batch, name: str, text: pa.Array) -> pa.Array:
        """The `text` of the column `name`, with missing labels replaced by the empty string."""
        if not pc.any(pc.is_in(text, pa.array(MISSING_MARKERS))).as_py():
            return text
        if (files := batch.table.by_file(batch)) != [batch]:
            return pa.concat_arrays([self.read(own, name, own.text(name)) for own in files])
        table, records = batch.table, batch.records
        markers, quoted, ambiguous = table.nulls(name)
        for marker in ambiguous:
            if marker not in self._classes:
                batch.refuse(
                    pc.equal(text, marker),
                    f"is the label {marker} a class, or is the label missing? Put a class in "
                    'quotes, and leave a missing label blank (in R, write with na = "").',
                )
        own = quoted[bisect_left(quoted, records[0]) : bisect_right(quoted, records[-1])]
        is_marker = pc.is_in(text, pa.array(markers, pa.string()))
        missing = pc.and_not(is_marker, pa.array(np.isin(records, own)))
        if table.name not in self._noted and len(found := text.filter(missing)):
            notes.info(f"{table.name}: a label {found[0]} without quotes counts as blank.")
            self._noted.add(table.name)
        return pc.if_else(missing, "", text)
