"""The cheapest class for each row, from a model fitted once on the labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dask_al import models
from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError
from dask_al.core.memo import Memo
from dask_al.core.pool import Block, Pool
from dask_al.core.settings import Settings
from dask_al.models.classifier import Classifier, cheapest, risks
from dask_al.picking.situation import Situation


class Predictions(NamedTuple):
    rows: Ints
    classes: Ints
    expected_costs: Floats
    probabilities: Floats


@dataclass(frozen=True)
class Predictor:
    classifier: Classifier
    costs: Costs

    @classmethod
    def fitted(
        cls, pool: Pool, situation: Situation, settings: Settings, memo: Memo | None = None
    ) -> "Predictor":
        """The settings must name a model, not `auto`."""
        if len(situation.labelled) == 0:
            raise InputError(
                "The pool has no labels to predict from. Ask and label some rows first."
            )
        problem = situation.problem(pool.take(situation.labelled), pool.moments, settings, memo)
        return cls(models.fit(problem), situation.costs)

    def __call__(self, block: Block) -> Predictions:
        count = len(block.rows)
        if len(self.costs.classes) == 1:  # its unnamed stand-in is never predicted
            return Predictions(
                block.rows, np.zeros(count, int), np.zeros(count), np.ones((count, 1))
            )
        outputs = self.classifier.outputs(block.features)
        shares, own = self.classifier.shares(outputs), self.classifier.predict
        classes = own(block.features) if own else self._chosen(outputs)
        expected = risks(shares, self.costs)[np.arange(count), classes]
        return Predictions(block.rows, classes, expected, shares)

    def decide(self, features: Floats) -> Ints:
        if len(self.costs.classes) == 1:
            return np.zeros(len(features), int)
        own = self.classifier.predict
        return own(features) if own else self._chosen(self.classifier.outputs(features))

    def _chosen(self, outputs: Floats) -> Ints:
        choice, shares = self.classifier.choice, self.classifier.shares
        return choice(outputs) if choice else cheapest(shares(outputs), self.costs)
