"""The OPAL paper's three synthetic data sets, reconstructed from its short description."""

import numpy as np
from scipy.special import ndtri

from dask_al.core.arrays import Floats
from dask_al.core.hashing import digest, uniform
from dask_al.datasets.entry import LabelledRows

_CLOUD_DISTANCE = 2.0  # in standard deviations; the best classifier errs on 16 %


def checkerboard(rows: int, positives: int, fill: float) -> LabelledRows:
    """A board of 4 by 4 squares of alternating class, with a random number of rows in each.

    A square's rows are uniform over the fraction `fill` of each of its sides.
    """
    squares = np.array([(x, y) for x in range(4) for y in range(4)])
    weights = 1 + 39 * _draws(f"weights {rows}", 16)
    chosen = []
    for parity, count in ((0, positives), (1, rows - positives)):
        own = np.flatnonzero(squares.sum(axis=1) % 2 == parity)
        edges = np.cumsum(weights[own]) / weights[own].sum()
        chosen.append(own[np.searchsorted(edges, (np.arange(count) + 0.5) / count)])
    offsets = _draws(f"board {rows}", 2 * rows).reshape(rows, 2)
    return squares[np.concatenate(chosen)] + fill * offsets, _labels(rows, positives)


def two_clouds(rows: int) -> LabelledRows:
    """Two overlapping Gaussian classes of equal size."""
    points = ndtri(_draws("clouds", 2 * rows)).reshape(rows, 2)
    points[: rows // 2] += _CLOUD_DISTANCE / np.sqrt(2)
    return points, _labels(rows, rows // 2)


def _draws(name: str, count: int) -> Floats:
    """Uniform numbers from a hash, since NumPy's random numbers may change between releases."""
    return uniform(digest(name), np.arange(count))


def _labels(rows: int, positives: int) -> list[str]:
    return ["positive"] * positives + ["negative"] * (rows - positives)
