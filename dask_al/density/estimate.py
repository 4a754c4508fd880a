"""Every row's density, from all rows of a small pool, or else from a sample."""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from dask_al.core.arrays import NO_ROWS, Floats, Ints
from dask_al.core.cache import Cache
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, uniform
from dask_al.core.pool import Block, Pool, RowFunction
from dask_al.core.settings import Settings
from dask_al.core.work import announce, pair_work
from dask_al.density.mixture import CENTRES, mixture_for
from dask_al.kernels.neighbourhoods import Gaussian, Neighbourhood

SAMPLE_ROWS = 2048
QUICK_WORK = 3e9  # up to this much `pair_work`, density="auto" is exact
_MOST_SAMPLED_WORK = 1e9  # and up to this much, it comes from a random sample and not a mixture
_MIXTURE_ROWS, _MIXTURE_VALUES = 4096, 2**21  # of the sample on which a mixture is fitted
_LARGEST_EXACT_BYTES = 2 * 2**30


def is_exact(size: int, width: int, settings: Settings) -> bool:
    return settings.density == "exact" or size**2 * pair_work(width) <= QUICK_WORK


@dataclass(frozen=True, eq=False)
class DensityPlan:
    """How a pool's density is computed, and from which rows.

    Stored densities are those of the first `measured` rows. Later ones were appended since.
    """

    size: int
    measured: int
    width: int
    settings: Settings

    @cached_property
    def is_exact(self) -> bool:
        return is_exact(self.measured, self.width, self.settings)

    @property
    def rows_needed(self) -> Ints:
        return np.concatenate([self._references, self._later_references, self.mixture_rows])

    @cached_property
    def mixture_rows(self) -> Ints:
        """The rows that a mixture is fitted on. A small pool has none."""
        is_small = self.measured * SAMPLE_ROWS * pair_work(self.width) <= _MOST_SAMPLED_WORK
        if is_small or self.is_exact or self.settings.neighbourhood != "gaussian":
            return NO_ROWS
        count = np.clip(_MIXTURE_VALUES // self.width, SAMPLE_ROWS, _MIXTURE_ROWS)
        return np.unique(self._random_rows(int(count)))

    def key(self, near: Neighbourhood) -> str:
        """The key of a stored density. Change its number whenever the computed values change."""
        sample = "exact" if self.is_exact else f"{SAMPLE_ROWS} by {self.settings.seed}"
        kind = "mixture 1" if len(self.mixture_rows) else "density 1"
        return f"{digest(kind, near.key, sample):016x}"

    def announce(self, pool: Pool) -> None:
        """Says how long the density will take if that is long, and raises if it is too long."""
        if not self.is_exact:
            task = f"Estimating the density of {self.size:,} rows"
            each = CENTRES if len(self.mixture_rows) else SAMPLE_ROWS
            announce(task, self.size * each, pool, self.settings, "Use --density none")
            return
        task = f"The exact density of {self.size:,} rows"
        announce(task, self.size**2, pool, self.settings, "Use --density auto")
        if self.size * self.width * 4 > _LARGEST_EXACT_BYTES:
            raise InputError(f"{task} is limited to 2 GiB of features. Use --density auto.")

    def function(self, known: Block, near: Neighbourhood, cache: Cache) -> tuple[RowFunction, bool]:
        """The density, and whether it comes from the reference rows and not from a mixture."""
        rows, later, key, mixture = self._references, self._later_references, self.key(near), None
        if len(self.mixture_rows) and isinstance(near, Gaussian):
            sample = known.features_of(self.mixture_rows)
            mixture = mixture_for(near, sample, self.measured, cache, key)
        compute = mixture or Density(near, rows, known.features_of(rows), self.measured)
        density: RowFunction = partial(_cached, cache, key, compute)
        if self.size > self.measured:
            share, features = self.measured / self.size, known.features_of(later)
            density = GrownDensity(density, len(rows), share, near, later, features)
        return density, mixture is None

    @cached_property
    def _references(self) -> Ints:
        return np.arange(self.measured) if self.is_exact else self._random_rows(SAMPLE_ROWS)

    @cached_property
    def _later_references(self) -> Ints:
        """The references among the appended rows, which are sampled at the same rate."""
        if self.is_exact:
            return np.arange(self.measured, self.size)
        step = self.measured / SAMPLE_ROWS
        strata = np.arange(math.ceil((self.size - self.measured) / step))
        draws = uniform(digest("later references", self.settings.seed), strata)
        rows = self.measured + ((strata + draws) * step).astype(np.int64)
        return rows[rows < self.size]

    def _random_rows(self, count: int) -> Ints:
        draws = uniform(digest("references", self.settings.seed), np.arange(count))
        return np.sort((draws * self.measured).astype(np.int64))


@dataclass(frozen=True, eq=False)
class Density:
    """The kernel density estimate of a block's rows, from the reference rows `rows`.

    A row's contribution to its own density is known to be 1/N, so only the rest is estimated.
    """

    neighbourhood: Neighbourhood
    rows: Ints
    references: Floats
    pool_size: int

    def __call__(self, block: Block) -> Floats:
        others = _sums_of_others(self.neighbourhood, self.rows, self.references, block)
        return (1 / self.pool_size + others / len(self.rows)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class GrownDensity:
    """The density in a pool that has grown: that of the measured rows, plus the later rows' part.

    The estimate stays unbiased, so the bounds of the race hold for it too.
    """

    measured: RowFunction
    measured_references: int
    measured_share: float  # of the pool's rows
    neighbourhood: Neighbourhood
    rows: Ints
    references: Floats

    def __call__(self, block: Block) -> Floats:
        density = self.measured(block).astype(np.float64)
        if len(self.rows):
            later = _sums_of_others(self.neighbourhood, self.rows, self.references, block)
            density += later / self.measured_references
        return (self.measured_share * density).astype(np.float32)


def _sums_of_others(near: Neighbourhood, rows: Ints, references: Floats, block: Block) -> Floats:
    own = np.bincount(block.positions_of(rows), minlength=len(block.rows))
    others: Floats = np.maximum(near.sums(block.features, references) - own, 0)
    return others


def _cached(cache: Cache, key: str, compute: RowFunction, block: Block) -> Floats:
    if block.rows[-1] - block.rows[0] >= len(block.rows):  # scattered rows, which are no chunk
        return compute(block)
    name = f"{key}/{block.rows[0]}"
    body = cache.load(name)
    if body is not None and len(body) == 4 * len(block.rows):
        return body.view("<f4")
    values = compute(block).astype("<f4", copy=False)
    cache.store(name, values.view(np.uint8))
    return values
