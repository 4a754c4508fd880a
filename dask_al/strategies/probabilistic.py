"""OPAL's successors for any number of classes: McPAL (Kottke et al. 2016) and xPAL (2021)."""

from functools import partial

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.work import Shape, Work
from dask_al.kernels.classwise import row_sums
from dask_al.kernels.lookahead import multiclass_gain, savings
from dask_al.kernels.neighbourhoods import FrequencyEstimator
from dask_al.models.probabilities import normalised
from dask_al.strategies.base import BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext
from dask_al.strategies.opal import checked_lookahead

_XPAL_PRIOR = 0.001  # labels of each class that every row is taken to have seen
_TILE_VALUES = 2**21


class McPal(BuiltInStrategy):
    """OPAL's gain for any number of classes, a few labels ahead, times the density."""

    density_power = 1
    default_model = "parzen"
    min_labels = 1  # with none, all rows share one gain, and a negative one would favour outliers

    def __init__(self, lookahead: int = 40) -> None:
        self.lookahead = checked_lookahead(lookahead)

    def scorer(self, context: QueryContext) -> Scorer:
        counts, costs = partial(_counts, context.frequencies), context.costs
        return lambda X: multiclass_gain(counts(X), costs, self.lookahead)

    def work(self, shape: Shape) -> Work:
        return Work(row=2 * shape.classes**2)


class XPal(BuiltInStrategy):
    """The expected saving from the decisions that one more label would change."""

    default_model = "parzen"
    uses_sample = True

    def scorer(self, context: QueryContext) -> Scorer:
        counts, costs = partial(_counts, context.frequencies), context.costs
        near, sample = context.pool.neighbourhood(), context.sample
        sampled_counts = counts(sample)
        step = 64 * max(_TILE_VALUES // (64 * len(sample)), 1)

        def utility(X: Floats) -> Floats:
            tiles = (near.matrix(X[at : at + step], sample) for at in range(0, len(X), step))
            saved = np.concatenate([savings(t, sampled_counts, costs, _XPAL_PRIOR) for t in tiles])
            return row_sums(normalised(counts(X) + _XPAL_PRIOR) * saved)[:, 0] / len(sample)

        return utility

    def work(self, shape: Shape) -> Work:
        """Each label that could change a sampled row's decision is tried against every class."""
        return Work(row=shape.sample * (shape.classes - 2) ** 2 / 100, pairs=4 * shape.sample)


def _counts(frequencies: FrequencyEstimator, X: Floats) -> Floats:
    total, probabilities = frequencies(X)
    return total[:, None] * probabilities
