"""The expected gains of McPAL and xPAL from further labels, for any number of classes."""

from functools import lru_cache
from itertools import combinations_with_replacement
from math import comb, factorial, prod

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.kernels.jit import frozen, inlined, kernel

MOST_OUTCOMES = 100  # limits McPAL's lookahead: the most multisets of new labels that it sums over


def farthest_look(classes: int, most: int) -> int:
    """The largest lookahead, up to `most`, that has at most MOST_OUTCOMES label outcomes."""
    lookahead = 1
    while lookahead < most and comb(lookahead + 1 + classes, classes) - 1 <= MOST_OUTCOMES:
        lookahead += 1
    return lookahead


def multiclass_gain(counts: Floats, costs: Floats, lookahead: int) -> Floats:
    """McPAL's largest gain per label over m = 1, ..., `farthest_look`, under a uniform prior."""
    gains = np.empty(len(counts))
    outcomes, orderings = _outcomes(len(costs), farthest_look(len(costs), lookahead))
    _multiclass_gain(
        frozen(counts, np.float64), frozen(costs, np.float64), outcomes, orderings, gains
    )
    return gains


def savings(tile: Floats, counts: Floats, costs: Floats, prior: float) -> Floats:
    """xPAL's reduction in risk over the evaluation rows, of shape (candidates, labels).

    `tile` holds kernel values, of shape (evaluation rows, candidates). `counts` holds the
    evaluation rows' kernel frequency estimates.
    """
    out = np.zeros((tile.shape[1], len(costs)))
    counts, costs = frozen(counts, np.float64), frozen(costs, np.float64)
    _savings(frozen(tile, np.float32), counts, costs, prior, out)
    return out


@lru_cache(maxsize=8)
def _outcomes(classes: int, lookahead: int) -> tuple[Ints, Floats]:
    """Each multiset of up to `lookahead` labels, padded with -1, and its number of orderings."""
    sets = [
        s for m in range(1, lookahead + 1) for s in combinations_with_replacement(range(classes), m)
    ]
    orderings = [factorial(len(s)) / prod(factorial(s.count(c)) for c in set(s)) for s in sets]
    return np.array([s + (-1,) * (lookahead - len(s)) for s in sets]), np.array(orderings)


@inlined
def _risks(counts: Floats, costs: Floats, out: Floats) -> None:
    """Writes counts @ costs, the unnormalised risk of each prediction, to `out`."""
    out[:] = 0.0
    for i in range(len(costs)):
        for j in range(len(costs)):
            out[j] += counts[i] * costs[i, j]


@kernel
def _multiclass_gain(
    counts: Floats, costs: Floats, outcomes: Ints, orderings: Floats, gains: Floats
) -> None:
    classes, lookahead = len(costs), outcomes.shape[1]
    prior_risks = costs.sum(axis=0)
    now, later = np.empty(classes), np.empty(classes)
    losses = np.empty(lookahead)
    for row in range(len(counts)):
        size = counts[row].sum() + classes
        _risks(counts[row], costs, now)
        losses[:] = 0.0
        for outcome in range(len(outcomes)):
            probability = orderings[outcome]
            m = repeats = 0
            for j in range(classes):
                later[j] = now[j]
            for label in outcomes[outcome]:  # Pólya's urn
                if label < 0:
                    break
                repeats = repeats + 1 if m and outcomes[outcome, m - 1] == label else 0
                probability *= (counts[row, label] + 1 + repeats) / (size + m)
                for j in range(classes):
                    later[j] += costs[label, j]
                m += 1
            predicted = later.argmin()  # the prediction ignores the prior, but its loss includes it
            losses[m - 1] += probability * (later[predicted] + prior_risks[predicted]) / (size + m)
        current_loss = (now.min() + prior_risks[now.argmin()]) / size
        best = -np.inf
        for m in range(lookahead):
            best = max(best, (current_loss - losses[m]) / (m + 1))
        gains[row] = best


@kernel
def _savings(tile: Floats, counts: Floats, costs: Floats, prior: float, out: Floats) -> None:
    classes = len(costs)
    prior_risks = prior * costs.sum(axis=0)
    now, thresholds = np.empty(classes), np.empty(classes)
    for line in range(len(counts)):
        size = counts[line].sum() + classes * prior
        _risks(counts[line], costs, now)
        thresholds[:] = np.inf
        old = int(now.argmin())
        # Only a changed prediction saves anything. Find the kernel value that each label needs.
        for label in range(classes):
            for j in range(classes):
                advantage = costs[label, old] - costs[label, j]
                if advantage > 0:
                    thresholds[label] = min(thresholds[label], (now[j] - now[old]) / advantage)
        least = thresholds.min()
        for candidate in range(tile.shape[1]):
            k = tile[line, candidate]
            if k <= least:
                continue
            for label in range(classes):
                if k > thresholds[label]:
                    new, risk = old, now[old] + k * costs[label, old]
                    before = risk + prior_risks[old]
                    for j in range(classes):
                        if now[j] + k * costs[label, j] < risk:
                            new, risk = j, now[j] + k * costs[label, j]
                    out[candidate, label] += (before - risk - prior_risks[new]) / (size + k)
