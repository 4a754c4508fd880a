"""Margin sampling (Scheffer, Decomain and Wrobel 2001)."""

from dask_al.core.arrays import Floats
from dask_al.kernels.classwise import two_smallest
from dask_al.strategies.base import BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext


class Margin(BuiltInStrategy):
    """The smallest gap between the two highest class probabilities."""

    spread_batches = False

    def scorer(self, context: QueryContext) -> Scorer:
        model = context.model

        def utility(X: Floats) -> Floats:
            _, first, second = two_smallest(-model.predict_proba(X))
            return 1 - (second - first)

        return utility
