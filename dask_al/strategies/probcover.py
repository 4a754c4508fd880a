"""ProbCover (Yehuda, Dekel, Hacohen and Weinshall 2022)."""

import math
from collections.abc import Iterator

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.settings import number
from dask_al.strategies.base import BuiltInStrategy
from dask_al.strategies.clustering import k_means, with_taken_rows
from dask_al.strategies.context import QueryContext

_MOST_CANDIDATES = 32_768  # their graph takes 1 GiB
_BLOCK_ROWS = 128


class ProbCover(BuiltInStrategy):
    """The row whose ball covers the most rows that no label's ball covers."""

    batch_candidates = "random"
    uses_costs = False

    def __init__(self, radius: float | None = None, purity: float = 0.95) -> None:
        self.radius = None if radius is None else number("radius", radius, 0, math.inf)
        self.purity = number("purity", purity, 0, 1)

    def choose_batch(self, context: QueryContext, X: Floats, n: int) -> list[int]:
        if len(X) > _MOST_CANDIDATES + 1:
            raise InputError(f"'probcover' takes a sample of at most {_MOST_CANDIDATES:,} rows.")
        order = context.rng.permutation(len(X))  # so that the seed breaks ties
        rows = with_taken_rows(context, X[order])
        limit = self._squared_radius(context, rows) if self.radius is None else self.radius**2
        free, taken = rows[: len(X)], rows[len(X) :]
        edges = np.vstack([squares <= limit for squares in _squared_distances(free, free)])
        uncovered = _nearest(free, taken) > limit
        gains, picks = edges[uncovered].sum(axis=0, dtype=np.int32), []
        for _ in range(n):
            is_chance = not uncovered.any()
            picks.append(pick := gains.argmax())
            covered = uncovered & edges[:, pick]
            gains -= edges[covered].sum(axis=0, dtype=np.int32)
            uncovered[covered], gains[pick] = False, -1
        if is_chance:
            remedy = f"Set a radius below {math.sqrt(max(limit, 0)):.3g}."
            context.pool.warn("'probcover' has covered every row, so chance decides.", remedy)
        return [int(order[pick]) for pick in picks]

    def _squared_radius(self, context: QueryContext, rows: Floats) -> float:
        """The largest radius, squared, at which the share `purity` of balls lie in one cluster."""
        clusters = k_means(rows, len(context.classes), context.rng)
        others = [_nearest(rows[clusters == c], rows[clusters != c]) for c in np.unique(clusters)]
        first_impure = np.quantile(np.concatenate(others), 1 - self.purity, method="lower")
        return float(first_impure) * (1 - 1e-9)


def _nearest(rows: Floats, others: Floats) -> Floats:
    blocks = _squared_distances(rows, others)
    return np.concatenate([squares.min(axis=1, initial=np.inf) for squares in blocks])


def _squared_distances(rows: Floats, others: Floats) -> Iterator[Floats]:
    """The matrix of squared distances, a few lines at a time."""
    norms = (others**2).sum(axis=1)
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        yield (-2 * block) @ others.T + norms + (block**2).sum(axis=1, keepdims=True)
