"""Scales the columns of a user's array as they are read, so that their units decide nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar

import numpy as np

from dask_al.columns.far_values import ordinary_scaling, with_log_tails
from dask_al.core.arrays import Floats, Ints
from dask_al.core.hashing import digest, sampled
from dask_al.core.moments import Moments
from dask_al.core.pool import Block, Pool, View, checked_moments
from dask_al.kernels.columns import scaled

T = TypeVar("T")

# Powers of two are undone exactly, for a model that must get the rows as they were.
ScalingMethod = Literal["standard", "powers of two"]

_SAMPLE_ROWS, _SAMPLE_VALUES = 1024, 2**20
_RARELY = 0.25


def sample_rows(pool: Pool) -> Ints:
    return sampled(digest("scaling"), pool.size, min(_SAMPLE_ROWS, _SAMPLE_VALUES // pool.width))


@dataclass(frozen=True, eq=False)
class Scaling:
    """A function from a block of the array to a block of features, and the features' moments."""

    method: ScalingMethod
    centres: Floats
    scales: Floats
    tailed: list[int]  # the columns with far values
    moments: Moments

    @classmethod
    def measured(cls, method: ScalingMethod, pool: Pool) -> "Scaling":
        """Fitted in one pass over the pool."""
        rows = sample_rows(pool)
        moments, pieces = pool.fold(partial(_measured, rows), _merged, "Measuring")
        return cls.fitted(method, moments, Block(rows, np.vstack(pieces)))

    @classmethod
    def fitted(cls, method: ScalingMethod, moments: Moments, sample: Block) -> "Scaling":
        """Centres and scales are rounded, so that they do not depend on the chunks."""
        centres, scales, far = moments.centre(2**-20), moments.spread, []
        for at, values in enumerate(sample.features.T):
            others = np.abs(values[values != 0])
            if method == "standard" and (ordinary := ordinary_scaling(values, scales[at])):
                centres[at], scales[at] = ordinary
                far.append(at)
            elif len(others) < _RARELY * len(values):
                # The standard deviation would blow up the few other values of a flag or a word.
                usual = np.median(others) if len(others) else moments.high[at] - moments.low[at]
                scales[at] = max(scales[at], usual / 2)
        scales = np.where(scales > 0, scales, 1)
        if method == "powers of two":
            centres, scales = np.zeros_like(centres), 2 ** np.round(np.log2(scales))
        ends = (moments.mean, moments.low, moments.high)
        mean, low, high = ((values - centres) / scales for values in ends)
        variance = moments.variance / scales**2
        for at in far:
            raw = np.append(sample.features[:, at], [moments.low[at], moments.high[at]])
            *own, low[at], high[at] = with_log_tails(raw, centres[at], scales[at])
            mean[at], variance[at] = np.mean(own), np.var(own)
        return cls(method, centres, scales, far, Moments(moments.count, mean, variance, low, high))

    def __call__(self, block: Block) -> Block:
        if self.method == "powers of two":
            return Block(block.rows, block.features / self.scales)
        features, _ = scaled(block.features, self.centres, self.scales, np.zeros_like(self.scales))
        if far := self.tailed:
            own = block.features[:, far]
            features[:, far] = with_log_tails(own, self.centres[far], self.scales[far])
        return Block(block.rows, features)

    def followed_by(self, part: Callable[[Block], T]) -> Callable[[Block], T]:
        return partial(_after, self, part)

    def undone_for(self, views: tuple[View, ...]) -> tuple[View, ...]:
        """The views for a model that must get the rows as they were."""
        return tuple(view._replace(of=partial(_undone, view.of, self.scales)) for view in views)


def _after(scaling: Scaling, part: Callable[[Block], T], block: Block) -> T:
    return part(scaling(block))


def _undone(view: Callable[[Floats], T], scales: Floats, features: Floats) -> T:
    return view(features * scales)


def _measured(rows: Ints, block: Block) -> tuple[Moments, list[Floats]]:
    return checked_moments(block), [block.features[block.positions_of(rows)]]


def _merged(
    left: tuple[Moments, list[Floats]], right: tuple[Moments, list[Floats]]
) -> tuple[Moments, list[Floats]]:
    return left[0].merged(right[0]), left[1] + right[1]
