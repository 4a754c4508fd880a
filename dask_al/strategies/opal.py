"""OPAL (Krempl, Kottke and Lemaire 2015) and its variants. The pool adds the density weight."""

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.costs import regrets, tau_of
from dask_al.core.row_costs import RowCosts
from dask_al.core.settings import Settings, whole_number
from dask_al.kernels.gain import LARGEST_LOOKAHEAD, BetaPrior, gain_bound, largest_gain
from dask_al.models.parzen import Parzen
from dask_al.strategies.base import BinaryStrategy, Bound, Scorer, indifferent
from dask_al.strategies.context import QueryContext

_UNIFORM_PRIOR = (1.0, 1.0)
_CENTRED_PRIOR_WEIGHT = 0.5  # in labels


class CsPal(BinaryStrategy):
    """OPAL that looks only one label ahead."""

    density_power: float = 1
    takes_row_costs = True
    lookahead = 1
    _least_gain = -np.inf

    def scorer(self, context: QueryContext) -> Scorer:
        costs, frequencies, least = context.costs, context.frequencies, self._least_gain
        lookahead, prior = self.lookahead, self._prior

        def gain(total: Floats, positive: Floats, tau: Floats) -> Floats:
            return largest_gain(total, positive, tau, lookahead, prior(tau))

        # Without labels all rows share one gain. A negative one would put outliers first.
        if len(context.y) == 0 and gain(np.zeros(1), np.zeros(1), _tau(costs, None)[0]) < 1e-12:
            return indifferent

        def utility(X: Floats, own: RowCosts | None = None) -> Floats:
            (total, probabilities), (tau, stakes) = frequencies(X), _tau(costs, own)
            gains = gain(total, probabilities[:, 1], tau)
            return np.maximum(gains, least, out=gains) * stakes

        return utility

    def follows_from_sums(self, model: object, settings: Settings) -> bool:
        return type(model) is Parzen and settings.refit_every == 1

    def bound(self, context: QueryContext) -> Bound | None:
        if not self.follows_from_sums(context.model.estimator, context.pool.settings):
            return None
        costs, prior = context.costs, self._prior

        def bound(sums: Floats, own: RowCosts | None) -> Floats:
            tau, stakes = _tau(costs, own)
            return gain_bound(sums, tau, prior(tau)) * stakes

        return Bound(bound, by_class=True)

    @staticmethod
    def _prior(tau: Floats) -> BetaPrior:
        return _UNIFORM_PRIOR


def _tau(costs: Floats, own: RowCosts | None) -> tuple[Floats, Floats]:
    """τ, and the two errors' total cost over its mean: for each row, or once for all."""
    if own is None:
        return np.array([tau_of(costs)]), np.ones(1)
    false_positive, false_negative = own.error_regrets
    both = false_positive + false_negative
    return false_positive / np.maximum(both, 1e-300), both / regrets(costs).sum()


class Opal(CsPal):
    """OPAL as published: the best gain of up to `lookahead` more labels, times the density."""

    def __init__(self, lookahead: int = 40) -> None:
        self.lookahead = checked_lookahead(lookahead)


class CentredOpal(Opal):
    """OPAL with a prior centred on the costs, times the root of the density."""

    density_power = 0.5
    _least_gain = 0.0  # under this prior, a gain below zero can only be rounding

    @staticmethod
    def _prior(tau: Floats) -> BetaPrior:
        return _CENTRED_PRIOR_WEIGHT * tau, _CENTRED_PRIOR_WEIGHT * (1 - tau)


def checked_lookahead(labels: int) -> int:
    return whole_number("lookahead", labels, 1, LARGEST_LOOKAHEAD)
