"""The two strategies that share the rows of a search. No name selects them."""

from dask_al.core.arrays import Ints
from dask_al.kernels.neighbourhoods import Neighbourhood
from dask_al.models.pool_context import PoolContext
from dask_al.strategies.base import BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext
from dask_al.strategies.weighted_risk import WeightedRisk


class Likeliest(BuiltInStrategy):
    """The rows that most likely have one class."""

    uses_costs = False

    def __init__(self, label: str) -> None:
        self.label = label

    def neighbourhood(self, pool: PoolContext) -> Neighbourhood:
        """A batch should lose a row's copies, but keep its other neighbours."""
        return pool.copy_kernel

    def scorer(self, context: QueryContext) -> Scorer:
        model, index = context.model, context.classes.index(self.label)
        return lambda X: model.predict_proba(X)[:, index]


class Exploring(WeightedRisk):
    """Rows far from all labels, as the default strategy seeks them before it has two classes."""

    takes_row_costs = uses_costs = False

    @staticmethod
    def _explores(y: Ints) -> bool:
        return True
