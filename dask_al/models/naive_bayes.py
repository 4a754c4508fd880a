"""Class frequencies from Gaussian naive Bayes.

A class's frequency at x is the kernel sum of Eq. 1 that its labels would have on average, were they
drawn from the fitted Gaussian. That adds the squared bandwidth to each variance, and makes the
model equal to the Parzen window while a class has one label.
"""

import math

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.work import Shape, Work
from dask_al.kernels.neighbourhoods import Frequencies, Gaussian, frequencies_from
from dask_al.models.base import Model
from dask_al.models.parzen import Parzen
from dask_al.models.saving import Arrays, StoredArrays, kernel_arrays

_KERNEL_VARIANCE = 0.5 / math.log(2)  # of 2 ** -x², the kernel in whitened coordinates


class NaiveBayes(Parzen):
    """Gaussian naive Bayes."""

    near_: Gaussian

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        kernel = self.pool_context.neighbourhood()
        if not isinstance(kernel, Gaussian):
            raise InputError(
                "The model 'naive-bayes' needs the Gaussian neighbourhood. Use 'parzen'."
            )
        whitened = kernel.whiten(X).astype(np.float64)
        means, precisions = np.zeros((2, len(costs), X.shape[1]))
        peaks = np.full(len(costs), -np.inf)  # log2 of each class's highest frequency
        for index in np.unique(y):
            labels = whitened[y == index]
            means[index] = labels.mean(axis=0)
            precisions[index] = 1 / (1 + labels.var(axis=0) / _KERNEL_VARIANCE)
            peaks[index] = math.log2(len(labels)) + np.log2(precisions[index]).sum() / 2
        self.near_, self.means_, self.precisions_, self.peaks_ = kernel, means, precisions, peaks
        return self

    def frequencies(self, X: Floats) -> Frequencies:
        rows, seen = self.near_.whiten(X), np.flatnonzero(self.peaks_ > -np.inf)
        logs = np.full((len(self.means_), len(rows)), -np.inf)
        for index in seen:
            steps = rows - self.means_[index]
            squares = np.einsum("ij,ij,j->i", steps, steps, self.precisions_[index])
            logs[index] = self.peaks_[index] - squares
        largest = logs.max(axis=0) if len(seen) else np.zeros(len(rows))
        return frequencies_from(np.exp2(logs - largest).T, largest)

    def to_arrays(self) -> Arrays:
        normals = {"means": self.means_, "precisions": self.precisions_, "log2_peaks": self.peaks_}
        return kernel_arrays("kernel", self.near_) | normals

    def restore(self, stored: StoredArrays) -> None:
        self.near_, self.peaks_ = (
            stored.kernel("kernel"),
            stored.array("log2_peaks", stored.classes),
        )
        self.means_ = stored.array("means", stored.classes, stored.width)
        self.precisions_ = stored.array("precisions", stored.classes, stored.width)

    def work(self, shape: Shape) -> Work:
        return Work(fit=shape.labels * shape.classes, row=shape.classes * (10 + 2 * shape.width))
