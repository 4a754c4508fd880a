"""The second pass of an ingest: tasks encode their rows and write them into the staging."""

import json
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.cells.numbers import long_numbers
from dask_al.columns.schema import Schema
from dask_al.core.annotations import Annotation
from dask_al.core.arrays import LONG
from dask_al.core.executor import Executor
from dask_al.core.moments import NO_MOMENTS, Moments
from dask_al.features.passes import CheckedSource, EncodedRows, Span, source_changed
from dask_al.features.rows import ParsedRows
from dask_al.ingestion.embedding import Embedded
from dask_al.ingestion.embedding_cache import CachedText
from dask_al.ingestion.id_index import checksum_of
from dask_al.kernels.columns import measured
from dask_al.store.array_writer import ArrayWriter, Piece, StagedArray
from dask_al.store.arrays import LONG_NUMBERS, Array, text_rows
from dask_al.store.staging import Replaced, Staging
from dask_al.tables.table import Table


@dataclass(frozen=True)
class Written:
    """What the log must record of some staged rows. The labels are spelt as in the table."""

    moments: Moments
    annotations: dict[int, Annotation]
    replaced: Replaced
    pieces: list[Piece]
    id_checksum: int

    def merged(self, later: "Written") -> "Written":
        return Written(
            self.moments.merged(later.moments),
            self.annotations | later.annotations,
            self.replaced | later.replaced,
            self.pieces + later.pieces,
            self.id_checksum ^ later.id_checksum,
        )


_Targets = dict[tuple[str, int], StagedArray]  # by array and block


def write_rows(
    staging: Staging,
    arrays: list[Array],
    source: CheckedSource,
    embedded: Embedded,
    executor: Executor,
) -> Written:
    found = source.found
    new = range(staging.start, staging.start + found.rows)
    blocks = (block for array in arrays for block in array.blocks)
    targets = {(block.name, block.block): StagedArray(staging, block, new) for block in blocks}
    task = partial(_write_span, targets, source.schema)
    calls = *source.spans(is_embedded=True), embedded.columns
    written = executor.fold("Writing", task, Written.merged, *calls, rows=found.rows)
    # A Dask collection is computed anew for this pass, and may come out differently.
    checksums = (summary.ids.checksum for summary in found.statistics.summaries if summary.ids)
    if reduce(int.__xor__, checksums, 0) != written.id_checksum:
        raise source_changed()
    shared = [list(pieces) for _, pieces in groupby(sorted(written.pieces), lambda p: p[:2])]
    for replaced in executor.map("Joining", partial(_join, targets), shared):
        written.replaced.update(replaced)
    for array in arrays:
        written.replaced.update(targets[array.name, 0].write_metadata())
    return written


def _write_span(
    targets: _Targets, schema: Schema, table: Table, span: Span, cached: dict[str, CachedText]
) -> Written:
    if cached:
        schema = replace(schema, columns=[cached.get(c.name, c) for c in schema.columns])
    start = targets["features", 0].new.start
    own = range(start + span.first, start + span.first + len(span.rows))
    writers = {target.array: ArrayWriter(target, own) for target in targets.values()}
    moments, checksum = NO_MOMENTS, 0
    annotations: dict[int, Annotation] = {}
    for rows in span.encoded(table, schema):
        for array, writer in writers.items():
            writer.add(_values_for(array, rows, schema))
        moments = moments.merged(measured(rows.features)[0])
        annotations |= _labels(rows.parsed, schema, start + rows.first)
        if schema.id_column:
            checksum ^= checksum_of(rows.parsed.texts[schema.id_column])
    replaced = {key: old for writer in writers.values() for key, old in writer.replaced.items()}
    pieces = [piece for writer in writers.values() for piece in writer.pieces]
    return Written(moments, annotations, replaced, pieces, checksum)


def _join(targets: _Targets, pieces: list[Piece]) -> Replaced:
    """Write the chunks that some tasks share in one array."""
    replaced: Replaced = {}
    for (name, chunk, block), own in groupby(pieces, lambda piece: piece[:3]):
        replaced |= targets[name, block].join(chunk, [piece.start for piece in own])
    return replaced


def _values_for(array: Array, rows: EncodedRows, schema: Schema) -> Any:
    """What one block of an array holds of these rows."""
    parsed = rows.parsed
    if array.name == "features":
        return rows.features
    if array.name == "price":
        return parsed.prices
    if array.name == LONG_NUMBERS:
        return text_rows([_long_numbers(parsed, schema)])
    names = array.columns[array.block_columns]
    spare = array.chunk_width - len(names)
    if array.is_text:
        texts, blank = parsed.all_texts, pa.repeat("", len(parsed))
        return text_rows([texts.get(name, blank) for name in names] + [blank] * spare)
    numbers = np.ascontiguousarray(parsed.numbers, np.float64)[:, array.block_columns]
    if spare:
        return np.pad(numbers, ((0, 0), (0, spare)), constant_values=np.nan)
    # NumPy copies a narrow slice much faster if each of its rows is one item.
    return numbers.view(f"V{8 * len(names)}").copy().view(np.float64)


def _long_numbers(rows: ParsedRows, schema: Schema) -> pa.Array:
    """For each row, a JSON object with its numbers that float64 would round, or nothing."""
    numbers = rows.numbers
    if not max(np.fmax.reduce(numbers, None), -np.fmin.reduce(numbers, None)) >= LONG:
        return pa.repeat("", len(rows))
    found: list[dict[str, int]] = [{} for _ in range(len(rows))]
    for column, values in zip(schema.numeric, numbers.T, strict=True):
        text = partial(rows.batch.text, rows.own_names[column.name])
        for index, number in long_numbers(values, text).items():
            found[index][column.name] = number
    return pa.array([json.dumps(own) if own else "" for own in found], pa.string())


def _labels(rows: ParsedRows, schema: Schema, first_row: int) -> dict[int, Annotation]:
    if schema.label_column not in rows.texts:
        return {}
    labels = rows.texts[schema.label_column]
    filled = pc.indices_nonzero(pc.not_equal(labels, "")).to_numpy()
    numbers = (first_row + filled).tolist()
    ids = rows.texts[schema.id_column].take(filled).to_pylist() if schema.id_column else numbers
    found = zip(numbers, ids, labels.take(filled).to_pylist(), strict=True)
    return {row: Annotation(str(row_id), "labelled", label) for row, row_id, label in found}
