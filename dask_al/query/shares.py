"""The classes' shares of a pool: those that a model assumes, and those that a user states."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.classes import named_shares
from dask_al.core.hashing import digest, sampled
from dask_al.core.pool import Block, Pool
from dask_al.models.fitted import FittedModel
from dask_al.models.probabilities import normalised

_MOST_ROWS, _MOST_VALUES = 2**14, 2**22  # of the sample
_STEPS, _TOLERANCE, _LARGEST_WEIGHT = 500, 1e-6, 1e6


def share_sample(pool: Pool, classes: int) -> Block:
    """Random rows, enough to measure the share of a rare class."""
    rows = min(_MOST_ROWS, max(_MOST_VALUES // max(pool.width, classes), 1024))
    return pool.take(sampled(digest("shares"), pool.measured_rows, rows))


def weights_for_shares(
    pool: Pool, model: FittedModel, classes: tuple[str, ...], stated: Mapping[Any, float] | None
) -> Floats | None:
    """The factors on the classes' probabilities that make their means the `stated` shares.

    The classes that are not named share one factor.
    """
    if not stated:
        return None
    groups, shares = _groups(classes, stated)
    probabilities = model.predict_proba(share_sample(pool, len(classes)).features)
    weights = np.ones(len(classes))
    for _ in range(_STEPS):  # iterative proportional fitting
        means = np.bincount(groups, normalised(probabilities * weights).mean(axis=0))[groups]
        factors = np.divide(shares[groups], means, out=np.ones(len(means)), where=means > 0)
        weights = np.clip(weights * factors, 1 / _LARGEST_WEIGHT, _LARGEST_WEIGHT)
        if np.abs(factors - 1).max() < _TOLERANCE:
            break
    return weights


def _groups(classes: tuple[str, ...], stated: Mapping[Any, float]) -> tuple[Ints, Floats]:
    """Each class's group, and each group's share. The last has the classes that are not named."""
    shares = named_shares(classes, stated)
    groups = [list(shares).index(name) if name in shares else len(shares) for name in classes]
    return np.array(groups), np.append(list(shares.values()), 1 - sum(shares.values()))
