"""Classifiers, by name. A model turns the labels into class frequencies for any row."""

from dask_al.core.problem import Estimator, Model, Problem
from dask_al.core.settings import require_one_of
from dask_al.models import naive_bayes, parzen

MODELS: dict[str, Model] = {"parzen": parzen.fit, "naive-bayes": naive_bayes.fit}


def model_name(name: str) -> str:
    require_one_of("model", name, ["auto", *MODELS])
    return "parzen" if name == "auto" else name


def fit(problem: Problem) -> Estimator:
    return MODELS[model_name(problem.settings.model)](problem)
