"""A power transform that draws in the tails of each column, and leaves its middle as it is."""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.moments import Moments
from dask_al.kernels.jit import frozen, kernel

_MIDDLE = 4  # the half-width of the middle, in typical distances from the median
_LARGEST = 1e18  # its square fits in float32


@dataclass(frozen=True, eq=False)
class PowerTransform:
    """x ↦ offset + gain z / (1 + z²)^⅜, where z = factor (x - median). Tails grow as z^¼."""

    median: Floats
    factor: Floats
    gain: Floats
    offset: Floats

    @classmethod
    def fitted(cls, sample: Floats, moments: Moments) -> "PowerTransform":
        """The transform under which each column keeps the pool's mean and spread."""
        columns, span = np.ascontiguousarray(sample.T, np.float64), moments.high - moments.low
        median = np.median(columns, axis=1)
        has_tails = np.array([len(np.unique(column)) > 2 for column in columns])  # not an indicator
        # With a middle this wide, the transform leaves a column as it is.
        middles = 2**13 * np.where(span > 0, span, 1)
        for k in np.flatnonzero(has_tails):
            distances = np.abs(columns[k] - median[k])
            middles[k] = _MIDDLE * np.median(distances[distances > 0])
        del columns  # of a wide pool, it is large
        bare = cls(median, 1 / middles, np.ones_like(median), np.zeros_like(median))(sample)
        gain = np.divide(moments.spread, bare.std(axis=0), out=middles.copy(), where=has_tails)
        offset = np.where(has_tails, moments.centre(2**-20) - gain * bare.mean(axis=0), median)
        return cls(median, 1 / middles, gain, offset)

    def __call__(self, rows: Floats) -> Floats:
        rows = frozen(rows, np.float64 if rows.dtype == np.float64 else np.float32)
        out = np.empty(rows.shape)  # float64, so that the rows' type does not change the result
        columns = frozen([self.median, self.factor, self.gain, self.offset], np.float64)
        _transform(rows, columns[0], columns[1], columns[2], columns[3], out)
        return out


@kernel
def _transform(
    rows: Floats, median: Floats, factor: Floats, gain: Floats, offset: Floats, out: Floats
) -> None:
    # Square roots, unlike powers and logarithms, round the same in every lane of every machine.
    for i in range(rows.shape[0]):
        for k in range(rows.shape[1]):
            z = np.float32(min(max((rows[i, k] - median[k]) * factor[k], -_LARGEST), _LARGEST))
            fourth_root = np.sqrt(np.sqrt(np.float32(1) + z * z))
            out[i, k] = offset[k] + gain[k] * (z / (fourth_root * np.sqrt(fourth_root)))
