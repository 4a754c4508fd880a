"""An ask by a strategy that has a batch rule: one fold finds the candidates for that rule."""

from functools import partial

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, uniform
from dask_al.core.pool import Pool
from dask_al.core.settings import require_one_of
from dask_al.query.plan import QueryPlan
from dask_al.query.scoring import ChunkScorer
from dask_al.query.shortlist import shortlist
from dask_al.selection.candidates import Candidates
from dask_al.selection.rankings import Ranking, by_score, top_rows
from dask_al.selection.tolerance import shortfall, unproved


def batch_by_rule(
    pool: Pool, plan: QueryPlan, scorer: ChunkScorer, count: int, salt: int
) -> tuple[Candidates, float]:
    """The chosen rows, and how far the first one's score may lie below the best."""
    strategy, size = plan.learner.strategy, max(plan.settings.sample, 2 * count)
    require_one_of("batch_candidates", strategy.batch_candidates, ["best", "random"])
    best = size if strategy.batch_candidates == "best" else 1
    rankings = [Ranking(by_score, best), Ranking(partial(_drawn, digest(salt, "drawn")), size)]
    found = top_rows(shortlist(pool, scorer, rankings, salt)[0], rankings, salt)
    found = found[np.argsort(found.rows)]
    if len(found) == 0:
        return found, 0.0
    if size <= len(found) < pool.size - len(plan.label_state.taken):
        plan.context.pool.note(
            f"The strategy chooses among {len(found):,} of the pool's {pool.size:,} rows. "
            "Change that with --set sample=N."
        )
    count = min(count, len(found))
    answer = strategy.choose_batch(plan.context, found.features.copy(), count)
    chosen = found[_checked(str(strategy), np.asarray(answer), count, len(found))]
    first = float(chosen.scores[0])
    return chosen, unproved(first) if plan.estimated else shortfall(first, found.scores.max())


def _drawn(salt: int, candidates: Candidates) -> Floats:
    return np.where(candidates.free, uniform(salt, candidates.rows), -np.inf)


def _checked(strategy: str, positions: Ints, count: int, size: int) -> Ints:
    is_sound = positions.shape == (count,) and positions.dtype.kind in "iu"
    if not is_sound or len(np.unique(positions[(positions >= 0) & (positions < size)])) < count:
        raise InputError(
            f"The choose_batch() of {strategy} must return {count:,} different positions among "
            f"its {size:,} rows, not {np.array2string(positions, threshold=10)}."
        )
    return positions.astype(np.int64)
