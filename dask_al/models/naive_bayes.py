"""Class frequencies from Gaussian naive Bayes.

A class's frequency at x is the kernel sum of Eq. 1 that its labels would have on average, were they
drawn from the fitted Gaussian. That adds the squared bandwidth to each variance, and makes the
model equal to the Parzen window while a class has one label.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.work import Shape, Work
from dask_al.kernels.neighbourhoods import Frequencies, Gaussian, frequencies_from
from dask_al.models.base import Model
from dask_al.models.parzen import Parzen

_KERNEL_VARIANCE = 0.5 / math.log(2)  # of 2 ** -x², the kernel in whitened coordinates


@dataclass(frozen=True, eq=False)
class _ClassNormal:
    mean: Floats
    precision: Floats
    log2_peak: float

    @classmethod
    def around(cls, labels: Floats) -> "_ClassNormal":
        precision = 1 / (1 + labels.var(axis=0) / _KERNEL_VARIANCE)
        log2_peak = math.log2(len(labels)) + float(np.log2(precision).sum()) / 2
        return cls(labels.mean(axis=0), precision, log2_peak)

    def log2_frequency(self, rows: Floats) -> Floats:
        steps = rows - self.mean
        squares: Floats = np.einsum("ij,ij,j->i", steps, steps, self.precision)
        return self.log2_peak - squares


class NaiveBayes(Parzen):
    """Gaussian naive Bayes."""

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        kernel = self.pool_context.neighbourhood()
        if not isinstance(kernel, Gaussian):
            raise InputError(
                "The model 'naive-bayes' needs the Gaussian neighbourhood. Use 'parzen'."
            )
        labels = kernel.whiten(X).astype(np.float64)
        normals = {int(c): _ClassNormal.around(labels[y == c]) for c in np.unique(y)}
        self.frequencies_ = partial(_frequencies, kernel, normals, len(costs))
        return self

    def work(self, shape: Shape) -> Work:
        return Work(fit=shape.labels * shape.classes, row=shape.classes * (10 + 2 * shape.width))


def _frequencies(
    kernel: Gaussian, normals: dict[int, _ClassNormal], classes: int, X: Floats
) -> Frequencies:
    rows = kernel.whiten(X)
    logs = np.full((classes, len(rows)), -np.inf)
    for index, normal in normals.items():
        logs[index] = normal.log2_frequency(rows)
    largest = logs.max(axis=0) if normals else np.zeros(len(rows))
    return frequencies_from(np.exp2(logs - largest).T, largest)
