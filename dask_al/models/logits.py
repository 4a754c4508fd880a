"""The functions that the logistic models fit: an RBF term, linear terms and a constant."""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.kernels import gaussian
from dask_al.kernels.classwise import dots
from dask_al.kernels.neighbourhoods import Gaussian
from dask_al.models import rbf
from dask_al.models.pool_context import PoolContext

# The prior variance of a logit from each kernel. The linear one's is that of an average row.
VARIANCES = np.array([12.0, 8.0 / rbf.DEFAULT_VARIANCE, 4.0])


@dataclass(frozen=True, eq=False)
class Logits:
    """A function with a column for each logit.

    It takes several views of the rows. The RBF term uses the first, and each has a linear term.
    """

    rbf_term: rbf.Expansion
    axes: Gaussian
    coefs: list[Floats]

    def __call__(self, views: list[Floats]) -> Floats:
        logits = self.rbf_term(views[0])
        for view, coef in zip(views, self.coefs, strict=True):
            logits += dots(self.axes.whiten(view), coef)
        return logits

    def __add__(self, other: "Logits") -> "Logits":
        one, two = self.rbf_term, other.rbf_term
        assert one.offsets is not None
        assert two.offsets is not None
        references = np.vstack([one.references, two.references])
        weights = np.vstack([one.weights, two.weights])
        both = rbf.Expansion(one.kernel, references, weights, one.offsets + two.offsets)
        return Logits(both, self.axes, list(np.add(self.coefs, other.coefs)))

    def mapped(self, matrix: Floats, shifts: Floats | float = 0.0) -> "Logits":
        """The function that gives these logits times the `matrix`, plus the `shifts`."""
        own = self.rbf_term
        offsets = (0 if own.offsets is None else own.offsets @ matrix) + shifts
        term = rbf.Expansion(own.kernel, own.references, own.weights @ matrix, np.asarray(offsets))
        return Logits(term, self.axes, [matrix.T @ coef for coef in self.coefs])


class KernelBasis:
    """The kernels around some of the rows, in a basis where the prior is a unit normal."""

    def __init__(
        self, pool: PoolContext, views: list[Floats], centres: Ints, regularisation: float
    ) -> None:
        self._kernel, self._axes, self._views = pool.rbf_kernel, pool.linear_kernel, len(views)
        near = self._kernel.whiten(views[0])
        along = np.hstack([self._axes.whiten(view) for view in views]).astype(np.float64)
        self._near, self._along = near[centres], along[centres]
        self._priors = rbf_prior, linear_prior, intercept_prior = VARIANCES / regularisation
        matrix = (
            rbf_prior * gaussian.matrix(near, self._near).T
            + linear_prior * along @ self._along.T
            + intercept_prior
        )
        sizes, directions = np.linalg.eigh(matrix[centres])
        kept = sizes > 1e-5 * rbf_prior  # the smallest eigenvalues are only rounding
        self._basis = directions[:, kept] / np.sqrt(sizes[kept])
        self.design: Floats = matrix @ self._basis  # a line for each row

    def logits(self, modes: Floats, offsets: Floats) -> Logits:
        """The function with a line of `modes` and an offset for each logit."""
        rbf_prior, linear_prior, intercept_prior = self._priors
        weights = self._basis @ modes.T
        intercepts = offsets + intercept_prior * weights.sum(axis=0)
        term = rbf.Expansion(self._kernel, self._near, rbf_prior * weights, intercepts)
        coefs = np.hsplit(linear_prior * weights.T @ self._along, self._views)
        return Logits(term, self._axes, coefs)
