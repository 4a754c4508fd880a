"""One ask: a fold that keeps a shortlist, the race for the first row, and the rest of the batch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from dask_al.core.arrays import NO_ROWS, Floats, Ints
from dask_al.core.hashing import digest
from dask_al.core.pool import Block, Pool
from dask_al.core.progress import notes
from dask_al.core.settings import Settings, whole_number
from dask_al.density.race import Outcome, run_race
from dask_al.query.batch_rule import batch_by_rule
from dask_al.query.label_state import LabelState
from dask_al.query.plan import QueryPlan
from dask_al.query.scoring import ChunkScorer
from dask_al.query.search import shares
from dask_al.query.shortlist import shortlist
from dask_al.query.working_set import HALF
from dask_al.selection.batch import LARGEST_BATCH, batch_rankings, best_and_drawn, spread
from dask_al.selection.candidates import Candidates
from dask_al.selection.rankings import Ranking, by_score, top_rows
from dask_al.selection.tolerance import unproved
from dask_al.strategies.base import has_batch_rule
from dask_al.strategies.search import Exploring


@dataclass(frozen=True, eq=False)
class Picks:
    """The rows that an ask chose. The first scores within the fraction `tolerance` of the best."""

    chosen: Candidates
    scores: Floats  # as they were when each row was picked
    tolerance: float = 0.0
    outcome: Outcome | None = None  # of the race, if there was one

    @property
    def rows(self) -> Ints:
        return self.chosen.rows

    def __getitem__(self, index: Ints) -> "Picks":
        return replace(self, chosen=self.chosen[index], scores=self.scores[index])

    def joined(self, later: "Picks") -> "Picks":
        # An estimated density can put a later row above the first, whose density is exact.
        scores = np.minimum.accumulate(np.append(self.scores, later.scores))
        return replace(self, chosen=self.chosen.joined(later.chosen), scores=scores)


def pick(pool: Pool, label_state: LabelState, settings: Settings, count: int) -> Picks:
    """Up to `count` rows to label next. They depend on neither the chunks nor the workers."""
    return pick_by(pool, QueryPlan.of(label_state, settings, pool), count)


def pick_by(pool: Pool, plan: QueryPlan, count: int) -> Picks:
    label_state, settings = plan.label_state, plan.settings
    count = whole_number("The number of rows to ask for", count, 1, LARGEST_BATCH)
    if not label_state.prices:
        count = math.floor(min(count, label_state.money))
    if len(label_state.taken) == pool.size or count < 1:
        return Picks(Candidates.none_of(pool.take(NO_ROWS), 0), np.empty(0))

    def scorer_of(share: QueryPlan) -> ChunkScorer:
        share.announce(pool)
        if not isinstance(share.learner.strategy, Exploring):
            share.describe(pool.moments)
        return share.chunk_scorer_for(pool)

    picks = pick_in_shares(pool, plan, scorer_of, count)
    if picks.outcome:
        picks.outcome.report(settings)
    return affordable(picks, label_state)


def pick_in_shares(
    pool: Pool, plan: QueryPlan, scorer_of: Callable[[QueryPlan], ChunkScorer], count: int
) -> Picks:
    """The core of `pick_by`, without its checks, its notes and its limit on a batch's price.

    To each share of the rows, those of the earlier shares are pending. The plan gets the context
    of the first.
    """
    state, found = plan.label_state, list[Picks]()
    for learner, rows in shares(state, plan.learner, count):
        share = replace(plan, label_state=state, learner=learner)
        found.append(pick_quietly(pool, share, scorer_of(share), rows))
        state = replace(state, pending=np.union1d(state.pending, found[-1].rows))
        if len(found) == 1:
            plan.context = share.context
    return reduce(Picks.joined, found)


def prices_of(picks: Picks, label_state: LabelState) -> Floats:
    order, prices = np.argsort(picks.rows), np.ones(len(picks.rows))
    if label_state.prices:
        prices[order] = label_state.prices(Block(picks.rows[order], picks.chosen.features[order]))
    return prices


def affordable(picks: Picks, label_state: LabelState) -> Picks:
    kept, money = [], label_state.money
    for index, price in enumerate(prices_of(picks, label_state).tolist()):
        if price <= money:
            kept.append(index)
            money -= price
    return picks[np.array(kept, np.int64)]


def pick_quietly(pool: Pool, plan: QueryPlan, chunk_scorer: ChunkScorer, count: int) -> Picks:
    """The rows that the plan's own strategy chooses."""
    settings = plan.settings
    salt = digest(settings.seed, plan.label_state.taken.astype("<i8").tobytes())
    near, spreads = chunk_scorer.neighbourhood, plan.learner.spreads
    if has_batch_rule(plan.learner.strategy) and plan.can_start:
        chosen, tolerance = batch_by_rule(pool, plan, chunk_scorer, count, salt)
        return Picks(chosen, chosen.scores, tolerance)
    for_batch = batch_rankings(count, salt) if spreads else [Ranking(by_score, count)]
    if plan.races:
        kept, outcome = run_race(
            pool,
            chunk_scorer,
            lambda own, sampler: shortlist(pool, chunk_scorer, own + for_batch, salt, sampler),
            settings,
            salt,
        )
    else:
        kept, outcome = _candidates(pool, plan, chunk_scorer, for_batch, count, salt), None
    if len(kept) == 0:
        return Picks(kept, kept.scores)
    if outcome:
        first, tolerance = outcome.winner, float(outcome.tolerance)
    else:
        first = kept[kept.top(kept.scores, 1, salt)]
        tolerance = unproved(first.scores[0]) if plan.estimated or plan.working else 0.0
    picks = Picks(first, first.scores, tolerance, outcome)
    if count == 1:
        return picks
    others = top_rows(kept, for_batch, salt).without(first)
    if spreads:
        positions, scores = spread(first, others, count, near, salt)
    else:
        positions = others.top(others.scores, count - 1, salt)
        scores = others.scores[positions]
    return picks.joined(Picks(others[positions], scores))


def _candidates(
    pool: Pool, plan: QueryPlan, scorer: ChunkScorer, rankings: list[Ranking], count: int, salt: int
) -> Candidates:
    """The top rows of the working set if it has enough, and else those of a full pass."""
    if plan.working is None:
        return shortlist(pool, scorer, rankings, salt)[0]
    strategy = plan.learner.strategy
    scored = plan.working.scored(pool, strategy, scorer)
    if scored is not None and scored.free.sum() >= count:
        notes.info(
            f"Choosing {count:,} from a working set of {len(scored):,} rows. See --full-pass."
        )
        return top_rows(scored, rankings, salt)
    larger = best_and_drawn(max(HALF, rankings[0].size), salt)  # these hold the others' top rows
    kept = top_rows(shortlist(pool, scorer, larger, salt)[0], larger, salt)
    plan.working.renew(pool, strategy, kept)
    return kept
