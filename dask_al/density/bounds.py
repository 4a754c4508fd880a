"""How high a score can be, given a density estimated from a sample. See docs/method.md."""

from dataclasses import replace

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.selection.candidates import Candidates


def highest_scores(rated: Candidates, sample: float, pool_size: int, risk: float) -> Floats:
    """A score that each row exceeds with probability at most `risk`.

    The density came from `sample` draws on average. For a sum S of independent values in [0, 1],
    Chernoff's bound puts the expectation above S + √(2 S L) + L, or below S - √(2 S L), with
    probability at most exp(-L) each. A negative worth scores highest where the density is lowest.
    """
    own, level = 1 / pool_size, -np.log(risk) / sample
    margin = np.sqrt(2 * level * np.maximum(rated.density - own, 0))
    density = rated.density + np.where(rated.utility < 0, -margin, margin + level)
    return rated.with_density(density.clip(own, 1)).scores


def lowest_scores(rated: Candidates, sample: float, pool_size: int, risk: float) -> Floats:
    return -highest_scores(replace(rated, utility=-rated.utility), sample, pool_size, risk)


def bar_above(score: float, tolerance: float) -> float:
    """The highest score of which `score` still lies within the tolerance."""
    return score / (1 - tolerance) if score > 0 else score / (1 + tolerance)


def shortfall(score: float, highest: float) -> float:
    """The inverse of `bar_above`: how far `score` lies below `highest`, as a share of it."""
    if highest <= score:
        return 0.0
    return (highest - score) / abs(highest) if highest else np.inf
