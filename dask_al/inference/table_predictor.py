"""Predicts the rows of a table. Like an ingest, it first checks them all, and then reads again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dask_al.columns.base import Column, ColumnValues, Textual
from dask_al.columns.schema import Schema
from dask_al.core import row_numbers
from dask_al.core.arrays import Floats, Ints
from dask_al.core.executor import Executor
from dask_al.core.moments import NO_MOMENTS, Moments
from dask_al.core.pool import Block
from dask_al.core.progress import notes, progress
from dask_al.features.drift import drifted_columns, warn_of_drift
from dask_al.features.passes import CheckedSource, Span
from dask_al.features.roles import Roles, schema_for_append
from dask_al.features.rows import ParsedRows
from dask_al.inference.columns import PredictionColumns
from dask_al.kernels.columns import measured
from dask_al.query.predict import Predictions, Predictor
from dask_al.sheets.export import Output
from dask_al.store.kept_values import read_checked
from dask_al.store.recovery import recovered
from dask_al.store.row_costs import cost_columns, costs_of_new_rows
from dask_al.store.views import table_views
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
    hints: list[dict[str, Any]]  # the summaries of those that the model uses
    kept: list[Column] | None = None  # as for `table_views`, if the model gets its rows from those
    commonest: int | None = None  # class in the pool, by the model; a review list needs it

    def warn_if_unlabelled(self) -> None:
        if self.labels == 0:
            notes.warning(
                "No label backs these predictions. They rest on the hints alone, so use them only "
                "to rank the rows."
            )

    def with_roles(self, roles: Roles) -> "TablePredictor":
        """For tables with other date formats, or for a sentence model that has moved."""
        return replace(self, schema=schema_for_append(self.schema, roles, None, None))

    def arrays(self, sources: Sources, executor: Executor) -> Predictions:
        """All the predictions at once. This reads no id."""
        without_ids = replace(self, schema=replace(self.schema, id_column=None))
        source = without_ids.surveyed(sources, executor, self.schema.source_columns)
        return Predictions.joined(list(self._results(source, executor, _joined, False)))

    def pieces(
        self, sources: Sources, executor: Executor, output: Output, integers: bool
    ) -> Iterator[Any]:
        """The table of predictions, in pieces for the `output`."""
        columns, prepare = PredictionColumns(self.predictor.costs.classes, integers), output.prepare

        def finish(first: int, ids: range | list[str], found: list[Predictions]) -> Any:
            return prepare(first, columns(ids, found))

        source = self.surveyed(sources, executor, self.schema.source_columns)
        output.require_room_for(source.found.rows)
        yield from self._results(source, executor, finish, output.is_written_by_tasks)

    def for_rows(self, block: Block, batch: ParsedRows, first: int) -> tuple[Predictor, Block]:
        """The predictor and its input for some rows of a batch that starts at the row `first`."""
        predictor = self.predictor
        if predictor.costs.formulas:
            own = costs_of_new_rows(self.schema, predictor.costs, batch)
            predictor = replace(predictor, row_costs=lambda some: own[some.rows - first])
        if self.kept is None:
            return predictor, block
        views = table_views(self.schema, self.kept, partial(_new_values, self.schema, batch))
        predictor = replace(predictor, model=predictor.model.with_views(views))
        return predictor, Block(
            block.rows, row_numbers.appended(block.rows - first, block.features)
        )

    @property
    def cost_columns(self) -> list[str]:
        """Those that the costs need, beside the features."""
        columns = cost_columns(self.schema, self.predictor.costs).values()
        return list(dict.fromkeys(c.name for c in columns if c.name not in self.schema.slices))

    def surveyed(
        self, sources: Sources, executor: Executor, columns: set[str], shown: Sequence[str] = ()
    ) -> CheckedSource:
        """The first pass. `columns` are all of the pool's, and those `shown` are read as text."""
        id_column = self.schema.id_column
        partitions = sources.partitions(executor, columns=columns)
        if id_column and not any(map(partial(_has_own, id_column), partitions.firsts)):
            name = partitions.parts[0].name
            notes.warning(f"{name} has no column {id_column!r}, so its rows are numbered from 0.")
            id_column = None
        offered = [column.name for column in self.kept or ()]
        kept = [name for name in offered if all(t.find(name) for t in partitions.firsts)]
        schema = replace(
            self.schema,
            id_column=id_column,
            label_column=None,
            kept=list(dict.fromkeys([*kept, *self.cost_columns, *shown])),
            empty=[],
            price_column=None,
        )
        decimal = sources.dialect.decimal
        return CheckedSource.for_schema(partitions, schema, decimal, executor, may_be_empty=True)

    def warn_of_drift(self, source: CheckedSource, moments: Moments) -> None:
        numbers = source.found.statistics.numeric
        warn_of_drift(drifted_columns(source.schema, self.moments, moments, numbers))

    def _results(
        self, source: CheckedSource, executor: Executor, finish: Finish, are_small: bool
    ) -> Iterator[Any]:
        schema, found = source.schema, source.found
        if found.rows == 0:
            nothing = Block.starting_at(0, np.empty((0, len(schema.features)), np.float32))
            yield finish(0, [], [self.predictor(nothing)])
            return
        task, moments = _SpanPredictor(schema, self, finish), NO_MOMENTS
        for piece in task.all_pieces(source, executor, are_small):
            moments = moments.merged(piece.moments)
            yield piece.result
        self.warn_of_drift(source, moments)


