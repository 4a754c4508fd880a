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
    sizes: Floats  # of the rows themselves
    unit: float  # the size of a row whose error is unseen, or 0 if sizes differ
    times: float = 1.0  # how many times as large the audit is imagined to be

    @classmethod
    def of(
        cls,
        predicted: Ints,
        truth: Ints,
        inclusion: Floats,
        counts: Ints | Floats,
        money: tuple[Floats, Floats] | None = None,
    ) -> "WeightedSample":
        """With `money`, the sample and its `counts` are of amounts instead of rows.

        It is the amount of each audit row, and the largest of any other row with each prediction.
        """

        def by_class(values: Floats) -> Floats:
            return np.bincount(predicted, values, len(counts)).astype(np.float64)

        unit = 1.0 if money is None else 0.0
        sizes, heaviest = money or (np.ones(len(predicted)), np.ones(len(counts)))
        others = sizes * (1 / inclusion - 1)  # what each row stands for outside the audit
        outside, represented = np.maximum(counts - by_class(sizes), 0), by_class(others)
        stood_for = others * (outside / np.where(represented > 0, represented, 1))[predicted]
        np.maximum.at(heaviest := heaviest.copy(), predicted, unit + stood_for)
        # After the model has changed, a class may hold rows that were unlikely to be drawn.
        shortfall = outside - represented - 2 * np.sqrt(by_class(sizes * others / inclusion))
        heaviest = np.maximum(heaviest, np.minimum(shortfall, heaviest.max()))
        unseen = np.flatnonzero((represented == 0) & (outside > 0))
        heaviest[unseen] = unit
        return cls(
            np.append(predicted, unseen),
            np.append(truth, np.full(len(unseen), UNKNOWN)),
            np.append(sizes + stood_for, outside[unseen]),
            counts.astype(np.float64),
            heaviest,
            np.append(sizes, np.full(len(unseen), unit)),
            unit,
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
        certain = (self.sizes * values.of_rows)[known].sum()
        answered = np.bincount(self.predicted[known], self.sizes[known], len(self.counts))
        unknown = np.maximum(self.counts - answered, 0)
        limits = certain + unknown @ values.lowest, certain + unknown @ values.highest
        lower = self._moments(values.of_rows, values.lowest)
        upper = self._moments(values.of_rows, values.highest)
        return Ends(Beta(*lower, *limits), Beta(*upper, *limits))

    def _moments(self, of_rows: Floats, extremes: Floats) -> tuple[float, float]:
        """The total and its variance, after one more heavy row has turned out to be extreme."""
        size = len(self.counts)
        values = np.where(self.truth == UNKNOWN, extremes[self.predicted], of_rows)
        totals = np.bincount(self.predicted, self.weights * values, size)
        means = totals / np.where(self.counts > 0, self.counts, 1)
        drawn = self.times * np.bincount(self.predicted, self.weights > self.sizes, size)
        correction = (drawn / np.maximum(drawn - 1, 1))[self.predicted]
        squares = correction * self.weights * (values - means[self.predicted]) ** 2
        variance = squares @ np.maximum(self.weights / self.times - self.sizes, 0)
        steps = np.maximum(self.heaviest / self.times - self.unit, 0) * (extremes - means)
        step = steps[np.abs(steps).argmax()]
        return float(totals.sum() + step), float(variance + step**2)
