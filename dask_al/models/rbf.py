"""What the kernel models share: their RBF kernel, and predictions as Gaussian sums."""

import math
from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.moments import Moments
from dask_al.core.problem import Problem
from dask_al.core.work import Work
from dask_al.kernels import gaussian
from dask_al.kernels.neighbourhoods import Gaussian

MOST_LABELS = 10_000  # their kernel matrix takes 800 MB
DEFAULT_VARIANCE = 1 / math.log(2)  # of the pool, in all, once `default_kernel` whitens it


@dataclass(frozen=True, eq=False)
class Expansion:
    """x ↦ Σ_j weights[j] K(x, r_j) + offsets. The `references` are whitened."""

    kernel: Gaussian
    references: Floats
    weights: Floats
    offsets: Floats | None = None

    def __call__(self, features: Floats) -> Floats:
        sums = gaussian.weighted_sums(self.kernel.whiten(features), self.references, self.weights)
        if self.offsets is not None:
            sums += self.offsets
        return sums


def expansion_work(references: int, columns: int) -> Work:
    return Work(row=references * columns / 20, pairs=references)


def default_width(moments: Moments) -> float:
    """The σ of scikit-learn's gamma="scale", which is much wider than a Parzen window."""
    return math.sqrt(float((moments.spread**2).sum()) / 2) or 1.0


def default_kernel(problem: Problem) -> Gaussian:
    moments = problem.moments
    return problem.memo.keep("wide", lambda: Gaussian.over(moments, default_width(moments)))


def kernel_of(problem: Problem) -> Gaussian:
    """A given bandwidth holds for the neighbourhood and the model alike."""
    near, given = problem.neighbourhood, problem.settings.bandwidth is not None
    return near if given and isinstance(near, Gaussian) else default_kernel(problem)


def gram(problem: Problem) -> tuple[Floats, Floats]:
    """The labelled rows, whitened, and the kernel values between them."""
    if len(problem.classes) > MOST_LABELS:
        raise InputError(
            f"{len(problem.classes):,} labels pass the limit of kernel ridge and the SVMs, "
            f"{MOST_LABELS:,}. Leave the strategy and the model at 'auto'."
        )
    references = kernel_of(problem).whiten(problem.features)
    return references, gaussian.matrix(references, references).astype(np.float64)
