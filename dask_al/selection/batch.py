"""Batch selection by local penalisation: each pick lowers the scores of the rows near it.

Without it, a batch would hold near copies of the best row.
"""

from functools import partial

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.hashing import digest, uniform
from dask_al.kernels.neighbourhoods import Neighbourhood
from dask_al.selection.candidates import Candidates
from dask_al.selection.rankings import Ranking, by_score

LARGEST_BATCH = 10_000
_FEWEST_CANDIDATES = 2048  # in each ranking


def discounted(scores: Floats, penaliser: Floats) -> Floats:
    """Scores lowered by the fraction 1 - penaliser of their magnitude, whatever their sign."""
    return scores * np.where(scores < 0, 2 - penaliser, penaliser)


def batch_rankings(count: int, salt: int) -> list[Ranking]:
    """The rankings from whose top rows a batch of `count` is chosen.

    They give the best rows and a sample weighted by score, because in a large pool even the best
    thousands lie close together. Dividing the scores by uniform random numbers turns that sampling
    into a top-k, which can be merged across chunks.
    """
    if count == 1:
        return [Ranking(by_score, 1)]
    return best_and_drawn(_FEWEST_CANDIDATES + 2 * count, salt)


def best_and_drawn(size: int, salt: int) -> list[Ranking]:
    return [Ranking(by_score, size), Ranking(partial(_weighted, digest(salt, "spread")), size)]


def _weighted(salt: int, candidates: Candidates) -> Floats:
    scores, draws = candidates.scores, uniform(salt, candidates.rows)
    weighted = scores / draws
    np.multiply(scores, draws, out=weighted, where=scores < 0)
    return weighted


def spread(
    first: Candidates, others: Candidates, count: int, neighbourhood: Neighbourhood, salt: int
) -> tuple[Ints, Floats]:
    """The greedy picks that follow `first`: positions in `others`, and scores when picked."""
    penaliser = np.ones(len(others))
    available = np.ones(len(others), bool)
    draws = uniform(salt, others.rows)
    positions, picked_scores = [], []
    latest = first.features
    for _ in range(min(count - 1, len(others))):
        penaliser *= neighbourhood.penaliser(others.features, latest)
        current = np.where(available, discounted(others.scores, penaliser), -np.inf)
        tied = np.flatnonzero(current == current.max())
        tied = tied[penaliser[tied] == penaliser[tied].max()]  # spreads out scores of zero too
        pick = tied[draws[tied].argmax()]
        available[pick] = False
        latest = others.features[pick : pick + 1]
        positions.append(pick)
        picked_scores.append(current[pick])
    return np.array(positions, np.int64), np.array(picked_scores)
