"""TypiClust (Hacohen, Dekel and Weinshall 2022)."""

from itertools import chain, zip_longest

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.settings import whole_number
from dask_al.strategies.base import BuiltInStrategy
from dask_al.strategies.clustering import k_means, with_taken_rows
from dask_al.strategies.context import QueryContext

_MOST_CLUSTERS = 500


class TypiClust(BuiltInStrategy):
    """The most typical row of each of the largest clusters that have no label."""

    batch_candidates = "random"
    uses_costs = False

    def __init__(self, neighbours: int = 20) -> None:
        self.neighbours = whole_number("neighbours", neighbours, 1, 1000)

    def choose_batch(self, context: QueryContext, X: Floats, n: int) -> list[int]:
        rows = with_taken_rows(context, X)
        clusters = k_means(rows, min(len(rows) - len(X) + n, _MOST_CLUSTERS), context.rng)
        sizes = np.bincount(clusters)
        taken = np.bincount(clusters[len(X) :], minlength=len(sizes))
        order = np.lexsort((-sizes, taken))
        queues = []
        for cluster in order[sizes[order] > taken[order]][:n]:
            members = context.rng.permutation(np.flatnonzero(clusters == cluster))
            queue = members[self._by_typicality(rows[members])]
            queues.append(queue[queue < len(X)].tolist())
        # With fewer clusters than picks, the clusters take turns.
        return [row for row in chain(*zip_longest(*queues)) if row is not None][:n]

    def _by_typicality(self, members: Floats) -> Ints:
        """Their positions, by the mean distance to their nearest neighbours among them."""
        from sklearn.neighbors import NearestNeighbors

        finder = NearestNeighbors(n_neighbors=min(self.neighbours + 1, len(members)))
        distances = finder.fit(members).kneighbors(members)[0]
        return np.argsort(distances.sum(axis=1), kind="stable")
