"""The Parzen window classifier: each label counts by its kernel weight (Eq. 1)."""

from functools import partial

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.work import Shape, Work
from dask_al.kernels import gaussian
from dask_al.kernels.neighbourhoods import (
    Counts,
    Frequencies,
    Gaussian,
    Neighbourhood,
    frequencies_from,
)
from dask_al.models import rbf
from dask_al.models.base import Model
from dask_al.models.probabilities import one_hot
from dask_al.models.saving import Arrays, SavableModel, StoredArrays, kernel_arrays

_MOST_ONE_HOT_CLASSES = 32  # with more, a column for each would be nearly all zeros


class Parzen(SavableModel):
    """Labels counted by their nearness."""

    min_classes = 0

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        self._use_labels(self.pool_context.neighbourhood(), X, y, len(costs))
        return self

    def frequencies(self, X: Floats) -> Frequencies:
        return self._estimator(X)

    def predict_proba(self, X: Floats) -> Floats:
        return self.frequencies(X).probabilities

    def to_arrays(self) -> Arrays:
        return kernel_arrays("kernel", self.near_) | {"X": self.X_, "y": self.y_}

    def restore(self, stored: StoredArrays) -> None:
        X = stored.array("X", None, stored.width)
        near = stored.kernel("kernel") if "kernel_centre" in stored.arrays else Counts()
        self._use_labels(near, X, stored.array("y", len(X)), stored.classes)

    def work(self, shape: Shape) -> Work:
        if shape.classes <= _MOST_ONE_HOT_CLASSES:
            return rbf.expansion_work(shape.labels, shape.classes)
        return Work(row=shape.classes * (30 + shape.width), pairs=shape.labels)

    def _use_labels(self, near: Neighbourhood, X: Floats, y: Ints, classes: int) -> None:
        self.near_, self.X_, self.y_ = near, X, y
        if classes <= _MOST_ONE_HOT_CLASSES:
            self._estimator = partial(near.frequencies, references=X, weights=one_hot(y, classes))
        else:
            ends = np.bincount(y, minlength=classes).cumsum()
            members = np.split(X[np.argsort(y, kind="stable")], ends[:-1])
            self._estimator = partial(_class_by_class, near, members)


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
