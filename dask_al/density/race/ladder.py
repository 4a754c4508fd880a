"""Nested random samples of a pool, each up to twice the last, for estimating densities.

Each row has a fixed uniform random number, and a sample holds the rows whose number is below some
fraction. So a task can find its chunk's part of a sample by itself, and the fraction 1 gives the
exact density. The small samples are held in memory and sent to the tasks. The larger ones are read
from the pool when needed.

The same samples serve every ask and so help to choose its labels. All bounds therefore hold for all
rows and samples at once.
"""

import math
import operator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.core.hashing import uniform
from dask_al.core.pool import Block, Pool
from dask_al.density.estimate import SAMPLE_ROWS
from dask_al.density.race.bounds import bernstein_upper, chernoff_lower, chernoff_upper
from dask_al.density.race.rivals import CEILING, SAMPLE, SQUARES, SUMS, Rivals
from dask_al.kernels.neighbourhoods import Neighbourhood
from dask_al.selection.candidates import Candidates

_FIRST_ROWS, _FINE_ROWS = 256, 8192
_HELD_ROWS, _HELD_BYTES = 2**17, 16 * 2**20  # limits on a sample that is held in memory
# The parts of the risk for the stored estimate, the nested samples, and a capped race's winner.
_STORED, _NESTED, _WINNER = 1 / 4, 1 / 4, 1 / 2


class Step(NamedTuple):
    """The features of the rows that grow the sample from the fraction `done` to `fraction`."""

    done: float
    fraction: float
    references: Floats


