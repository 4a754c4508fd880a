"""A racing algorithm: finds the best row under the exact density, computing it for few rows.

The champion is the best row whose exact density is known. The density of every other row, a rival,
is estimated from ever larger samples, until its upper confidence bound shows that it cannot beat
the champion by more than the tolerance. docs/method.md explains why the stated confidence holds.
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
from dask_al.density.bounds import shortfall, threshold_above
from dask_al.density.ladder import Ladder, Step
from dask_al.kernels.neighbourhoods import Neighbourhood
from dask_al.selection.candidates import Candidates

Scorer = Callable[[Block], Candidates]

_LEADERS = 4096  # rows that may become the first champion
_FINALISTS = 64  # the vectorised kernel takes as long for this many rows as for one
_PILOT_ROWS = 8192  # rows on which the work is forecast
_RIVAL_ROWS, _RIVAL_BYTES = 2**18, 64 * 2**20  # limits on the rivals left after the held samples
_LEAST_WORK, _WORK_PER_ROW = 1e10, 1000  # the cap at an effort of 1, in units of `pair_work`


@dataclass(frozen=True)
class Outcome:
    """The row that a race chose, and how close to the best score it is proved to be."""

    winner: Candidates
    tolerance: float
    effort_needed: float = 0.0  # if the requested tolerance was missed, the effort it would need


class Race:
    """One race over a pool. Its work is capped by the setting `effort`."""

    def __init__(
        self, pool: Pool, neighbourhood: Neighbourhood, settings: Settings, salt: int
    ) -> None:
        self._ladder = Ladder(
            pool.size, pool.width, neighbourhood, settings.confidence, digest(salt, "race")
        )
        self._size = pool.size
        self._salt = salt
        self._settings = settings
        self._most_rivals = min(_RIVAL_ROWS, _RIVAL_BYTES // (4 * pool.width))
        # Work is counted in kernel values.
        self._unit = max(_LEAST_WORK, _WORK_PER_ROW * pool.size) / pair_work(pool.width)
        self._cap = self._unit * settings.effort

    def entrants(self, candidates: Candidates) -> Mask:
        """Which rows the scoring pass must keep for `run`.

        They are the held sample, the rows with the best scores and those with the highest bounds.
        """
        kept = self._ladder.is_held(candidates.rows)
        kept[candidates.top(candidates.scores, _LEADERS, self._salt)] = True
        kept[candidates.top(self._ladder.highest(candidates, 0), _FINALISTS + 1, self._salt)] = True
        return kept

    def run(self, pool: Pool, scorer: Scorer, kept: Candidates) -> Outcome:
        """Races the rows. `kept` are the `entrants` of all chunks, and `scorer` scores a block."""
        ladder = self._ladder
        sample = ladder.sample(kept)
        steps = ladder.steps(sample)
        finalists = self._finalists(kept, steps)
        needed = self._forecast(sample[:_PILOT_ROWS], steps, self._threshold(finalists))
        if needed > self._cap:
            lowest, highest = ladder.lowest(finalists[:1])[0], ladder.highest(kept, 0).max()
            return Outcome(finalists[:1], shortfall(lowest, highest), needed / self._unit)
        announce("The race", needed, pool, self._settings, "Lower the effort")
        champion = self._best(ladder.refine_from_pool(pool, finalists, 0, 1), 1)
        threshold = self._threshold(champion)
        if not (ladder.highest(kept.without(finalists), 0) > threshold).any():
            return Outcome(champion, self._settings.tolerance)
        rivals = pool.fold(
            partial(self._survivors, scorer, steps, threshold), self._merge, "Racing"
        )
        return self._finish(pool, champion, rivals, finalists)

    def _finalists(self, kept: Candidates, steps: list[Step]) -> Candidates:
        """The likeliest winners, by successive halving. This is a heuristic, outside the proof."""
        leaders = self._best(kept, _LEADERS)
        for step in steps:
            leaders = self._ladder.refine(leaders, step)
            leaders = self._best(leaders, max(len(leaders) // 2, _FINALISTS))
        return leaders[:_FINALISTS]

    def _forecast(self, pilot: Candidates, steps: list[Step], threshold: float) -> float:
        """The work that the race will need, extrapolated from racing a few random rows."""
        rows_each = self._size / max(len(pilot), 1)
        needed = 0.0
        for index, (done, fraction) in enumerate(pairwise([0.0, *self._ladder.fractions])):
            pilot = self._above(pilot, done, threshold)
            needed += len(pilot) * rows_each * (fraction - done) * self._size
            # Beyond this the pilot keeps its estimates, and only the bounds narrow.
            if index < len(steps) and needed < 4 * max(self._cap, self._unit):
                pilot = self._ladder.refine(pilot, steps[index])
        return needed

    def _survivors(
        self, scorer: Scorer, steps: list[Step], threshold: float, block: Block
    ) -> Candidates:
        """The rows of a block that the held samples cannot rule out."""
        rivals = scorer(block)
        for step in steps:
            rivals = self._ladder.refine(self._above(rivals, step.done, threshold), step)
        return self._highest_bounds(self._above(rivals, self._ladder.held, threshold))

    def _merge(self, left: Candidates, right: Candidates) -> Candidates:
        return self._highest_bounds(left.joined(right))

    def _highest_bounds(self, rivals: Candidates) -> Candidates:
        """The rivals with the highest bounds: as many as fit, and one more to bound the rest."""
        highest = self._ladder.highest(rivals, self._ladder.held)
        return rivals[rivals.top(highest, self._most_rivals + 1, self._salt)]

    def _finish(
        self, pool: Pool, champion: Candidates, rivals: Candidates, measured: Candidates
    ) -> Outcome:
        """Races the rivals on the samples too large to hold, reading the pool once for each."""
        ladder = self._ladder
        done = ladder.held
        dropped = ladder.highest(rivals[self._most_rivals :], done).max(initial=-np.inf)
        rivals = rivals.without(measured)
        if done < 1 and (rivals.scores > self._threshold(champion)).any():
            promising = ladder.refine_from_pool(pool, self._best(rivals, _FINALISTS), 0, 1)
            champion = self._best(champion.joined(promising), 1)
            rivals = rivals.without(promising)
        allowance = self._cap
        needed = 0.0
        while done < 1:
            rivals = self._above(rivals, done, self._threshold(champion))
            larger = next(fraction for fraction in ladder.fractions if fraction > done)
            fraction = 1.0 if len(rivals) <= _FINALISTS else larger
            work_per_row = (fraction - done) * self._size
            highest = ladder.highest(rivals, done)
            order = rivals.top(highest, len(rivals), self._salt)
            capacity = int(np.clip(allowance / work_per_row, _FINALISTS, self._most_rivals))
            dropped = max(dropped, highest[order[capacity:]].max(initial=-np.inf))
            rivals = ladder.refine_from_pool(pool, rivals[order[:capacity]], done, fraction)
            done = fraction
            allowance -= len(rivals) * work_per_row
            needed += len(order) * work_per_row
        champion = self._best(champion.joined(rivals), 1)
        if dropped <= self._threshold(champion):
            return Outcome(champion, self._settings.tolerance)
        return Outcome(champion, shortfall(champion.scores[0], dropped), needed / self._unit)

    def _above(self, candidates: Candidates, fraction: float, threshold: float) -> Candidates:
        """The rows whose upper bound is above the threshold."""
        return candidates[np.flatnonzero(self._ladder.highest(candidates, fraction) > threshold)]

    def _best(self, candidates: Candidates, count: int) -> Candidates:
        return candidates[candidates.top(candidates.scores, count, self._salt)]

    def _threshold(self, champion: Candidates) -> float:
        return threshold_above(float(champion.scores[0]), self._settings.tolerance)
