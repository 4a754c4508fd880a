"""Costs that differ from row to row."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError
from dask_al.core.pool import Block

_PIECE_VALUES = 2**18  # in the matrices of one piece of rows


@dataclass(frozen=True, eq=False)
class RowCosts:
    """The costs of some rows. `values` has a line for each of the `costs.formulas`."""

    costs: Costs
    values: Floats

    @classmethod
    def of(
        cls, costs: Costs, columns: Mapping[str, Floats], place: Callable[[int], str]
    ) -> "RowCosts":
        """From the values of the `costs.columns`. `place` names a row, by its position."""
        values = np.array([formula(columns) for formula in costs.formulas])
        for formula, own in zip(costs.formulas, values, strict=True):
            if fault := formula.fault_in(own):
                raise InputError(f"{place(fault[0])}: {fault[1]}")
        return cls(costs, values)

    def __getitem__(self, rows: slice | Ints) -> "RowCosts":
        return RowCosts(self.costs, self.values[:, rows])

    def of_block(self, block: Block) -> "RowCosts":
        """The `CostReader` of a pool whose rows are these."""
        return self[block.rows]

    @cached_property
    def matrices(self) -> Floats:
        """By truth, prediction and row. Take `matrix_rows` at a time, since this is large."""
        matrices = np.repeat(self.costs.matrix[..., None], self.values.shape[1], axis=2)
        for cells, own in zip(self.costs.cells, self.values, strict=True):
            matrices[cells] = own
        return matrices

    @property
    def regrets(self) -> Floats:
        """The `matrices` without the part that no prediction avoids."""
        found: Floats = self.matrices - self.matrices.min(axis=1, keepdims=True)
        return found

    @property
    def error_regrets(self) -> tuple[Floats, Floats]:
        """With two classes, the regrets of a false positive and of a false negative.

        Where an error is cheaper than the right prediction, that is the prediction to make anyway.
        """
        false_positive = np.maximum(self._entry(0, 1) - self._entry(0, 0), 0)
        return false_positive, np.maximum(self._entry(1, 0) - self._entry(1, 1), 0)

    @property
    def highest_regrets(self) -> Floats:
        """A matrix that no row's `regrets` exceed."""
        extremes = RowCosts(self.costs, np.c_[self.values.min(axis=1), self.values.max(axis=1)])
        lowest, highest = np.moveaxis(extremes.matrices, 2, 0)
        # An entry's regret is its excess over another entry, and never over itself.
        differences = (highest[:, :, None] - lowest[:, None, :]) * (1 - np.eye(len(lowest)))
        found: Floats = differences.max(axis=2)
        return found

    def cheapest(self, shares: Floats) -> Ints:
        """Each row's cheapest prediction, if all rows have these probabilities."""
        matrix = self.costs.matrix * ~np.any(self.costs.cells, axis=0)
        expected = (shares @ matrix)[:, None]
        for cells, own in zip(self.costs.cells, self.values, strict=True):
            expected = expected + np.outer(shares @ cells, own)
        classes: Ints = expected.argmin(axis=0)
        return classes

    def best_shares(self, truth: Ints, weights: Floats) -> Floats:
        """The probabilities under which `cheapest` costs least, given the rows' true classes.

        Beside those classes' shares, it tries taking each class for certain.
        """
        classes = len(self.costs.classes)
        tried = [np.bincount(truth, weights, classes) / weights.sum(), *np.eye(classes)]
        best: Floats = min(
            tried, key=lambda shares: weights @ self.at(truth, self.cheapest(shares))
        )
        return best

    def at(self, truth: Ints, predicted: Ints) -> Floats:
        """What each row's prediction costs."""
        found = self.costs.matrix[truth, predicted]
        for cells, own in zip(self.costs.cells, self.values, strict=True):
            found = np.where(cells[truth, predicted], own, found)
        return found

    def _entry(self, truth: int, predicted: int) -> Floats:
        """One entry of the matrix: for each row, or once if it is a number."""
        for cells, own in zip(self.costs.cells, self.values, strict=True):
            if cells[truth, predicted]:
                return np.asarray(own)
        return self.costs.matrix[truth, predicted, None]


CostReader = Callable[[Block], RowCosts]


def read_once(reader: CostReader, whole: Block) -> CostReader:
    """The reader for parts of a block, which reads nothing again."""
    own, first = reader(whole), whole.rows[0]

    def known(block: Block) -> RowCosts:
        if not whole.is_consecutive:
            return own[np.searchsorted(whole.rows, block.rows)]
        if block.is_consecutive:
            return own[block.rows[0] - first : block.rows[-1] - first + 1]
        return own[block.rows - first]

    return known


def matrix_rows(costs: Costs) -> int:
    """How many rows' matrices to make at once."""
    return _PIECE_VALUES // costs.matrix.size


def expected_by_class(probabilities: Floats, matrices: Floats) -> Floats:
    """Each row's expected cost of each prediction. It has the same bits in any block."""
    total: Floats = probabilities[:, 0] * matrices[0]
    for truth in range(1, len(matrices)):
        total += probabilities[:, truth] * matrices[truth]
    return total.T


def costs_by_truth(matrices: Floats, predicted: Ints) -> Floats:
    """What each row's prediction costs, with a line for each true class."""
    return matrices[:, predicted, np.arange(len(predicted)) % matrices.shape[2]]
