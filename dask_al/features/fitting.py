"""Completes a draft schema with what the first pass measured."""

import math
from dataclasses import replace
from operator import methodcaller

from dask_al.columns.base import Column
from dask_al.columns.schema import Schema
from dask_al.core.errors import InputError, listed
from dask_al.core.executor import Executor
from dask_al.core.moments import require_width
from dask_al.core.pool import LARGEST_CHUNK_BYTES, default_chunk_rows
from dask_al.core.progress import notes
from dask_al.features.survey import Survey

_MOST_CHUNKS = 1_000_000
_MOST_PADDING_BYTES = 2**25

_FittedColumns = dict[str, tuple[Column, float] | None]


def fitted_schema(
    draft: Schema, found: Survey, chunk_rows: int | None, executor: Executor, log_tails: bool
) -> Schema:
    """The schema, with its scaling, levels and chunk size. This raises the survey's problems."""
    fitted = _fitted_columns(draft, found, executor, log_tails)
    measured = [pair for column in draft.columns if (pair := fitted[column.name])]
    if empty := [column.name for column in draft.columns if not fitted[column.name]]:
        notes.warning(f"Left out of the features, since they hold no value: {listed(empty)}.")
    columns = [column for column, _ in measured] if draft.scaling == "none" else _weighed(measured)
    width = sum(len(column.features) for column in columns)
    require_width(width)
    chunk_rows = _chunk_rows(found.rows, width, chunk_rows)
    decimal = "," if "," in found.decimals else "."
    return replace(draft, columns=columns, chunk_rows=chunk_rows, empty=empty, decimal=decimal)


def most_padded_rows(width: int) -> int:
    """The most rows in a chunk that a pool does not fill. Zarr pads it in memory and on disk."""
    return min(2**17, _MOST_PADDING_BYTES // (4 * width))


def _fitted_columns(
    draft: Schema, found: Survey, executor: Executor, log_tails: bool
) -> _FittedColumns:
    statistics, problems = found.statistics, found.statistics.problems
    numeric = statistics.numeric.fitted(draft.numeric, draft.scaling, log_tails)
    fitted: _FittedColumns = {
        column.name: pair for column, pair in zip(draft.numeric, numeric, strict=True)
    }
    slow = {name: own for name, own in statistics.others.items() if own.column.is_slow}
    for name, own in statistics.others.items():
        if found.is_whole and name not in problems and name not in slow:
            with problems.about(name):
                fitted[name] = own.fitted()
    problems.raise_any()
    on_workers = executor.map("Embedding", methodcaller("fitted"), slow.values())
    return fitted | dict(zip(slow, on_workers, strict=True))


def _weighed(measured: list[tuple[Column, float]]) -> list[Column]:
    """The columns, with each embedding scaled to the total variance of all the plain columns."""
    plain = sum(variance for c, variance in measured if not c.is_vector) or 1.0
    return [
        replace(column, scale=math.sqrt(variance / plain) or 1.0)  # type: ignore[call-arg]
        if column.is_vector
        else column
        for column, variance in measured
    ]


def _chunk_rows(rows: int, width: int, given: int | None) -> int:
    wanted = given or default_chunk_rows(rows, width)
    chunk_rows = min(wanted, max(rows, most_padded_rows(width)))
    if chunk_rows < wanted:
        notes.info(f"Chunks have {chunk_rows:,} rows, since larger ones would be mostly empty.")
    if 4 * width * chunk_rows > LARGEST_CHUNK_BYTES:
        raise InputError(f"Chunks of {chunk_rows:,} rows pass the limit of 1 GiB. Use fewer rows.")
    if rows > _MOST_CHUNKS * chunk_rows:
        raise InputError(f"A pool has at most {_MOST_CHUNKS:,} chunks. Raise --chunk-rows.")
    return chunk_rows
