"""The default strategy, and a variant of it that measures a row's risk in another way."""

import math

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import regrets
from dask_al.core.hashing import digest
from dask_al.core.row_costs import RowCosts, expected_by_class
from dask_al.kernels.classwise import product, two_smallest
from dask_al.strategies.base import Bound, BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext

_PATIENCE = 5  # labels of one class


class WeightedRisk(BuiltInStrategy):
    """Rows whose prediction has a high expected cost, in dense regions with few labels.

    The utility is r / (1 + n)², where n is the number of labels nearby, and r is the lowest
    expected cost under the square roots of the costs.
    """

    density_power = 1
    bandwidth_factor = math.sqrt(2)
    takes_row_costs = True
    races = False  # a heuristic's best row is no better for being proved

    def scorer(self, context: QueryContext) -> Scorer:
        near, labelled = self.neighbourhood(context.pool), context.X
        if self._explores(context.y):
            return lambda X, own=None: near.penaliser(X, labelled) ** 2
        model, unit = context.model, regrets(context.costs).max()
        picking, utility = self._picking_costs, self._utility
        shared = picking(regrets(context.costs) / unit)

        def scorer(X: Floats, own: RowCosts | None = None) -> Floats:
            probabilities = model.predict_proba(X)
            if own is None:
                expected = product(probabilities, shared)
            else:
                expected = expected_by_class(probabilities, picking(own.regrets / unit))
            _, first, second = two_smallest(expected)
            return utility(first, second, 1 + near.sums(X, labelled))

        return scorer

    def bound(self, context: QueryContext) -> Bound | None:
        if self._explores(context.y):  # since 1 - K ≤ exp(-K)
            return Bound(lambda sums, _: 1.001 * np.exp(-1.999 * sums[:, 0].astype(float)), False)
        shared, picking = regrets(context.costs), self._picking_costs

        def bound(sums: Floats, own: RowCosts | None) -> Floats:
            most: Floats | float
            if own is not None and len(shared) == 2:
                one, other = (picking(each / shared.max()) for each in own.error_regrets)
                most = one * other / np.maximum(one + other, 1e-300)
            else:
                costs = shared if own is None else own.highest_regrets
                most = _highest_risk(picking(costs / shared.max()))
            bounds: Floats = 1.002 * most / (1 + sums[:, 0].astype(float)) ** 2
            return bounds

        return Bound(bound, False)

    def skips_density(self, y: Ints) -> bool:
        """While it explores, half the rounds ignore the density.

        The missing class may be rare, and lie apart from the other rows. A hash chooses those
        rounds, since batches can keep the number of labels even.
        """
        is_overdue = len(y) >= _PATIENCE and self._explores(y)
        return bool(is_overdue and digest("outliers", len(y)) % 2)

    @staticmethod
    def _explores(y: Ints) -> bool:
        """Until two classes have labels, no row has a risk."""
        return len(np.unique(y)) < 2

    @staticmethod
    def _picking_costs(costs: Floats) -> Floats:
        """The costs to pick by. Under very unequal ones, nearly all answers would be the same."""
        return np.sqrt(costs)

    @staticmethod
    def _utility(first: Floats, second: Floats, nearby: Floats) -> Floats:
        return first / nearby**2


class FreshMargin(WeightedRisk):
    """Rows whose two cheapest predictions cost much and alike, in dense regions with few labels.

    The utility is r₁ (r₁ / r₂)² / (1 + n)², from the two lowest expected costs and the number of
    labels nearby.
    """

    default_model = "kernel-logistic"
    races = True

    @staticmethod
    def _picking_costs(costs: Floats) -> Floats:
        return costs

    @staticmethod
    def _utility(first: Floats, second: Floats, nearby: Floats) -> Floats:
        values: Floats = first * (first / (np.maximum(second, 1e-300) * nearby)) ** 2
        return values


def _highest_risk(costs: Floats) -> float:
    """An upper bound on any row's lowest expected cost, from predicting a class at random."""
    # With two classes, the first of these mixtures gives the exact bound.
    worst = costs.max(axis=0)
    mixtures = [1 / np.maximum(worst, 1e-300), np.arange(len(costs)) == worst.argmin()]
    return min(float((costs @ (mixture / mixture.sum())).max()) for mixture in mixtures)
