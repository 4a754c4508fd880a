"""Kernel ridge regression on one-hot labels: fitted at once, or updated label by label."""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.work import Shape, Work
from dask_al.kernels import gaussian
from dask_al.kernels.classwise import row_sums
from dask_al.models import rbf
from dask_al.models.base import Model
from dask_al.models.probabilities import class_frequencies, normalised, one_hot
from dask_al.models.saving import Arrays, StoredArrays

_PIECE_VALUES = 2**20
_LABELS_AT_ONCE = 64


class KernelRidge(rbf.KernelModel):
    """RBF kernel ridge regression on one-hot labels."""

    min_classes = 0

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        references, matrix = self._regularised_gram(X)
        weights = np.linalg.solve(matrix, one_hot(y, len(costs)))
        self.expansion_ = rbf.Expansion(self.pool_context.rbf_kernel, references, weights)
        self.prior_ = class_frequencies(y, len(costs))
        return self

    def decision_function(self, X: Floats) -> Floats:
        return self.expansion_(X)

    def predict_proba(self, X: Floats) -> Floats:
        return as_probabilities(self.decision_function(X), self.prior_)

    def to_arrays(self) -> Arrays:
        return {"prior": self.prior_} | self.expansion_.to_arrays()

    def restore(self, stored: StoredArrays) -> None:
        self.prior_ = stored.array("prior", stored.classes)
        self.expansion_ = rbf.Expansion.restored(stored, stored.classes)

    def work(self, shape: Shape) -> Work:
        solving = Work(fit=shape.labels**2 * (10 + shape.labels / 40 + shape.classes / 15))
        return solving.plus(rbf.expansion_work(shape.labels, shape.classes))

    def _regularised_gram(self, X: Floats) -> tuple[Floats, Floats]:
        references, matrix = rbf.gram(self.pool_context.rbf_kernel, X)
        matrix[np.diag_indices_from(matrix)] += self.regularisation
        return references, matrix


class RidgeVariance(KernelRidge):
    """Its decision value is the regression's predictive variance, K(x, x) - kᵀ (K + λI)⁻¹ k.

    That is 1 far from all labels, and small among many.
    """

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        references, matrix = self._regularised_gram(X)
        inverse = np.linalg.inv(np.linalg.cholesky(matrix))
        self.expansion_ = rbf.Expansion(self.pool_context.rbf_kernel, references, inverse.T)
        return self

    def decision_function(self, X: Floats) -> Floats:
        step = max(_PIECE_VALUES // (len(self.expansion_.weights) + 1), 64)
        pieces = (self.expansion_(X[at : at + step]) for at in range(0, len(X), step))
        return 1 - np.concatenate([row_sums(piece**2)[:, 0] for piece in pieces])


class IncrementalRidge:
    """The regression's values for a whole pool, updated in O(labels × rows) for each new label.

    With K + λI = LLᵀ over the labels, `_basis` is L⁻¹ times their kernel values with the pool. A
    label adds one line to it, and one outer product to the values.
    """

    def __init__(self, whitened: Floats, classes: int, regularisation: float) -> None:
        self._rows, self._regularisation = whitened, regularisation
        self._basis = np.empty((_LABELS_AT_ONCE, len(whitened)))
        self._count = 0
        self._labelled = np.zeros(len(whitened), bool)
        self.values = np.zeros((classes, len(whitened)))
        self.variance = np.ones(len(whitened))

    def partial_fit(self, rows: Ints, y: Ints) -> None:
        """Learns the labels of those rows that it does not know yet."""
        is_new = ~self._labelled[rows]
        rows, y = rows[is_new], y[is_new]
        for at in range(0, len(rows), _LABELS_AT_ONCE):
            self._add(rows[at : at + _LABELS_AT_ONCE], y[at : at + _LABELS_AT_ONCE])

    def _add(self, rows: Ints, y: Ints) -> None:
        start, stop = self._count, self._count + len(rows)
        if stop > len(self._basis):
            self._basis = np.concatenate([self._basis, np.empty_like(self._basis)])
        basis = self._basis[:start]
        near = gaussian.matrix(self._rows, self._rows[rows])
        covariances = near - basis[:, rows].T @ basis
        among = covariances[:, rows].T
        np.fill_diagonal(among, self.variance[rows] + self._regularisation)
        inverse = np.linalg.inv(np.linalg.cholesky(among))
        lines = self._basis[start:stop] = np.dot(inverse, covariances)
        residuals = one_hot(y, len(self.values)) - self.values[:, rows].T
        self.values += np.dot((inverse @ residuals).T, lines)
        self.variance -= np.einsum("ij,ij->j", lines, lines)
        self._labelled[rows] = True
        self._count = stop


def as_probabilities(values: Floats, prior: Floats) -> Floats:
    """Probabilities from regression values. What a row's sum lacks of 1 is shared by the prior."""
    filled = values.T + prior[:, None] * (1 - row_sums(values).T)
    return normalised(np.maximum(filled, 0).T)
