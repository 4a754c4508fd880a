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
from dask_al.query.label_state import Situation
from dask_al.query.plan import Plan
from dask_al.query.scoring import Rater
from dask_al.selection.batch import LARGEST_BATCH, shortlist, spread
from dask_al.selection.candidates import Candidates


@dataclass(frozen=True, eq=False)
class Picks:
    """The best row first. It scores within the share `tolerance` of the best in the pool."""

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
    rater: Rater
    race: Race | None
    count: int
    salt: int

    def part(self, block: Block) -> Candidates:
        return self._kept(self.rater(block))

    def merge(self, left: Candidates, right: Candidates) -> Candidates:
        return self._kept(left.joined(right))

    def _kept(self, rated: Candidates) -> Candidates:
        kept = self.race.entrants(rated) if self.race else np.zeros(len(rated), bool)
        kept[shortlist(rated, self.count, self.salt)] = True
        return rated[np.flatnonzero(kept)]


def pick(
    pool: Pool, situation: Situation, settings: Settings, count: int, cache: Cache | None = None
) -> Picks:
    """Up to `count` rows to label next. They depend on neither the chunks nor the workers."""
    return pick_by(pool, Plan.of(situation, settings, pool), count, cache)


def pick_by(pool: Pool, plan: Plan, count: int, cache: Cache | None) -> Picks:
    situation, settings = plan.situation, plan.settings
    count = whole_number("The number of rows to ask for", count, 1, LARGEST_BATCH)
    if not situation.prices:
        count = math.floor(min(count, situation.money))
    if len(situation.taken) == pool.size or count < 1:
        nothing = np.empty(0)
        return Picks(
            NO_ROWS, nothing, Candidates(NO_ROWS, pool.take(NO_ROWS).features, nothing, nothing, 0)
        )
    plan.announce(pool, cache)
    plan.describe(pool.moments)
    picks = pick_quietly(pool, plan, count, cache)
    if picks.outcome:
        _report(picks.outcome, settings)
    return picks[_affordable(prices_of(picks, situation), situation.money)]


def prices_of(picks: Picks, situation: Situation) -> Floats:
    order, prices = np.argsort(picks.rows), np.ones(len(picks.rows))
    if situation.prices:
        prices[order] = situation.prices(Block(picks.rows[order], picks.chosen.features[order]))
    return prices


def _affordable(prices: Floats, money: float) -> Ints:
    kept = []
    for index, price in enumerate(prices.tolist()):
        if price <= money:
            kept.append(index)
            money -= price
    return np.array(kept, np.int64)


def pick_quietly(pool: Pool, plan: Plan, count: int, cache: Cache | None) -> Picks:
    """`pick_by`, without its checks and notes, and blind to what a whole batch costs."""
    settings, rater = plan.settings, plan.rater_for(pool, cache)
    # A new salt for each situation: the race's samples must not have chosen the earlier labels.
    salt = digest(settings.seed, plan.situation.taken.astype("<i8").tobytes())
    race = Race(pool, rater.neighbourhood, settings, salt) if plan.estimated else None
    shortlister = _Shortlister(rater, race, count, salt)
    kept = pool.fold(shortlister.part, shortlister.merge, "Scoring")
    if not kept.free.any() or (not race and (count == 1 or plan.strategy.draws)):
        best = kept[kept.top(kept.scores, count, salt)]
        return Picks(best.rows, best.scores, best)
    outcome = race.run(pool, rater, kept) if race else None
    first = outcome.winner if outcome else kept[kept.top(kept.scores, 1, salt)]
    others = kept[shortlist(kept, count, salt)]
    rows, scores = spread(first, others, count, rater.neighbourhood, salt)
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
