"""Every row's density, from all rows of a small pool, or else from a sample."""

import math
from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import NO_ROWS, Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, uniform
from dask_al.core.pool import Block, Pool, RowFunction
from dask_al.core.settings import Settings
from dask_al.core.work import announce, pair_work
from dask_al.density import mixture
from dask_al.kernels.neighbourhoods import Neighbourhood

SAMPLE_ROWS = 2048
QUICK_WORK = 3e9  # up to this much `pair_work`, density="auto" is exact
_MOST_SAMPLED_WORK = 1e9  # and up to this much, it comes from a random sample and not a mixture
_MIXTURE_ROWS, _MIXTURE_VALUES = 4096, 2**21  # of the sample on which a mixture is fitted
_LARGEST_EXACT_BYTES = 2 * 2**30


def is_exact(size: int, width: int, settings: Settings) -> bool:
    return settings.density == "exact" or size**2 * pair_work(width) <= QUICK_WORK


def reference_rows(size: int, width: int, settings: Settings) -> Ints:
    """The sorted row numbers that the density is computed from: all, or a random sample."""
    if is_exact(size, width, settings):
        return np.arange(size)
    return _random_rows(size, SAMPLE_ROWS, settings)


def mixture_rows(size: int, width: int, settings: Settings) -> Ints:
    """The rows that a mixture is fitted on, which include the references. None on a small pool."""
    is_large = size * SAMPLE_ROWS * pair_work(width) > _MOST_SAMPLED_WORK
    if not is_large or is_exact(size, width, settings) or settings.neighbourhood != "gaussian":
        return NO_ROWS
    count = np.clip(_MIXTURE_VALUES // width, SAMPLE_ROWS, _MIXTURE_ROWS)
    return np.unique(_random_rows(size, int(count), settings))


def _random_rows(size: int, count: int, settings: Settings) -> Ints:
    draws = uniform(digest("references", settings.seed), np.arange(count))
    return np.sort((draws * size).astype(np.int64))


def later_reference_rows(measured: int, size: int, width: int, settings: Settings) -> Ints:
    """The references among rows that were appended to the `measured` ones, at the same rate."""
    if is_exact(measured, width, settings):
        return np.arange(measured, size)
    step = measured / SAMPLE_ROWS
    strata = np.arange(math.ceil((size - measured) / step))
    draws = uniform(digest("later references", settings.seed), strata)
    rows = measured + ((strata + draws) * step).astype(np.int64)
    return rows[rows < size]


def density_key(neighbourhood: Neighbourhood, size: int, width: int, settings: Settings) -> int:
    """The key of a stored density. Change its number whenever the computed values change."""
    sample = "exact" if is_exact(size, width, settings) else f"{SAMPLE_ROWS} by {settings.seed}"
    kind = "mixture 1" if len(mixture_rows(size, width, settings)) else "density 1"
    return digest(kind, neighbourhood.key, sample)


def announce_density(pool: Pool, settings: Settings) -> None:
    """Says how long the density will take if that is long, and raises if it is too long."""
    if not is_exact(pool.measured_rows, pool.width, settings):
        task = f"Estimating the density of {pool.size:,} rows"
        is_mixture = len(mixture_rows(pool.measured_rows, pool.width, settings))
        each = mixture.CENTRES if is_mixture else SAMPLE_ROWS
        announce(task, pool.size * each, pool, settings, "Use --density none")
        return
    task = f"The exact density of {pool.size:,} rows"
    announce(task, pool.size**2, pool, settings, "Use --density auto")
    if pool.size * pool.width * 4 > _LARGEST_EXACT_BYTES:
        raise InputError(f"{task} is limited to 2 GiB of features. Use --density auto.")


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
