"""Scores and predictions for a stored pool, as streams of named columns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from dask_al.core.errors import InputError
from dask_al.core.pool import Block
from dask_al.core.progress import notes, progress
from dask_al.engine.stored_pool import StoredPool
from dask_al.features.roles import Roles, schema_for_append
from dask_al.features.rows import read_rows, warn_of_new_values
from dask_al.labelling.asking import label_state_of
from dask_al.labelling.stored_settings import settings_for
from dask_al.query.forecast import announce_fits, announce_scoring, model_work, shape_of
from dask_al.query.learner import Learner
from dask_al.query.plan import QueryPlan
from dask_al.query.predict import Predictions, Predictor
from dask_al.store.ids import Ids
from dask_al.store.state import State
from dask_al.tables.export import text_column
from dask_al.tables.opening import open_table
from dask_al.tables.table import Dialect

Columns = dict[str, Any]

_MOST_PROBABILITIES = 2**22  # in one piece of predictions


def scores(state: State, pool: StoredPool, given: dict[str, Any]) -> Iterator[Columns]:
    plan = QueryPlan.of(label_state_of(state), settings_for(state, given), pool)
    plan.announce(pool, pool.derived)
    plan.describe(pool.moments)
    chunk_scorer, ids, start = plan.chunk_scorer_for(pool, pool.derived), Ids(state), 0
    plan.warn_if_estimated()
    for values in pool.stream(chunk_scorer.scores, "Scoring"):
        free = np.flatnonzero(~np.isnan(values))
        yield {
            "id": text_column(ids.between(start, start + len(values)), free),
            "score": values[free],
        }
        start += len(values)


def predictions(
    state: State,
    pool: StoredPool,
    given: dict[str, Any],
    source: Any,
    dialect: Dialect,
    dates: list[str],
) -> Iterator[Columns]:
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
    most_rows = _MOST_PROBABILITIES // shape.classes
    if source is None:
        announce_scoring(model_work(learner, shape)._replace(fit=0), shape, 0, pool, learner)
        ids = Ids(state)
        for found in pool.stream(predictor, "Predicting", most_rows):
            yield _columns(
                ids.between(int(found.rows[0]), int(found.rows[-1]) + 1), found, predictor
            )
        return
    table, id_column = open_table(source, dialect), state.schema.id_column
    if id_column is not None and table.find(id_column) is None:
        notes.warning(f"{table.name} has no column {id_column!r}, so its rows are numbered from 0.")
        id_column = None
    schema = schema_for_append(state.schema, Roles(date=dates), None, None)
    schema = replace(schema, id_column=id_column, label_column=None, kept=[], price_column=None)
    start = 0
    with progress("Predicting", None) as bar:
        for rows in warn_of_new_values(read_rows(table, schema, dialect), schema):
            names = (
                rows.texts[id_column].to_pylist() if id_column else range(start, start + len(rows))
            )
            for piece in Block.starting_at(0, rows.features(schema)).pieces(most_rows):
                yield _columns(
                    names[piece.rows[0] : piece.rows[-1] + 1], predictor(piece), predictor
                )
            start += len(rows)
            bar.update(len(rows))
    if start == 0:
        raise InputError(f"{table.name} has no rows.")


def _columns(ids: range | list[str], found: Predictions, predictor: Predictor) -> Columns:
    classes = predictor.costs.classes
    return {
        "id": text_column(ids),
        "prediction": text_column(classes, found.classes),
        "expected_cost": found.expected_costs,
        **{f"p_{name}": found.probabilities[:, index] for index, name in enumerate(classes)},
    }
