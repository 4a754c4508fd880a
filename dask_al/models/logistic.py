"""Logistic regression of each class against the rest, on an RBF, a linear and a constant kernel.

The linear term carries a trend beyond the labels, and the RBF term follows local departures.
"""

import numpy as np

from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, sampled
from dask_al.core.work import Shape, Work
from dask_al.kernels import gaussian
from dask_al.kernels.classwise import dots, product
from dask_al.models import auto, rbf
from dask_al.models.base import Model
from dask_al.models.probabilities import normalised, sigmoid

# The prior variance of a logit from each kernel. The linear one's is that of an average row.
_RBF, _LINEAR, _CONSTANT = 12.0, 8.0, 4.0
_MOST_CENTRES = 512  # with more labels, the function is built on a sample of them
_NEWTON_STEPS, _CONJUGATE_STEPS, _TOLERANCE = 50, 1000, 1e-3
_PIECE_VALUES = 2**24
_MOST_EXACT_CLASSES = 12  # with more, a matrix for each class and step takes too long
_FORCING = 0.1  # the share of its residual that conjugate gradients leave to the next step


class KernelLogistic(rbf.KernelModel):
    """Logistic regression on a linear plus an RBF kernel."""

    min_classes = 1

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        if len(y) > auto.MOST_LOGISTIC_LABELS:
            raise InputError(
                f"{len(y):,} labels pass kernel-logistic's limit of {auto.MOST_LOGISTIC_LABELS:,}. "
                "Use --model parzen, or a scikit-learn classifier."
            )
        kernel, self.axes_ = self.pool_context.rbf_kernel, self.pool_context.linear_kernel
        near, along = kernel.whiten(X), self.axes_.whiten(X).astype(np.float64)
        centres = sampled(digest("centres"), len(near), _MOST_CENTRES)
        variances = np.array([_RBF, _LINEAR / rbf.DEFAULT_VARIANCE, _CONSTANT])
        rbf_prior, linear_prior, intercept_prior = variances / self.regularisation
        matrix = (
            rbf_prior * gaussian.matrix(near, near[centres]).T
            + linear_prior * along @ along[centres].T
            + intercept_prior
        )
        # In this basis the prior is a unit normal. The smallest eigenvalues are only rounding.
        sizes, directions = np.linalg.eigh(matrix[centres])
        kept = sizes > 1e-5 * rbf_prior
        basis = directions[:, kept] / np.sqrt(sizes[kept])
        weights = basis @ _most_probable(matrix @ basis, y, len(costs)).T
        intercepts = intercept_prior * weights.sum(axis=0)
        self.rbf_term_ = rbf.Expansion(kernel, near[centres], rbf_prior * weights, intercepts)
        self.coef_ = linear_prior * weights.T @ along[centres]
        return self

    def decision_function(self, X: Floats) -> Floats:
        logits = self.rbf_term_(X)
        logits += dots(self.axes_.whiten(X), self.coef_)
        # For two classes, one logit serves both.
        return product(logits, np.array([[-1.0, 1.0]])) if len(self.coef_) == 1 else logits

    def predict_proba(self, X: Floats) -> Floats:
        return normalised(sigmoid(self.decision_function(X)))

    def work(self, shape: Shape) -> Work:
        centres = min(shape.labels, _MOST_CENTRES)
        each = centres / 2 if shape.classes <= _MOST_EXACT_CLASSES else 7
        fitting = Work(fit=shape.labels * centres * (50 + (shape.classes - 1) * each))
        return fitting.plus(rbf.expansion_work(centres + shape.width, shape.classes))


def _most_probable(design: Floats, classes: Ints, count: int) -> Floats:
    """The weights, with a line for each class, or for the second of two."""
    wanted = np.arange(int(count == 2), count)[:, None]
    if count <= _MOST_EXACT_CLASSES:
        return _in_pieces(design, classes, wanted, exact=True)
    axes = np.linalg.eigh(design.T @ design)[1]  # along these the hessian is nearly diagonal
    weights: Floats = _in_pieces(design @ axes, classes, wanted, exact=False) @ axes.T
    return weights


def _in_pieces(design: Floats, classes: Ints, wanted: Ints, exact: bool) -> Floats:
    length = max(_PIECE_VALUES // (design.size if exact else 8 * len(design)), 1)
    pieces = (wanted[at : at + length] for at in range(0, len(wanted), length))
    return np.concatenate([_newton(design, piece == classes, exact) for piece in pieces])


def _newton(design: Floats, members: Mask, exact: bool) -> Floats:
    """The most probable weights, with a line for each line of `members`."""
    weights = np.zeros((len(members), design.shape[1]))
    for _ in range(_NEWTON_STEPS):
        logits = weights @ design.T
        probabilities = sigmoid(logits)
        gradient = (members - probabilities) @ design - weights
        step = (_exact_step if exact else _conjugate_step)(
            design, probabilities * (1 - probabilities), gradient
        )
        if not exact:
            step *= _step_lengths(members, weights, step, logits, step @ design.T)
        weights += step
        if (gradient * step).sum(axis=1).max() < _TOLERANCE**2:
            break
    return weights


def _step_lengths(
    members: Mask, weights: Floats, step: Floats, logits: Floats, change: Floats
) -> Floats:
    """Halves each class's step until its loss does not rise, since a rough step can overshoot."""

    def loss(at: Ints, length: float) -> Floats:
        moved = logits[at] + length * change[at]
        misfit = np.maximum(moved, 0) + np.log1p(np.exp(-np.abs(moved))) - members[at] * moved
        total: Floats = (
            misfit.sum(axis=1) + ((weights[at] + length * step[at]) ** 2).sum(axis=1) / 2
        )
        return total

    lengths, at = np.ones((len(step), 1)), np.arange(len(step))
    allowed, length = loss(at, 0) + _TOLERANCE**2, 1.0
    while len(at := at[loss(at, length) > allowed[at]]):
        length /= 2
        lengths[at] = length
    return lengths


def _exact_step(design: Floats, variances: Floats, gradient: Floats) -> Floats:
    hessian = (design.T * variances[:, None, :]) @ design + np.eye(design.shape[1])
    return np.linalg.solve(hessian, gradient[..., None])[..., 0]


def _conjugate_step(design: Floats, variances: Floats, gradient: Floats) -> Floats:
    """By conjugate gradients for all classes at once, preconditioned with the diagonal.

    The next step mends this one's error, so float32 is enough.
    """
    design, variances = design.astype(np.float32), variances.astype(np.float32)
    diagonal = variances @ design**2 + 1
    step, residual = np.zeros_like(gradient), gradient.copy()
    direction = residual / diagonal
    size = (residual * direction).sum(axis=1, keepdims=True)
    goal = _FORCING * np.maximum(np.linalg.norm(gradient, axis=1), _FORCING * _TOLERANCE)
    for _ in range(_CONJUGATE_STEPS):
        if len(at := np.flatnonzero(np.linalg.norm(residual, axis=1) > goal)) == 0:
            break
        along = direction[at]
        curved = (along.astype(np.float32) @ design.T * variances[at]) @ design + along
        length = size[at] / (along * curved).sum(axis=1, keepdims=True)
        step[at] += length * along
        residual[at] -= length * curved
        scaled, before = residual[at] / diagonal[at], size[at]
        size[at] = (residual[at] * scaled).sum(axis=1, keepdims=True)
        direction[at] = scaled + size[at] / before * along
    return step
