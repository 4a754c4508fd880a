"""Random sampling, the baseline."""

from dask_al.strategies.base import BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext


class Random(BuiltInStrategy):
    """A uniform draw."""

    is_draw = uses_rows = True
    uses_costs = False

    def scorer(self, context: QueryContext) -> Scorer:
        draw = context.uniform
        return lambda X, rows: draw(rows)
