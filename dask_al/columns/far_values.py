"""Columns in which a few far values, such as 999999999 for "unknown", would flatten the rest.

Such a column is scaled by its ordinary values, and gets logarithmic tails that draw the far ones
in. Its feature still rises with its value.
"""

import numpy as np

from dask_al.core.arrays import Floats

_FLATTENING = 64  # a standard deviation of so many typical distances hides the ordinary values
_UNIT = 1.5  # typical distances, which for a normal column is its standard deviation
_MIDDLE = 4.0  # features up to this size stay as they are
_STEEPNESS = 8.0  # with this, a billion becomes about 7


def ordinary_scaling(sample: Floats, spread: float) -> tuple[float, float] | None:
    """The centre and the scale of a column, if it has far values.

    `spread` is its standard deviation in all rows. The far values may be many rows if they are few
    different ones, or the reverse, so both kinds of median are tried.
    """
    present = np.sort(sample[np.isfinite(sample)]).astype(np.float64)
    if len(present) == 0 or present[0] == present[-1]:
        return None
    typical, centre = min(map(_typical_distance, (present, np.unique(present))))
    return (centre, _UNIT * typical) if spread > _FLATTENING * typical else None


def _typical_distance(ordered: Floats) -> tuple[float, float]:
    """The median distance of the other values from the median, and that median."""
    centre = ordered[(len(ordered) - 1) // 2]
    distances = np.sort(np.abs(ordered[ordered != centre] - centre))
    return float(distances[(len(distances) - 1) // 2]), float(centre)


def with_log_tails(values: Floats, centre: float | Floats, scale: float | Floats) -> Floats:
    """The features of some values."""
    scaled = (values.astype(np.float64) - centre) / scale
    middle = np.clip(scaled, -_MIDDLE, _MIDDLE)
    tails: Floats = np.log1p(_STEEPNESS * np.abs(scaled - middle)) / _STEEPNESS
    return middle + np.sign(scaled) * tails


def with_linear_tails(features: Floats) -> Floats:
    """The inverse of `with_log_tails`, but for its centre and scale."""
    middle = np.clip(features, -_MIDDLE, _MIDDLE)
    tails: Floats = np.expm1(_STEEPNESS * np.abs(features - middle)) / _STEEPNESS
    return middle + np.sign(features) * tails
