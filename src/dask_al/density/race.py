"""Finds the best row under the exact density without computing that density for every row.

A champion's density is computed exactly. Every other row is then measured against ever larger
samples until it provably cannot beat the champion by more than the tolerance.
See docs/method.md for why the stated confidence holds.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.core.hashing import digest, uniform
from dask_al.core.pool import Block, Pool
from dask_al.core.problem import Neighbourhood
from dask_al.core.settings import Settings
from dask_al.density.bounds import bar_above, highest_scores, shortfall
from dask_al.density.estimate import SAMPLE_ROWS, pair_work
from dask_al.selection.candidates import Candidates

_LEADERS = 2048  # rows that may become the first champion
_FINALISTS = 64  # the kernel handles this many rows for the price of one
_PILOT_ROWS = 8192  # rows on which the work is forecast
_FIRST_STAGE = 8192
_HELD_ROWS, _HELD_BYTES = 2**17, 16 * 2**20  # the sample that travels with the tasks
_RIVAL_ROWS, _RIVAL_BYTES = 2**18, 64 * 2**20  # the rivals that are measured by reading the pool
_LEAST_WORK, _WORK_PER_ROW = 3e10, 3000  # the cap at an effort of 1, in units of `pair_work`


@dataclass(frozen=True)
class Outcome:
    winner: Candidates
    tolerance: float  # what was proved
    effort_needed: float  # a forecast of the effort that would prove the tolerance asked for


@dataclass(frozen=True)
class Race:
    """A stage's sample is the rows whose draw lies below a share, so the samples are nested."""

    size: int
    width: int
    neighbourhood: Neighbourhood
    settings: Settings
    salt: int

    def entrants(self, rated: Candidates) -> Mask:
        """The rows that the scoring pass must keep for `run`: a sample, leaders and threats."""
        kept = self._draws(rated.rows) < self._held_shares[-1]
        kept[rated.top(rated.scores, _LEADERS, self.salt)] = True
        kept[rated.top(self._highest(rated, 0), _FINALISTS + 1, self.salt)] = True
        return kept

    def run(self, pool: Pool, rate: Callable[[Block], Candidates], kept: Candidates) -> Outcome:
        draws = self._draws(kept.rows)
        sample = kept[np.argsort(draws)[: np.count_nonzero(draws < self._held_shares[-1])]]
        finalists = self._exact(pool, self._finalists(kept, sample))
        champion = self._best(finalists, 1)
        bar = self._bar(champion)
        highest = self._highest(kept[~np.isin(kept.rows, finalists.rows)], 0).max(initial=-np.inf)
        if highest <= bar:
            return self._outcome(champion, highest, 0)
        needed = self._forecast(sample, bar)
        if needed > self._cap * self.settings.effort:
            return self._outcome(champion, highest, needed)
        rivals = pool.fold(partial(self._survivors, rate, sample, bar), self._merge, "Racing")
        return self._finish(pool, champion, rivals, bar)

    def _finalists(self, kept: Candidates, sample: Candidates) -> Candidates:
        """Successive halving of the rows with the best estimates. It proves nothing."""
        leaders, done = self._best(kept, _LEADERS), 0.0
        for share in self._held_shares:
            leaders = self._against_sample(leaders, sample, done, share)
            leaders, done = self._best(leaders, max(len(leaders) // 2, _FINALISTS)), share
        return leaders[:_FINALISTS]

    def _forecast(self, sample: Candidates, bar: float) -> float:
        """The kernel values that the proof will need, from racing a few random rows."""
        pilot = sample[:_PILOT_ROWS]
        rows_each, needed, done = self.size / max(len(pilot), 1), 0.0, 0.0
        for share in self._shares:
            pilot = pilot[self._highest(pilot, done) > bar]
            needed += len(pilot) * rows_each * (share - done) * self.size
            # Past these points the pilot keeps its estimates, and only the bounds narrow.
            if share in self._held_shares and (needed < self._cap or not done):
                pilot = self._against_sample(pilot, sample, done, share)
            done = share
        return min(needed, float(self.size) ** 2)

    def _survivors(
        self, rate: Callable[[Block], Candidates], sample: Candidates, bar: float, block: Block
    ) -> Candidates:
        rivals, done = rate(block), 0.0
        for share in self._held_shares:
            rivals = rivals[self._highest(rivals, done) > bar]
            rivals, done = self._against_sample(rivals, sample, done, share), share
        return self._most_threatening(rivals[self._highest(rivals, done) > bar])

    def _merge(self, left: Candidates, right: Candidates) -> Candidates:
        return self._most_threatening(left.joined(right))

    def _most_threatening(self, rivals: Candidates) -> Candidates:
        """One more row than fits, because that row bounds all those left out."""
        highest = self._highest(rivals, self._held_shares[-1])
        return rivals[rivals.top(highest, self._most_rivals + 1, self.salt)]

    def _finish(self, pool: Pool, champion: Candidates, rivals: Candidates, bar: float) -> Outcome:
        """The stages whose samples are too large to hold. Each reads the pool once."""
        done = self._held_shares[-1]
        highest_dropped = self._highest(rivals[self._most_rivals :], done).max(initial=-np.inf)
        if done < 1 and len(rivals) > _FINALISTS:
            finalists = self._exact(pool, self._best(rivals, _FINALISTS))
            champion = self._best(champion.joined(finalists), 1)
            rivals = rivals[~np.isin(rivals.rows, finalists.rows)]
        bar = self._bar(champion)
        allowance, needed = self._cap * self.settings.effort, 0.0
        while done < 1:
            highest = self._highest(rivals, done)
            order = rivals.top(highest, len(rivals), self.salt)
            order = order[highest[order] > bar]
            share = 1.0 if len(order) <= _FINALISTS else self._shares[self._shares.index(done) + 1]
            each = (share - done) * self.size
            room = int(min(self._most_rivals, max(allowance / each, _FINALISTS)))
            highest_dropped = max(highest_dropped, highest[order[room:]].max(initial=-np.inf))
            rivals = self._against_pool(pool, rivals[order[:room]], done, share)
            allowance, needed, done = (
                allowance - len(rivals) * each,
                needed + len(order) * each,
                share,
            )
        champion = self._best(champion.joined(rivals), 1)
        return self._outcome(champion, max(highest_dropped, bar), 2 * needed)

    def _outcome(self, champion: Candidates, highest: float, needed: float) -> Outcome:
        reached = shortfall(float(champion.scores[0]), float(highest))
        proved = highest <= self._bar(champion)
        return Outcome(champion, self.settings.tolerance if proved else reached, needed / self._cap)

    def _exact(self, pool: Pool, rated: Candidates) -> Candidates:
        return self._against_pool(pool, rated, 0.0, 1.0)

    def _against_pool(self, pool: Pool, rated: Candidates, done: float, share: float) -> Candidates:
        if len(rated) == 0:
            return rated
        part = partial(self._chunk_sums, rated.features, done, share)
        return self._updated(rated, pool.fold(part, operator.add, "Measuring density"), done, share)

    def _chunk_sums(self, features: Floats, done: float, share: float, block: Block) -> Floats:
        references = block.features
        if (done, share) != (0, 1):
            draws = self._draws(block.rows)
            references = references[(draws >= done) & (draws < share)]
        return self.neighbourhood.order_free_sums(features, references)

    def _against_sample(
        self, rated: Candidates, sample: Candidates, done: float, share: float
    ) -> Candidates:
        if len(rated) == 0:
            return rated
        start, stop = np.searchsorted(self._draws(sample.rows), [done, share])
        sums = self.neighbourhood.sums(rated.features, sample.features[start:stop])
        return self._updated(rated, sums, done, share)

    def _updated(self, rated: Candidates, sums: Floats, done: float, share: float) -> Candidates:
        """Densities from the sample below `share`, given the sums over its rows from `done` up."""
        own, draws = 1 / self.size, self._draws(rated.rows)
        others = np.maximum(sums - ((draws >= done) & (draws < share)), 0) / self.size
        density = own + ((rated.density - own) * done + others) / share
        # Rounding hides the last bits of a sum, which depend on the chunks.
        return rated.with_density(density.astype(np.float32).astype(np.float64))

    def _highest(self, rated: Candidates, share: float) -> Floats:
        """Upper bounds after the stage `share`. Stage 0 is the stored estimate."""
        risk = (1 - self.settings.confidence) / 2
        if share == 0:
            # That sample also chose the earlier labels, so its bounds must hold for all rows.
            return highest_scores(rated, SAMPLE_ROWS, self.size, risk / (2 * self.size))
        if share == 1:
            return rated.scores
        return highest_scores(rated, share * self.size, self.size, risk / len(self._shares))

    def _best(self, rated: Candidates, count: int) -> Candidates:
        return rated[rated.top(rated.scores, count, self.salt)]

    def _bar(self, champion: Candidates) -> float:
        return bar_above(float(champion.scores[0]), self.settings.tolerance)

    def _draws(self, rows: Ints) -> Floats:
        return uniform(digest(self.salt, "race"), rows)

    @cached_property
    def _shares(self) -> list[float]:
        doublings = max(math.ceil(math.log2(self.size / _FIRST_STAGE)), 0)
        return [_FIRST_STAGE * 2**step / self.size for step in range(doublings)] + [1.0]

    @cached_property
    def _held_shares(self) -> list[float]:
        most = min(_HELD_ROWS, _HELD_BYTES // (4 * self.width))
        return [share for share in self._shares if share * self.size <= most + 0.5] or self._shares[
            :1
        ]

    @property
    def _most_rivals(self) -> int:
        return min(_RIVAL_ROWS, _RIVAL_BYTES // (4 * self.width))

    @property
    def _cap(self) -> float:
        return max(_LEAST_WORK, _WORK_PER_ROW * self.size) / pair_work(self.width)
