"""The audit's design: priority sampling (Duffield, Lund and Thorup, 2007) in two folds.

Each row has a size s and a random number u that it keeps for the whole audit. A draw takes the rows
with the highest priorities s / u. If the next highest is t, a row's inclusion probability is s / t.
docs/background/method.md says why that still holds for a top-up under another model.
"""

import operator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Floats, Ints, highest
from dask_al.core.hashing import uniform
from dask_al.core.pool import Block, Pool, RowFunction
from dask_al.core.row_costs import costs_by_truth
from dask_al.kernels.classwise import row_sums
from dask_al.query.predict import Predictor

# The parts of an audit that go by the model's doubt, by the price of the worst error, and in equal
# shares to the predicted classes. Only the first trusts the model's probabilities.
_BY_DOUBT, _BY_PRICE, _BY_CLASS = 0.5, 0.4, 0.1


class Draw(NamedTuple):
    """Rows with their priorities, highest first."""

    rows: Ints
    priorities: Floats


def row_sizes(pool: Pool, predictor: Predictor | None) -> RowFunction:
    """A function that gives each row its size. Without a model, all sizes are equal."""
    if predictor is None or len(predictor.costs.classes) < 2:
        return lambda block: np.ones(len(block.rows))
    counts, *sums = pool.fold(partial(_sums_by_class, predictor), operator.add, "Measuring")
    # Rounding hides the order of the sums.
    doubt, price = (float(np.float32(each.sum())) or 1 for each in sums)
    by_class = 1 / np.maximum(counts * np.count_nonzero(counts), 1)
    return _Sizes(predictor, _BY_DOUBT / doubt, _BY_PRICE / price, _BY_CLASS * by_class)


def highest_priorities(pool: Pool, sizes: RowFunction, taken: Ints, count: int, salt: int) -> Draw:
    """The `count` rows of highest priority, apart from the sorted rows `taken`."""

    def part(block: Block) -> Draw:
        priorities = sizes(block) / uniform(salt, block.rows)
        free = np.delete(np.arange(len(block.rows)), block.positions_of(taken))
        return _highest(count, Draw(block.rows[free], priorities[free]))

    def merge(left: Draw, right: Draw) -> Draw:
        priorities = np.append(left.priorities, right.priorities)
        return _highest(count, Draw(np.append(left.rows, right.rows), priorities))

    return pool.fold(part, merge, "Drawing")


def inclusion_probabilities(sizes: Floats, threshold: float) -> Floats:
    """`threshold` is the highest priority that was not drawn, or zero if every row was."""
    return np.minimum(sizes / threshold, 1) if threshold else np.ones(len(sizes))


@dataclass(frozen=True, eq=False)
class _Sizes:
    predictor: Predictor
    per_doubt: float
    per_price: float
    of_class: Floats

    def __call__(self, block: Block) -> Floats:
        classes, doubts, prices = _risks(self.predictor, block)
        return self.per_doubt * doubts + self.per_price * prices + self.of_class[classes]


def _risks(predictor: Predictor, block: Block) -> tuple[Ints, Floats, Floats]:
    """Each row's prediction, its doubt, and the price of the worst error that it could be.

    The doubt is the standard deviation of its cost, as the model believes it.
    """
    predictor = predictor.for_block(block)
    unit, classes, doubts, prices = predictor.costs.matrix.max(), [], [], []
    for piece in block.pieces(predictor.piece_rows):
        found, matrices = predictor(piece), predictor.matrices(piece) / unit
        costs = costs_by_truth(matrices, found.classes)
        errors = costs.T - found.expected_costs[:, None] / unit
        classes.append(found.classes)
        doubts.append(np.sqrt(row_sums(found.probabilities * errors**2)[:, 0]))
        # A row with much money on it matters for the saving, and for any later model, too.
        dearest = matrices.max(axis=1) if predictor.row_costs else costs
        prices.append((dearest - matrices.min(axis=1)).max(axis=0))
    return np.concatenate(classes), np.concatenate(doubts), np.concatenate(prices)


def _sums_by_class(predictor: Predictor, block: Block) -> Floats:
    """For each predicted class, the number of rows and the sums of their doubts and prices."""
    classes, *risks = _risks(predictor, block)
    count = len(predictor.costs.classes)
    return np.stack([np.bincount(classes, weights, count) for weights in (None, *risks)])


def _highest(count: int, draw: Draw) -> Draw:
    best = highest(draw.priorities, draw.rows, count)
    return Draw(draw.rows[best], draw.priorities[best])