def _has_own(name: str, table: Table) -> bool:
    return (found := table.find(name)) is not None and found not in table.blank


def _joined(first: int, ids: range | list[str], found: list[Predictions]) -> Predictions:
    return Predictions.joined(found)


@dataclass(frozen=True)
class _SpanPredictor:
    schema: Schema
    model: TablePredictor
    finish: Finish

    def __call__(self, table: Table, span: Span) -> list[_Piece]:
        return list(self._pieces(table, span))

    def all_pieces(
        self, source: CheckedSource, executor: Executor, are_small: bool
    ) -> Iterator[_Piece]:
        """`are_small` says that the results of all tasks fit in memory together."""
        (tables, spans), rows = source.spans(), source.found.rows
        if are_small:
            yield from executor.fold("Predicting", self, list.__add__, tables, spans, rows=rows)
        elif executor.spreads(tables) or max(len(s.rows) for s in spans) <= self._most_rows:
            shorter = source.spans(self._most_rows)
            for pieces in executor.stream("Predicting", self, *shorter, rows=rows):
                yield from pieces
        else:  # tasks that shared a large partition would each read it from its start
            with progress("Predicting", rows) as bar:
                for table, span in zip(tables, spans, strict=True):
                    yield from self._pieces(table, span)
                    bar.update(len(span.rows))

    @property
    def _most_rows(self) -> int:
        return PredictionColumns(self.model.predictor.costs.classes).most_rows

    def _pieces(self, table: Table, span: Span) -> Iterator[_Piece]:
        id_column, most_rows = self.schema.id_column, self._most_rows
        found: list[Predictions] = []
        ids: list[str] = []
        moments = NO_MOMENTS
        for row, rows, features in span.encoded(table, self.schema):
            if id_column:
                ids += rows.texts[id_column].to_pylist()
            for block in Block.starting_at(row, features).pieces(most_rows):
                predictor, own_block = self.model.for_rows(block, rows, row)
                found.append(predictor(own_block))
                moments = moments.merged(measured(block.features)[0])
                stop, first = int(block.rows[-1]) + 1, int(found[0].rows[0])
                if stop - first >= most_rows or stop == span.first + len(span.rows):
                    own = ids[: stop - first] if id_column else range(first, stop)
                    yield _Piece(self.finish(first, own, found), moments)
                    found, ids, moments = [], ids[stop - first :], NO_MOMENTS


def _new_values(
    schema: Schema, parsed: ParsedRows, columns: list[Column], rows: Ints, X: Floats
) -> dict[str, ColumnValues]:
    """The `ValueSource` of new rows, which are numbered within their batch.

    They may lack kept columns. A column of which the pool has only hashes gets those here too.
    """
    numbers = dict(zip((c.name for c in schema.numeric), parsed.numbers.T, strict=True))
    found, texts = dict[str, ColumnValues](), parsed.all_texts
    for column in columns:
        if column.name in numbers:
            found[column.name] = numbers[column.name][rows]
        elif not schema.is_legible(column):
            own = X[:, schema.slices[column.name]]
            found[column.name] = recovered(column, own, np.zeros(len(rows), bool))
        elif column.name in texts and not isinstance(column, Textual):
            own_name = parsed.own_names[column.name]
            found[column.name] = read_checked(column, parsed.batch, own_name, parsed.decimal)[rows]
        elif column.name in texts:
            found[column.name] = texts[column.name].take(rows).to_numpy(zero_copy_only=False)
    return found
