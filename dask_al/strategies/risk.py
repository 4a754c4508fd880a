"""Strategies that compare the expected costs of a row's two leading predictions."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.settings import number, require_one_of
from dask_al.core.work import Shape, Work
from dask_al.kernels.classwise import product, two_smallest
from dask_al.models.auto import checked_regularisation
from dask_al.models.fitted import FittedModel
from dask_al.models.ridge import RidgeVariance
from dask_al.strategies.base import BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext

_MARGIN_UNIT = 0.05  # of the mean cost. It changes no order, only how far a batch spreads.


class MaxExpectedCost(BuiltInStrategy):
    """The expected cost of the prediction.

    This is MEC (Chen and Lin 2013).
    """

    def __init__(self, reading: str = "bayes") -> None:
        require_one_of("reading", reading, ["bayes", "most-probable"])
        self.reading = reading

    def scorer(self, context: QueryContext) -> Scorer:
        leading = self._leading(context)
        return lambda X: leading(X)[0]

    def _leading(self, context: QueryContext) -> Callable[[Floats], tuple[Floats, Floats]]:
        two = _cheapest_two if self.reading == "bayes" else _likeliest_two
        return partial(two, context.model, context.costs)


class CostMargin(MaxExpectedCost):
    """The smallest gap between the two lowest expected costs.

    This is CWMM (Chen and Lin 2013), as a positive utility that is 1 where the gap is zero.
    """

    def scorer(self, context: QueryContext) -> Scorer:
        leading, unit = self._leading(context), _MARGIN_UNIT * float(context.costs.mean())

        def utility(X: Floats) -> Floats:
            first, second = leading(X)
            lengths = 1 + np.abs(second - first) / unit
            return np.where(second < first, lengths, 1 / lengths)

        return utility


class Dgs(BuiltInStrategy):
    """A draw among the rows whose cost margin is small for their predictive variance.

    Those rows score from 1 to 2, and all others below 1.
    """

    uses_rows = reconstruction = True

    def __init__(self, eta: float = 0.05, regularisation: float = 1.0) -> None:
        self.eta = number("eta", eta, 0, 1e6)
        self.regularisation = checked_regularisation(regularisation)

    def scorer(self, context: QueryContext) -> Scorer:
        model, costs, draw = context.model, context.costs, context.uniform
        variance = context.fit(RidgeVariance(self.regularisation)).decision_function
        reach = 2 * self.eta * float(costs.max())

        def utility(X: Floats, rows: Ints) -> Floats:
            first, second = _cheapest_two(model, costs, X)
            margin, allowed = second - first, reach * np.sqrt(np.maximum(variance(X), 0))
            values: Floats = np.divide(allowed, margin, out=1 + draw(rows), where=margin > allowed)
            return values

        return utility

    def work(self, shape: Shape) -> Work:
        return Work(fit=shape.labels**3 / 8, pairs=shape.labels**2 / 16)


def _cheapest_two(model: FittedModel, costs: Floats, X: Floats) -> tuple[Floats, Floats]:
    return two_smallest(product(model.predict_proba(X), costs))[1:]


def _likeliest_two(model: FittedModel, costs: Floats, X: Floats) -> tuple[Floats, Floats]:
    probabilities, rows = model.predict_proba(X), np.arange(len(X))
    expected, ranks = product(probabilities, costs), -probabilities
    first = two_smallest(ranks)[0]
    ranks[rows, first] = np.inf
    return expected[rows, first], expected[rows, two_smallest(ranks)[0]]
