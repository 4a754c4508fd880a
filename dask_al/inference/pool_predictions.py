"""Predictions for a stored pool's rows, as a stream of prepared pieces."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from dask_al.columns.base import Column, Kept
from dask_al.core.arrays import Ints
from dask_al.core.pool import Block
from dask_al.engine.stored_pool import StoredPool
from dask_al.inference.columns import PredictionColumns
from dask_al.inference.fitting import fitted_for_pass, with_commonest
from dask_al.inference.requests import Request
from dask_al.inference.review_list import ReviewList, list_columns
from dask_al.labelling.sheets import shown_cells
from dask_al.query.label_state import LabelState
from dask_al.query.predict import Predictions, Predictor
from dask_al.sheets.export import Output, Prepare
from dask_al.store.ids import Ids, IdsBetween
from dask_al.store.state import State
from dask_al.store.table import StoredTable


def predictions(
    state: State,
    current_pool: Callable[[], StoredPool],
    given: dict[str, Any],
    output: Output,
    request: Request,
) -> Iterator[Any]:
    if request.top is not None:
        yield _review_list(state, current_pool, given, output, request.top, request)
        return
    with state.reading():
        output.require_room_for(state.size)
        pool = current_pool()
        predictor, labels = fitted_for_pass(state, pool, given).predictor, None
        if request.labels:
            known = {row: a.label for row, a in sorted(state.taken.items()) if a.label is not None}
            labels = np.array(list(known), np.int64), list(known.values())
        columns = PredictionColumns(predictor.costs.classes, request.integers, labels)
        trained = LabelState.of(state.labels, predictor.costs)
        part = partial(_keeping_labels, predictor, trained.labelled, trained.classes)
        finish = partial(_stored_piece, Ids(state).between, columns, output.prepare)
        yield from pool.stream(part, finish, "Predicting", columns.most_rows)


def _review_list(
    state: State,
    current_pool: Callable[[], StoredPool],
    given: dict[str, Any],
    output: Output,
    top: int,
    request: Request,
) -> Any:
    """The list of the pool's rows that have no label or audit answer, as one piece."""
    with state.reading():
        pool, columns = current_pool(), _asked_columns(state, request.show)
        model = with_commonest(fitted_for_pass(state, pool, given), pool)
        review = ReviewList.of(model, top)
        output.require_room_for(review.size)
        known = np.array(sorted(row for row, a in state.taken.items() if a.label), np.int64)
        part = partial(review.part, model.predictor, cells={}, known=known)
        listed = pool.fold(part, review.merged, "Predicting")
        ids, shown = (
            Ids(state).of(listed.found.rows.tolist()),
            shown_cells(state, columns, listed.found.rows),
        )
        return output.prepare(0, list_columns(model, listed, ids, shown, request.integers))


def _asked_columns(state: State, names: Sequence[str]) -> list[Column]:
    schema, table = state.schema, StoredTable.of(state)
    asked = (schema.column(name) for name in names)
    columns = [Kept(c.name) if c.name in schema.kept else c for c in asked]
    for column in columns:
        table.require_legible(column)
    table.warn_if_recovered(columns)
    return [column for column in columns if column.name != (schema.id_column or "id")]


def _keeping_labels(
    predictor: Predictor, labelled: Ints, classes: Ints, block: Block
) -> Predictions:
    """A labelled row gets its label. Its other figures stay the model's belief."""
    predictor = predictor.for_block(block)
    found, positions = predictor(block), block.positions_of(labelled)
    own = found.classes[positions] = classes[np.searchsorted(labelled, block.rows[positions])]
    rows, probabilities = (
        Block(block.rows[positions], block.features[positions]),
        found.probabilities[positions],
    )
    found.expected_costs[positions] = predictor.expected_costs(rows, probabilities, own)
    return found


def _stored_piece(
    ids: IdsBetween, columns: PredictionColumns, prepare: Prepare, found: list[Predictions]
) -> Any:
    first, stop = int(found[0].rows[0]), int(found[-1].rows[-1]) + 1
    return prepare(first, columns(ids(first, stop), found))