@dataclass(frozen=True)
class Ladder:
    """The nested samples of a pool of `size` rows, and the confidence bounds that they give."""

    size: int
    width: int
    neighbourhood: Neighbourhood
    confidence: float
    salt: int

    @cached_property
    def fractions(self) -> list[float]:
        """The fraction of the pool in each sample, in ascending order."""
        doublings = max(math.ceil(math.log2(self.size / _FIRST_ROWS)), 0)
        sizes = [_FIRST_ROWS * 2**step for step in range(doublings)]
        # A row is dropped sooner if the steps are small. But each that is not held reads the pool.
        between = (size * part // 4 for size in sizes if size >= _FINE_ROWS for part in (5, 6, 7))
        sizes += [size for size in between if size <= self._most_held and size < self.size]
        return [size / self.size for size in sorted(sizes)] + [1.0]

    @cached_property
    def held(self) -> float:
        """The fraction of the pool in the largest sample that is held in memory."""
        return max(own for own in self.fractions if round(own * self.size) <= self._most_held)

    def draws(self, rows: Ints) -> Floats:
        return uniform(self.salt, rows)

    def in_order(self, sample: Candidates) -> Candidates:
        """The held sample, in the order in which its rows are added."""
        return sample[np.argsort(self.draws(sample.rows))]

    def steps(self, sample: Candidates) -> list[Step]:
        """Splits the ordered sample into the rows that each step adds."""
        fractions = [0.0, *(fraction for fraction in self.fractions if fraction <= self.held)]
        edges = np.searchsorted(self.draws(sample.rows), fractions)
        parts = np.split(sample.features, edges[1:-1])
        return [Step(*pair, part) for pair, part in zip(pairwise(fractions), parts, strict=True)]

    def refine(self, rivals: Rivals, step: Step) -> Rivals:
        """The rivals, after the rows that `step` adds."""
        if len(rivals) == 0:
            return rivals
        sums = self.neighbourhood.power_sums(rivals.candidates.features, step.references, False)
        return self._added(rivals, self._of_others(rivals, sums, *step[:2]), step.fraction)

    def refine_from_pool(self, pool: Pool, rivals: Rivals, done: float, fraction: float) -> Rivals:
        """Like `refine`, for a sample that is not held. It reads the pool once."""
        if len(rivals) == 0:
            return rivals
        part = partial(self._chunk_sums, rivals.candidates.features, done, fraction)
        sums = pool.fold(part, operator.add, "Measuring density")
        return self._added(rivals, self._of_others(rivals, sums, done, fraction), fraction)

    def extrapolate(self, rivals: Rivals, done: float, fraction: float) -> Rivals:
        """The rivals as they would be if a larger sample confirmed their estimates."""
        sums = rivals.tally[[SUMS, SQUARES]].T * (fraction / done - 1)
        return self._added(rivals, sums, fraction)

    def estimated(self, rivals: Rivals) -> Candidates:
        """The candidates, with the densities that their samples give."""
        tally = rivals.tally.astype(np.float64)
        return self._with_density(rivals.candidates, tally[SUMS] / tally[SAMPLE])

    def highest(self, rivals: Rivals) -> Floats:
        """Upper bounds on the scores. A negative one is highest where its density is lowest."""
        candidates, tally = rivals.candidates, rivals.tally
        density = tally[CEILING].astype(np.float64)
        if len(negative := np.flatnonzero((candidates.utility < 0) & candidates.free)):
            sums, sample = tally[SUMS, negative].astype(np.float64), tally[SAMPLE, negative]
            is_exact = sample == np.float32(self.size)
            sums = np.where(is_exact, sums, chernoff_lower(sums, self._lower_risk))
            density[negative] = 1 / self.size + sums / np.maximum(sample, 1)
        return candidates.with_density(density).scores

    def highest_as_stored(self, candidates: Candidates) -> Floats:
        """Upper bounds on scores whose density was estimated from `SAMPLE_ROWS` random rows."""
        sums = SAMPLE_ROWS * np.maximum(candidates.density - 1 / self.size, 0)
        others = chernoff_upper(sums, _STORED * self._risk_of_a_row) / SAMPLE_ROWS
        density = np.where(candidates.utility < 0, 0, others) + 1 / self.size
        return candidates.with_density(np.minimum(density, 1)).scores

    def lowest(self, rivals: Rivals) -> Floats:
        """Lower bounds on the scores, from the held sample."""
        candidates, tally = rivals.candidates, rivals.tally.astype(np.float64)
        sums, risk = tally[SUMS], _WINNER * self._risk_of_a_row
        bound = np.where(
            candidates.utility < 0, chernoff_upper(sums, risk), chernoff_lower(sums, risk)
        )
        return self._with_density(candidates, bound / tally[SAMPLE]).scores

    @property
    def _risk_of_a_row(self) -> float:
        return (1 - self.confidence) / self.size

    @property
    def _upper_risk(self) -> float:
        """For one row's upper bounds, which hold for all the nested samples at once."""
        return _NESTED * self._risk_of_a_row / 2

    @property
    def _lower_risk(self) -> float:
        """For one row's lower bound from one sample."""
        return self._upper_risk / len(self.fractions)

    @property
    def _most_held(self) -> int:
        return max(min(_HELD_ROWS, _HELD_BYTES // (4 * self.width)), SAMPLE_ROWS)

    def _with_density(self, candidates: Candidates, others: Floats) -> Candidates:
        # A row's part in its own density is known.
        return candidates.with_density(np.minimum(1 / self.size + others, 1))

    def _is_added(self, rows: Ints, done: float, fraction: float) -> Mask:
        draws = self.draws(rows)
        return (draws >= done) & (draws < fraction)

    def _chunk_sums(self, features: Floats, done: float, fraction: float, block: Block) -> Floats:
        references = block.features
        if (done, fraction) != (0, 1):
            references = references[self._is_added(block.rows, done, fraction)]
        return self.neighbourhood.power_sums(features, references, order_free=True)

    def _of_others(self, rivals: Rivals, sums: Floats, done: float, fraction: float) -> Floats:
        own = self._is_added(rivals.candidates.rows, done, fraction)
        others: Floats = np.maximum(sums - own[:, None], 0)
        return others

    def _added(self, rivals: Rivals, sums: Floats, fraction: float) -> Rivals:
        tally = rivals.tally.copy()
        tally[SAMPLE] = fraction * self.size
        # float32 hides the last bits of a sum, which depend on the chunks.
        tally[SUMS] += sums[:, 0]
        tally[SQUARES] += sums[:, 1]
        others = tally[SUMS].astype(np.float64)
        if fraction < 1:
            others = bernstein_upper(others, tally[SQUARES].astype(np.float64), self._upper_risk)
        tally[CEILING] = np.minimum(tally[CEILING], 1 / self.size + others / tally[SAMPLE])
        return Rivals(rivals.candidates, tally)
