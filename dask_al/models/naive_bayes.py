"""Class frequencies from Gaussian naive Bayes.

A class's frequency at x is the kernel sum of Eq. 1 that its labels would have on average, were they
drawn from the fitted Gaussian. That adds the squared bandwidth to each variance, and makes the
model equal to the Parzen window while a class has one label.
"""

import math
from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.problem import Frequencies, Problem
from dask_al.core.work import Shape, Work
from dask_al.kernels.neighbourhoods import Gaussian, frequencies_from
from dask_al.models.classifier import Classifier

_KERNEL_VARIANCE = 0.5 / math.log(2)  # of 2 ** -x², the kernel in whitened coordinates


@dataclass(frozen=True, eq=False)
class _Bell:
    mean: Floats
    steepness: Floats
    log2_peak: float

    @classmethod
    def around(cls, labels: Floats) -> "_Bell":
        steepness = 1 / (1 + labels.var(axis=0) / _KERNEL_VARIANCE)
        log2_peak = math.log2(len(labels)) + float(np.log2(steepness).sum()) / 2
        return cls(labels.mean(axis=0), steepness, log2_peak)

    def log2_frequency(self, rows: Floats) -> Floats:
        steps = rows - self.mean
        squares: Floats = np.einsum("ij,ij,j->i", steps, steps, self.steepness)
        return self.log2_peak - squares


@dataclass(frozen=True, eq=False)
class _NaiveBayes:
    neighbourhood: Gaussian
    bells: dict[int, _Bell]
    class_count: int

    def __call__(self, features: Floats) -> Frequencies:
        rows = self.neighbourhood.whiten(features)
        logs = np.full((self.class_count, len(rows)), -np.inf)
        for index, bell in self.bells.items():
            logs[index] = bell.log2_frequency(rows)
        largest = logs.max(axis=0) if self.bells else np.zeros(len(rows))
        return frequencies_from(np.exp2(logs - largest).T, largest)


def work(shape: Shape) -> Work:
    return Work(fit=shape.labels * shape.classes, row=shape.classes * (10 + 2 * shape.width))


def fit(problem: Problem) -> Classifier:
    if not isinstance(problem.neighbourhood, Gaussian):
        raise InputError("The model 'naive-bayes' needs the Gaussian neighbourhood. Use 'parzen'.")
    labels = problem.neighbourhood.whiten(problem.features).astype(np.float64)
    bells = {int(c): _Bell.around(labels[problem.classes == c]) for c in np.unique(problem.classes)}
    counter = _NaiveBayes(problem.neighbourhood, bells, len(problem.costs.classes))
    return Classifier.counting(counter)
