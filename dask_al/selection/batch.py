"""Batches. The best rows are near copies of each other, so each pick lowers its neighbours."""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.hashing import digest, uniform
from dask_al.kernels.neighbourhoods import Neighbourhood
from dask_al.selection.candidates import Candidates

LARGEST_BATCH = 10_000


def discounted(scores: Floats, penaliser: Floats) -> Floats:
    """Scores lowered by the share 1 - clearance of their size, whatever their sign."""
    return scores * np.where(scores < 0, 2 - penaliser, penaliser)


def shortlist(candidates: Candidates, count: int, salt: int) -> Ints:
    """The positions of the rows from which a batch of `count` is chosen.

    In a large pool even the best thousands sit in one spot, so a sample weighted by score joins
    them. Dividing by a draw from (0, 1) makes that sample one more top-k.
    """
    scores = candidates.scores
    if count == 1:
        return candidates.top(scores, 1, salt)
    draws = uniform(digest(salt, "spread"), candidates.rows)
    weighted = np.where(scores > 0, scores / draws, scores * draws)
    size = 2048 + 2 * count
    kept = np.zeros(len(scores), bool)
    kept[candidates.top(scores, size, salt)] = kept[candidates.top(weighted, size, salt)] = True
    return np.flatnonzero(kept)


def spread(
    first: Candidates, others: Candidates, count: int, neighbourhood: Neighbourhood, salt: int
) -> tuple[Ints, Floats]:
    """`first`, then greedy picks from `others`, each with its score at the time it was picked."""
    others = others[others.rows != first.rows[0]]
    scores, penaliser = others.scores, np.ones(len(others))
    left = np.ones(len(others), bool)
    draws = uniform(salt, others.rows)
    rows, picked_at, latest = [first.rows[0]], [first.scores[0]], first.features
    for _ in range(min(count - 1, len(others))):
        penaliser *= neighbourhood.penaliser(others.features, latest)
        current = np.where(left, discounted(scores, penaliser), -np.inf)
        tied = np.flatnonzero(current == current.max())
        tied = tied[penaliser[tied] == penaliser[tied].max()]  # scores of zero must spread too
        pick = tied[draws[tied].argmax()]
        left[pick], latest = False, others.features[pick : pick + 1]
        rows.append(others.rows[pick])
        picked_at.append(current[pick])
    # An estimated density can put a later row above the first, whose density is exact.
    return np.array(rows), np.minimum.accumulate(picked_at)
