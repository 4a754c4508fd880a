"""Classifiers, by name. The command line, job files, the docs and the tests all read this table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.problem import Frequencies, FrequencyEstimator, Problem
from dask_al.core.settings import is_import_path, require_one_of
from dask_al.core.work import Shape, Work
from dask_al.models import (
    cost_embedding,
    logistic,
    naive_bayes,
    parzen,
    ridge,
    sklearn_adapter,
    svm,
)
from dask_al.models.classifier import Classifier


@dataclass(frozen=True)
class Model:
    fit: Callable[[Problem], Classifier]
    work: Callable[[Shape], Work]
    absorbs: bool = False  # whether a simulation updates it with each label, and never refits it
    wide: bool = True  # whether it uses the RBF kernel of `rbf`, not the neighbourhood


MODELS: dict[str, Model] = {
    "parzen": Model(parzen.fit, parzen.work, wide=False),
    "naive-bayes": Model(naive_bayes.fit, naive_bayes.work, wide=False),
    "kernel-logistic": Model(logistic.fit, logistic.work),
    "kernel-ridge": Model(ridge.fit, ridge.work, absorbs=True),
    "cost-embedding": Model(cost_embedding.fit, cost_embedding.work, absorbs=True),
    "svm": Model(svm.blind, svm.work),
    "svm-bayes": Model(svm.bayes, svm.work),
}
_FOREIGN = Model(sklearn_adapter.fit, lambda shape: Work(), wide=False)  # its own time is unknown


def choose_model(model: Any) -> Model:
    return MODELS.get(model, _FOREIGN) if isinstance(model, str) else _FOREIGN


def work(model: Any, shape: Shape) -> Work:
    """To fit the model, and to find each row's probabilities and expected costs."""
    deciding = Work(row=20 * shape.classes + shape.classes**2 / 3)
    return choose_model(model).work(shape).plus(deciding)


def require_model(model: Any) -> None:
    if is_import_path(model):
        sklearn_adapter.template(model)
        return
    try:
        require_one_of("model", model, ["auto", *MODELS])
    except InputError as error:
        raise InputError(f"{error} Or give an import path, such as sklearn.svm.SVC.") from None


def model_name(model: Any) -> str:
    return model if isinstance(model, str) else " ".join(repr(model).split())


def fit(problem: Problem) -> Classifier:
    """A fit is kept in the memo. In a simulation it serves for `refit_every` labels."""
    model, pool = choose_model(problem.settings.model), problem.memo.pool
    every = 1 if pool is None or model.absorbs else problem.settings.refit_every
    latest: dict[int, Classifier] = problem.memo.keep("fit", dict)
    labels = len(problem.classes)
    if not latest or labels >= min(latest) + every:
        latest.clear()
        latest[labels] = fitted = model.fit(problem)
        if pool is not None and every > 1:
            latest[labels] = replace(fitted, table=fitted.outputs_for(pool))
    return latest[min(latest)]


def frequencies(problem: Problem) -> FrequencyEstimator:
    """Label statistics. A model that counts no labels gives p̂, and the Parzen window gives n."""
    classifier = fit(problem)
    if classifier.frequencies:
        return classifier.frequencies
    return partial(_combined, parzen.frequencies(problem), classifier)


def _combined(counter: FrequencyEstimator, classifier: Classifier, features: Floats) -> Frequencies:
    return Frequencies(counter(features).total, classifier.shares(classifier.outputs(features)))
