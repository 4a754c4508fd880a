"""Works a column's values back from its features, where a pool does not store them.

That is so for an array, for an embedding, and for all features of a pool of formats 1 to 3.
"""

import math
from collections.abc import Sequence

import numpy as np

from dask_al.columns.base import Column, ColumnValues
from dask_al.columns.categories import Category, HashedCategory
from dask_al.columns.numeric import Date, Numeric
from dask_al.core.arrays import Floats, Mask

_STEPS_IN_A_DAY = (1, 24, 24 * 60, 24 * 60 * 60)
_DIGITS = 9  # more than float32 holds
_FARTHEST_DIGITS = 30


def recovered(column: Column, own: Floats, is_appended: Mask) -> ColumnValues:
    """The values behind a column's `own` features.

    A category that is none of the levels is blank, and a hashed one gives a code for each value.
    """
    match column:
        case Numeric():
            return column.decode(np.where(_is_missing(column, own, is_appended), np.nan, own[:, 0]))
        case Category():
            levels = np.where(own.max(axis=1) > 0.5, own.argmax(axis=1), -1)
            return np.array([*column.levels, ""], object)[levels]
        case HashedCategory():
            codes, positions = np.unique(column.hashes_in(own), return_inverse=True)
            return np.array([f"#{code:016x}" for code in codes.tolist()], object)[positions]
    return own.astype(np.float64) * getattr(column, "scale", 1)


def as_recovered(column: Column, values: ColumnValues) -> ColumnValues:
    """What `recovered` gives for rows with these values, so that the two compare as equal."""
    if isinstance(column, Numeric):
        return column.decode(column.encode(values.astype(np.float64)))
    import pyarrow as pa

    features = column.encode(pa.array(values, pa.string()))
    return recovered(column, features, np.zeros(len(values), bool))


def roundest(column: Numeric, values: Floats) -> Floats:
    """For each recovered value, the roundest number that has the same feature."""
    feature, values = column.encode(values), values.copy()
    waiting = np.flatnonzero(~np.isnan(values))
    for step in _precisions(column):
        if isinstance(column, Date):
            rounded = np.round(values[waiting] * step) / step
        else:
            rounded = np.round(values[waiting], step)
        fits = column.encode(rounded) == feature[waiting]
        values[waiting[fits]] = rounded[fits] + 0.0  # adding zero turns -0 into 0
        waiting = waiting[~fits]
    return np.round(values * 86_400) / 86_400 if isinstance(column, Date) else values


def _precisions(column: Numeric) -> Sequence[int]:
    """From coarse to fine: the steps in a day of a date, or the decimals of a number."""
    if isinstance(column, Date):
        return _STEPS_IN_A_DAY
    coarsest = -math.floor(math.log10(column.scale))
    # A far value has no more digits than an ordinary one, so its rounding starts earlier.
    first = -_FARTHEST_DIGITS if column.tails == "log" else 0
    return range(coarsest + first, coarsest + _DIGITS)


def rounding(column: Numeric, values: Floats) -> Floats:
    """How far float32 may have moved each recovered value."""
    precision = 1e-5 if column.tails == "log" else 1e-6
    size: Floats = np.abs(values - column.centre) + column.scale
    return precision * size


def _is_missing(column: Numeric, own: Floats, is_appended: Mask) -> Mask:
    if column.gaps:
        return own[:, 1] > 0.5
    # An appended blank got the very mean. A real value hardly ever is that, unless the mean is
    # round, or the column was constant and so got the scale 1.
    fill = np.array([column.fill or 0], np.float32)
    mean = column.decode(fill)
    is_telling = column.scale != 1 and column.encode(np.round(mean, 1)) != fill
    is_filled: Mask = is_appended & (own[:, 0] == fill) & is_telling
    return is_filled
