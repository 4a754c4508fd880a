"""The two strategies that share the rows of a search. No name selects them."""

from dask_al.core.arrays import Ints
from dask_al.strategies.base import BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext
from dask_al.strategies.weighted_risk import WeightedRisk


class Likeliest(BuiltInStrategy):
    """The rows that most likely have one class."""

    bandwidth_factor = 0.5  # so that a batch loses near copies, but not a find's other neighbours

    def __init__(self, label: str) -> None:
        self.label = label

    def __str__(self) -> str:
        return f"likeliest {self.label!r} first"

    def scorer(self, context: QueryContext) -> Scorer:
        model, index = context.model, context.classes.index(self.label)
        return lambda X: model.predict_proba(X)[:, index]


class Exploring(WeightedRisk):
    """Rows far from all labels, as the default strategy seeks them before it has two classes."""

    @staticmethod
    def _explores(y: Ints) -> bool:
        return True
