"""How high a score can be, given a density estimated from a sample. See docs/method.md."""

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.selection.candidates import Candidates


def highest_scores(rated: Candidates, sample: float, pool_size: int, risk: float) -> Floats:
    """A score that each row exceeds with probability at most `risk`.

    The density came from `sample` draws on average. Kernel values lie in [0, 1], so their sum S
    with mean μ falls below μ - √(2 μ L), or rises above μ + √(2 μ L) + L/3, with probability at
    most exp(-L) each. A negative worth scores highest where the density is lowest.
    """
    own, level = 1 / pool_size, -np.log(risk) / sample
    others = np.maximum(rated.density - own, 0)
    root = np.sqrt(others + level / 2) + np.sqrt(level / 2)
    below = np.flatnonzero(rated.worth < 0)
    root[below] = np.maximum(np.sqrt(others[below] + level / 6) - np.sqrt(level / 2), 0)
    return rated.with_density(np.minimum(own + root**2, 1)).scores


def bar_above(score: float, tolerance: float) -> float:
    """The highest score of which `score` still lies within the tolerance."""
    return score / (1 - tolerance) if score > 0 else score / (1 + tolerance)


def shortfall(score: float, highest: float) -> float:
    """The inverse of `bar_above`: how far `score` lies below `highest`, as a share of it."""
    if highest <= score:
        return 0.0
    return (highest - score) / abs(highest) if highest else np.inf
