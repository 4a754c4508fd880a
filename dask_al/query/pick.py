"""One ask: a fold that keeps a shortlist, the race for the first row, and the rest of the batch."""

import math
from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import NO_ROWS, Floats, Ints
from dask_al.core.hashing import digest
from dask_al.core.pool import Block, Cache, Pool
from dask_al.core.progress import notes
from dask_al.core.settings import Settings, whole_number
from dask_al.density.race import Outcome, Race
from dask_al.query.label_state import LabelState
from dask_al.query.plan import QueryPlan
from dask_al.query.scoring import ChunkScorer
from dask_al.selection.batch import LARGEST_BATCH, shortlist, spread
from dask_al.selection.candidates import Candidates


@dataclass(frozen=True, eq=False)
class Picks:
    """The rows that an ask chose. The first scores within the fraction `tolerance` of the best."""

    rows: Ints
    scores: Floats
    chosen: Candidates
    outcome: Outcome | None = None  # of the race, if the density needed one

    def __getitem__(self, index: Ints) -> "Picks":
        return Picks(self.rows[index], self.scores[index], self.chosen[index], self.outcome)

    @property
    def tolerance(self) -> float:
        return float(self.outcome.tolerance) if self.outcome else 0.0


@dataclass(frozen=True)
class _Shortlister:
    chunk_scorer: ChunkScorer
    race: Race | None
    count: int
    salt: int

    def part(self, block: Block) -> Candidates:
        return self._kept(self.chunk_scorer(block))

    def merge(self, left: Candidates, right: Candidates) -> Candidates:
        return self._kept(left.joined(right))

    def _kept(self, scored: Candidates) -> Candidates:
        kept = self.race.entrants(scored) if self.race else np.zeros(len(scored), bool)
        kept[shortlist(scored, self.count, self.salt)] = True
        return scored[np.flatnonzero(kept)]


def pick(
    pool: Pool, label_state: LabelState, settings: Settings, count: int, cache: Cache | None = None
) -> Picks:
    """Up to `count` rows to label next. They depend on neither the chunks nor the workers."""
    return pick_by(pool, QueryPlan.of(label_state, settings, pool), count, cache)


def pick_by(pool: Pool, plan: QueryPlan, count: int, cache: Cache | None) -> Picks:
    label_state, settings = plan.label_state, plan.settings
    count = whole_number("The number of rows to ask for", count, 1, LARGEST_BATCH)
    if not label_state.prices:
        count = math.floor(min(count, label_state.money))
    if len(label_state.taken) == pool.size or count < 1:
        nothing = np.empty(0)
        return Picks(
            NO_ROWS, nothing, Candidates(NO_ROWS, pool.take(NO_ROWS).features, nothing, nothing, 0)
        )
    plan.announce(pool, cache)
    plan.describe(pool.moments)
    picks = pick_quietly(pool, plan, plan.chunk_scorer_for(pool, cache), count)
    if picks.outcome:
        _report(picks.outcome, settings)
    return picks[_affordable(prices_of(picks, label_state), label_state.money)]


def prices_of(picks: Picks, label_state: LabelState) -> Floats:
    order, prices = np.argsort(picks.rows), np.ones(len(picks.rows))
    if label_state.prices:
        prices[order] = label_state.prices(Block(picks.rows[order], picks.chosen.features[order]))
    return prices


def _affordable(prices: Floats, money: float) -> Ints:
    kept = []
    for index, price in enumerate(prices.tolist()):
        if price <= money:
            kept.append(index)
            money -= price
    return np.array(kept, np.int64)


def pick_quietly(pool: Pool, plan: QueryPlan, chunk_scorer: ChunkScorer, count: int) -> Picks:
    """The core of `pick_by`, without its checks, its notes and its limit on a batch's price."""
    settings = plan.settings
    # A new salt for each label state: the race's samples must not have chosen the earlier labels.
    salt = digest(settings.seed, plan.label_state.taken.astype("<i8").tobytes())
    race = Race(pool, chunk_scorer.neighbourhood, settings, salt) if plan.estimated else None
    shortlister = _Shortlister(chunk_scorer, race, count, salt)
    kept = pool.fold(shortlister.part, shortlister.merge, "Scoring")
    if not kept.free.any() or (not race and (count == 1 or plan.learner.strategy.is_draw)):
        best = kept[kept.top(kept.scores, count, salt)]
        return Picks(best.rows, best.scores, best)
    outcome = race.run(pool, chunk_scorer, kept) if race else None
    first = outcome.winner if outcome else kept[kept.top(kept.scores, 1, salt)]
    others = kept[shortlist(kept, count, salt)]
    rows, scores = spread(first, others, count, chunk_scorer.neighbourhood, salt)
    known = first.joined(others)
    position = {row: index for index, row in enumerate(known.rows.tolist())}
    return Picks(rows, scores, known[np.array([position[row] for row in rows.tolist()])], outcome)


def _report(outcome: Outcome, settings: Settings) -> None:
    percent = np.ceil(1e4 * outcome.tolerance - 1e-6) / 100
    promise = (
        f"with probability {100 * settings.confidence:.10g} %, the first row scores within "
        f"{percent:g} % of the best row under the exact density"
    )
    if outcome.tolerance <= settings.tolerance:
        notes.info(f"Proved: {promise}.")
        return
    effort = math.ceil(max(1.5 * outcome.effort_needed, 2 * settings.effort, 1))
    notes.warning(
        f"The first row has the best estimated score, but proving a tolerance of "
        f"{100 * settings.tolerance:g} % would pass the cap on work (try --set effort={effort}). "
        f"Reached only this: {promise}."
    )
