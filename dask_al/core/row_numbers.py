"""Two more features that carry a row's number, by which a pipeline's rows are looked up.

A strategy passes only features to its model, and may copy, pick and stack them on the way. These
two are so small that they change no distance, and the kernels leave them out.
"""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.moments import Moments

WIDTH = 2
NEGLIGIBLE = 2.0**-85  # more than either feature can be
_BASE, _UNIT = 2**22, 2.0**-108  # float32 holds each digit exactly


def as_features(rows: Ints) -> Floats:
    digits: Ints = np.column_stack(np.divmod(rows, _BASE))
    return (digits * _UNIT).astype(np.float32)


def appended(rows: Ints, features: Floats) -> Floats:
    return np.hstack([features, as_features(rows)])


def in_features(features: Floats) -> Ints:
    """The numbers of rows that have them."""
    if (np.abs(own := features[:, -WIDTH:]) > NEGLIGIBLE).any():
        raise InputError("it reads rows from the table, so it cannot take rows that are made up")
    digits = np.round(own.astype(np.float64) / _UNIT).astype(np.int64)
    return digits[:, 0] * _BASE + digits[:, 1]


def widened(moments: Moments) -> Moments:
    """The moments with the two features, which count as constant."""
    zeros = np.zeros(WIDTH)
    mean, variance, low = (
        np.append(v, zeros) for v in (moments.mean, moments.variance, moments.low)
    )
    return Moments(
        moments.count, mean, variance, low, np.append(moments.high, zeros + _BASE * _UNIT)
    )


def are_among(moments: Moments) -> bool:
    highest = moments.high[-WIDTH:] / _UNIT
    are_digits = (highest % 1 == 0) & (highest <= _BASE) & (moments.low[-WIDTH:] == 0)
    return len(moments.high) > WIDTH and bool(are_digits.all() and highest.any())
