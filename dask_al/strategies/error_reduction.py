"""The OPAL paper's error reduction baselines. A score is the expected drop in a mean loss."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from dask_al import models
from dask_al.core.arrays import Floats
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Frequencies, FrequencyEstimator, Problem
from dask_al.kernels.reduction import Loss
from dask_al.strategies.random import indifferent

_BETA = 0.001  # labels of each class that every row is taken to have seen


@dataclass(frozen=True, eq=False)
class _ExpectedDrop:
    estimator: FrequencyEstimator
    loss: Loss
    matrix: Callable[[Floats], Floats]

    def __call__(self, block: Block) -> Floats:
        drops = self.loss.mean_drops(block.features, self.matrix)
        chances = self.estimator(block.features).shares
        return chances[:, 0] * drops[:, 0] + chances[:, 1] * drops[:, 1]


def chapelle(problem: Problem) -> Column:
    """The classifier's own estimate of its error rate on the unlabelled rows."""
    return _on_unlabelled_rows(problem, Loss.error)


def zhao(problem: Problem) -> Column:
    """The entropy on the unlabelled rows."""
    return _on_unlabelled_rows(problem, Loss.entropy)


def margineantu(problem: Problem) -> Column:
    """The cost on the labelled rows of predicting each class with its probability."""
    if len(problem.classes) == 0:
        return indifferent
    estimator = models.frequencies(problem)
    loss = Loss.linear(*estimator(problem.features), problem.costs.matrix[problem.classes])
    matrix = partial(problem.neighbourhood.matrix, references=problem.features)
    return _ExpectedDrop(estimator, loss, matrix)


def _on_unlabelled_rows(problem: Problem, loss: Callable[[Floats, Floats], Loss]) -> Column:
    rows = problem.unlabelled.features
    if len(rows) == 0:
        return indifferent
    estimator = partial(_corrected, models.frequencies(problem))
    matrix = partial(problem.neighbourhood.matrix, references=rows)
    return _ExpectedDrop(estimator, loss(*estimator(rows)), matrix)


def _corrected(estimator: FrequencyEstimator, features: Floats) -> Frequencies:
    total, shares = estimator(features)
    corrected = total + 2 * _BETA
    return Frequencies(corrected, (total[:, None] * shares + _BETA) / corrected[:, None])
