"""Uncertainty sampling on cost-weighted frequencies: the OPAL paper's U.S."""

from functools import partial

import numpy as np

from dask_al import models
from dask_al.core.arrays import Floats
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Estimator, Problem


def prepare(problem: Problem) -> Column:
    return partial(_uncertainty, models.fit(problem), problem.costs.tau)


def _uncertainty(estimator: Estimator, tau: float, block: Block) -> Floats:
    """1 - 2 |q - ½|, where q = (1 - τ) F₊ / ((1 - τ) F₊ + τ F₋), and ½ for 0/0."""
    total, shares = estimator(block.features)
    negative, positive = tau * shares[:, 0], (1 - tau) * shares[:, 1]
    both = negative + positive
    known = (total > 0) & (both > 0)
    scores: Floats = np.divide(
        2 * np.minimum(negative, positive), both, out=np.ones(len(both)), where=known
    )
    return scores
