"""Column statistics that can be gathered chunk by chunk."""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError

LARGEST_VALUE = 1e30
MOST_FEATURES = 16_384
STATISTICS = ("mean", "variance", "low", "high")
SCALINGS = ["standard", "minmax", "none"]


@dataclass(frozen=True, eq=False)
class Moments:
    """The number of rows, and each column's mean, variance, minimum and maximum."""

    count: int
    mean: Floats
    variance: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, values: Floats) -> "Moments":
        # NumPy reduces narrow rows slowly, so their columns are first laid out one by one.
        columns = np.asfortranarray(values) if values.shape[1] <= 16 else values
        low, high = columns.min(axis=0).astype(np.float64), columns.max(axis=0).astype(np.float64)
        # Measuring from the lowest value keeps a constant column's variance exactly zero.
        above = values - low
        mean = above.mean(axis=0)
        above -= mean
        variance = np.einsum("ij,ij->j", above, above) / len(values)
        return cls(len(values), low + mean, variance, low, high)

    def merged(self, other: "Moments") -> "Moments":
        return self.merged_by_column(self.count, other, other.count)

    def merged_by_column(self, own: int | Ints, other: "Moments", others: int | Ints) -> "Moments":
        """Merge with other moments, given the two sides' counts of values for each column."""
        count = self.count + other.count
        share = others / np.maximum(own + others, 1)
        gap = other.mean - self.mean
        variance = (1 - share) * (self.variance + share * gap**2) + share * other.variance
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Moments(count, self.mean + share * gap, variance, low, high)

    @property
    def spread(self) -> Floats:
        """The standard deviation, rounded to float32 to hide the effect of the merge order."""
        return np.sqrt(self.variance).astype(np.float32).astype(np.float64)

    def centre(self, coarseness: float) -> Floats:
        """The mean, rounded to a multiple of `coarseness` standard deviations."""
        step = np.where(self.spread > 0, self.spread, 1.0) * coarseness
        # Not 0.5: symmetric data would often sit exactly where rounding flips.
        return np.floor(self.mean / step + 0.4871) * step

    def scaling(self, name: str) -> tuple[Floats, Floats]:
        """What to subtract from each column, and what to divide it by."""
        centre, unit = {
            "standard": (self.mean, np.sqrt(self.variance)),
            "minmax": (self.low, self.high - self.low),
            # This shifts only columns far from zero, for precision. Distances do not change.
            "none": (self.centre(coarseness=64), np.ones(len(self.mean))),
        }[name]
        return centre, np.where(unit > 0, unit, 1.0)


NO_MOMENTS = Moments(0, np.zeros(1), np.zeros(1), np.full(1, np.inf), np.full(1, -np.inf))


def first_unusable(values: Floats) -> tuple[int, ...] | None:
    """The position of the first value that is NaN, infinite or too large to square."""
    if values.size == 0 or -LARGEST_VALUE <= values.min() <= values.max() <= LARGEST_VALUE:
        return None
    return tuple(int(index) for index in np.argwhere(~(np.abs(values) <= LARGEST_VALUE))[0])


def require_width(width: int) -> None:
    if not 1 <= width <= MOST_FEATURES:
        raise InputError(f"A pool needs from 1 to {MOST_FEATURES:,} features, not {width:,}.")
