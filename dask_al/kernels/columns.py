"""An ingest's passes over a matrix: measuring its columns, and scaling them. NaN means missing."""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.moments import LARGEST_VALUE, Moments
from dask_al.kernels.jit import frozen, kernel


def measured(values: Floats) -> tuple[Moments, Ints]:
    """The moments of each column's values that are present, and how many those are."""
    counts, origins, sums, squares, low, high = _sums(frozen(values, values.dtype))
    above = sums / np.maximum(counts, 1)
    variance = np.maximum(squares / np.maximum(counts, 1) - above**2, 0)
    return Moments(len(values), origins + above, variance, low, high), counts.astype(np.int64)


def scaled(values: Floats, centres: Floats, scales: Floats, fills: Floats) -> tuple[Floats, bool]:
    """The float32 matrix, and whether it stays within the limit. `fills` replace missing values."""
    centres, scales, fills = (frozen(part, np.float64) for part in (centres, scales, fills))
    out = np.empty(values.shape, np.float32)
    return out, _scale(frozen(values, values.dtype), centres, scales, fills, out) == 0


@kernel
def _sums(values: Floats) -> Floats:
    size, width = values.shape
    found = np.zeros((6, width))
    counts, origins, sums, squares = found[0], found[1], found[2], found[3]
    low, high = found[4], found[5]
    low[:], high[:] = np.inf, -np.inf
    # Measured from one of its own values, a column loses few digits, and a constant one none.
    for column in range(width):
        for row in range(size):
            if not np.isnan(values[row, column]):
                origins[column] = values[row, column]
                break
    for row in range(size):
        own = values[row]
        for column in range(width):
            value = np.float64(own[column])
            above = 0.0 if np.isnan(value) else value - origins[column]
            counts[column] += 0.0 if np.isnan(value) else 1.0
            sums[column] += above
            squares[column] += above * above
        for column in range(width):
            value = np.float64(own[column])
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
    return found


@kernel
def _scale(values: Floats, centres: Floats, scales: Floats, fills: Floats, out: Floats) -> int:
    """Returns the number of results beyond the limit."""
    beyond = 0
    for row in range(len(values)):
        own, target = values[row], out[row]
        for column in range(len(own)):
            value, fill = (own[column] - centres[column]) / scales[column], fills[column]
            target[column] = fill if np.isnan(value) else value
            beyond += abs(value) > LARGEST_VALUE
    return beyond
