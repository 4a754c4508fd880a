"""ALCE (Huang and Lin 2016). Its picks are the same whichever model predicts."""

from dask_al.core.work import Shape, Work
from dask_al.models.auto import checked_regularisation
from dask_al.models.embedding import embed, require_options
from dask_al.models.ridge import KernelRidge
from dask_al.strategies.base import BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext


class Alce(BuiltInStrategy):
    """ALCE: the distance to the nearest class in an embedding of the costs."""

    default_model = "cost-embedding"

    def __init__(
        self, regularisation: float = 1.0, embedding: str = "auto", dimension: float = 1.0
    ) -> None:
        require_options(embedding, dimension)
        self.regularisation = checked_regularisation(regularisation)
        self.embedding, self.dimension = embedding, dimension

    def scorer(self, context: QueryContext) -> Scorer:
        regression = context.fit(KernelRidge(self.regularisation))
        points = embed(context.costs, self.embedding, self.dimension)
        return lambda X: points.nearest(regression.decision_function(X))[1]

    def work(self, shape: Shape) -> Work:
        return KernelRidge().work(shape)
