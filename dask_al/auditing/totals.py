"""Estimates a total over the pool from an audit, with an interval that allows for unseen errors.

The interval generalises Clopper and Pearson's in the way that Fay and Feuer (1997) generalise the
Poisson interval. docs/background/method.md has the formulas.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from dask_al.core.arrays import Floats, Ints

UNKNOWN = -1  # the true class of an audit row without an answer
TAIL = 0.025  # at each end of an interval


class Beta(NamedTuple):
    """A beta distribution that is stretched from `floor` to `ceiling`, given by its moments."""

    mean: float
    variance: float
    floor: float
    ceiling: float

    def quantiles(self, levels: Floats) -> Floats:
        span = self.ceiling - self.floor
        mean = (self.mean - self.floor) / span if span > 0 else 0.0
        if not 1e-12 < mean < 1 - 1e-12:
            return np.full(len(levels), self.floor if mean < 0.5 else self.ceiling)
        if self.variance <= 1e-18 * span**2:
            return np.full(len(levels), self.mean)
        count = max(mean * (1 - mean) * span**2 / self.variance - 1, 1e-3)
        shares: Floats = betaincinv(mean * count, (1 - mean) * count, levels)
        return self.floor + span * shares


class Ends(NamedTuple):
    """The two distributions whose outer quantiles are an interval's ends."""

    lower: Beta
    upper: Beta

    def interval(self) -> tuple[float, float]:
        low, high = (
            self.lower.quantiles(np.array([TAIL])),
            self.upper.quantiles(np.array([1 - TAIL])),
        )
        return float(low[0]), float(high[0])


class Values(NamedTuple):
    """What is summed: each audit row's value, and each predicted class's extremes."""

    of_rows: Floats  # arbitrary where the truth is unknown
    lowest: Floats
    highest: Floats


@dataclass(frozen=True, eq=False)
class WeightedSample:
    """Audit rows, weighted so that those with each prediction add up to the pool's count of it.

    A predicted class for which no audit row can stand gets one row whose truth is unknown.
    """

    predicted: Ints
    truth: Ints
    weights: Floats
    counts: Floats  # of each predicted class in the pool
    heaviest: Floats  # the weight that an unseen error in each predicted class may have
    times: float = 1.0  # how many times as large the audit is imagined to be

    @classmethod
    def of(cls, predicted: Ints, truth: Ints, inclusion: Floats, counts: Ints) -> "WeightedSample":
        def by_class(values: Floats | None) -> Floats:
            return np.bincount(predicted, values, len(counts)).astype(np.float64)

        others = 1 / inclusion - 1  # the rows outside the audit for which each row stands
        outside, represented = counts - by_class(None), by_class(others)
        weights = 1 + others * (outside / np.where(represented > 0, represented, 1))[predicted]
        heaviest = np.ones(len(counts))
        np.maximum.at(heaviest, predicted, weights)
        # After the model has changed, a class may hold rows that were unlikely to be drawn.
        shortfall = outside - represented - 2 * np.sqrt(by_class(others / inclusion))
        heaviest = np.maximum(heaviest, np.minimum(shortfall, weights.max(initial=1)))
        unseen = np.flatnonzero((represented == 0) & (outside > 0))
        heaviest[unseen] = 1
        return cls(
            np.append(predicted, unseen),
            np.append(truth, np.full(len(unseen), UNKNOWN)),
            np.append(weights, outside[unseen]),
            counts.astype(np.float64),
            heaviest,
        )

    def larger(self, times: float) -> "WeightedSample":
        return replace(self, times=times)

    def confusion(self) -> Floats:
        """The estimated number of rows by true and predicted class.

        A row whose truth is unknown is shared out like the answered rows together.
        """
        known, size = self.truth != UNKNOWN, len(self.counts)
        matrix = np.zeros((size, size))
        np.add.at(matrix, (self.truth[known], self.predicted[known]), self.weights[known])
        unknown = np.bincount(self.predicted[~known], self.weights[~known], size)
        matrix += np.outer(matrix.sum(axis=1) / matrix.sum(), unknown)
        return matrix

    def ends(self, values: Values) -> Ends:
        """Each end takes the worst case for rows whose truth is unknown."""
        known = self.truth != UNKNOWN
        certain = values.of_rows[known].sum()
        unknown = self.counts - np.bincount(self.predicted[known], minlength=len(self.counts))
        limits = certain + unknown @ values.lowest, certain + unknown @ values.highest
        lower = self._moments(values.of_rows, values.lowest)
        upper = self._moments(values.of_rows, values.highest)
        return Ends(Beta(*lower, *limits), Beta(*upper, *limits))

    def _moments(self, of_rows: Floats, extremes: Floats) -> tuple[float, float]:
        """The total and its variance, after one more heavy row has turned out to be extreme."""
        size = len(self.counts)
        values = np.where(self.truth == UNKNOWN, extremes[self.predicted], of_rows)
        totals = np.bincount(self.predicted, self.weights * values, size)
        means = totals / np.maximum(self.counts, 1)
        drawn = self.times * np.bincount(self.predicted, self.weights > 1, size)
        correction = (drawn / np.maximum(drawn - 1, 1))[self.predicted]
        squares = correction * self.weights * (values - means[self.predicted]) ** 2
        variance = squares @ np.maximum(self.weights / self.times - 1, 0)
        steps = np.maximum(self.heaviest / self.times - 1, 0) * (extremes - means)
        step = steps[np.abs(steps).argmax()]
        return float(totals.sum() + step), float(variance + step**2)
