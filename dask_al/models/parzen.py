"""The Parzen window classifier: each label counts by its kernel weight (Eq. 1)."""

from functools import partial

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.problem import Frequencies, FrequencyEstimator, Neighbourhood, Problem
from dask_al.core.work import Shape, Work
from dask_al.kernels import gaussian
from dask_al.kernels.neighbourhoods import Gaussian, frequencies_from
from dask_al.models import rbf
from dask_al.models.classifier import Classifier, one_hot

_MOST_ONE_HOT_CLASSES = 32  # with more, a column for each would be nearly all zeros


def frequencies(problem: Problem) -> FrequencyEstimator:
    near, classes = problem.neighbourhood, len(problem.costs.classes)
    if classes <= _MOST_ONE_HOT_CLASSES:
        return partial(near.frequencies, references=problem.features, weights=one_hot(problem))
    ends = np.bincount(problem.classes, minlength=classes).cumsum()
    members = np.split(problem.features[np.argsort(problem.classes, kind="stable")], ends[:-1])
    return partial(_class_by_class, near, members)


def work(shape: Shape) -> Work:
    if shape.classes <= _MOST_ONE_HOT_CLASSES:
        return rbf.expansion_work(shape.labels, shape.classes)
    return Work(row=shape.classes * (30 + shape.width), pairs=shape.labels)


def fit(problem: Problem) -> Classifier:
    return Classifier.counting(frequencies(problem))


def _class_by_class(near: Neighbourhood, members: list[Floats], features: Floats) -> Frequencies:
    if not isinstance(near, Gaussian):
        counts = np.array([near.sums(features, labels) for labels in members])
        return frequencies_from(counts.T, np.zeros(1))
    rows = near.whiten(features)
    sums, exponents = np.empty((2, len(members), len(rows)))
    for index, labels in enumerate(members):
        found = gaussian.relative_sums(rows, near.whiten(labels), np.ones((len(labels), 1)))
        sums[index], exponents[index] = found[0][:, 0], found[1]
    largest = exponents.max(axis=0)
    return frequencies_from((sums * np.exp2(exponents - largest)).T, largest)
