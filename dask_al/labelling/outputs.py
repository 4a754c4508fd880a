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
from dask_al.labelling.asking import label_state_of, settings_for
from dask_al.models import model_name
from dask_al.query.plan import QueryPlan, announce_comparing
from dask_al.query.predict import Predictions, Predictor
from dask_al.store.ids import Ids
from dask_al.store.state import State
from dask_al.strategies import resolved
from dask_al.tables import Dialect, open_table
from dask_al.tables.export import text_column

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
    settings = resolved(settings_for(state, given), len(label_state.labelled))
    name, predictor = model_name(settings.model), Predictor.fitted(pool, label_state, settings)
    notes.info(f"Model {name}, fitted on the labels so far ({len(label_state.labelled):,}).")
    if len(np.unique(label_state.classes)) < 2:
        notes.warning("Only one class has labels, so these predictions tell nothing apart.")
    classes = len(label_state.costs.classes)
    most_rows = _MOST_PROBABILITIES // classes
    if source is None:
        announce_comparing(len(label_state.labelled), 0, pool, settings, classes)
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
