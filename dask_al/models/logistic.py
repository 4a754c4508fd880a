"""Logistic regression of each class against the rest, on an RBF, a linear and a constant kernel.

The linear term carries a trend beyond the labels, and the RBF term follows local departures.
"""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, sampled
from dask_al.core.work import Shape, Work
from dask_al.kernels.classwise import product
from dask_al.models import auto, newton, rbf
from dask_al.models.base import Model
from dask_al.models.logits import KernelBasis, Logits
from dask_al.models.probabilities import normalised, sigmoid
from dask_al.models.saving import Arrays, StoredArrays, kernel_arrays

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
        self.logits_ = self._fitted_logits(X, y, costs)
        return self

    def decision_function(self, X: Floats) -> Floats:
        logits = self.logits_(self._views(X))
        # For two classes, one logit serves both.
        return product(logits, np.array([[-1.0, 1.0]])) if logits.shape[1] == 1 else logits

    def predict_proba(self, X: Floats) -> Floats:
        return normalised(sigmoid(self.decision_function(X)))

    def to_arrays(self) -> Arrays:
        own = self.logits_
        linear = kernel_arrays("linear", own.axes) | {"coefs": np.array(own.coefs)}
        return own.rbf_term.to_arrays() | linear

    def restore(self, stored: StoredArrays) -> None:
        logits, views = len(fitted_classes(stored.classes)), 2 if self.uses_power_transform else 1
        coefs = list(stored.array("coefs", views, logits, stored.width))
        self.logits_ = Logits(
            rbf.Expansion.restored(stored, logits), stored.kernel("linear"), coefs
        )

    def work(self, shape: Shape) -> Work:
        centres = min(shape.labels, _MOST_CENTRES)
        each = centres / 2 if newton.is_exact(shape.classes, shape.labels, centres) else 7
        fitting = Work(fit=shape.labels * centres * (50 + (shape.classes - 1) * each))
        return fitting.plus(rbf.expansion_work(centres + shape.width, shape.classes))

    def _views(self, X: Floats) -> list[Floats]:
        """The versions of the rows that `Logits` takes."""
        return [X]

    def _fitted_logits(self, X: Floats, y: Ints, costs: Floats) -> Logits:
        """A logit for each of the `fitted_classes`."""
        basis = KernelBasis(self.pool_context, [X], centres_among(len(X)), self.regularisation)
        classes = fitted_classes(len(costs))
        ones = np.ones(classes.shape)
        problems = newton.Regressions(classes, 0 * ones, ones, ones)
        exact = newton.is_exact(len(costs), *basis.design.shape)
        modes = newton.modes(basis.design, y, problems, exact, damped=not exact)
        return basis.logits(modes, problems.offsets[:, 0])


def centres_among(labels: int) -> Ints:
    return sampled(digest("centres"), labels, _MOST_CENTRES)


def fitted_classes(count: int) -> Ints:
    """A column of the classes that get a logit. Of two, the second serves for both."""
    return np.arange(int(count == 2), count)[:, None]
