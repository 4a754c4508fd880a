"""Says how new rows lie far from a pool's in one column, by the moments of its features.

Every limit grows as the new rows get fewer, so that chance alone raises no warning.
"""

import math
from typing import Protocol

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.moments import Moments

_SHARE = 0.25  # of the rows, by which a share may differ
_SHIFT = 1.0  # of a number's mean, in the pool's standard deviations
_BLOCK_SHIFT = 0.5  # of the mean of a block of features, likewise
_SPREAD = 5.0  # a factor on a number's standard deviation
_BLOCK_SPREAD = 0.7  # the least part of its standard deviation that a block must keep
_FEWEST_FOR_SPREAD, _ENOUGH_FOR_SPREAD = 20, 1000
_TAIL = 0.05  # of the rows at each end, which may lie anywhere by chance


class ScaledColumn(Protocol):
    """What is needed here of a `Numeric` column."""

    @property
    def scale(self) -> float: ...

    @property
    def gaps(self) -> int: ...

    def encode(self, cells: Floats) -> Floats: ...

    def decode(self, feature: Floats) -> Floats: ...

    def roughly(self, value: float) -> str: ...


def bulk_of(column: ScaledColumn, sample: Floats) -> Floats:
    """The features of some values, with those at each end drawn in."""
    features = column.encode(sample).astype(np.float64)
    ordered, ends = np.sort(features), int(_TAIL * len(features))
    return np.clip(features, ordered[ends], ordered[-1 - ends]) if len(features) else np.zeros(1)


def of_numbers(
    column: ScaledColumn, pool: Moments, new: Moments, present: int, sample: Floats
) -> str | None:
    missing, usual = 1 - present / new.count, pool.mean[1] if column.gaps else 0.0
    chance = math.sqrt(2 / new.count) + math.sqrt(2 / pool.count) * (usual > 0)
    if abs(missing - usual) > _SHARE + chance or (missing == 1 and usual**new.count < 1e-6):
        return f"is blank in {_percent(missing)} of them, against {_percent(usual)} in the pool"
    if len(sample) == 0:
        return None
    # Filled gaps lie at the mean, and would make the values seem closer together than they are.
    spread, known = pool.spread[0] / math.sqrt(1 - usual), pool.count * (1 - usual)
    bulk = bulk_of(column, sample)
    allowed = _SHIFT + 4 / math.sqrt(min(len(bulk), known))
    is_beyond = bulk.min() < pool.low[0] or bulk.max() > pool.high[0]
    is_many = len(bulk) >= _FEWEST_FOR_SPREAD
    if abs(bulk.mean() - pool.mean[0]) > spread * allowed + 1e-6 and (is_many or is_beyond):
        now, before = _value(column, bulk.mean()), _value(column, pool.mean[0])
        return f"has the mean {now}, against {before} in the pool"
    if spread == 0 or not is_many:
        return None
    new_spread = bulk.std()
    if not (is_beyond and new_spread > _SPREAD * spread):
        new_spread = new.spread[0] / math.sqrt(1 - missing)
        if not _is_narrow(pool, spread, new, new_spread, present):
            return _of_far_values(column, pool, known, sample)
    now, before = (f"{value * column.scale:.4g}" for value in (new_spread, spread))
    return f"has the standard deviation {now}, against {before} in the pool"


def _of_far_values(column: ScaledColumn, pool: Moments, known: float, sample: Floats) -> str | None:
    """By chance, about one row in as many as the pool has lies beyond its range."""
    features, span = column.encode(sample), pool.high[0] - pool.low[0]
    far = sample[(features < pool.low[0] - span) | (features > pool.high[0] + span)]
    if len(far) < 3 + 10 * len(sample) / known:
        return None
    share = _percent(len(far) / len(sample))
    return f"is far outside the pool's range in {share} of them, as with {far[0]:.10g}"


def _is_narrow(pool: Moments, spread: float, new: Moments, new_spread: float, count: int) -> bool:
    # A few far values may carry all the variance, and the new rows need not hold any of those.
    needed = 5 * ((pool.high[0] - pool.low[0]) / spread) ** 2
    if new_spread == 0 and pool.low[0] < new.low[0] < pool.high[0]:  # unlike a column of mostly 0
        needed = min(needed, _ENOUGH_FOR_SPREAD)
    # By Cantelli's inequality, the farther a spot is from the mean, the fewer rows can lie on it.
    distance = max(abs(new.mean[0] - pool.mean[0]) - new_spread, 0) / spread
    surprise = count * math.log1p(distance**2)
    return bool(new_spread < spread / _SPREAD**2 and (count >= needed or surprise > 14))


def of_levels(levels: list[str], pool: Moments, new: Moments) -> str | None:
    now, usual = (np.append(m.mean, max(1 - m.mean.sum(), 0)) for m in (new, pool))
    chance = np.sqrt(usual / new.count).sum() + math.sqrt(1 / new.count)
    if np.abs(now - usual).sum() / 2 <= _SHARE + chance:
        return None
    most = int((now - usual).argmax())
    names = [repr(level) if level else "blank" for level in levels]
    name = [*names, "blank or a value that the pool lacks"][most]
    return (
        f"is {name} in {_percent(now[most])} of them, against {_percent(usual[most])} in the pool"
    )


def of_block(pool: Moments, new: Moments) -> str | None:
    """For features that mean something only together, such as an embedding's."""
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


def _value(column: ScaledColumn, feature: float) -> str:
    return column.roughly(column.decode(np.array([feature]))[0])


def _percent(share: float) -> str:
    """With a decimal where rounding would say none or all."""
    text = f"{100 * share:.0f}"
    return f"{round(100 * share, 2):g} %" if text in ("0", "100") else f"{text} %"
