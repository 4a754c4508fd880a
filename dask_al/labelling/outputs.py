"""Scores and predictions for a stored pool or for new rows, as streams of prepared pieces."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.pool import Block
from dask_al.core.progress import notes, progress
from dask_al.engine.executor import executor_for
from dask_al.engine.stored_pool import StoredPool
from dask_al.features.roles import Roles, schema_for_append
from dask_al.features.rows import RowReader
from dask_al.features.schema import Schema
from dask_al.features.survey import Span, survey
from dask_al.labelling.asking import label_state_of
from dask_al.labelling.stored_settings import settings_for
from dask_al.query.forecast import announce_fits, announce_scoring, model_work, shape_of
from dask_al.query.learner import Learner
from dask_al.query.plan import QueryPlan
from dask_al.query.predict import Predictions, Predictor
from dask_al.store.ids import Ids
from dask_al.store.state import State
from dask_al.tables.export import Columns, Output, Prepare, text_column
from dask_al.tables.lazy import LazyTable
from dask_al.tables.source import Sources
from dask_al.tables.table import Table

IdsBetween = Callable[[int, int], range | list[str]]

_MOST_PROBABILITIES = 2**22  # in one piece of predictions


def scores(state: State, pool: StoredPool, given: dict[str, Any], output: Output) -> Iterator[Any]:
    plan = QueryPlan.of(label_state_of(state), settings_for(state, given), pool)
    plan.announce(pool, pool.derived)
    plan.describe(pool.moments)
    part = partial(_scored, plan.chunk_scorer_for(pool, pool.derived).scores)
    plan.warn_if_estimated()
    yield from pool.stream(
        part, partial(_score_piece, Ids(state).between, output.prepare), "Scoring"
    )


def predictions(
    state: State, pool: StoredPool, given: dict[str, Any], output: Output
) -> Iterator[Any]:
    predictor, learner = _fitted(state, pool, given)
    shape = shape_of(label_state_of(state), pool)
    announce_scoring(model_work(learner, shape)._replace(fit=0), shape, 0, pool, learner)
    finish = partial(_stored_piece, Ids(state).between, predictor.costs.classes, output.prepare)
    yield from pool.stream(predictor, finish, "Predicting", _most_rows(predictor))


def new_predictions(
    state: State,
    pool: StoredPool,
    given: dict[str, Any],
    output: Output,
    sources: Sources,
    roles: Roles,
) -> Iterator[Any]:
    """Like an ingest, this first checks all the rows, and then reads them again."""
    predictor, _ = _fitted(state, pool, given)
    schema = schema_for_append(state.schema, roles, None, None)
    executor = executor_for(sources, schema.has_sentence_model)
    partitions, id_column = sources.partitions(executor), schema.id_column
    if id_column and not any(table.find(id_column) for table in partitions.firsts):
        name = partitions.parts[0].name
        notes.warning(f"{name} has no column {id_column!r}, so its rows are numbered from 0.")
        id_column = None
    schema = replace(schema, id_column=id_column, label_column=None, kept=[], price_column=None)
    found = survey(partitions, schema, sources.dialect.decimal, executor)
    found.statistics.problems.raise_any()
    found.warn_of_new_values(schema)
    task, most_rows = _SpanPredictor(schema, predictor, output.prepare), _most_rows(predictor)
    tables, spans = found.spans(schema)
    is_lazy = isinstance(tables[0], LazyTable)
    if output.is_written_by_tasks:  # their results are only names
        yield from executor.fold("Predicting", task, list.__add__, tables, spans, rows=found.rows)
    elif executor.client or is_lazy or max(len(span.rows) for span in spans) <= most_rows:
        for pieces in executor.stream(
            "Predicting", task, *found.spans(schema, most_rows), rows=found.rows
        ):
            yield from pieces
    else:  # tasks that shared a large partition would each read it from its start
        with progress("Predicting", found.rows) as bar:
            for table, span in zip(tables, spans, strict=True):
                yield from task.pieces(table, span)
                bar.update(len(span.rows))


@dataclass(frozen=True)
class _SpanPredictor:
    schema: Schema
    predictor: Predictor
    prepare: Prepare

    def __call__(self, table: Table, span: Span) -> list[Any]:
        return list(self.pieces(table, span))

    def pieces(self, table: Table, span: Span) -> Iterator[Any]:
        id_column, most_rows = self.schema.id_column, _most_rows(self.predictor)
        reader, row = RowReader(table, self.schema, span.decimal), span.first
        found: list[Predictions] = []
        ids: list[str] = []
        for rows in span.read(reader):
            if id_column:
                ids += rows.texts[id_column].to_pylist()
            for block in Block.starting_at(row, reader.features(rows)).pieces(most_rows):
                found.append(self.predictor(block))
                row, first = row + len(block.rows), int(found[0].rows[0])
                if row - first >= most_rows or row == span.first + len(span.rows):
                    own = ids[: row - first] if id_column else range(first, row)
                    yield self.prepare(first, _columns(own, self.predictor.costs.classes, found))
                    found, ids = [], ids[row - first :]


def _fitted(state: State, pool: StoredPool, given: dict[str, Any]) -> tuple[Predictor, Learner]:
    label_state = label_state_of(state)
    settings, shape = settings_for(state, given), shape_of(label_state, pool)
    learner = Learner.of(settings)
    learner.warn_of_unused(settings.given)
    announce_fits([shape], 0, learner)
    predictor = Predictor.fitted(pool, label_state, learner)
    model = learner.for_labels(shape.labels).model
    notes.info(f"Model {model}, fitted on the labels so far ({shape.labels:,}).")
    if len(np.unique(label_state.classes)) < 2:
        only = label_state.costs.classes[label_state.classes[0]]
        notes.warning(
            f"Only one class has labels, {only!r}, so these predictions tell nothing apart. "
            "The model cannot know what another class looks like. Label more rows to find one."
        )
    return predictor, learner


def _most_rows(predictor: Predictor) -> int:
    return _MOST_PROBABILITIES // max(len(predictor.costs.classes), 2)


def _scored(scorer: Callable[[Block], Floats], block: Block) -> tuple[int, Floats]:
    return int(block.rows[0]), scorer(block)


def _score_piece(ids: IdsBetween, prepare: Prepare, scored: list[tuple[int, Floats]]) -> Any:
    first, values = scored[0][0], np.concatenate([values for _, values in scored])
    free = np.flatnonzero(~np.isnan(values))
    columns = {"id": text_column(ids(first, first + len(values)), free), "score": values[free]}
    return prepare(first, columns)


def _stored_piece(
    ids: IdsBetween, classes: tuple[str, ...], prepare: Prepare, found: list[Predictions]
) -> Any:
    first, stop = int(found[0].rows[0]), int(found[-1].rows[-1]) + 1
    return prepare(first, _columns(ids(first, stop), classes, found))


def _columns(ids: range | list[str], classes: tuple[str, ...], found: list[Predictions]) -> Columns:
    whole = Predictions(*map(np.concatenate, zip(*found, strict=True)))
    return {
        "id": text_column(ids),
        "prediction": text_column(classes, whole.classes),
        "expected_cost": whole.expected_costs,
        **{f"p_{name}": whole.probabilities[:, index] for index, name in enumerate(classes)},
    }
