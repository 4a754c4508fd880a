"""Nested random samples of a pool, each twice as large as the last, for estimating densities.

Each row has a fixed uniform random number, and a sample holds the rows whose number is below some
fraction. So a task can find its chunk's part of a sample by itself, and the fraction 1 gives the
exact density. The small samples are held in memory and sent to the tasks. The larger ones are read
from the pool when needed.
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
_HELD_ROWS, _HELD_BYTES = 2**17, 16 * 2**20  # limits on a sample that is held in memory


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
        return [_FIRST_ROWS * 2**step / self.size for step in range(doublings)] + [1.0]

    @cached_property
    def held(self) -> float:
        """The fraction of the pool in the largest sample that is held in memory."""
        most = max(min(_HELD_ROWS, _HELD_BYTES // (4 * self.width)), _FIRST_ROWS)
        return max(fraction for fraction in self.fractions if round(fraction * self.size) <= most)

    def is_held(self, rows: Ints) -> Mask:
        return self._draws(rows) < self.held

    def sample(self, candidates: Candidates) -> Candidates:
        """Those candidates that are in the held sample, in the order in which they are added."""
        draws = self._draws(candidates.rows)
        return candidates[np.argsort(draws)[: np.count_nonzero(draws < self.held)]]

    def steps(self, sample: Candidates) -> list[Step]:
        """Splits the held sample into the rows that each doubling adds."""
        fractions = [0.0, *(fraction for fraction in self.fractions if fraction <= self.held)]
        edges = np.searchsorted(self._draws(sample.rows), fractions)
        parts = np.split(sample.features, edges[1:-1])
        return [Step(*pair, part) for pair, part in zip(pairwise(fractions), parts, strict=True)]

    def refine(self, candidates: Candidates, step: Step) -> Candidates:
        """The candidates, with their densities updated by the rows that `step` adds."""
        if len(candidates) == 0:
            return candidates
        sums = self.neighbourhood.sums(candidates.features, step.references)
        return self._updated(candidates, sums, step.done, step.fraction)

    def refine_from_pool(
        self, pool: Pool, candidates: Candidates, done: float, fraction: float
    ) -> Candidates:
        """Like `refine`, for a sample that is not held. It reads the pool once."""
        if len(candidates) == 0:
            return candidates
        part = partial(self._chunk_sums, candidates.features, done, fraction)
        return self._updated(
            candidates, pool.fold(part, operator.add, "Measuring density"), done, fraction
        )

    def highest(self, candidates: Candidates, fraction: float) -> Floats:
        """Upper bounds on scores whose densities come from the sample `fraction`.

        The fraction 0 stands for the stored estimate, which gets half of the risk. That estimate
        also chose the earlier labels, so its bounds must hold for all rows at once. The nested
        samples are newly drawn, so theirs need hold only for the one best row.
        """
        if fraction == 0:
            return highest_scores(candidates, SAMPLE_ROWS, self.size, self._risk / (2 * self.size))
        if fraction == 1:
            return candidates.scores
        return highest_scores(
            candidates, fraction * self.size, self.size, self._risk / len(self.fractions)
        )

    def lowest(self, candidates: Candidates) -> Floats:
        """Lower bounds from the held sample, which hold for all rows at once.

        They use the half of the risk that `highest` would otherwise spend on the nested samples.
        """
        return lowest_scores(candidates, self.held * self.size, self.size, self._risk / self.size)

    @property
    def _risk(self) -> float:
        return (1 - self.confidence) / 2

    def _draws(self, rows: Ints) -> Floats:
        return uniform(self.salt, rows)

    def _is_added(self, rows: Ints, done: float, fraction: float) -> Mask:
        draws = self._draws(rows)
        return (draws >= done) & (draws < fraction)

    def _chunk_sums(self, features: Floats, done: float, fraction: float, block: Block) -> Floats:
        references = block.features
        if (done, fraction) != (0, 1):
            references = references[self._is_added(block.rows, done, fraction)]
        return self.neighbourhood.order_free_sums(features, references)

    def _updated(
        self, candidates: Candidates, sums: Floats, done: float, fraction: float
    ) -> Candidates:
        own = 1 / self.size
        others = np.maximum(sums - self._is_added(candidates.rows, done, fraction), 0) / self.size
        density = own + ((candidates.density - own) * done + others) / fraction
        # Rounding hides the last bits of a sum, which depend on the chunks.
        return candidates.with_density(density.astype(np.float32).astype(np.float64))
