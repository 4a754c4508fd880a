"""The Parzen window classifier: each label counts by its kernel weight (Eq. 1)."""

from functools import partial

from dask_al.core.problem import Estimator, Problem
from dask_al.models.classifier import Classifier, one_hot


def frequencies(problem: Problem) -> Estimator:
    near = problem.neighbourhood
    return partial(near.frequencies, references=problem.features, weights=one_hot(problem))


def fit(problem: Problem) -> Classifier:
    return Classifier.counting(frequencies(problem))
