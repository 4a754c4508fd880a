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
from dask_al.kernels.classwise import row_sums
from dask_al.models.classifier import Classifier, cheapest, piece_rows
from dask_al.query.forecast import announce_fits, shape_of
from dask_al.query.label_state import LabelState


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
        cls, pool: Pool, label_state: LabelState, settings: Settings, memo: Memo | None = None
    ) -> "Predictor":
        """The settings must name a model, not `auto`. Who brings a memo announces the work."""
        if len(label_state.labelled) == 0:
            raise InputError(
                "The pool has no labels to predict from. Ask and label some rows first."
            )
        if memo is None:
            announce_fits([shape_of(label_state, pool)], 0, settings)
        problem = label_state.problem(pool.take(label_state.labelled), pool.moments, settings, memo)
        return cls(models.fit(problem), label_state.costs)

    def __call__(self, block: Block) -> Predictions:
        count, width = len(block.rows), len(self.costs.classes)
        classes, expected = np.zeros(count, np.int64), np.zeros(count)
        shares = np.ones((width, count)).T
        for span in self._spans(count):
            features, own = block.features[span], self.classifier.predict
            outputs = self.classifier.outputs(features)
            shares[span] = self.classifier.shares(outputs)
            classes[span] = own(features) if own else self._chosen(outputs)
            expected[span] = row_sums(shares[span] * self.costs.matrix.T[classes[span]])[:, 0]
        return Predictions(block.rows, classes, expected, shares)

    def decide(self, features: Floats) -> Ints:
        classes, own = np.zeros(len(features), np.int64), self.classifier.predict
        for span in self._spans(len(features)):
            some = features[span]
            classes[span] = own(some) if own else self._chosen(self.classifier.outputs(some))
        return classes

    def _spans(self, count: int) -> list[slice]:
        """Of the rows that need the model. A single class needs none."""
        if len(self.costs.classes) == 1:
            return []
        step = piece_rows(len(self.costs.classes))
        return [slice(at, at + step) for at in range(0, count, step)]

    def _chosen(self, outputs: Floats) -> Ints:
        choice, shares = self.classifier.choice, self.classifier.shares
        return choice(outputs) if choice else cheapest(shares(outputs), self.costs)
