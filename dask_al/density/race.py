"""Finds the best row under the exact density without computing that density for every row.

A champion's density is computed exactly. Every other row is then measured against ever larger
samples until it provably cannot beat the champion by more than the tolerance.
See docs/method.md for why the stated confidence holds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from dask_al.core.arrays import Mask
from dask_al.core.hashing import digest
from dask_al.core.pool import Block, Pool
from dask_al.core.settings import Settings
from dask_al.core.work import announce, pair_work
from dask_al.density.bounds import bar_above, shortfall
from dask_al.density.ladder import Ladder, Step
from dask_al.kernels.neighbourhoods import Neighbourhood
from dask_al.selection.candidates import Candidates

Rate = Callable[[Block], Candidates]

_LEADERS = 4096  # rows that may become the first champion
_FINALISTS = 64  # the kernel handles this many rows for the price of one
_PILOT_ROWS = 8192  # rows on which the work is forecast
_RIVAL_ROWS, _RIVAL_BYTES = 2**18, 64 * 2**20  # the most that may outlast the held samples
_LEAST_WORK, _WORK_PER_ROW = 1e10, 1000  # the cap at an effort of 1, in units of `pair_work`


@dataclass(frozen=True)
class Outcome:
    winner: Candidates
    tolerance: float  # what was proved
    effort_needed: float = 0.0  # a forecast, where that is less than was asked for


class Race:
    def __init__(
        self, pool: Pool, neighbourhood: Neighbourhood, settings: Settings, salt: int
    ) -> None:
        self._ladder = Ladder(
            pool.size, pool.width, neighbourhood, settings.confidence, digest(salt, "race")
        )
        self._size, self._salt, self._settings = pool.size, salt, settings
        self._most_rivals = min(_RIVAL_ROWS, _RIVAL_BYTES // (4 * pool.width))
        # Work is counted in kernel values.
        self._unit = max(_LEAST_WORK, _WORK_PER_ROW * pool.size) / pair_work(pool.width)
        self._cap = self._unit * settings.effort

    def entrants(self, rated: Candidates) -> Mask:
        """The rows that the scoring pass must keep for `run`: a sample, leaders and threats."""
        kept = self._ladder.is_held(rated.rows)
        kept[rated.top(rated.scores, _LEADERS, self._salt)] = True
        kept[rated.top(self._ladder.highest(rated, 0), _FINALISTS + 1, self._salt)] = True
        return kept

    def run(self, pool: Pool, rate: Rate, kept: Candidates) -> Outcome:
        ladder = self._ladder
        sample = ladder.sample(kept)
        steps = ladder.steps(sample)
        finalists = self._finalists(kept, steps)
        needed = self._forecast(sample[:_PILOT_ROWS], steps, self._bar(finalists))
        if needed > self._cap:
            lowest, highest = ladder.lowest(finalists[:1])[0], ladder.highest(kept, 0).max()
            return Outcome(finalists[:1], shortfall(lowest, highest), needed / self._unit)
        announce("The race", needed, pool, self._settings, "Lower the effort")
        champion = self._best(ladder.climb_in(pool, finalists, 0, 1), 1)
        bar = self._bar(champion)
        if not (ladder.highest(kept.without(finalists), 0) > bar).any():
            return Outcome(champion, self._settings.tolerance)
        rivals = pool.fold(partial(self._survivors, rate, steps, bar), self._merge, "Racing")
        return self._finish(pool, champion, rivals, finalists)

    def _finalists(self, kept: Candidates, steps: list[Step]) -> Candidates:
        """Successive halving of the rows with the best estimates. It proves nothing."""
        leaders = self._best(kept, _LEADERS)
        for step in steps:
            leaders = self._ladder.climb(leaders, step)
            leaders = self._best(leaders, max(len(leaders) // 2, _FINALISTS))
        return leaders[:_FINALISTS]

    def _forecast(self, pilot: Candidates, steps: list[Step], bar: float) -> float:
        """The work that the proof will need, from racing a few random rows."""
        rows_each, needed = self._size / max(len(pilot), 1), 0.0
        for index, (done, share) in enumerate(pairwise([0.0, *self._ladder.shares])):
            pilot = self._above(pilot, done, bar)
            needed += len(pilot) * rows_each * (share - done) * self._size
            # Beyond this the pilot keeps its estimates, and only the bounds narrow.
            if index < len(steps) and needed < 4 * max(self._cap, self._unit):
                pilot = self._ladder.climb(pilot, steps[index])
        return needed

    def _survivors(self, rate: Rate, steps: list[Step], bar: float, block: Block) -> Candidates:
        rivals = rate(block)
        for step in steps:
            rivals = self._ladder.climb(self._above(rivals, step.done, bar), step)
        return self._most_threatening(self._above(rivals, self._ladder.held, bar))

    def _merge(self, left: Candidates, right: Candidates) -> Candidates:
        return self._most_threatening(left.joined(right))

    def _most_threatening(self, rivals: Candidates) -> Candidates:
        """One more row than fits, because that row bounds all those left out."""
        highest = self._ladder.highest(rivals, self._ladder.held)
        return rivals[rivals.top(highest, self._most_rivals + 1, self._salt)]

    def _finish(
        self, pool: Pool, champion: Candidates, rivals: Candidates, measured: Candidates
    ) -> Outcome:
        """The samples that are too large to hold. Each reads the pool once."""
        ladder, done = self._ladder, self._ladder.held
        dropped = ladder.highest(rivals[self._most_rivals :], done).max(initial=-np.inf)
        rivals = rivals.without(measured)
        if done < 1 and (rivals.scores > self._bar(champion)).any():
            promising = ladder.climb_in(pool, self._best(rivals, _FINALISTS), 0, 1)
            champion, rivals = self._best(champion.joined(promising), 1), rivals.without(promising)
        allowance, needed = self._cap, 0.0
        while done < 1:
            rivals = self._above(rivals, done, self._bar(champion))
            share = 1.0 if len(rivals) <= _FINALISTS else next(s for s in ladder.shares if s > done)
            each, highest = (share - done) * self._size, ladder.highest(rivals, done)
            order = rivals.top(highest, len(rivals), self._salt)
            room = int(np.clip(allowance / each, _FINALISTS, self._most_rivals))
            dropped = max(dropped, highest[order[room:]].max(initial=-np.inf))
            rivals, done = ladder.climb_in(pool, rivals[order[:room]], done, share), share
            allowance -= len(rivals) * each
            needed += len(order) * each
        champion = self._best(champion.joined(rivals), 1)
        if dropped <= self._bar(champion):
            return Outcome(champion, self._settings.tolerance)
        return Outcome(champion, shortfall(champion.scores[0], dropped), needed / self._unit)

    def _above(self, rated: Candidates, share: float, bar: float) -> Candidates:
        return rated[np.flatnonzero(self._ladder.highest(rated, share) > bar)]

    def _best(self, rated: Candidates, count: int) -> Candidates:
        return rated[rated.top(rated.scores, count, self._salt)]

    def _bar(self, champion: Candidates) -> float:
        return bar_above(float(champion.scores[0]), self._settings.tolerance)
