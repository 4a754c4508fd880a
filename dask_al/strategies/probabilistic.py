"""OPAL's successors for any number of classes: McPAL (Kottke et al. 2016) and xPAL (2021)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dask_al import models
from dask_al.core.arrays import Floats
from dask_al.core.pool import Block, Column
from dask_al.core.problem import FrequencyEstimator, Problem
from dask_al.core.work import Shape, Work
from dask_al.kernels.classwise import row_sums
from dask_al.kernels.lookahead import multiclass_gain, savings
from dask_al.models.classifier import normalised
from dask_al.strategies.random import indifferent

_XPAL_PRIOR = 0.001  # labels of each class that every row is taken to have seen
_TILE_VALUES = 2**21


def mcpal(problem: Problem) -> Column:
    """With no labels all rows share one gain, and a negative one would put outliers first."""
    if len(problem.classes) == 0:
        return indifferent
    estimator, budget = models.frequencies(problem), problem.settings.budget
    return partial(_gain, estimator, problem.costs.matrix, budget)


def xpal(problem: Problem) -> Column:
    estimator, rows = models.frequencies(problem), problem.sample.features
    matrix = partial(problem.neighbourhood.matrix, references=rows)
    return partial(_saving, estimator, problem.costs.matrix, _counts(estimator, rows), matrix)


def xpal_work(shape: Shape) -> Work:
    """Each label that could change a sampled row's decision is tried against every class."""
    return Work(row=shape.sample * (shape.classes - 2) ** 2 / 100, pairs=4 * shape.sample)


def _counts(estimator: FrequencyEstimator, features: Floats) -> Floats:
    total, shares = estimator(features)
    return total[:, None] * shares


def _gain(estimator: FrequencyEstimator, costs: Floats, budget: int, block: Block) -> Floats:
    return multiclass_gain(_counts(estimator, block.features), costs, budget)


def _saving(
    estimator: FrequencyEstimator,
    costs: Floats,
    counts: Floats,
    matrix: Callable[[Floats], Floats],
    block: Block,
) -> Floats:
    pieces = block.pieces(64 * max(_TILE_VALUES // (64 * len(counts)), 1))
    saved = np.concatenate(
        [savings(matrix(p.features), counts, costs, _XPAL_PRIOR) for p in pieces]
    )
    chances = normalised(_counts(estimator, block.features) + _XPAL_PRIOR)
    return row_sums(chances * saved)[:, 0] / len(counts)
