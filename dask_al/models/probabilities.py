"""Arithmetic on class probabilities, and the model that knows only the classes' frequencies."""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.kernels.classwise import product, row_sums, two_smallest
from dask_al.models.base import Model
from dask_al.models.saving import Arrays, SavableModel, StoredArrays

UNSEEN = -1e6  # the decision value of a class that has no label
_PIECE_ROWS, _PIECE_VALUES = 2**14, 2**20


class ClassFrequencies(SavableModel):
    """Gives every row the classes' frequencies among the labels."""

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        self.prior_ = class_frequencies(y, len(costs))
        return self

    def predict_proba(self, X: Floats) -> Floats:
        return np.tile(self.prior_, (len(X), 1))

    def to_arrays(self) -> Arrays:
        return {"prior": self.prior_}

    def restore(self, stored: StoredArrays) -> None:
        self.prior_ = stored.array("prior", stored.classes)


def class_frequencies(y: Ints, classes: int) -> Floats:
    """Each class's fraction of the labels. With no labels, all are equal."""
    counts = np.bincount(y, minlength=classes) if len(y) else np.ones(classes)
    return counts / float(counts.sum())


def piece_rows(classes: int) -> int:
    """How many rows to score at once, so that arrays with a column for each class stay small."""
    return min(_PIECE_ROWS, _PIECE_VALUES // max(classes, 1))


def cheapest(probabilities: Floats, costs: Floats) -> Ints:
    """The Bayes decision: the class with the lowest expected cost."""
    return two_smallest(product(probabilities, costs))[0]


def largest(values: Floats) -> Ints:
    return two_smallest(-values)[0]


def entropy(probabilities: Floats) -> Floats:
    return row_sums(probabilities * -np.log(np.maximum(probabilities, 1e-300)))[:, 0]


def normalised(weights: Floats) -> Floats:
    return weights / row_sums(weights)


def sigmoid(values: Floats) -> Floats:
    odds: Floats = np.exp(np.minimum(-values, 700))
    return 1 / (1 + odds)


def softmax(values: Floats) -> Floats:
    return normalised(np.exp(values - values.max(axis=1, keepdims=True)))


def one_hot(y: Ints, classes: int) -> Floats:
    return np.equal.outer(y, np.arange(classes)).astype(np.float64)
