"""OPAL (Krempl, Kottke and Lemaire 2015) and its variants. The pool adds the density weight."""

from functools import partial

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.costs import tau_of
from dask_al.core.settings import whole_number
from dask_al.kernels.gain import LARGEST_LOOKAHEAD, gain_bound, largest_gain
from dask_al.models.parzen import Parzen
from dask_al.strategies.base import BinaryStrategy, Bound, Scorer, indifferent
from dask_al.strategies.context import QueryContext

_UNIFORM_PRIOR = (1.0, 1.0)
_CENTRED_PRIOR_WEIGHT = 0.5  # in labels


class CsPal(BinaryStrategy):
    """OPAL that looks only one label ahead."""

    density_power: float = 1

    def scorer(self, context: QueryContext) -> Scorer:
        return _gain(context, 1, _UNIFORM_PRIOR)

    def bound(self, context: QueryContext) -> Bound | None:
        if type(context.model.estimator) is not Parzen:  # its probabilities are not the sums'
            return None
        tau = tau_of(context.costs)
        return Bound(partial(gain_bound, tau=tau, prior=self._prior(tau)), by_class=True)

    @staticmethod
    def _prior(tau: float) -> tuple[float, float]:
        return _UNIFORM_PRIOR


class Opal(CsPal):
    """OPAL as published: the best gain of up to `lookahead` more labels, times the density."""

    def __init__(self, lookahead: int = 40) -> None:
        self.lookahead = checked_lookahead(lookahead)

    def scorer(self, context: QueryContext) -> Scorer:
        return _gain(context, self.lookahead, _UNIFORM_PRIOR)


class CentredOpal(Opal):
    """OPAL with a prior centred on the costs, times the root of the density."""

    density_power = 0.5

    def scorer(self, context: QueryContext) -> Scorer:
        # Under this prior a gain below zero can only be rounding.
        return _gain(context, self.lookahead, self._prior(tau_of(context.costs)), floor=0.0)

    @staticmethod
    def _prior(tau: float) -> tuple[float, float]:
        return _CENTRED_PRIOR_WEIGHT * tau, _CENTRED_PRIOR_WEIGHT * (1 - tau)


def checked_lookahead(labels: int) -> int:
    return whole_number("lookahead", labels, 1, LARGEST_LOOKAHEAD)


def _gain(
    context: QueryContext, lookahead: int, prior: tuple[float, float], floor: float = -np.inf
) -> Scorer:
    tau, frequencies = tau_of(context.costs), context.frequencies
    if len(context.y) == 0:
        # All rows share one gain. A negative one would put outliers first.
        shared = largest_gain(np.zeros(1), np.zeros(1), tau, lookahead, prior)[0]
        if shared < 1e-12:
            return indifferent

    def utility(X: Floats) -> Floats:
        total, probabilities = frequencies(X)
        gains = largest_gain(total, probabilities[:, 1], tau, lookahead, prior)
        return np.maximum(gains, floor, out=gains)

    return utility
