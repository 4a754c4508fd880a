"""What every fitted model is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import Costs
from dask_al.core.pool import Block
from dask_al.core.problem import FrequencyEstimator, Problem
from dask_al.kernels.classwise import product, row_sums, two_smallest

UNSEEN = -1e6  # the decision value of a class that has no label
_PIECE_ROWS, _PIECE_VALUES = 2**14, 2**20


def _unchanged(outputs: Floats) -> Floats:
    return outputs


@dataclass(frozen=True, eq=False)
class Classifier:
    """Small and picklable. The dear part is `outputs`; all else is derived from them."""

    outputs: Callable[[Floats], Floats]  # one for each class, and the larger the likelier
    shares: Callable[[Floats], Floats] = _unchanged  # from outputs to probabilities
    choice: Callable[[Floats], Ints] | None = None  # from outputs, in place of the cheapest class
    predict: Callable[[Floats], Ints] | None = None  # from features, in place of either
    frequencies: FrequencyEstimator | None = (
        None  # if the model itself counts the labels near a row
    )
    table: Floats | None = None  # the outputs for every row of a simulation's pool

    @classmethod
    def counting(cls, frequencies: FrequencyEstimator) -> "Classifier":
        return cls(partial(_shares_of, frequencies), frequencies=frequencies)

    @classmethod
    def constant(cls, problem: Problem) -> "Classifier":
        """For a model that cannot be fitted until two classes have labels."""
        if len(problem.classes):
            problem.note("Until two classes have labels, all rows are rated alike.")
        return cls.uninformed(problem)

    @classmethod
    def uninformed(cls, problem: Problem) -> "Classifier":
        """Gives every row the classes' shares of the labels."""
        return cls(partial(_repeated, label_shares(problem)))

    def outputs_for(self, block: Block) -> Floats:
        """For consecutive rows of the pool."""
        if self.table is None:
            return self.outputs(block.features)
        return self.table[block.rows[0] : block.rows[-1] + 1]

    def shares_for(self, block: Block) -> Floats:
        return self.shares(self.outputs_for(block))


def piece_rows(classes: int) -> int:
    """How many rows to rate at once, so that arrays with a column for each class stay small."""
    return min(_PIECE_ROWS, _PIECE_VALUES // max(classes, 1))


def risks(shares: Floats, costs: Costs) -> Floats:
    """The expected cost of predicting each class."""
    return product(shares, costs.matrix)


def cheapest(shares: Floats, costs: Costs) -> Ints:
    """The Bayes decision."""
    return two_smallest(risks(shares, costs))[0]


def largest(outputs: Floats) -> Ints:
    return two_smallest(-outputs)[0]


def normalised(weights: Floats) -> Floats:
    return weights / row_sums(weights)


def sigmoid(values: Floats) -> Floats:
    odds: Floats = np.exp(np.minimum(-values, 700))
    return 1 / (1 + odds)


def softmax(outputs: Floats) -> Floats:
    return normalised(np.exp(outputs - outputs.max(axis=1, keepdims=True)))


def one_hot(problem: Problem) -> Floats:
    return np.equal.outer(problem.classes, np.arange(len(problem.costs.classes))).astype(np.float64)


def label_shares(problem: Problem) -> Floats:
    """Equal while there are no labels."""
    counts = np.bincount(problem.classes, minlength=len(problem.costs.classes))
    counts += len(problem.classes) == 0
    return counts / float(counts.sum())


def _shares_of(frequencies: FrequencyEstimator, features: Floats) -> Floats:
    return frequencies(features).shares


def _repeated(shares: Floats, features: Floats) -> Floats:
    return np.tile(shares, (len(features), 1))
