"""Predicts the rows of a table. Like an ingest, it first checks them all, and then reads again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dask_al.columns.schema import Schema
from dask_al.core.executor import Executor
from dask_al.core.moments import NO_MOMENTS, Moments
from dask_al.core.pool import Block
from dask_al.core.progress import notes, progress
from dask_al.features.drift import warn_of_drift
from dask_al.features.passes import Span, Survey, survey
from dask_al.features.roles import Roles, schema_for_append
from dask_al.features.rows import RowReader
from dask_al.inference.columns import PredictionColumns
from dask_al.kernels.columns import measured
from dask_al.query.predict import Predictions, Predictor
from dask_al.sheets.export import Output
from dask_al.tables.source import Sources
from dask_al.tables.table import Table

# Makes a piece of the result from the number of its first row, its ids and its predictions.
Finish = Callable[[int, range | list[str], list[Predictions]], Any]


class _Piece(NamedTuple):
    result: Any
    moments: Moments  # of its features


@dataclass(frozen=True, eq=False)
class TablePredictor:
    """A fitted model, with the schema and the moments of the pool that it was fitted on."""

    predictor: Predictor
    schema: Schema
    moments: Moments
    name: str  # of the model
    labels: int

    def with_roles(self, roles: Roles) -> "TablePredictor":
        """For tables with other date formats, or for a sentence model that has moved."""
        return replace(self, schema=schema_for_append(self.schema, roles, None, None))

    def arrays(self, sources: Sources, executor: Executor) -> Predictions:
        """All the predictions at once. This reads no id."""
        without_ids = replace(self, schema=replace(self.schema, id_column=None))
        schema, found = without_ids._surveyed(sources, executor, self.schema.source_columns)
        return Predictions.joined(list(self._results(schema, found, executor, _joined, False)))

    def pieces(
        self, sources: Sources, executor: Executor, output: Output, integers: bool
    ) -> Iterator[Any]:
        """The table of predictions, in pieces for the `output`."""
        columns, prepare = PredictionColumns(self.predictor.costs.classes, integers), output.prepare

        def finish(first: int, ids: range | list[str], found: list[Predictions]) -> Any:
            return prepare(first, columns(ids, found))

        schema, found = self._surveyed(sources, executor, self.schema.source_columns)
        output.require_room_for(found.rows)
        yield from self._results(schema, found, executor, finish, output.is_written_by_tasks)

    def _surveyed(
        self, sources: Sources, executor: Executor, columns: set[str]
    ) -> tuple[Schema, Survey]:
        """The first pass, and the schema by which it read. `columns` are all of the pool's."""
        id_column = self.schema.id_column
        partitions = sources.partitions(executor, columns=columns)
        if id_column and not any(map(partial(_has_own, id_column), partitions.firsts)):
            name = partitions.parts[0].name
            notes.warning(f"{name} has no column {id_column!r}, so its rows are numbered from 0.")
            id_column = None
        schema = replace(
            self.schema, id_column=id_column, label_column=None, kept=[], price_column=None
        )
        found = survey(partitions, schema, sources.dialect.decimal, executor, may_be_empty=True)
        found.statistics.problems.raise_any()
        return schema, found

    def _results(
        self, schema: Schema, found: Survey, executor: Executor, finish: Finish, are_small: bool
    ) -> Iterator[Any]:
        if found.rows == 0:
            nothing = Block.starting_at(0, np.empty((0, len(schema.features)), np.float32))
            yield finish(0, [], [self.predictor(nothing)])
            return
        found.check_new_values(schema)
        task, moments = _SpanPredictor(schema, self.predictor, finish), NO_MOMENTS
        for piece in task.all_pieces(found, executor, are_small):
            moments = moments.merged(piece.moments)
            yield piece.result
        warn_of_drift(schema, self.moments, moments, found.statistics.numeric)


def _has_own(name: str, table: Table) -> bool:
    return (found := table.find(name)) is not None and found not in table.blank


def _joined(first: int, ids: range | list[str], found: list[Predictions]) -> Predictions:
    return Predictions.joined(found)


@dataclass(frozen=True)
class _SpanPredictor:
    schema: Schema
    predictor: Predictor
    finish: Finish

    def __call__(self, table: Table, span: Span) -> list[_Piece]:
        return list(self._pieces(table, span))

    def all_pieces(self, found: Survey, executor: Executor, are_small: bool) -> Iterator[_Piece]:
        """`are_small` says that the results of all tasks fit in memory together."""
        tables, spans = found.spans(self.schema)
        if are_small:
            yield from executor.fold(
                "Predicting", self, list.__add__, tables, spans, rows=found.rows
            )
        elif executor.spreads(tables) or max(len(s.rows) for s in spans) <= self._most_rows:
            shorter = found.spans(self.schema, self._most_rows)
            for pieces in executor.stream("Predicting", self, *shorter, rows=found.rows):
                yield from pieces
        else:  # tasks that shared a large partition would each read it from its start
            with progress("Predicting", found.rows) as bar:
                for table, span in zip(tables, spans, strict=True):
                    yield from self._pieces(table, span)
                    bar.update(len(span.rows))

    @property
    def _most_rows(self) -> int:
        return PredictionColumns(self.predictor.costs.classes).most_rows

    def _pieces(self, table: Table, span: Span) -> Iterator[_Piece]:
        id_column, most_rows = self.schema.id_column, self._most_rows
        reader, row = RowReader(table, self.schema, span.decimal), span.first
        found: list[Predictions] = []
        ids: list[str] = []
        moments = NO_MOMENTS
        for rows in span.read(reader):
            if id_column:
                ids += rows.texts[id_column].to_pylist()
            for block in Block.starting_at(row, reader.features(rows)).pieces(most_rows):
                found.append(self.predictor(block))
                moments = moments.merged(measured(block.features)[0])
                row, first = row + len(block.rows), int(found[0].rows[0])
                if row - first >= most_rows or row == span.first + len(span.rows):
                    own = ids[: row - first] if id_column else range(first, row)
                    yield _Piece(self.finish(first, own, found), moments)
                    found, ids, moments = [], ids[row - first :], NO_MOMENTS
