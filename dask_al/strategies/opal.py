"""OPAL (Krempl, Kottke and Lemaire 2015) and its variants. The pool adds the density weight."""

from dataclasses import dataclass

import numpy as np

from dask_al import models
from dask_al.core.arrays import Floats
from dask_al.core.pool import Block, Column
from dask_al.core.problem import FrequencyEstimator, Problem
from dask_al.kernels.gain import largest_gain
from dask_al.strategies.random import indifferent

_UNIFORM_PRIOR = (1.0, 1.0)
_CENTRED_PRIOR_WEIGHT = 0.5  # in labels


@dataclass(frozen=True)
class _Gain:
    estimator: FrequencyEstimator
    tau: float
    budget: int
    prior: tuple[float, float]
    floor: float = -np.inf

    def __call__(self, block: Block) -> Floats:
        total, shares = self.estimator(block.features)
        gains = largest_gain(total, shares[:, 1], self.tau, self.budget, self.prior)
        return np.maximum(gains, self.floor, out=gains)


def published(problem: Problem) -> Column:
    return _scorer(problem, problem.settings.budget, _UNIFORM_PRIOR)


def myopic(problem: Problem) -> Column:
    return _scorer(problem, 1, _UNIFORM_PRIOR)


def centred(problem: Problem) -> Column:
    tau = problem.costs.tau
    prior = (_CENTRED_PRIOR_WEIGHT * tau, _CENTRED_PRIOR_WEIGHT * (1 - tau))
    # Under this prior a gain below zero can only be rounding.
    return _scorer(problem, problem.settings.budget, prior, floor=0.0)


def _scorer(
    problem: Problem, budget: int, prior: tuple[float, float], floor: float = -np.inf
) -> Column:
    tau, estimator = problem.costs.tau, models.frequencies(problem)
    if len(problem.classes) == 0:
        # All rows share one gain. A negative one would put outliers first.
        shared = largest_gain(np.zeros(1), np.zeros(1), tau, budget, prior)[0]
        if shared < 1e-12:
            return indifferent
    return _Gain(estimator, tau, budget, prior, floor)
