"""Scores for a stored pool's rows, as a stream of prepared pieces."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.pool import Block
from dask_al.engine.stored_pool import StoredPool
from dask_al.labelling.label_states import label_state_of
from dask_al.labelling.stored_settings import settings_for
from dask_al.query.plan import QueryPlan
from dask_al.sheets.export import Output, Prepare, text_column
from dask_al.store.ids import Ids, IdsBetween
from dask_al.store.state import State


def scores(
    state: State, current_pool: Callable[[], StoredPool], given: dict[str, Any], output: Output
) -> Iterator[Any]:
    with state.reading():
        output.require_room_for(state.size - len(state.taken))
        pool = current_pool()
        settings = settings_for(state, given)
        plan = QueryPlan.of(label_state_of(state, settings), settings, pool).for_scores()
        plan.announce(pool, scores_all=True)
        plan.describe(pool.moments)
        part = partial(_scored, plan.chunk_scorer_for(pool).scores)
        plan.warn_of_scores()
        finish = partial(_score_piece, Ids(state).between, output.prepare)
        yield from pool.stream(part, finish, "Scoring")


def _scored(scorer: Callable[[Block], Floats], block: Block) -> tuple[int, Floats]:
    return int(block.rows[0]), scorer(block)


def _score_piece(ids: IdsBetween, prepare: Prepare, scored: list[tuple[int, Floats]]) -> Any:
    first, values = scored[0][0], np.concatenate([values for _, values in scored])
    free = np.flatnonzero(~np.isnan(values))
    columns = {"id": text_column(ids(first, first + len(values)), free), "score": values[free]}
    return prepare(first, columns)
