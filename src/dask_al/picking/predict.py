"""The cheapest class for each row, from a model fitted once on the labels."""

from dataclasses import dataclass
from typing import NamedTuple

from dask_al import models
from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError
from dask_al.core.memo import Memo
from dask_al.core.pool import Block, Pool
from dask_al.core.problem import Estimator
from dask_al.core.settings import Settings
from dask_al.picking.situation import Situation


class Predictions(NamedTuple):
    rows: Ints
    classes: Ints
    expected_costs: Floats
    probabilities: Floats


@dataclass(frozen=True)
class Predictor:
    estimator: Estimator
    costs: Costs

    @classmethod
    def fitted(
        cls, pool: Pool, situation: Situation, settings: Settings, memo: Memo | None = None
    ) -> "Predictor":
        if len(situation.labelled) == 0:
            raise InputError(
                "The pool has no labels to predict from. Ask and label some rows first."
            )
        problem = situation.problem(pool.take(situation.labelled), pool.moments, settings, memo)
        return cls(models.fit(problem), situation.costs)

    def __call__(self, block: Block) -> Predictions:
        shares = self.estimator(block.features).shares[:, : len(self.costs.classes)]
        if len(self.costs.classes) == 1:
            shares[:] = 1  # not the half that it shares with its stand-in where no label is near
        return Predictions(block.rows, *self.costs.decide(shares), shares)
