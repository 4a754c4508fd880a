"""Any scikit-learn classifier as the model."""

import ast
import pkgutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import nullcontext, redirect_stdout, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import cloudpickle
import numpy as np

from dask_al.core.errors import InputError, listed
from dask_al.core.hashing import digest
from dask_al.core.problem import Problem
from dask_al.models.classifier import Classifier, softmax
from dask_al.models.sklearn_fitted import Fitted, cause
from dask_al.models.sklearn_targets import Targets, parts

_FEW_LABELS = 10  # in the rarest class; up to here a classifier may refuse to be fitted
_MOST_MADE_UP_LABELS = 2000


def template(model: Any) -> Any:
    """An unfitted classifier, from one or from text such as `sklearn.svm.SVC(C=10)`."""
    from sklearn.base import BaseEstimator, clone, is_classifier

    if isinstance(model, str):
        kind, arguments = _parsed(model)
        if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
            raise InputError(f"The model {model!r} is not a scikit-learn classifier.")
        try:
            model = kind(**arguments)
        except Exception as error:
            raise InputError(f"Cannot make the model {model!r}: {cause(error)}.") from None
    try:
        if isinstance(model, BaseEstimator) and is_classifier(model):
            return clone(model)
    except Exception as error:
        raise InputError(f"Cannot clone {type(model).__name__}: {cause(error)}.") from error
    raise InputError(f"The model must be a name or a scikit-learn classifier, not {model!r}.")


def fingerprint(model: Any) -> str:
    """Differs for classifiers that differ in any parameter."""
    return f"{digest(cloudpickle.dumps(template(model))):016x}"


def fit(problem: Problem) -> Classifier:
    estimator = template(problem.settings.model)
    if len(np.unique(problem.classes)) < 2:
        return Classifier.constant(problem)
    name, quiet = type(estimator).__name__, problem.memo.quiet
    # What a classifier prints must stay out of a sheet. Quiet fits share the stream among threads.
    with (
        warnings.catch_warnings(action="ignore" if quiet else None),
        nullcontext() if quiet else redirect_stdout(sys.stderr),
    ):
        try:
            fitted = _fitted(estimator, problem)
        except Exception as error:
            if not _needs_more_labels(estimator, problem):
                raise InputError(
                    f"{name} cannot use these labels: {cause(error)}. It gets the features as an "
                    f"array without column names, and the classes {listed(problem.costs.classes)}."
                ) from error
            problem.warn(
                f"{name} has too few labels, so all rows are rated alike.",
                f"It says: {cause(error)}.",
            )
            return Classifier.uninformed(problem)
    _warn_of_surprises(fitted, problem)
    if fitted.method != "predict_proba":
        problem.note(f"{name} has no probabilities, so it ignores the costs.")
    elif not problem.costs.are_equal:
        if not fitted.has_threshold:
            return Classifier(fitted.outputs)
        problem.note(f"{name} has its own threshold, so its predictions ignore the costs.")
    classifier = Classifier(fitted.outputs, predict=fitted.predict)
    is_raw = fitted.method == "decision_function"
    return replace(classifier, shares=softmax) if is_raw else classifier


def _fitted(estimator: Any, problem: Problem) -> Fitted:
    """In the first way that works in full, or else at all. If none does, the first error stands."""
    errors, flawed = [], []
    for candidate, targets in _ways(estimator, problem):
        try:
            fitted = Fitted.on(candidate, targets, problem.features, problem.classes)
        except Exception as error:
            errors.append(error)
            continue
        if not fitted.lacks_scores:
            return fitted
        flawed.append(fitted)
    if flawed:
        return flawed[0]
    raise errors[0]


def _ways(estimator: Any, problem: Problem) -> Iterator[tuple[Any, Targets]]:
    """Copies of the estimator, each with the values that it is to see. The user's come first."""
    names, labelled = problem.costs.classes, np.unique(problem.classes)
    own, seed = Targets.of(names), problem.settings.seed % 2**32
    # scikit-learn's semi-supervised classifiers would take the class -1 for "unlabelled".
    modules = [type(part).__module__ for part in parts(estimator)]
    hides_class = -1 in own.values and any(m.startswith("sklearn.semi_supervised") for m in modules)
    if not hides_class:
        yield _seeded(estimator, seed), own
        if own.rename_in(renamed := _seeded(estimator, seed), labelled):
            yield renamed, own
    # Other numbers than the user's could be mistaken for them, so they need a reason.
    if hides_class or own.values.dtype.kind == "f" or _needs_encoding(estimator, own, problem):
        encoded = own.encoded(labelled)
        encoded.rename_in(renamed := _seeded(estimator, seed), labelled)
        yield renamed, encoded
    if own.values.dtype == object:
        yield _seeded(estimator, seed), Targets(names, np.arange(len(names)))


def _seeded(estimator: Any, seed: int) -> Any:
    copy = deepcopy(estimator)  # a clone would share a frozen estimator with the user
    unseeded = [
        name
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    copy.set_params(**dict.fromkeys(unseeded, seed))
    return copy


def _needs_encoding(estimator: Any, targets: Targets, problem: Problem) -> bool:
    """Whether a part from another library refuses these values even with its default parameters."""
    from sklearn.base import ClassifierMixin

    for part in parts(estimator):
        if isinstance(part, ClassifierMixin) and not type(part).__module__.startswith("sklearn."):
            try:
                Fitted.on(type(part)(), targets, problem.features, problem.classes)
            except Exception:
                return True
    return False


def _needs_more_labels(estimator: Any, problem: Problem) -> bool:
    """Whether labels are few, and the same estimator works on more of them."""
    classes = len(problem.costs.classes)
    if np.bincount(problem.classes, minlength=classes).min() >= _FEW_LABELS:
        return False
    for each in sorted({2 * _FEW_LABELS, max(2 * _FEW_LABELS, _MOST_MADE_UP_LABELS // classes)}):
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            _fitted(estimator, _padded(problem, each))
            return True
    return False


def _padded(problem: Problem, each: int) -> Problem:
    """With this many more labels of every class, on rows made up near the labelled ones."""
    generator, moments = np.random.default_rng(0), problem.moments
    classes = np.tile(np.arange(len(problem.costs.classes)), each)
    rows = generator.choice(problem.features, len(classes))
    rows = np.clip(generator.normal(rows, moments.spread), moments.low, moments.high)
    features = np.concatenate([problem.features, rows])
    return replace(problem, features=features, classes=np.append(problem.classes, classes))


def _warn_of_surprises(fitted: Fitted, problem: Problem) -> None:
    name, targets = type(fitted.estimator).__name__, fitted.targets
    if targets.values.tolist() != Targets.of(targets.names).values.tolist():
        order = [targets.names[at] for at in np.argsort(targets.values)]
        problem.warn(
            f"{name} does not take the classes as they are, so it sees them numbered from 0.",
            f"Their order is {listed(order)}.",
        )
    if fitted.lacks_scores:
        problem.warn(
            f"{name} could not score all the candidates of its search.",
            "Give it error_score='raise' to see why.",
        )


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
    except Exception as error:
        raise InputError(f"Cannot import the model {path!r}: {error}") from None
