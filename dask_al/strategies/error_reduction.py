"""The OPAL paper's error reduction baselines. A utility is the expected drop in a mean loss."""

from collections.abc import Callable
from functools import partial

from dask_al.core.arrays import Floats
from dask_al.core.work import Shape, Work
from dask_al.kernels.neighbourhoods import Frequencies, FrequencyEstimator
from dask_al.kernels.reduction import Loss
from dask_al.strategies.base import BinaryStrategy, Scorer, indifferent
from dask_al.strategies.context import QueryContext

_BETA = 0.001  # labels of each class that every row is taken to have seen


class Margineantu(BinaryStrategy):
    """The expected drop in cost on the labelled rows."""

    min_labels = 1
    reconstruction = True

    def scorer(self, context: QueryContext) -> Scorer:
        loss = Loss.linear(*context.frequencies(context.X), context.costs[context.y])
        return _expected_drop(context, context.frequencies, loss, context.X)


class Chapelle(BinaryStrategy):
    """The expected drop in error on the unlabelled rows."""

    uses_sample = True
    uses_costs = False

    def scorer(self, context: QueryContext) -> Scorer:
        return _on_unlabelled_rows(context, Loss.error)

    def work(self, shape: Shape) -> Work:
        return Work(pairs=2 * shape.sample)


class Zhao(Chapelle):
    """The expected drop in entropy on the unlabelled rows, after Zhao et al."""

    reconstruction = True

    def scorer(self, context: QueryContext) -> Scorer:
        return _on_unlabelled_rows(context, Loss.entropy)

    def work(self, shape: Shape) -> Work:
        return Work(pairs=4 * shape.sample)


def _on_unlabelled_rows(context: QueryContext, loss: Callable[[Floats, Floats], Loss]) -> Scorer:
    rows = context.unlabelled_sample()
    if len(rows) == 0:
        return indifferent
    estimator = partial(_smoothed, context.frequencies)
    return _expected_drop(context, estimator, loss(*estimator(rows)), rows)


def _expected_drop(
    context: QueryContext, estimator: FrequencyEstimator, loss: Loss, references: Floats
) -> Scorer:
    matrix = partial(context.pool.neighbourhood().matrix, references=references)

    def utility(X: Floats) -> Floats:
        drops, probabilities = loss.mean_drops(X, matrix), estimator(X).probabilities
        return probabilities[:, 0] * drops[:, 0] + probabilities[:, 1] * drops[:, 1]

    return utility


def _smoothed(estimator: FrequencyEstimator, X: Floats) -> Frequencies:
    total, probabilities = estimator(X)
    smoothed = total + 2 * _BETA
    return Frequencies(smoothed, (total[:, None] * probabilities + _BETA) / smoothed[:, None])
