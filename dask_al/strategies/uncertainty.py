"""The OPAL paper's confidence baselines, on cost-weighted frequencies: U.S., U.S. st and C.S."""

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.costs import tau_of
from dask_al.core.work import Shape, Work
from dask_al.kernels.neighbourhoods import Frequencies
from dask_al.models.probabilities import cheapest
from dask_al.strategies.base import BinaryStrategy, Scorer, indifferent
from dask_al.strategies.context import QueryContext


class Uncertainty(BinaryStrategy):
    """Rows nearest the cost-weighted decision boundary."""

    def scorer(self, context: QueryContext) -> Scorer:
        frequencies, tau = context.frequencies, tau_of(context.costs)
        return lambda X: _uncertainty(frequencies(X), tau)


class Certainty(BinaryStrategy):
    """Rows farthest from the cost-weighted decision boundary."""

    reconstruction = True

    def scorer(self, context: QueryContext) -> Scorer:
        frequencies, tau = context.frequencies, tau_of(context.costs)
        return lambda X: 1 - _uncertainty(frequencies(X), tau)


class SelfTraining(BinaryStrategy):
    """Uncertainty once the unlabelled rows count with their predicted classes."""

    min_labels = 1
    uses_sample = reconstruction = True

    def scorer(self, context: QueryContext) -> Scorer:
        rows = context.unlabelled_sample()
        if len(rows) == 0:
            return indifferent
        labelled, near = context.frequencies, context.pool.neighbourhood()
        guesses, tau = cheapest(labelled(rows).probabilities, context.costs), tau_of(context.costs)
        # A sampled row stands in for the rows that were left out.
        weights = np.eye(2)[guesses] * ((context.pool.moments.count - len(context.y)) / len(rows))
        return lambda X: _uncertainty(_added(labelled(X), near.frequencies(X, rows, weights)), tau)

    def work(self, shape: Shape) -> Work:
        return Work(pairs=shape.sample)


def _uncertainty(frequencies: Frequencies, tau: float) -> Floats:
    """1 - 2 |q - ½|, where q = (1 - τ) F₊ / ((1 - τ) F₊ + τ F₋), and ½ for 0/0."""
    total, probabilities = frequencies
    negative, positive = tau * probabilities[:, 0], (1 - tau) * probabilities[:, 1]
    both = negative + positive
    known = (total > 0) & (both > 0)
    values: Floats = np.divide(
        2 * np.minimum(negative, positive), both, out=np.ones(len(both)), where=known
    )
    return values


def _added(first: Frequencies, second: Frequencies) -> Frequencies:
    total = first.total + second.total
    weight = np.divide(first.total, total, out=np.ones(len(total)), where=total > 0)[:, None]
    return Frequencies(total, weight * first.probabilities + (1 - weight) * second.probabilities)
