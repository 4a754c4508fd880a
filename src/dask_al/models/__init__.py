"""Classifiers, by name. A model turns the labels into class frequencies for any row."""

from dask_al.core.pool import Pool
from dask_al.core.problem import Estimator, Model, Problem
from dask_al.core.settings import Settings, require_one_of
from dask_al.core.work import announce
from dask_al.models import naive_bayes, parzen

MODELS: dict[str, Model] = {"parzen": parzen.fit, "naive-bayes": naive_bayes.fit}


def model_name(name: str) -> str:
    require_one_of("model", name, ["auto", *MODELS])
    return "parzen" if name == "auto" else name


def announce_comparing(labels: int, pending: int, pool: Pool, settings: Settings) -> None:
    """Every row meets every pending row, and with the Parzen window every label."""
    others = pending + (labels if model_name(settings.model) == "parzen" else 0)
    task = f"Comparing {pool.size:,} rows with {others:,} labelled or pending rows"
    announce(task, pool.size * others, pool, settings, "Use --model naive-bayes")


def fit(problem: Problem) -> Estimator:
    return MODELS[model_name(problem.settings.model)](problem)
