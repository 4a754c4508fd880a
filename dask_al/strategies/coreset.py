"""The greedy k-centre core-set (Sener and Savarese 2018)."""

from functools import partial

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.work import Shape, Work
from dask_al.strategies.base import BuiltInStrategy, Scorer, indifferent
from dask_al.strategies.context import QueryContext


class CoreSet(BuiltInStrategy):
    """The row that is farthest from all labelled rows, and from the earlier picks of its batch."""

    uses_costs = False

    def scorer(self, context: QueryContext) -> Scorer:
        centres = np.vstack([context.X, context.pending])
        if len(centres) == 0:
            return indifferent
        return partial(context.pool.default_rbf_kernel.nearest, references=centres)

    def choose_batch(self, context: QueryContext, X: Floats, n: int) -> list[int]:
        order, nearest = context.rng.permutation(len(X)), context.pool.default_rbf_kernel.nearest
        X, picks = X[order], []  # so that the seed breaks ties
        distances = nearest(X, np.vstack([context.X, context.pending]))
        for _ in range(n):
            picks.append(pick := distances.argmax())
            distances = np.minimum(distances, nearest(X, X[pick : pick + 1]))
            distances[pick] = -1
        return [int(order[pick]) for pick in picks]

    def work(self, shape: Shape) -> Work:
        return Work(pairs=shape.labels)
