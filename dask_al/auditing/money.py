"""The costs in an evaluation, where each row has its own.

A row's *stake* is the span between the best and the worst that its true class could mean. The
pool's stakes are known, so the audit only has to estimate which part of that money is lost.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dask_al.auditing.estimates import Estimate, chances_of_an_answer, estimate_of, labels_to_halve
from dask_al.auditing.totals import UNKNOWN, Ends, Values, WeightedSample
from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.core.row_costs import RowCosts, costs_by_truth, matrix_rows

_MODEL, _BASELINE, _SAVING = range(3)  # the totals


class Stakes(NamedTuple):
    """What is known of some rows without their answers, by total and predicted class."""

    lowest: Floats  # sums
    stakes: Floats
    typical: Floats  # what would be lost of the stakes, at the classes' shares
    largest: Floats  # the highest stake outside the audit

    def merged(self, other: "Stakes") -> "Stakes":
        lowest, stakes, typical = np.add(self[:3], other[:3])
        return Stakes(lowest, stakes, typical, np.maximum(self.largest, other.largest))


@dataclass(frozen=True, eq=False)
class Baseline:
    """The best rule that sees only a row's costs: its cheapest class at `assumed` shares."""

    assumed: Floats
    shares: Floats  # as the audit estimates them

    @classmethod
    def of(cls, own: RowCosts, truth: Ints, inclusion: Floats) -> "Baseline":
        known, classes = np.flatnonzero(truth != UNKNOWN), len(own.costs.classes)
        truth, weights = truth[known], 1 / inclusion[known]
        shares = np.bincount(truth, weights, classes) / weights.sum()
        return cls(own[known].best_shares(truth, weights), shares)

    def outcomes(self, own: RowCosts, predicted: Ints) -> Floats:
        """Each total's value, by true class and row."""
        parts, step = [np.empty((3, len(self.shares), 0))], matrix_rows(own.costs)
        for span in (slice(at, at + step) for at in range(0, len(predicted), step)):
            piece = own[span]
            model = costs_by_truth(piece.matrices, predicted[span])
            baseline = costs_by_truth(piece.matrices, piece.cheapest(self.assumed))
            parts.append(np.array([model, baseline, baseline - model]))
        return np.concatenate(parts, axis=2)

    def stakes(self, own: RowCosts, predicted: Ints, is_audited: Mask) -> Stakes:
        outcomes, classes = self.outcomes(own, predicted), len(self.shares)
        lowest, stakes = outcomes.min(axis=1), np.ptp(outcomes, axis=1)
        largest = np.zeros((len(outcomes), classes))
        for line, each in zip(largest, stakes, strict=True):
            np.maximum.at(line, predicted[~is_audited], each[~is_audited])

        def summed(values: Floats) -> Floats:
            return np.array([np.bincount(predicted, line, classes) for line in values], np.float64)

        typical = self.shares @ outcomes - lowest
        return Stakes(summed(lowest), summed(stakes), summed(typical), largest)


def money_figures(
    outcomes: Floats, predicted: Ints, truth: Ints, inclusion: Floats, pool: Stakes, rows: int
) -> dict[str, Any]:
    """The figures of `evaluation` that are costs. `outcomes` are those of the audit's rows."""
    answered = truth != UNKNOWN
    chances = chances_of_an_answer(predicted, answered, inclusion)
    whole, typical = (
        [
            _Total(outcomes[t][:, some], predicted[some], truth[some], chance, pool, t)
            for t in range(3)
        ]
        for some, chance in ((slice(None), inclusion), (answered, chances))
    )
    cost, saving = typical[_MODEL].estimate(), typical[_SAVING].estimate()

    def figure(estimate: float, total: _Total, per: int = rows) -> Estimate:
        low, high = total.ends().interval()
        return estimate_of(estimate, (total.lowest + low, total.lowest + high), per)

    saving = max(saving, -cost)  # the baseline's cost is their sum
    return {
        "cost": figure(cost, whole[_MODEL]),
        "total_cost": figure(cost, whole[_MODEL], per=1),
        "cost_if_missing_at_random": figure(cost, typical[_MODEL]),
        "constant": {"class": None, "cost": figure(cost + saving, whole[_BASELINE])},
        "saving": figure(saving, whole[_SAVING]),
        "labels_to_halve": labels_to_halve(typical[_MODEL].ends, int(answered.sum()), rows),
    }


class _Total:
    """One total over the pool, beyond the `lowest` that it can be."""

    def __init__(
        self,
        outcomes: Floats,
        predicted: Ints,
        truth: Ints,
        inclusion: Floats,
        pool: Stakes,
        at: int,
    ) -> None:
        self.lowest, self._pool, self._at = float(pool.lowest[at].sum()), pool, at
        stakes = np.ptp(outcomes, axis=0)
        lost = outcomes[truth, np.arange(len(truth))] - outcomes.min(axis=0)
        money = stakes, pool.largest[at]
        self._sample = WeightedSample.of(predicted, truth, inclusion, pool.stakes[at], money)
        parts = np.divide(lost, stakes, out=np.zeros(len(stakes)), where=stakes > 0)
        self._parts = np.pad(parts, (0, len(self._sample.truth) - len(parts)))

    def ends(self, times: float = 1.0) -> Ends:
        classes = len(self._sample.counts)
        values = Values(self._parts, np.zeros(classes), np.ones(classes))
        return self._sample.larger(times).ends(values)

    def estimate(self) -> float:
        """Money for which no audit row stands is lost as the classes' shares suggest."""
        sample, stakes = self._sample, self._pool.stakes[self._at]
        usual = self._pool.typical[self._at] / np.where(stakes > 0, stakes, 1)
        parts = np.where(sample.truth == UNKNOWN, usual[sample.predicted], self._parts)
        return self.lowest + float(sample.weights @ parts)
