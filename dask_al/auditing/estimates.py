"""The figures of an evaluation: the cost, and each class's share, precision and recall."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dask_al.auditing.totals import TAIL, UNKNOWN, Ends, Values, WeightedSample
from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.core.costs import Costs

Estimate = dict[str, float | None]  # with the keys estimate, low and high

_LEVELS = (np.arange(160) + 0.5) / 160  # at which two distributions are combined into a ratio


def evaluation(
    predicted: Ints, truth: Ints, inclusion: Floats, counts: Ints, costs: Costs
) -> dict[str, Any]:
    """The figures of `Project.evaluate`, from the audit's rows and the pool's predicted `counts`.

    An estimate takes the rows without an answer to be like the others. Its interval does not.
    """
    answered, rows, matrix = truth != UNKNOWN, int(counts.sum()), costs.matrix
    whole = WeightedSample.of(predicted, truth, inclusion, counts)
    chances = chances_of_an_answer(predicted, answered, inclusion)
    typical = WeightedSample.of(predicted[answered], truth[answered], chances, counts)
    confusion = typical.confusion()

    def mean_of(cells: Floats, sample: WeightedSample = whole, per: int = rows) -> Estimate:
        return estimate_of((confusion * cells).sum(), ends_of(sample, cells).interval(), per)

    best = int((confusion.sum(axis=1) @ matrix).argmin())
    constant = np.broadcast_to(matrix[:, [best]], matrix.shape)
    return {
        "rows": rows,
        "cost": mean_of(matrix),
        "total_cost": mean_of(matrix, per=1),
        "cost_if_missing_at_random": mean_of(matrix, typical),
        "constant": {"class": costs.classes[best], "cost": mean_of(constant)},
        "saving": mean_of(constant - matrix),
        "classes": {
            name: _of_class(index, whole, confusion) for index, name in enumerate(costs.classes)
        },
        "labels_to_halve": labels_to_halve(
            lambda t: ends_of(typical.larger(t), matrix), answered.sum(), rows
        ),
    }


def chances_of_an_answer(predicted: Ints, answered: Mask, inclusion: Floats) -> Floats:
    """For each answered row, the chance of being drawn and then answered."""
    responses = np.bincount(predicted, answered)[predicted] / np.bincount(predicted)[predicted]
    chances: Floats = (inclusion * responses)[answered]
    return chances


def ends_of(sample: WeightedSample, cells: Floats) -> Ends:
    """Of the total of a value that is given for each true and predicted class."""
    of_rows = cells[sample.truth, sample.predicted]
    return sample.ends(Values(of_rows, cells.min(axis=0), cells.max(axis=0)))


def _of_class(index: int, sample: WeightedSample, confusion: Floats) -> dict[str, Any]:
    def members_among(predictions: Floats) -> Ends:
        of_rows = (sample.truth == index) * predictions[sample.predicted]
        return sample.ends(Values(of_rows, np.zeros(len(predictions)), predictions))

    own = (np.arange(len(confusion)) == index).astype(np.float64)
    found, missed = members_among(own), members_among(1 - own)
    members, right = confusion[index].sum(), confusion[index, index]
    share = members_among(np.ones(len(own))).interval()
    low = _ratio_quantile(found.lower.quantiles(_LEVELS), missed.upper.quantiles(_LEVELS))
    high = 1 - _ratio_quantile(missed.lower.quantiles(_LEVELS), found.upper.quantiles(_LEVELS))
    if not sample.counts[index]:  # no row gets this class, so all its members are missed
        low = high = 0.0
    recall = estimate_of(right / members, (low, high), 1) if members else _undefined(low, high)
    precision = estimate_of(right, found.interval(), sample.counts[index])
    if not np.any((sample.predicted == index) & (sample.truth != UNKNOWN)):
        precision["estimate"] = None
    return {
        "predicted": int(sample.counts[index]),
        "share": estimate_of(members, share, sample.counts.sum()),
        "precision": precision,
        "recall": recall,
    }


def _ratio_quantile(part: Floats, rest: Floats) -> float:
    """The lower end of part / (part + rest), from the quantiles of two independent totals."""
    return float(np.quantile(part[:, None] / np.maximum(part[:, None] + rest, 1e-300), TAIL))


def estimate_of(total: float, interval: tuple[float, float], per: float) -> Estimate:
    if not per:
        return _undefined(None, None)
    low, high = min(interval[0], total), max(interval[1], total)
    return {"estimate": float(total / per), "low": float(low / per), "high": float(high / per)}


def _undefined(low: float | None, high: float | None) -> Estimate:
    return {"estimate": None, "low": low, "high": high}


def labels_to_halve(ends: Callable[[float], Ends], answers: int, rows: int) -> int:
    """How many more answers would halve an interval, if they were like those so far.

    `ends` gives it for an audit that is so many times as large.
    """

    def width(times: float) -> float:
        low, high = ends(times).interval()
        return high - low

    wanted, too_few, enough = width(1) / 2, 1.0, min(rows / answers, 8)
    if wanted == 0:
        return 0
    for _ in range(12):
        middle = (too_few + enough) / 2
        too_few, enough = (middle, enough) if width(middle) > wanted else (too_few, middle)
    return math.ceil(round((enough - 1) * answers, 6))
