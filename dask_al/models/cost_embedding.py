"""ALCE's classifier: regress on the truth points, and take the nearest prediction point."""

from dataclasses import replace
from functools import partial

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.problem import Problem
from dask_al.core.work import Shape, Work
from dask_al.kernels.classwise import product, squared_distances, two_smallest
from dask_al.models import ridge
from dask_al.models.classifier import Classifier
from dask_al.models.embedding import MOST_CLASSES, Embedding, embed


def fit(problem: Problem) -> Classifier:
    return replace(ridge.fit(problem), choice=partial(_nearest_class, embedding_of(problem)))


def work(shape: Shape) -> Work:
    return ridge.work(shape).plus(Work(fit=1e5 * min(shape.classes, MOST_CLASSES) ** 2))


def embedding_of(problem: Problem) -> Embedding:
    return problem.memo.keep("embedding", lambda: embed(problem.costs, problem.settings))


def nearest(embedding: Embedding, outputs: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest prediction point, and the distance to it.

    Ridge regression is linear in its targets, so the one on one-hot labels serves any embedding.
    """
    hidden = product(outputs, embedding.truths)
    classes, squares, _ = two_smallest(squared_distances(hidden, embedding.predictions))
    return classes, np.sqrt(squares)


def _nearest_class(embedding: Embedding, outputs: Floats) -> Ints:
    return nearest(embedding, outputs)[0]
