"""Any scikit-learn classifier as the model."""

import ast
import pkgutil
import warnings
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest
from dask_al.core.problem import Problem
from dask_al.models.classifier import UNSEEN, Classifier, largest, softmax

_FEW_LABELS = 10  # in the rarest labelled class; up to here a classifier may refuse to be fitted


def template(model: Any) -> Any:
    """An unfitted classifier, from one or from text such as `sklearn.svm.SVC(C=10)`."""
    from sklearn.base import BaseEstimator, clone, is_classifier

    if isinstance(model, str):
        kind, arguments = _parsed(model)
        if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
            raise InputError(f"The model {model!r} is not a scikit-learn classifier.")
        try:
            model = kind(**arguments)
        except TypeError as error:
            raise InputError(f"Cannot make the model {model!r}: {error}") from None
    if not isinstance(model, BaseEstimator) or not is_classifier(model):
        raise InputError(f"The model must be a name or a scikit-learn classifier, not {model!r}.")
    return clone(model)


def fingerprint(model: Any) -> str:
    """Differs for classifiers that differ in any parameter."""
    return f"{digest(cloudpickle.dumps(template(model))):016x}"


def fit(problem: Problem) -> Classifier:
    estimator, counts = template(problem.settings.model), np.bincount(problem.classes)
    if np.count_nonzero(counts) < 2:
        return Classifier.constant(problem)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, problem.settings.seed % 2**32))
    methods = ("predict_proba", "decision_function", "predict")
    try:
        with warnings.catch_warnings(action="ignore" if problem.memo.quiet else None):
            estimator.fit(problem.features.astype(np.float64), problem.classes)
            method = next(name for name in methods if hasattr(estimator, name))
            outputs = _Outputs(estimator, method, len(problem.costs.classes))
            outputs(problem.features[:1])
    except (ValueError, TypeError) as error:  # a bad parameter raises what is both
        refusal = f"{type(estimator).__name__} cannot use these labels: {str(error).rstrip('.')}."
        if isinstance(error, TypeError) or counts[counts > 0].min() >= _FEW_LABELS:
            raise InputError(refusal) from None
        return Classifier.constant(problem, f"{refusal} While a class has so few labels")
    if method == "predict_proba":
        return Classifier(outputs)
    problem.note(f"{type(estimator).__name__} has no probabilities, so it ignores the costs.")
    return Classifier(outputs, softmax, largest) if method != "predict" else Classifier(outputs)


@dataclass(frozen=True, eq=False)
class _Outputs:
    """A column for every class, whether the estimator has seen it or not."""

    estimator: Any
    method: str
    classes: int

    def __call__(self, features: Floats) -> Floats:
        values = getattr(self.estimator, self.method)(features.astype(np.float64))
        if self.method == "predict":
            return np.eye(self.classes)[np.asarray(values, np.int64)]
        if not np.isfinite(values).all():
            raise InputError(f"{type(self.estimator).__name__} gave a value that is not finite.")
        gap = 0.0 if self.method == "predict_proba" else UNSEEN
        outputs = np.full((self.classes, len(features)), gap)
        outputs[self.estimator.classes_] = values.T if values.ndim == 2 else [-values, values]
        return outputs.T


def _parsed(text: str) -> tuple[Any, dict[str, Any]]:
    path, bracket, rest = text.partition("(")
    try:
        call = ast.parse(f"f{bracket}{rest}" if bracket else "f()", mode="eval").body
        if not isinstance(call, ast.Call) or call.args:
            raise ValueError
        arguments = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    except (SyntaxError, ValueError):
        raise InputError(
            f"Cannot read the model {text!r}. Give plain values by name, as in "
            "sklearn.svm.SVC(C=10)."
        ) from None
    try:
        return pkgutil.resolve_name(path.strip()), arguments
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import the model {path!r}: {error}") from None
