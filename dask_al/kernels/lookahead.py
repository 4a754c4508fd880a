"""What more labels would save, for any number of classes: the sums of McPAL and xPAL."""

from functools import lru_cache
from itertools import combinations_with_replacement
from math import comb, factorial, prod

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.kernels.jit import frozen, inlined, kernel

MOST_OUTCOMES = 100  # McPAL looks only as far ahead as this many sets of new labels allow


def farthest_look(classes: int, budget: int) -> int:
    ahead = 1
    while ahead < budget and comb(ahead + 1 + classes, classes) - 1 <= MOST_OUTCOMES:
        ahead += 1
    return ahead


def multiclass_gain(counts: Floats, costs: Floats, budget: int) -> Floats:
    """McPAL's largest gain per label over m = 1, ..., `farthest_look`, under a uniform prior."""
    gains = np.empty(len(counts))
    outcomes, ways = _outcomes(len(costs), farthest_look(len(costs), budget))
    _multiclass_gain(frozen(counts, np.float64), frozen(costs, np.float64), outcomes, ways, gains)
    return gains


def savings(tile: Floats, counts: Floats, costs: Floats, prior: float) -> Floats:
    """xPAL's total saving on the evaluation rows, for each candidate and each of its labels.

    `tile` has a line of kernel values for each evaluation row, and `counts` its frequencies.
    """
    out = np.zeros((tile.shape[1], len(costs)))
    counts, costs = frozen(counts, np.float64), frozen(costs, np.float64)
    _savings(frozen(tile, np.float32), counts, costs, prior, out)
    return out


@lru_cache(maxsize=8)
def _outcomes(classes: int, ahead: int) -> tuple[Ints, Floats]:
    """Each set of up to `ahead` labels, padded with -1, and the orders in which it can arrive."""
    sets = [
        s for m in range(1, ahead + 1) for s in combinations_with_replacement(range(classes), m)
    ]
    ways = [factorial(len(s)) / prod(factorial(s.count(c)) for c in set(s)) for s in sets]
    return np.array([s + (-1,) * (ahead - len(s)) for s in sets]), np.array(ways)


@inlined
def _risks(counts: Floats, costs: Floats, out: Floats) -> None:
    out[:] = 0.0
    for i in range(len(costs)):
        for j in range(len(costs)):
            out[j] += counts[i] * costs[i, j]


@kernel
def _multiclass_gain(
    counts: Floats, costs: Floats, outcomes: Ints, ways: Floats, gains: Floats
) -> None:
    classes, ahead = len(costs), outcomes.shape[1]
    of_prior, now, later = costs.sum(axis=0), np.empty(classes), np.empty(classes)
    losses = np.empty(ahead)
    for row in range(len(counts)):
        size = counts[row].sum() + classes
        _risks(counts[row], costs, now)
        losses[:] = 0.0
        for outcome in range(len(outcomes)):
            chance, m, repeats = ways[outcome], 0, 0
            for j in range(classes):
                later[j] = now[j]
            for label in outcomes[outcome]:  # Pólya's urn
                if label < 0:
                    break
                repeats = repeats + 1 if m and outcomes[outcome, m - 1] == label else 0
                chance *= (counts[row, label] + 1 + repeats) / (size + m)
                for j in range(classes):
                    later[j] += costs[label, j]
                m += 1
            choice = later.argmin()  # the decision leaves out the prior, and its loss does not
            losses[m - 1] += chance * (later[choice] + of_prior[choice]) / (size + m)
        today, best = (now.min() + of_prior[now.argmin()]) / size, -np.inf
        for m in range(ahead):
            best = max(best, (today - losses[m]) / (m + 1))
        gains[row] = best


@kernel
def _savings(tile: Floats, counts: Floats, costs: Floats, prior: float, out: Floats) -> None:
    classes, of_prior = len(costs), prior * costs.sum(axis=0)
    now, flips = np.empty(classes), np.empty(classes)
    for line in range(len(counts)):
        size = counts[line].sum() + classes * prior
        _risks(counts[line], costs, now)
        flips[:] = np.inf
        old = int(now.argmin())
        # Only a changed decision saves anything. This is the weight that each label needs for one.
        for label in range(classes):
            for j in range(classes):
                pull = costs[label, old] - costs[label, j]
                if pull > 0:
                    flips[label] = min(flips[label], (now[j] - now[old]) / pull)
        least = flips.min()
        for candidate in range(tile.shape[1]):
            k = tile[line, candidate]
            if k <= least:
                continue
            for label in range(classes):
                if k > flips[label]:
                    new, risk = old, now[old] + k * costs[label, old]
                    before = risk + of_prior[old]
                    for j in range(classes):
                        if now[j] + k * costs[label, j] < risk:
                            new, risk = j, now[j] + k * costs[label, j]
                    out[candidate, label] += (before - risk - of_prior[new]) / (size + k)
