"""k-means, for the strategies that choose by the shape of the pool alone."""

import numpy as np
from threadpoolctl import threadpool_limits

from dask_al.core.arrays import Floats, Ints
from dask_al.strategies.context import QueryContext


def with_taken_rows(context: QueryContext, X: Floats) -> Floats:
    """The candidates, followed by the labelled and the pending rows, all centred."""
    rows = np.vstack([X, context.X, context.pending]).astype(np.float64)
    centred: Floats = rows - rows.mean(axis=0)
    return centred


def k_means(rows: Floats, clusters: int, rng: np.random.Generator) -> Ints:
    """Each row's cluster. There are fewer clusters if there are fewer different rows."""
    from sklearn.cluster import KMeans  # slow to import

    different = len({row.tobytes() for row in rows})
    model = KMeans(min(clusters, different), random_state=rng.integers(2**32))
    with threadpool_limits(1, "openmp"):  # the sums' order would depend on the threads
        found: Ints = model.fit_predict(rows)
    return found
