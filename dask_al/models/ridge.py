"""Kernel ridge regression on one-hot labels: fitted at once, or absorbing label after label."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Problem
from dask_al.core.work import Shape, Work
from dask_al.kernels import gaussian
from dask_al.kernels.classwise import row_sums
from dask_al.models import rbf
from dask_al.models.classifier import Classifier, label_shares, normalised, one_hot

_MOST_ABSORBED_VALUES = 2**27  # labels times rows of the pool; 1 GiB
_PIECE_VALUES = 2**20


def fit(problem: Problem) -> Classifier:
    absorbed = _absorbed(problem)
    return Classifier(
        _Fit(problem) if absorbed else _Fit(problem).expansion,
        partial(_as_shares, label_shares(problem)),
        table=absorbed.outputs.T if absorbed else None,
    )


def novelty(problem: Problem) -> Column:
    """K(x, x) - kᵀ (K + λI)⁻¹ k: 1 far from all labels, and small among many."""
    if absorbed := _absorbed(problem):
        return lambda block: absorbed.novelty[block.rows]
    references, matrix = _regularised(problem)
    inverse = np.linalg.inv(np.linalg.cholesky(matrix))
    return partial(_novelty, rbf.Expansion(rbf.kernel_of(problem), references, inverse.T))


def work(shape: Shape) -> Work:
    solving = Work(fit=shape.labels**2 * (10 + shape.labels / 40 + shape.classes / 15))
    return solving.plus(rbf.expansion_work(shape.labels, shape.classes))


def novelty_work(shape: Shape) -> Work:
    return Work(fit=shape.labels**3 / 10, pairs=shape.labels**2 / 16)


class _Fit:
    """Lazy, since a simulation mostly needs only the outputs that it absorbed."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def __call__(self, features: Floats) -> Floats:
        return self.expansion(features)

    @cached_property
    def expansion(self) -> Callable[[Floats], Floats]:
        references, matrix = _regularised(self._problem)
        weights = np.linalg.solve(matrix, one_hot(self._problem))
        return rbf.Expansion(rbf.kernel_of(self._problem), references, weights)


class _Absorber:
    """The outputs for a whole pool, kept up to date in O(labels × rows) for each new label.

    With K + λI = LLᵀ over the labels, `_basis` is L⁻¹ times their kernel values with the pool. A
    label adds one line to it, and one outer product to the outputs.
    """

    def __init__(self, problem: Problem, pool: Block) -> None:
        self._rows = rbf.kernel_of(problem).whiten(pool.features)
        self._ridge, size = problem.settings.regularisation, len(pool.rows)
        self._basis, self._count = np.empty((64, size)), 0
        self.labelled = np.zeros(size, bool)
        self.outputs, self.novelty = np.zeros((len(problem.costs.classes), size)), np.ones(size)

    def absorb(self, row: int, label: int) -> None:
        if self._count == len(self._basis):
            self._basis = np.concatenate([self._basis, np.empty_like(self._basis)])
        basis, scale = self._basis[: self._count], (self.novelty[row] + self._ridge) ** -0.5
        near = gaussian.matrix(self._rows, self._rows[row : row + 1])[0]
        line = self._basis[self._count] = (near - basis[:, row].copy() @ basis) * scale
        residual = (np.arange(len(self.outputs)) == label) - self.outputs[:, row]
        self.outputs += np.outer(residual * scale, line)
        self.novelty -= line * line
        self.labelled[row], self._count = True, self._count + 1


def _absorbed(problem: Problem) -> _Absorber | None:
    pool = problem.memo.pool
    if pool is None or len(pool.rows) * len(problem.rows) > _MOST_ABSORBED_VALUES:
        return None
    absorber = problem.memo.keep("ridge", lambda: _Absorber(problem, pool))
    for index in np.flatnonzero(~absorber.labelled[problem.rows]):
        absorber.absorb(problem.rows[index], problem.classes[index])
    return absorber


def _regularised(problem: Problem) -> tuple[Floats, Floats]:
    references, matrix = rbf.gram(problem)
    matrix[np.diag_indices_from(matrix)] += problem.settings.regularisation
    return references, matrix


def _as_shares(prior: Floats, outputs: Floats) -> Floats:
    """The regression shrinks toward zero. What it leaves open goes to the classes as labelled."""
    filled = outputs.T + prior[:, None] * (1 - row_sums(outputs).T)
    return normalised(np.maximum(filled, 0).T)


def _novelty(projection: rbf.Expansion, block: Block) -> Floats:
    pieces = block.pieces(max(_PIECE_VALUES // (len(projection.weights) + 1), 64))
    return 1 - np.concatenate([row_sums(projection(p.features) ** 2)[:, 0] for p in pieces])
