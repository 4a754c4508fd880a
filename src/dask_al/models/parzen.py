"""The Parzen window classifier: each label counts by its kernel weight (Eq. 1)."""

from functools import partial

import numpy as np

from dask_al.core.problem import Estimator, Problem


def fit(problem: Problem) -> Estimator:
    one_hot = np.eye(len(problem.costs.classes), dtype=np.float32)[problem.classes]
    return partial(problem.neighbourhood.frequencies, references=problem.features, weights=one_hot)
