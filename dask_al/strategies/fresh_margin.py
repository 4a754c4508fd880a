"""The default: close calls that cost much, in places with many rows and few labels."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from dask_al import models
from dask_al.core.arrays import Floats, Ints
from dask_al.core.hashing import digest
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Neighbourhood, Problem
from dask_al.kernels.classwise import product, two_smallest
from dask_al.kernels.neighbourhoods import kept_neighbourhood
from dask_al.models.classifier import Classifier

WIDENING = math.sqrt(2)
_PATIENCE = 5  # labels of one class


def prepare(problem: Problem) -> Column:
    near = kept_neighbourhood(problem.memo, problem.settings, problem.moments, WIDENING)
    if len(np.unique(problem.classes)) < 2:
        return partial(_unexplored, near, problem.features)
    regrets = problem.costs.regrets
    return _CloseCall(models.fit(problem), regrets / regrets.max(), near, problem.features)


def seeks_outliers(classes: Ints) -> bool:
    """A class that does not turn up may be rare and lie apart, so every other round looks there.

    The rounds go by a hash, since batches would keep the number of labels even.
    """
    is_overdue = len(classes) >= _PATIENCE and classes.min() == classes.max()
    return bool(is_overdue and digest("outliers", len(classes)) % 2)


@dataclass(frozen=True, eq=False)
class _CloseCall:
    """r₁ (r₁ / r₂)² / (1 + n)², from the two lowest expected costs and the labels nearby."""

    classifier: Classifier
    regrets: Floats
    near: Neighbourhood
    labelled: Floats

    def __call__(self, block: Block) -> Floats:
        _, first, second = two_smallest(product(self.classifier.shares_for(block), self.regrets))
        crowd = 1 + self.near.sums(block.features, self.labelled)
        utility: Floats = first * (first / (np.maximum(second, 1e-300) * crowd)) ** 2
        return utility


def _unexplored(near: Neighbourhood, labelled: Floats, block: Block) -> Floats:
    """Until a second class turns up, there is no call to be close."""
    return near.penaliser(block.features, labelled) ** 2
