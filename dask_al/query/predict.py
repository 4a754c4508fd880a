"""The cheapest class for each row, from a model fitted once on the labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError
from dask_al.core.pool import Block, Pool
from dask_al.kernels.classwise import row_sums
from dask_al.models.fitted import FittedModel
from dask_al.models.pool_context import PoolContext
from dask_al.models.probabilities import piece_rows
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.pool_context import context_of


class Predictions(NamedTuple):
    rows: Ints
    classes: Ints
    expected_costs: Floats
    probabilities: Floats

    @classmethod
    def joined(cls, parts: list["Predictions"]) -> "Predictions":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Predictor:
    """A fitted model and the costs, as a function from a block to its predictions.

    While all labels have one class, most models give the other classes a probability of zero.
    Those get the probabilities `unseen` instead, which come from Laplace's rule of succession.
    """

    model: FittedModel
    costs: Costs
    unseen: Floats | None = None  # for each class, and for a placeholder if only one is known

    @classmethod
    def fitted(
        cls,
        pool: Pool,
        label_state: LabelState,
        learner: Learner,
        context: PoolContext | None = None,
    ) -> "Predictor":
        """Fits the learner's model on the labels. Several fits may share one `context`."""
        if len(label_state.labelled) == 0 and not label_state.hints:
            raise InputError(
                "The pool has no labels to predict from. Ask and label some rows first, or give "
                "a hint."
            )
        learner = predicting_learner(learner, label_state)
        X, costs = pool.take(label_state.labelled).features, label_state.two_or_more
        context = context or context_of(pool, learner, label_state)
        model = FittedModel(learner.model, X, label_state.classes, costs.matrix, context)
        lacking = np.bincount(label_state.classes, minlength=len(costs.classes)) == 0
        is_blind = (~lacking).sum() == 1 and not label_state.is_guided
        unseen = lacking / lacking.sum() / (len(X) + 2) if is_blind else None
        return cls(model, label_state.costs, unseen)

    def __call__(self, block: Block) -> Predictions:
        count, width = len(block.rows), len(self.costs.classes)
        classes, expected = np.zeros(count, np.int64), np.zeros(count)
        probabilities = np.ones((width, count)).T
        for span in self._spans(count):
            X = block.features[span]
            found = self.model.predict_proba(X)
            classes[span] = self.model.predict(X, found)
            if self.unseen is not None:
                added = self.unseen * (found == 0)
                found = found * (1 - row_sums(added)) + added
            probabilities[span], expected[span] = found, self.expected_costs(found, classes[span])
        if width == 1 and self.unseen is not None:
            probabilities -= self.unseen[1]
            expected[:] = self.expected_costs(probabilities, classes)
        return Predictions(block.rows, classes, expected, probabilities)

    def expected_costs(self, probabilities: Floats, classes: Ints) -> Floats:
        if len(self.costs.classes) == 1:  # an error costs 1
            return 1 - probabilities[:, 0]
        return row_sums(probabilities * self.costs.matrix.T[classes])[:, 0]

    def predict(self, X: Floats) -> Ints:
        """Each row's predicted class, without its probabilities and its expected cost."""
        classes = np.zeros(len(X), np.int64)
        for span in self._spans(len(X)):
            classes[span] = self.model.predict(X[span])
        return classes

    @property
    def piece_rows(self) -> int:
        return piece_rows(len(self.costs.classes))

    def _spans(self, count: int) -> list[slice]:
        """The rows in pieces for the model. With a single class, no row needs the model."""
        if len(self.costs.classes) == 1:
            return []
        step = self.piece_rows
        return [slice(at, at + step) for at in range(0, count, step)]


def predicting_learner(learner: Learner, label_state: LabelState) -> Learner:
    """Until two classes have labels, only the default model can use hints or a search's finds."""
    if label_state.is_guided and len(label_state.labelled_classes) < 2:
        return learner.with_stand_in(len(label_state.labelled))
    return learner
