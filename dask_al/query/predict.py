"""The cheapest class for each row, from a model fitted once on the labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError
from dask_al.core.pool import Block, Pool
from dask_al.core.row_costs import CostReader, RowCosts, expected_by_class, matrix_rows, read_once
from dask_al.core.settings import Settings
from dask_al.kernels.classwise import row_sums, two_smallest
from dask_al.models.fitted import FittedModel
from dask_al.models.pool_context import PoolContext
from dask_al.models.probabilities import cheapest, normalised, piece_rows
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.pool_context import context_of, with_votes
from dask_al.query.shares import weights_for_shares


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
    row_costs: CostReader | None = None  # if the costs have formulas
    class_weights: Floats | None = None  # on the probabilities, if the classes' shares are stated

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
        context = with_votes(context or context_of(pool, learner, label_state), label_state)
        model = FittedModel(learner.model, X, label_state.classes, costs.matrix, context)
        return cls.of(model, pool, label_state, learner.settings)

    @classmethod
    def of(
        cls, model: FittedModel, pool: Pool, label_state: LabelState, settings: Settings
    ) -> "Predictor":
        """For a model that is fitted on the labels already."""
        costs, labels = label_state.two_or_more, len(label_state.labelled)
        lacking = np.bincount(label_state.classes, minlength=len(costs.classes)) == 0
        is_blind = (~lacking).sum() == 1 and not label_state.is_guided
        unseen = lacking / lacking.sum() / (labels + 2) if is_blind else None
        weights = weights_for_shares(pool, model, costs.classes, settings.share)
        return cls(model, label_state.costs, unseen, label_state.row_costs, weights)

    def __call__(self, block: Block) -> Predictions:
        count, width = len(block.rows), len(self.costs.classes)
        classes, expected = np.zeros(count, np.int64), np.zeros(count)
        probabilities = np.ones((width, count)).T
        for span, own in self._spans(block):
            X = block.features[span]
            found = self._probabilities(X)
            classes[span] = self._decided(X, found, own)
            probabilities[span] = found = self._with_unseen(found)
            expected[span] = self._expected(found, classes[span], own)
        if width == 1 and self.unseen is not None:
            probabilities -= self.unseen[1]
            expected[:] = self._expected(probabilities, classes, None)
        return Predictions(block.rows, classes, expected, probabilities)

    def probabilities(self, X: Floats) -> Floats:
        """Those of `__call__`, for up to `piece_rows` rows. There must be two classes or more."""
        return self._with_unseen(self._probabilities(X))

    def for_block(self, block: Block) -> "Predictor":
        """The predictor of a block's rows, which reads their costs only once."""
        if self.row_costs is None or len(block.rows) == 0:
            return self
        return replace(self, row_costs=read_once(self.row_costs, block))

    def expected_costs(self, block: Block, probabilities: Floats, classes: Ints) -> Floats:
        """What these predictions for the rows would cost, by these probabilities."""
        return self._expected(probabilities, classes, self.own_costs(block))

    def predict(self, block: Block) -> Ints:
        """Each row's predicted class, without its probabilities and its expected cost."""
        classes = np.zeros(len(block.rows), np.int64)
        for span, own in self._spans(block):
            classes[span] = self._decided(block.features[span], None, own)
        return classes

    def own_costs(self, block: Block) -> RowCosts | None:
        return self.row_costs(block) if self.row_costs and len(block.rows) else None

    def matrices(self, block: Block) -> Floats:
        """The costs by truth, prediction and row, for up to `piece_rows` rows.

        The last axis has the length 1 if all rows have the same.
        """
        own = self.own_costs(block)
        return self.costs.matrix[..., None] if own is None else own.matrices

    @property
    def piece_rows(self) -> int:
        shared = piece_rows(len(self.costs.classes))
        return min(shared, matrix_rows(self.costs)) if self.row_costs else shared

    def _probabilities(self, X: Floats) -> Floats:
        found = self.model.predict_proba(X)
        return found if self.class_weights is None else normalised(found * self.class_weights)

    def _with_unseen(self, found: Floats) -> Floats:
        if self.unseen is None:
            return found
        added = self.unseen * (found == 0)
        raised: Floats = found * (1 - row_sums(added)) + added
        return raised

    def _decided(self, X: Floats, probabilities: Floats | None, own: RowCosts | None) -> Ints:
        if self.model.has_own_rule or (own is None and self.class_weights is None):
            return self.model.predict(X, probabilities)
        if probabilities is None:
            probabilities = self._probabilities(X)
        if own is None:
            return cheapest(probabilities, self.costs.matrix)
        return two_smallest(expected_by_class(probabilities, own.matrices))[0]

    def _expected(self, probabilities: Floats, classes: Ints, own: RowCosts | None) -> Floats:
        if len(self.costs.classes) == 1:  # an error costs 1
            return 1 - probabilities[:, 0]
        if own is None:
            return row_sums(probabilities * self.costs.matrix.T[classes])[:, 0]
        by_truth = [
            own.at(np.full_like(classes, at), classes) for at in range(len(self.costs.classes))
        ]
        return row_sums(probabilities * np.transpose(by_truth))[:, 0]

    def _spans(self, block: Block) -> Iterator[tuple[slice, RowCosts | None]]:
        """The rows in pieces, with their own costs. With a single class, no row needs the model."""
        if len(self.costs.classes) > 1:
            own, step = self.own_costs(block), self.piece_rows
            for at in range(0, len(block.rows), step):
                yield (span := slice(at, at + step)), None if own is None else own[span]


def predicting_learner(learner: Learner, label_state: LabelState) -> Learner:
    """Until two classes have labels, only the default model can use hints or a search's finds."""
    if label_state.is_guided and len(label_state.labelled_classes) < 2:
        return learner.with_stand_in(len(label_state.labelled))
    return learner
