"""Confidence bounds on scores whose density was estimated from a sample. See docs/method.md."""

from dataclasses import replace

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.selection.candidates import Candidates


def highest_scores(candidates: Candidates, sample: float, pool_size: int, risk: float) -> Floats:
    """Upper confidence bounds: each row's true score exceeds its bound with probability ≤ `risk`.

    `sample` is the expected size of the sample behind the densities. For a sum S of independent
    values in [0, 1], Chernoff's bound puts the expectation above S + √(2 S L) + L, or below S - √(2
    S L), with probability at most exp(-L) each. A row with a negative utility scores highest where
    its density is lowest.
    """
    own = 1 / pool_size  # a row's contribution to its own density
    level = -np.log(risk) / sample
    margin = np.sqrt(2 * level * np.maximum(candidates.density - own, 0))
    density = candidates.density + np.where(candidates.utility < 0, -margin, margin + level)
    return candidates.with_density(density.clip(own, 1)).scores


def lowest_scores(candidates: Candidates, sample: float, pool_size: int, risk: float) -> Floats:
    """Lower confidence bounds, with the arguments of `highest_scores`."""
    return -highest_scores(
        replace(candidates, utility=-candidates.utility), sample, pool_size, risk
    )


def threshold_above(score: float, tolerance: float) -> float:
    """The score that another row must exceed to beat `score` by more than the tolerance."""
    return score / (1 - tolerance) if score > 0 else score / (1 + tolerance)


def shortfall(score: float, highest: float) -> float:
    """How far `score` lies below `highest`, as a fraction of it. Inverts `threshold_above`."""
    if highest <= score:
        return 0.0
    return (highest - score) / abs(highest) if highest else np.inf
