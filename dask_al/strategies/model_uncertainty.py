"""The ALCE paper's baselines that ignore the costs, and ask where the model is unsure."""

from functools import partial

import numpy as np

from dask_al import models
from dask_al.core.arrays import Floats
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Problem
from dask_al.kernels.classwise import row_sums
from dask_al.models.classifier import Classifier, sigmoid


def distance(problem: Problem) -> Column:
    """UC-D: the smallest top decision value, mapped into (0, 1)."""
    return partial(_distance, models.fit(problem))


def entropy(problem: Problem) -> Column:
    """UC-E. Times the density, it is ID."""
    return partial(_entropy, models.fit(problem))


def _distance(classifier: Classifier, block: Block) -> Floats:
    return sigmoid(-classifier.outputs_for(block).max(axis=1))


def _entropy(classifier: Classifier, block: Block) -> Floats:
    shares = classifier.shares_for(block)
    return row_sums(shares * -np.log(np.maximum(shares, 1e-300)))[:, 0]
