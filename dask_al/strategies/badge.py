"""BADGE (Ash et al. 2020), with the features in the place of a network's last layer."""

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.kernels.classwise import row_sums
from dask_al.models.fitted import FittedModel
from dask_al.models.probabilities import largest
from dask_al.strategies.base import BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext


class Badge(BuiltInStrategy):
    """Rows whose gradients are large and unlike each other, drawn by k-means++.

    A row's gradient is the outer product of its residuals and its features. It is never formed.
    """

    batch_candidates = "random"

    def scorer(self, context: QueryContext) -> Scorer:
        model = context.model
        return lambda X: _squared_norms(_residuals(model, X), X)

    def choose_batch(self, context: QueryContext, X: Floats, n: int) -> list[int]:
        rows = np.vstack([X, context.pending])
        residuals, rows = _residuals(context.model, rows), rows.astype(np.float64)
        norms, free = _squared_norms(residuals, rows), np.arange(len(rows)) < len(X)

        def squared_distances(to: int) -> Floats:
            products = (residuals @ residuals[to]) * (rows @ rows[to])
            squares: Floats = np.maximum(norms + norms[to] - 2 * products, 0)
            return squares

        nearest, picks = np.full(len(rows), np.inf), list[int]()
        for pending in range(len(X), len(rows)):
            nearest = np.minimum(nearest, squared_distances(pending))
        for _ in range(n):
            weights = norms == norms.max() if free.all() else nearest * free
            weights = weights if weights.any() else free
            picks.append(int(context.rng.choice(len(rows), p=weights / weights.sum())))
            nearest, free[picks[-1]] = np.minimum(nearest, squared_distances(picks[-1])), False
        return picks


def _residuals(model: FittedModel, X: Floats) -> Floats:
    """The probabilities, less 1 for the likeliest class."""
    probabilities = model.predict_proba(X)
    is_likeliest = largest(probabilities) == np.arange(probabilities.shape[1])[:, None]
    residuals: Floats = probabilities - is_likeliest.T
    return residuals


def _squared_norms(residuals: Floats, X: Floats) -> Floats:
    lengths = np.einsum("ij,ij->i", X, X, dtype=np.float64)
    norms: Floats = row_sums(residuals**2)[:, 0] * lengths
    return norms
