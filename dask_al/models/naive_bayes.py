"""Class frequencies from Gaussian naive Bayes.

A class's frequency at x is the kernel sum of Eq. 1 that its labels would have on average, were they
drawn from the fitted Gaussian. That adds the squared bandwidth to each variance, and makes the
model equal to the Parzen window while a class has one label.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.work import Shape, Work
from dask_al.kernels.neighbourhoods import Frequencies, Gaussian, frequencies_from
from dask_al.models.base import Model
from dask_al.models.parzen import Parzen

_KERNEL_VARIANCE = 0.5 / math.log(2)  # of 2 ** -x², the kernel in whitened coordinates


class Normals(NamedTuple):
    """A normal distribution for each class. One without labels has a peak of minus infinity."""

    means: Floats
    precisions: Floats
    log2_peaks: Floats


class NaiveBayes(Parzen):
    """Gaussian naive Bayes."""

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        kernel = self.pool_context.neighbourhood()
        if not isinstance(kernel, Gaussian):
            raise InputError(
                "The model 'naive-bayes' needs the Gaussian neighbourhood. Use 'parzen'."
            )
        whitened = kernel.whiten(X).astype(np.float64)
        means, precisions = np.zeros((2, len(costs), X.shape[1]))
        peaks = np.full(len(costs), -np.inf)
        for index in np.unique(y):
            labels = whitened[y == index]
            means[index] = labels.mean(axis=0)
            precisions[index] = 1 / (1 + labels.var(axis=0) / _KERNEL_VARIANCE)
            peaks[index] = math.log2(len(labels)) + np.log2(precisions[index]).sum() / 2
        self.use_normals(kernel, means, precisions, peaks)
        return self

    def use_normals(
        self, kernel: Gaussian, means: Floats, precisions: Floats, peaks: Floats
    ) -> None:
        self.near_, self.normals_ = kernel, Normals(means, precisions, peaks)
        self.frequencies_ = partial(_frequencies, kernel, self.normals_)

    def work(self, shape: Shape) -> Work:
        return Work(fit=shape.labels * shape.classes, row=shape.classes * (10 + 2 * shape.width))


def _frequencies(kernel: Gaussian, normals: Normals, X: Floats) -> Frequencies:
    rows, seen = kernel.whiten(X), np.flatnonzero(normals.log2_peaks > -np.inf)
    logs = np.full((len(normals.means), len(rows)), -np.inf)
    for index in seen:
        steps = rows - normals.means[index]
        squares = np.einsum("ij,ij,j->i", steps, steps, normals.precisions[index])
        logs[index] = normals.log2_peaks[index] - squares
    largest = logs.max(axis=0) if len(seen) else np.zeros(len(rows))
    return frequencies_from(np.exp2(logs - largest).T, largest)
