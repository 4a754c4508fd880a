"""Ever larger random samples of a pool, and what each one says about a row's density.

Each row has a draw from (0, 1), and a sample is the rows whose draw lies below a share. So the
samples are nested, a task can find its part of one alone, and the share 1 gives the exact density.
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
from dask_al.density.bounds import highest_scores, lowest_scores
from dask_al.density.estimate import SAMPLE_ROWS
from dask_al.kernels.neighbourhoods import Neighbourhood
from dask_al.selection.candidates import Candidates

_FIRST_ROWS = 2048
_HELD_ROWS, _HELD_BYTES = 2**17, 16 * 2**20  # larger samples are read from the pool when needed


class Step(NamedTuple):
    """The rows that grow the sample from the share `done` to `share`."""

    done: float
    share: float
    references: Floats


@dataclass(frozen=True)
class Ladder:
    size: int
    width: int
    neighbourhood: Neighbourhood
    confidence: float
    salt: int

    @cached_property
    def shares(self) -> list[float]:
        doublings = max(math.ceil(math.log2(self.size / _FIRST_ROWS)), 0)
        return [_FIRST_ROWS * 2**step / self.size for step in range(doublings)] + [1.0]

    @cached_property
    def held(self) -> float:
        """The largest share that travels with the tasks."""
        most = max(min(_HELD_ROWS, _HELD_BYTES // (4 * self.width)), _FIRST_ROWS)
        return max(share for share in self.shares if round(share * self.size) <= most)

    def is_held(self, rows: Ints) -> Mask:
        return self._draws(rows) < self.held

    def sample(self, rated: Candidates) -> Candidates:
        """The held rows among these, in the order in which they join the sample."""
        draws = self._draws(rated.rows)
        return rated[np.argsort(draws)[: np.count_nonzero(draws < self.held)]]

    def steps(self, sample: Candidates) -> list[Step]:
        shares = [0.0, *(share for share in self.shares if share <= self.held)]
        edges = np.searchsorted(self._draws(sample.rows), shares)
        parts = np.split(sample.features, edges[1:-1])
        return [Step(*pair, part) for pair, part in zip(pairwise(shares), parts, strict=True)]

    def climb(self, rated: Candidates, step: Step) -> Candidates:
        """The rows with their densities from the next held sample."""
        if len(rated) == 0:
            return rated
        sums = self.neighbourhood.sums(rated.features, step.references)
        return self._updated(rated, sums, step.done, step.share)

    def climb_in(self, pool: Pool, rated: Candidates, done: float, share: float) -> Candidates:
        """The same for any share, by reading the pool once."""
        if len(rated) == 0:
            return rated
        part = partial(self._chunk_sums, rated.features, done, share)
        return self._updated(rated, pool.fold(part, operator.add, "Measuring density"), done, share)

    def highest(self, rated: Candidates, share: float) -> Floats:
        """Upper bounds on scores with densities from `share`, or for 0 from the stored estimate.

        Half the risk goes to the stored sample. It also chose the earlier labels, so its bounds
        must hold for all rows. Ours are fresh, so they need hold only for the one best row.
        """
        if share == 0:
            return highest_scores(rated, SAMPLE_ROWS, self.size, self._risk / (2 * self.size))
        if share == 1:
            return rated.scores
        return highest_scores(rated, share * self.size, self.size, self._risk / len(self.shares))

    def lowest(self, rated: Candidates) -> Floats:
        """Lower bounds from the held sample, for all rows at once, in place of `highest`'s half."""
        return lowest_scores(rated, self.held * self.size, self.size, self._risk / self.size)

    @property
    def _risk(self) -> float:
        return (1 - self.confidence) / 2

    def _draws(self, rows: Ints) -> Floats:
        return uniform(self.salt, rows)

    def _joins(self, rows: Ints, done: float, share: float) -> Mask:
        draws = self._draws(rows)
        return (draws >= done) & (draws < share)

    def _chunk_sums(self, features: Floats, done: float, share: float, block: Block) -> Floats:
        references = block.features
        if (done, share) != (0, 1):
            references = references[self._joins(block.rows, done, share)]
        return self.neighbourhood.order_free_sums(features, references)

    def _updated(self, rated: Candidates, sums: Floats, done: float, share: float) -> Candidates:
        own = 1 / self.size
        others = np.maximum(sums - self._joins(rated.rows, done, share), 0) / self.size
        density = own + ((rated.density - own) * done + others) / share
        # Rounding hides the last bits of a sum, which depend on the chunks.
        return rated.with_density(density.astype(np.float32).astype(np.float64))
