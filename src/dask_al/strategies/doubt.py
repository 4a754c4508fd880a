"""The ALCE paper's baselines that ignore the costs, and ask where the model is unsure."""

from functools import partial

from scipy.special import entr, expit

from dask_al import models
from dask_al.core.arrays import Floats
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Problem
from dask_al.kernels.classwise import row_sums
from dask_al.models.classifier import Classifier


def distance(problem: Problem) -> Column:
    """UC-D: the smallest top decision value, mapped into (0, 1)."""
    return partial(_distance, models.fit(problem))


def entropy(problem: Problem) -> Column:
    """UC-E. Times the density, it is ID."""
    return partial(_entropy, models.fit(problem))


def _distance(classifier: Classifier, block: Block) -> Floats:
    scores: Floats = expit(-classifier.outputs_for(block).max(axis=1))
    return scores


def _entropy(classifier: Classifier, block: Block) -> Floats:
    return row_sums(entr(classifier.shares_for(block)))[:, 0]
