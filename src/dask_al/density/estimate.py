"""Every row's density, from all rows of a small pool or from a sample of a large one."""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, uniform
from dask_al.core.pool import Block, Pool
from dask_al.core.problem import Neighbourhood
from dask_al.core.progress import duration, notes
from dask_al.core.settings import Settings

SAMPLE_ROWS = 2048
QUICK_WORK = 3e9  # `auto` is exact up to here
_LARGEST_EXACT_BYTES = 2 * 2**30


def pair_work(width: int) -> float:
    """The cost of one kernel value, in units of about a nanosecond on one core."""
    return (12 + width) / 28


def is_exact(size: int, width: int, settings: Settings) -> bool:
    return settings.density == "exact" or size**2 * pair_work(width) <= QUICK_WORK


def reference_rows(size: int, width: int, settings: Settings) -> Ints:
    """Sorted row numbers. The draws are independent, so a sorted pool does not bias them."""
    if is_exact(size, width, settings):
        return np.arange(size)
    draws = uniform(digest("references", settings.seed), np.arange(SAMPLE_ROWS))
    return np.sort((draws * size).astype(np.int64))


def density_key(neighbourhood: Neighbourhood, size: int, width: int, settings: Settings) -> int:
    """Names a stored density. Change the first part whenever the values would change."""
    sample = "exact" if is_exact(size, width, settings) else f"{SAMPLE_ROWS} by {settings.seed}"
    return digest("density 1", neighbourhood.key, sample)


def announce(pool: Pool, settings: Settings) -> None:
    """Say before it starts if the density will take long, and refuse past the limits."""
    exact = is_exact(pool.size, pool.width, settings)
    pairs = pool.size * (pool.size if exact else SAMPLE_ROWS)
    seconds = pairs * pair_work(pool.width) / 1e9 / pool.cores
    message = (
        f"The {'exact' if exact else 'estimated'} density of {pool.size:,} rows needs {pairs:.1e} "
        f"kernel values: about {duration(seconds)} on {pool.cores} cores."
    )
    quicker = "--density auto" if exact else "--density none"
    if exact and pool.size * pool.width * 4 > _LARGEST_EXACT_BYTES:
        raise InputError(f"{message} Its limit is 2 GiB of features. Use {quicker}.")
    if seconds > 3600 * settings.max_hours:
        raise InputError(
            f"{message} Use {quicker}, add workers, or allow it with "
            f"--set max_hours={int(seconds / 3600) + 1}."
        )
    if seconds > 10:
        notes.warning(message)


@dataclass(frozen=True, eq=False)
class Density:
    """A column of densities. A row's own 1/N is known, so only the other rows' share is sampled."""

    neighbourhood: Neighbourhood
    rows: Ints
    references: Floats
    pool_size: int

    def __call__(self, block: Block) -> Floats:
        own = np.bincount(block.positions_of(self.rows), minlength=len(block.rows))
        sums = self.neighbourhood.sums(block.features, self.references)
        others: Floats = np.maximum(sums - own, 0)
        return (1 / self.pool_size + others / len(self.rows)).astype(np.float32)
