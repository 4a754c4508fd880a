"""Confidence bounds on the expectation of a sum of independent values in [0, 1].

Each bound fails with probability at most `risk`. See docs/background/method.md.
"""

import math

import numpy as np

from dask_al.core.arrays import Floats

_BETS = 0.9 / 1.7 ** np.arange(12)


def chernoff_upper(sums: Floats, risk: float) -> Floats:
    level = -math.log(risk)
    bounds: Floats = sums + np.sqrt(2 * level * sums) + level
    return bounds


def chernoff_lower(sums: Floats, risk: float) -> Floats:
    bounds: Floats = np.maximum(sums - np.sqrt(-2 * math.log(risk) * sums), 0)
    return bounds


def bernstein_upper(sums: Floats, squares: Floats, risk: float) -> Floats:
    """An empirical Bernstein bound, which is tighter where the values' `squares` are small.

    By the inequality of Fan, Grama and Liu (2015), it holds for any one bet from 0 to 1. By
    Ville's, it holds at once for all sizes of a growing sample.
    """
    level, margins = -math.log(risk / len(_BETS)), np.full(len(sums), np.inf)
    for bet in _BETS.tolist():
        margins = np.minimum(margins, ((-math.log1p(-bet) - bet) * squares + level) / bet)
    bounds: Floats = sums + margins
    return bounds
