"""Logistic regression of each class against the rest, on an RBF, a linear and a constant kernel.

The linear term carries a trend beyond the labels, and the RBF term follows local departures.
"""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, sampled
from dask_al.core.work import Shape, Work
from dask_al.kernels import gaussian
from dask_al.kernels.classwise import dots, product
from dask_al.models import auto, newton, rbf
from dask_al.models.base import Model
from dask_al.models.probabilities import normalised, sigmoid
from dask_al.models.saving import Arrays, StoredArrays, kernel_arrays

# The prior variance of a logit from each kernel. The linear one's is that of an average row.
_RBF, _LINEAR, _CONSTANT = 12.0, 8.0, 4.0
_MOST_CENTRES = 512  # with more labels, the function is built on a sample of them


class KernelLogistic(rbf.KernelModel):
    """Logistic regression on a linear plus an RBF kernel."""

    min_classes = 1

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        if len(y) > auto.MOST_LOGISTIC_LABELS:
            raise InputError(
                f"{len(y):,} labels pass {self}'s limit of {auto.MOST_LOGISTIC_LABELS:,}. "
                "Use --model parzen, or a scikit-learn classifier."
            )
        kernel, self.axes_ = self.pool_context.rbf_kernel, self.pool_context.linear_kernel
        views = self._views(X)
        near = kernel.whiten(views[0])
        along = np.hstack([self.axes_.whiten(view) for view in views]).astype(np.float64)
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
        modes, offsets = self._solved(matrix @ basis, y, costs)
        weights = basis @ modes.T
        intercepts = offsets + intercept_prior * weights.sum(axis=0)
        self.rbf_term_ = rbf.Expansion(kernel, near[centres], rbf_prior * weights, intercepts)
        self.coefs_ = np.hsplit(linear_prior * weights.T @ along[centres], len(views))
        return self

    def decision_function(self, X: Floats) -> Floats:
        views = self._views(X)
        logits = self.rbf_term_(views[0])
        for view, coef in zip(views, self.coefs_, strict=True):
            logits += dots(self.axes_.whiten(view), coef)
        # For two classes, one logit serves both.
        return product(logits, np.array([[-1.0, 1.0]])) if logits.shape[1] == 1 else logits

    def predict_proba(self, X: Floats) -> Floats:
        return normalised(sigmoid(self.decision_function(X)))

    def to_arrays(self) -> Arrays:
        linear = kernel_arrays("linear", self.axes_) | {"coefs": np.array(self.coefs_)}
        return self.rbf_term_.to_arrays() | linear

    def restore(self, stored: StoredArrays) -> None:
        logits, views = len(fitted_classes(stored.classes)), 2 if self.uses_power_transform else 1
        self.rbf_term_, self.axes_ = rbf.Expansion.restored(stored, logits), stored.kernel("linear")
        self.coefs_ = list(stored.array("coefs", views, logits, stored.width))

    def work(self, shape: Shape) -> Work:
        centres = min(shape.labels, _MOST_CENTRES)
        each = centres / 2 if newton.is_exact(shape.classes, centres) else 7
        fitting = Work(fit=shape.labels * centres * (50 + (shape.classes - 1) * each))
        return fitting.plus(rbf.expansion_work(centres + shape.width, shape.classes))

    def _views(self, X: Floats) -> list[Floats]:
        """Versions of the rows. The RBF term uses the first, and each gets a linear term."""
        return [X]

    def _solved(self, design: Floats, y: Ints, costs: Floats) -> tuple[Floats, Floats]:
        """The weights and the offset of each of the `fitted_classes`."""
        classes = fitted_classes(len(costs))
        problems = newton.Regressions(classes, np.zeros(classes.shape), np.ones(classes.shape))
        exact = newton.is_exact(len(costs), design.shape[1])
        return newton.modes(design, y, problems, exact, damped=not exact), problems.offsets[:, 0]


def fitted_classes(count: int) -> Ints:
    """A column of the classes that get a logit. Of two, the second serves for both."""
    return np.arange(int(count == 2), count)[:, None]
