"""A racing algorithm: finds the best row under the exact density, computing it for few rows.

The champion is the best row whose exact density is known. The density of every other row, a rival,
is estimated from ever larger samples, until its upper confidence bound shows that it cannot beat
the champion by more than the tolerance. docs/background/method.md says why its confidence holds.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.hashing import digest
from dask_al.core.pool import Block, Pool
from dask_al.core.progress import notes
from dask_al.core.settings import Settings
from dask_al.core.work import announce, pair_work
from dask_al.density.estimate import SAMPLE_ROWS
from dask_al.density.race.ladder import Ladder, Step
from dask_al.density.race.rivals import SAMPLE, Rivals, empty_tally
from dask_al.density.race.tallies import Tallies
from dask_al.selection.candidates import Candidates
from dask_al.selection.rankings import BlockScorer, Ranking, by_score
from dask_al.selection.tolerance import shortfall, threshold_above, unproved

_LEADERS = 4096  # rows that may become the first champion
_FINALISTS = 64  # the vectorised kernel takes as long for this many rows as for one
_PILOT_ROWS = 8192  # about so many rows forecast the work
_RIVAL_ROWS, _RIVAL_BYTES = 2**18, 64 * 2**20  # limits on the rivals left after the held samples
_LEAST_WORK, _WORK_PER_ROW = 1e10, 1000  # the cap at an effort of 1, in units of `pair_work`

# The ask's pass over the pool. It returns the top rows of these rankings and of its own, and the
# rows that the function took from each block.
Shortlister = Callable[
    [list[Ranking], Callable[[Candidates], Candidates]], tuple[Candidates, list[Candidates]]
]


@dataclass(frozen=True)
class Outcome:
    """The row that a race chose, and how close to the best score it is proved to be."""

    winner: Candidates
    tolerance: float
    effort_needed: float = 0.0  # if the requested tolerance was missed, the effort it would need

    def report(self, settings: Settings) -> None:
        """Logs what was proved, and warns if that is less than the settings ask for."""
        percent = np.ceil(1e4 * self.tolerance - 1e-6) / 100
        promise = (
            f"with probability {100 * settings.confidence:.10g} %, the first row scores within "
            f"{percent:g} % of the best row of the pool. That is about how useful its label is, "
            "and not about the model's accuracy."
        )
        if self.tolerance <= settings.tolerance:
            notes.info(f"Proved: {promise}")
            return
        effort = math.ceil(max(1.5 * self.effort_needed, 2 * settings.effort, 1))
        reached = f" Proved only this: {promise}" if self.tolerance < 1 else ""
        notes.warning(
            "The first row has the best estimated score. Proving that no row scores over "
            f"{100 * settings.tolerance:g} % higher would pass the cap on work (try --set "
            f"effort={effort}).{reached}"
        )


def run_race(
    pool: Pool, scorer: BlockScorer, shortlist: Shortlister, settings: Settings, salt: int
) -> tuple[Candidates, Outcome | None]:
    """The rows that `shortlist` keeps, and the race's outcome unless no row is free."""
    race = _Race(pool, scorer, settings, salt)
    kept, sample = shortlist(race.rankings, race.sample)
    return kept, race.run(pool, kept, Candidates.concatenated(sample)) if len(kept) else None


