"""The second pass of an ingest: tasks encode their rows and write them into the staging."""

from dataclasses import dataclass
from functools import partial, reduce
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from dask_al.columns.schema import Schema
from dask_al.core.annotations import Annotation
from dask_al.core.executor import Executor
from dask_al.core.moments import NO_MOMENTS, Moments
from dask_al.features.passes import Span, Survey, source_changed
from dask_al.features.rows import ParsedRows, RowReader
from dask_al.ingestion.id_index import checksum_of
from dask_al.kernels.columns import measured
from dask_al.store.array_writer import ArrayWriter, Piece, StagedArray
from dask_al.store.arrays import Array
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


def write_rows(
    staging: Staging, arrays: dict[str, Array], found: Survey, schema: Schema, executor: Executor
) -> Written:
    new = range(staging.start, staging.start + found.rows)
    targets = {name: StagedArray(staging, array, new) for name, array in arrays.items()}
    task = partial(_write_span, targets, schema)
    written = executor.fold("Writing", task, Written.merged, *found.spans(schema), rows=found.rows)
    # A Dask collection is computed anew for this pass, and may come out differently.
    checksums = (summary.ids.checksum for summary in found.statistics.summaries if summary.ids)
    if reduce(int.__xor__, checksums, 0) != written.id_checksum:
        raise source_changed()
    chunks = [list(pieces) for _, pieces in groupby(sorted(written.pieces), lambda p: p[:2])]
    for replaced in executor.map("Joining", partial(_join, targets), chunks):
        written.replaced.update(replaced)
    for target in targets.values():
        written.replaced.update(target.write_metadata())
    return written


def text_columns(schema: Schema) -> dict[str, list[str]]:
    """The table's columns that go into each array of text."""
    columns = {"id": [schema.id_column] if schema.id_column else [], "kept": schema.kept}
    return {name: names for name, names in columns.items() if names}


def _write_span(
    targets: dict[str, StagedArray], schema: Schema, table: Table, span: Span
) -> Written:
    row = targets["features"].new.start + span.first
    own = range(row, row + len(span.rows))
    writers = {name: ArrayWriter(target, own) for name, target in targets.items()}
    reader = RowReader(table, schema, span.decimal)
    moments, checksum = NO_MOMENTS, 0
    annotations: dict[int, Annotation] = {}
    for rows in span.read(reader):
        values = _array_values(rows, reader, schema)
        for name, writer in writers.items():
            writer.add(values[name])
        moments = moments.merged(measured(values["features"])[0])
        annotations |= _labels(rows, schema, row)
        if schema.id_column:
            checksum ^= checksum_of(rows.texts[schema.id_column])
        row += len(rows)
    replaced = {key: old for writer in writers.values() for key, old in writer.replaced.items()}
    pieces = [piece for writer in writers.values() for piece in writer.pieces]
    return Written(moments, annotations, replaced, pieces, checksum)


def _join(targets: dict[str, StagedArray], pieces: list[Piece]) -> Replaced:
    return targets[pieces[0].array].join(pieces[0].chunk, [piece.start for piece in pieces])


def _array_values(rows: ParsedRows, reader: RowReader, schema: Schema) -> dict[str, NDArray[Any]]:
    values = {"features": reader.features(rows)}
    if rows.prices is not None:
        values["price"] = rows.prices
    for name, columns in text_columns(schema).items():
        cells = [rows.texts[column].to_numpy(zero_copy_only=False) for column in columns]
        values[name] = cells[0] if name == "id" else np.column_stack(cells)
    return values


def _labels(rows: ParsedRows, schema: Schema, first_row: int) -> dict[int, Annotation]:
    if schema.label_column not in rows.texts:
        return {}
    labels = rows.texts[schema.label_column]
    filled = pc.indices_nonzero(pc.not_equal(labels, "")).to_numpy()
    numbers = (first_row + filled).tolist()
    ids = rows.texts[schema.id_column].take(filled).to_pylist() if schema.id_column else numbers
    found = zip(numbers, ids, labels.take(filled).to_pylist(), strict=True)
    return {row: Annotation(str(row_id), "labelled", label) for row, row_id, label in found}
