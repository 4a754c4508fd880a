"""The loop that a data scientist would write, as a strategy to compare with."""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.strategies.base import BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext


class MarginLoop(BuiltInStrategy):
    """Random rows until two classes have labels, then those whose two cheapest predictions tie."""

    uses_rows = True
    is_draw = True  # so a batch is the plain top rows

    def scorer(self, context: QueryContext) -> Scorer:
        if len(np.unique(context.y)) < 2:
            draw = context.uniform
            return lambda X, rows: draw(rows)
        model, costs = context.model, context.costs

        def utility(X: Floats, rows: Ints) -> Floats:
            expected = np.sort(model.predict_proba(X) @ costs, axis=1)
            return expected[:, 0] - expected[:, 1]

        return utility
