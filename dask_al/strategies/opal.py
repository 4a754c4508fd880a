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
    lookahead = 1
    _least_gain = -np.inf

    def scorer(self, context: QueryContext) -> Scorer:
        tau, frequencies, least = tau_of(context.costs), context.frequencies, self._least_gain
        gain = partial(largest_gain, tau=tau, lookahead=self.lookahead, prior=self._prior(tau))
        # Without labels all rows share one gain. A negative one would put outliers first.
        if len(context.y) == 0 and gain(np.zeros(1), np.zeros(1))[0] < 1e-12:
            return indifferent

        def utility(X: Floats) -> Floats:
            total, probabilities = frequencies(X)
            gains = gain(total, probabilities[:, 1])
            return np.maximum(gains, least, out=gains)

        return utility

    def bound(self, context: QueryContext) -> Bound | None:
        # Only the probabilities of a Parzen model that has seen all labels follow from their sums.
        if type(context.model.estimator) is not Parzen or context.pool.settings.refit_every > 1:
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


class CentredOpal(Opal):
    """OPAL with a prior centred on the costs, times the root of the density."""

    density_power = 0.5
    _least_gain = 0.0  # under this prior, a gain below zero can only be rounding

    @staticmethod
    def _prior(tau: float) -> tuple[float, float]:
        return _CENTRED_PRIOR_WEIGHT * tau, _CENTRED_PRIOR_WEIGHT * (1 - tau)


def checked_lookahead(labels: int) -> int:
    return whole_number("lookahead", labels, 1, LARGEST_LOOKAHEAD)
