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

from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import regrets
from dask_al.core.hashing import uniform
from dask_al.core.pool import Block, Pool, RowFunction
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
    counts, doubts = pool.fold(partial(_sums_by_class, predictor), operator.add, "Measuring")
    doubt = float(np.float32(doubts.sum()))  # rounding hides the order of the sum
    prices = regrets(predictor.costs.matrix).max(axis=0)
    by_price = prices / (prices @ counts or 1)
    by_class = 1 / np.maximum(counts * np.count_nonzero(counts), 1)
    return _Sizes(predictor, _BY_DOUBT / (doubt or 1), _BY_PRICE * by_price + _BY_CLASS * by_class)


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
    of_class: Floats

    def __call__(self, block: Block) -> Floats:
        classes, doubts = _doubts(self.predictor, block)
        return self.per_doubt * doubts + self.of_class[classes]


def _doubts(predictor: Predictor, block: Block) -> tuple[Ints, Floats]:
    """Each row's prediction, and the standard deviation of its cost as the model believes it."""
    costs, classes, doubts = predictor.costs.matrix, [], []
    for piece in block.pieces(predictor.piece_rows):
        found = predictor(piece)
        errors = (costs.T[found.classes] - found.expected_costs[:, None]) / costs.max()
        classes.append(found.classes)
        doubts.append(np.sqrt(row_sums(found.probabilities * errors**2)[:, 0]))
    return np.concatenate(classes), np.concatenate(doubts)


def _sums_by_class(predictor: Predictor, block: Block) -> Floats:
    """For each predicted class, the number of rows and the sum of their doubts."""
    classes, doubts = _doubts(predictor, block)
    count = len(predictor.costs.classes)
    return np.stack([np.bincount(classes, weights, count) for weights in (None, doubts)])


def _highest(count: int, draw: Draw) -> Draw:
    rows, priorities = draw
    if len(rows) > count:
        kept = priorities >= np.partition(priorities, -count)[-count]
        rows, priorities = rows[kept], priorities[kept]
    order = np.lexsort((rows, -priorities))[:count]
    return Draw(rows[order], priorities[order])
