"""Finds the rows behind equal hashes, and tells a repeated id from a mere collision."""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa

from dask_al.columns.cells.text_hashes import text_hashes
from dask_al.core.errors import InputError
from dask_al.core.executor import Executor
from dask_al.core.hashing import Hashes
from dask_al.features.problems import Problems
from dask_al.store.ids import IdChunks
from dask_al.tables.table import Place, Table

_ROWS_PER_TASK = 2**20


def require_no_repeat(
    suspects: Hashes,
    parts: list[Table],
    column: str,
    old: IdChunks | None,
    old_rows: int,
    executor: Executor,
) -> None:
    """Raise if an id whose hash is among the `suspects` occurs twice."""
    title = "Finding a repeated id"
    stored: set[str] = set()
    if old:
        starts = range(0, old_rows, _ROWS_PER_TASK)
        stored.update(*executor.map(title, partial(_in_pool, suspects, old, old_rows), starts))
    seen: dict[str, Place] = {}
    for found in executor.map(title, partial(_in_partition, suspects, column), parts):
        for row_id, place in found:
            if row_id in stored or row_id in seen:
                first = (
                    "The pool has it already"
                    if row_id in stored
                    else f"It is also at {seen[row_id]()}"
                )
                raise InputError(
                    f"{place()}: the id {row_id!r} is repeated. {first}. Each row needs its own."
                )
            seen[row_id] = place


def _in_pool(suspects: Hashes, old: IdChunks, size: int, start: int) -> list[str]:
    found = []
    for _, ids in old.in_chunks(start, min(start + _ROWS_PER_TASK, size)):
        text = pa.array(ids, pa.string())
        found += text.filter(np.isin(text_hashes(text), suspects)).to_pylist()
    return found


def _in_partition(suspects: Hashes, column: str, table: Table) -> list[tuple[str, Place]]:
    """The suspect ids of a partition, up to the first that it repeats itself."""
    own, found, times = table.require(column), [], Counter[str]()
    with Problems().about(table.name):  # the first pass has reported it
        for batch in table.batches([own]):
            ids = batch.text(own)
            for index in np.flatnonzero(np.isin(text_hashes(ids), suspects)).tolist():
                found.append((row_id := ids[index].as_py(), batch.lazy_place(index)))
                times[row_id] += 1
                if times[row_id] > 1:
                    return found
    return found
