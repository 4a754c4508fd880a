"""Predictions for a stored pool's rows, as a stream of prepared pieces."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from dask_al.core.arrays import Ints
from dask_al.core.pool import Block
from dask_al.engine.stored_pool import StoredPool
from dask_al.inference.columns import PredictionColumns
from dask_al.inference.fitting import fitted_for_pass
from dask_al.query.label_state import LabelState
from dask_al.query.predict import Predictions, Predictor
from dask_al.sheets.export import Output, Prepare
from dask_al.store.ids import Ids, IdsBetween
from dask_al.store.state import State


def predictions(
    state: State,
    current_pool: Callable[[], StoredPool],
    given: dict[str, Any],
    output: Output,
    with_labels: bool,
    integers: bool,
) -> Iterator[Any]:
    with state.reading():
        output.require_room_for(state.size)
        pool = current_pool()
        predictor, labels = fitted_for_pass(state, pool, given).predictor, None
        if with_labels:
            known = {row: a.label for row, a in sorted(state.taken.items()) if a.label is not None}
            labels = np.array(list(known), np.int64), list(known.values())
        columns = PredictionColumns(predictor.costs.classes, integers, labels)
        trained = LabelState.of(state.labels, predictor.costs)
        part = partial(_keeping_labels, predictor, trained.labelled, trained.classes)
        finish = partial(_stored_piece, Ids(state).between, columns, output.prepare)
        yield from pool.stream(part, finish, "Predicting", columns.most_rows)


def _keeping_labels(
    predictor: Predictor, labelled: Ints, classes: Ints, block: Block
) -> Predictions:
    """A labelled row gets its label. Its other figures stay the model's belief."""
    found, positions = predictor(block), block.positions_of(labelled)
    own = found.classes[positions] = classes[np.searchsorted(labelled, block.rows[positions])]
    found.expected_costs[positions] = predictor.expected_costs(found.probabilities[positions], own)
    return found


def _stored_piece(
    ids: IdsBetween, columns: PredictionColumns, prepare: Prepare, found: list[Predictions]
) -> Any:
    first, stop = int(found[0].rows[0]), int(found[-1].rows[-1]) + 1
    return prepare(first, columns(ids(first, stop), found))