class _Race:
    """One race over a pool. Its work is capped by the setting `effort`."""

    def __init__(self, pool: Pool, scorer: BlockScorer, settings: Settings, salt: int) -> None:
        near, samples = scorer.neighbourhood, digest("race", settings.seed)
        self._ladder = Ladder(pool.size, pool.width, near, settings.confidence, samples)
        self._tallies = Tallies(pool.cache, self._ladder)
        self._scorer, self._size, self._salt, self._settings = scorer, pool.size, salt, settings
        self._is_sampled, self._held = scorer.is_sampled, self._ladder.held
        self._most_rivals = min(_RIVAL_ROWS, _RIVAL_BYTES // (4 * pool.width))
        # Work is counted in kernel values, as if no tally were stored.
        self._unit = max(_LEAST_WORK, _WORK_PER_ROW * pool.size) / pair_work(pool.width)
        self._cap = self._unit * settings.effort

    @property
    def rankings(self) -> list[Ranking]:
        """The rows that the scoring pass must keep for `run`."""
        bounds = [Ranking(self._ladder.highest_as_stored, _FINALISTS + 1)]
        return [Ranking(by_score, _LEADERS), *(bounds if self._is_sampled else [])]

    def sample(self, bounded: Candidates) -> Candidates:
        """A block's part of the held sample. Only the pilot's rows are scored."""
        draws = self._ladder.draws(bounded.rows)
        held = np.flatnonzero(draws < self._held)
        in_pilot = draws[held] < _PILOT_ROWS / self._size
        return self._scorer.exact(bounded[held[in_pilot]]).joined(bounded[held[~in_pilot]])

    def run(self, pool: Pool, kept: Candidates, sample: Candidates) -> Outcome:
        """Races the rows. `kept` are the top rows of the `rankings` in all blocks."""
        ladder = self._ladder
        sample = ladder.in_order(sample)
        steps = ladder.steps(sample)
        finalists = self._finalists(kept, steps)
        pilot = sample[: np.count_nonzero(ladder.draws(sample.rows) < _PILOT_ROWS / self._size)]
        needed = self._forecast(pilot, steps, self._threshold(ladder.estimated(finalists)))
        if needed > self._cap:
            return self._capped(finalists[:1], kept, needed)
        announce("At worst, the race", needed, pool, self._settings, "Lower the effort")
        champion = self._best(self._measured(pool, finalists.candidates), 1)
        threshold = self._threshold(champion)
        others = kept.without(finalists.candidates)
        if self._is_sampled and not len(self._above_as_stored(others, threshold)):
            return Outcome(champion, self._settings.tolerance)
        survivors = partial(self._survivors, steps, threshold)
        rivals = pool.fold(survivors, self._merge, "Racing")
        return self._finish(pool, champion, rivals, finalists.candidates)

    def _finalists(self, kept: Candidates, steps: list[Step]) -> Rivals:
        """The likeliest winners, by successive halving. This is a heuristic, outside the proof."""
        leaders = Rivals.of(self._best(kept, _LEADERS))
        for step in steps:
            leaders = self._ladder.refine(leaders, step)
            if (rows := round(step.fraction * self._size)) >= SAMPLE_ROWS or step.fraction == 1:
                estimated = self._ladder.estimated(leaders)
                count = max(_LEADERS * SAMPLE_ROWS // (2 * rows), _FINALISTS)
                leaders = leaders[estimated.top(estimated.scores, count, self._salt)]
        return leaders[:_FINALISTS]

    def _forecast(self, pilot: Candidates, steps: list[Step], threshold: float) -> float:
        """The work that the race will need, extrapolated from racing a few random rows."""
        rows_each, needed = self._size / max(len(pilot), 1), 0.0
        rivals = Rivals.of(pilot[self._above_as_stored(pilot, threshold)])
        for index, (done, fraction) in enumerate(pairwise([0.0, *self._ladder.fractions])):
            rivals = self._above(rivals, threshold)
            is_worth_measuring = index < len(steps) and needed < 4 * max(self._cap, self._unit)
            needed += len(rivals) * rows_each * (fraction - done) * self._size
            if is_worth_measuring:
                rivals = self._ladder.refine(rivals, steps[index])
            else:
                rivals = self._ladder.extrapolate(rivals, done, fraction)
        return needed

    def _capped(self, leader: Rivals, kept: Candidates, needed: float) -> Outcome:
        winner = self._ladder.estimated(leader)
        tolerance = unproved(winner.scores[0])
        if self._is_sampled:
            highest = self._ladder.highest_as_stored(kept).max()
            tolerance = shortfall(self._ladder.lowest(leader)[0], highest)
        return Outcome(winner, tolerance, needed / self._unit)

    def _survivors(self, steps: list[Step], threshold: float, block: Block) -> Rivals:
        """The rows of a block that the held samples cannot rule out.

        A stored tally keeps each row's lowest bound, so it rules out just what its samples would.
        Lower bounds, which only a negative threshold needs, are not kept in that way.
        """
        scorer = self._scorer.for_chunk(block)
        bounded = scorer.bounded(block)
        tally = self._tallies.load(block) if threshold >= 0 else empty_tally(len(bounded))
        work = tally[SAMPLE].sum(dtype=float)

        def left(rivals: Rivals) -> Rivals:
            rivals = self._above(rivals, threshold)
            if not self._is_sampled:
                return rivals
            return rivals[self._above_as_stored(rivals.candidates, threshold)]

        def after(step: Step, rivals: Rivals) -> Rivals:
            behind = np.flatnonzero(rivals.tally[SAMPLE] < np.float32(step.fraction * self._size))
            if len(behind) == 0:
                return rivals
            refined = self._ladder.refine(rivals[behind], step)
            rivals.tally[:, behind] = refined.tally
            tally[:, refined.candidates.rows - block.rows[0]] = refined.tally
            return self._above(rivals, threshold)

        # The first sample takes less time than the utilities, and serves later asks too.
        rivals = after(steps[0], left(Rivals(bounded, tally)))
        rivals = left(Rivals(scorer.exact(rivals.candidates), rivals.tally))
        for step in steps[1:]:
            rivals = after(step, rivals)
        if threshold >= 0 and tally[SAMPLE].sum(dtype=float) > work:
            self._tallies.store(block, tally)
        return self._highest_bounds(rivals)

    def _merge(self, left: Rivals, right: Rivals) -> Rivals:
        return self._highest_bounds(left.joined(right))

    def _highest_bounds(self, rivals: Rivals) -> Rivals:
        """The rivals with the highest bounds. One more than fit is kept, to bound all the rest."""
        return rivals[self._order(rivals, self._ladder.highest(rivals), self._most_rivals + 1)]

    def _finish(
        self, pool: Pool, champion: Candidates, rivals: Rivals, measured: Candidates
    ) -> Outcome:
        """Races the rivals on the samples too large to hold, reading the pool once for each."""
        ladder = self._ladder
        done = self._held
        dropped = ladder.highest(rivals[self._most_rivals :]).max(initial=-np.inf)
        rivals = rivals.without(measured)
        estimated = ladder.estimated(rivals)
        if done < 1 and (estimated.scores > self._threshold(champion)).any():
            promising = self._measured(pool, self._best(estimated, _FINALISTS))
            champion = self._best(champion.joined(promising), 1)
            rivals = rivals.without(promising)
        allowance = self._cap
        needed = 0.0
        while done < 1:
            rivals = self._above(rivals, self._threshold(champion))
            larger = next(fraction for fraction in ladder.fractions if fraction > done)
            fraction = 1.0 if len(rivals) <= _FINALISTS else larger
            work_per_row = (fraction - done) * self._size
            highest = ladder.highest(rivals)
            order = self._order(rivals, highest, len(rivals))
            capacity = int(np.clip(allowance / work_per_row, _FINALISTS, self._most_rivals))
            dropped = max(dropped, highest[order[capacity:]].max(initial=-np.inf))
            rivals = ladder.refine_from_pool(pool, rivals[order[:capacity]], done, fraction)
            done = fraction
            allowance -= len(rivals) * work_per_row
            needed += len(order) * work_per_row
        champion = self._best(champion.joined(ladder.estimated(rivals)), 1)
        if dropped <= self._threshold(champion):
            return Outcome(champion, self._settings.tolerance)
        return Outcome(champion, shortfall(champion.scores[0], dropped), needed / self._unit)

    def _measured(self, pool: Pool, candidates: Candidates) -> Candidates:
        """The candidates with their exact densities."""
        exact = self._ladder.refine_from_pool(pool, Rivals.of(candidates), 0, 1)
        return self._ladder.estimated(exact)

    def _above(self, rivals: Rivals, threshold: float) -> Rivals:
        """The rows whose upper bound is above the threshold."""
        return rivals[np.flatnonzero(self._ladder.highest(rivals) > threshold)]

    def _above_as_stored(self, candidates: Candidates, threshold: float) -> Ints:
        """The positions of the rows that their stored densities cannot rule out."""
        if not self._is_sampled:
            return np.arange(len(candidates))
        return np.flatnonzero(self._ladder.highest_as_stored(candidates) > threshold)

    def _order(self, rivals: Rivals, keys: Floats, count: int) -> Ints:
        return rivals.candidates.top(keys, count, self._salt)

    def _best(self, candidates: Candidates, count: int) -> Candidates:
        return candidates[candidates.top(candidates.scores, count, self._salt)]

    def _threshold(self, champion: Candidates) -> float:
        return threshold_above(float(champion.scores[0]), self._settings.tolerance)
