"""Finds the columns in which new rows lie far from a pool's, by the moments of their features.

Every limit grows as the new rows get fewer, so that chance alone raises no warning.
"""

import math

import numpy as np

from dask_al.core.moments import STATISTICS, Moments
from dask_al.core.progress import notes
from dask_al.features.schema import Category, Column, Numeric, Schema

_SHARE = 0.25  # of the rows, by which a share may differ
_SHIFT = 1.0  # of a number's mean, in the pool's standard deviations
_BLOCK_SHIFT = 0.5  # of the mean of a block of features, likewise
_SPREAD = 5.0  # a factor on a number's standard deviation
_BLOCK_SPREAD = 0.7  # the least part of its standard deviation that a block must keep
_FEWEST_FOR_SPREAD, _ENOUGH_FOR_SPREAD = 20, 1000
_MOST_LISTED = 20


def warn_of_drift(schema: Schema, pool: Moments, new: Moments, missing: dict[str, float]) -> None:
    """`missing` is the share of missing values in each numeric column of the new rows."""
    found = []
    for column in schema.columns:
        own = schema.slices[column.name]
        if how := _drift(column, _part(pool, own), _part(new, own), missing.get(column.name, 0)):
            found.append(f"\n- The column {column.name!r} {how}.")
    if found:
        more = f"\n- And {len(found) - _MOST_LISTED:,} more." if found[_MOST_LISTED:] else ""
        notes.warning(
            "The new rows have drifted far from the pool's, so their predictions may be poor:"
            f"{''.join(found[:_MOST_LISTED])}{more}"
        )


def _part(moments: Moments, features: slice) -> Moments:
    return Moments(moments.count, *(getattr(moments, name)[features] for name in STATISTICS))


def _drift(column: Column, pool: Moments, new: Moments, missing: float) -> str | None:
    if isinstance(column, Category):
        return _of_category(column, pool, new)
    if not isinstance(column, Numeric):
        return _of_block(pool, new)
    usual = pool.mean[1] if column.gaps else 0.0
    if missing - usual > _SHARE + math.sqrt(2 / new.count) or (
        missing == 1 and usual**new.count < 1e-6
    ):
        return f"is blank in {_percent(missing)} of them, against {_percent(usual)} in the pool"
    return _of_number(column, pool, new)


def _of_number(column: Numeric, pool: Moments, new: Moments) -> str | None:
    spread, new_spread = pool.spread[0], new.spread[0]
    if abs(new.mean[0] - pool.mean[0]) > spread * (_SHIFT + 4 / math.sqrt(new.count)) + 1e-6:
        is_within = pool.low[0] <= new.low[0] and new.high[0] <= pool.high[0]
        if new.count >= _FEWEST_FOR_SPREAD or not is_within:  # or it is one row from a long tail
            now, usual = (_value(column, moments.mean[0]) for moments in (new, pool))
            return f"has the mean {now}, against {usual} in the pool"
    if spread == 0 or new.count < _FEWEST_FOR_SPREAD:
        return None
    # A few far values may carry all the variance, and few rows need not hold any of those.
    needed = min(5 * ((pool.high[0] - pool.low[0]) / spread) ** 2, _ENOUGH_FOR_SPREAD)
    # By Cantelli's inequality, the farther a spot is from the mean, the fewer rows can lie on it.
    surprise = new.count * math.log1p(((new.mean[0] - pool.mean[0]) / spread) ** 2)
    is_narrow = new_spread < spread / _SPREAD**2 and (new.count >= needed or surprise > 14)
    is_wide = new_spread > _SPREAD * spread and (
        new.high[0] > pool.high[0] or new.low[0] < pool.low[0]
    )
    if is_narrow or is_wide:
        now, usual = (f"{value * column.scale:.4g}" for value in (new_spread, spread))
        return f"has the standard deviation {now}, against {usual} in the pool"
    return None


def _of_category(column: Category, pool: Moments, new: Moments) -> str | None:
    now, usual = (np.append(m.mean, max(1 - m.mean.sum(), 0)) for m in (new, pool))
    chance = np.sqrt(usual / new.count).sum() + math.sqrt(1 / new.count)
    if np.abs(now - usual).sum() / 2 <= _SHARE + chance:
        return None
    most = int((now - usual).argmax())
    names = [repr(level) if level else "blank" for level in column.levels]
    name = [*names, "blank or a value that the pool lacks"][most]
    return (
        f"is {name} in {_percent(now[most])} of them, against {_percent(usual[most])} in the pool"
    )


def _of_block(pool: Moments, new: Moments) -> str | None:
    """A hashed category, an embedding or a text."""
    variance = pool.variance.sum()
    # Where one value fills most of a column, few rows need not hold any other.
    needed = _FEWEST_FOR_SPREAD * max(((pool.high - pool.low) ** 2).max() / (variance or 1), 2)
    if (
        new.count >= min(needed, _ENOUGH_FOR_SPREAD)
        and new.variance.sum() < _BLOCK_SPREAD**2 * variance
    ):
        return "varies much less than in the pool, so it may be blank or repeat one value"
    distance = math.sqrt(((new.mean - pool.mean) ** 2).sum())
    if distance > math.sqrt(variance) * (_BLOCK_SHIFT + 3 / math.sqrt(new.count)) + 1e-6:
        return "has other values than in the pool"
    return None


def _value(column: Numeric, feature: float) -> str:
    value = feature * column.scale + column.centre
    return str(np.datetime64(round(value), "D")) if column.kind == "date" else f"{value:.4g}"


def _percent(share: float) -> str:
    return f"{100 * share:.0f} %"
