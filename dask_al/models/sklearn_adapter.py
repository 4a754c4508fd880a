"""Any scikit-learn classifier as the model."""

import ast
import pkgutil
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, redirect_stdout, suppress
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import are_equal
from dask_al.core.errors import InputError, listed
from dask_al.core.method import stable_repr
from dask_al.core.moments import Moments
from dask_al.core.pool import View
from dask_al.models.base import Model
from dask_al.models.pool_context import PoolContext
from dask_al.models.probabilities import ClassFrequencies
from dask_al.models.sklearn_fitted import FittedSklearn, cause
from dask_al.models.sklearn_targets import Targets, parts

_FEW_LABELS = 10  # in the rarest class; up to here a classifier may refuse to be fitted
_MOST_MADE_UP_LABELS = 2000


class SklearnAdapter(Model):
    """A scikit-learn classifier as a model. `text` is how the user wrote it, if they did."""

    def __init__(self, classifier: Any, text: str | None = None) -> None:
        from sklearn.base import BaseEstimator, clone, is_classifier

        try:
            usable = isinstance(classifier, BaseEstimator) and is_classifier(classifier)
            self.classifier = clone(classifier) if usable else None
        except Exception as error:
            name = type(classifier).__name__
            raise InputError(f"Cannot clone {name}: {cause(error)}.") from error
        if not usable:
            raise InputError(
                "The model must be a name or a scikit-learn classifier, or else a dask_al.Model, "
                f"not {classifier!r}."
            )
        self.text = text
        self.registered_name = text or stable_repr(classifier)

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        pool, name = self.pool_context, type(self.classifier).__name__
        quiet = pool.warnings is not None
        # What a classifier prints must stay out of a sheet. A job's threads share the stream.
        with (
            warnings.catch_warnings(action="ignore" if quiet else None),
            nullcontext() if quiet else redirect_stdout(sys.stderr),
        ):
            try:
                fitted = self._fitted(X, y)
            except ExceptionGroup as error:
                if not self._needs_more_labels(X, y):
                    raise InputError(_refusal(name, error.exceptions, pool)) from error
                summary = f"{name} has too few labels, so all rows are rated alike."
                pool.warn(summary, f"It says: {cause(error.exceptions[-1])}.")
                return ClassFrequencies().fit(X, y, costs)
        fitted.registered_name = self.registered_name
        _warn_of_surprises(fitted, pool)
        if fitted.method != "predict_proba":
            pool.note(f"{name} has no probabilities, so it ignores the costs.")
        elif not are_equal(costs):
            if not fitted.has_threshold:
                return fitted
            pool.note(f"{name} has its own threshold, so its predictions ignore the costs.")
        fitted.predicts_itself = True
        return fitted

    @property
    def may_need_table(self) -> bool:
        """False for scikit-learn's plain classifiers, which take any array of numbers."""
        from sklearn.pipeline import Pipeline

        return any(
            isinstance(part, Pipeline)
            or not type(part).__module__.startswith("sklearn.")
            or isinstance(getattr(part, "categorical_features", None), list)
            for part in parts(self.classifier)
        )

    def takes_arrays(self, moments: Moments) -> bool:
        """Whether the classifier can be fitted on an array of made-up features."""
        y = np.arange(4 * _FEW_LABELS) % 2
        X = np.random.default_rng(0).uniform(moments.low, moments.high, (len(y), len(moments.low)))
        with suppress(Exception), warnings.catch_warnings(action="ignore"), redirect_stdout(None):
            _seeded(self.classifier, 0).fit(X, y).predict(X)
            return True
        return False

    def _fitted(self, X: Floats, y: Ints) -> FittedSklearn:
        """Fits on the first view of the rows that works, or raises a group of each one's error."""
        errors = []
        for view in self.pool_context.views:
            try:
                return self._fitted_on(view, X, y)
            except Exception as error:
                errors.append(error)
        raise ExceptionGroup("No view of the rows works.", errors)

    def _fitted_on(self, view: View, X: Floats, y: Ints) -> FittedSklearn:
        """Fits in the first of the `_ways` that works, or raises the first one's error.

        A way in which a search could not score all its candidates is used only if no other works.
        """
        errors, flawed = [], []
        for candidate, targets in self._ways(view, X, y):
            try:
                fitted = FittedSklearn(candidate, targets, view, X, y)
            except Exception as error:
                errors.append(error)
                continue
            if not fitted.lacks_scores:
                return fitted
            flawed.append(fitted)
        if flawed:
            return flawed[0]
        raise errors[0]

    def _ways(self, view: View, X: Floats, y: Ints) -> Iterator[tuple[Any, Targets]]:
        """Copies of the classifier, each with the class values to show it. The user's are first."""
        names, labelled = self.pool_context.classes, np.unique(y)
        own = Targets.of(names)
        fresh = partial(_seeded, self.classifier, self.pool_context.settings.seed % 2**32)
        # scikit-learn's semi-supervised classifiers would take the class -1 for "unlabelled".
        modules = [type(part).__module__ for part in parts(self.classifier)]
        hides_class = -1 in own.values and any("sklearn.semi_supervised" in m for m in modules)
        if not hides_class:
            yield fresh(), own
            if own.rename_in(renamed := fresh(), labelled):
                yield renamed, own
        # Other numbers than the user's could be mistaken for them, so they need a reason.
        fractional = own.values.dtype.kind == "f"
        if hides_class or fractional or _needs_encoding(self.classifier, own, view, X, y):
            encoded = own.encoded(labelled)
            encoded.rename_in(renamed := fresh(), labelled)
            yield renamed, encoded
        if own.values.dtype == object:
            yield fresh(), Targets(names, np.arange(len(names)))

    def _needs_more_labels(self, X: Floats, y: Ints) -> bool:
        """Whether labels are few, and the classifier fits once made-up ones are added near them."""
        classes, moments = len(self.pool_context.classes), self.pool_context.moments
        if np.bincount(y, minlength=classes).min() >= _FEW_LABELS:
            return False
        for each in sorted(
            {2 * _FEW_LABELS, max(2 * _FEW_LABELS, _MOST_MADE_UP_LABELS // classes)}
        ):
            generator, more = np.random.default_rng(0), np.tile(np.arange(classes), each)
            rows = generator.normal(generator.choice(X, len(more)), moments.spread)
            rows = np.clip(rows, moments.low, moments.high)
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                self._fitted(np.concatenate([X, rows]), np.append(y, more))
                return True
        return False


def imported_model(text: str) -> Model:
    """The model that text such as `sklearn.svm.SVC(C=10)` names."""
    from sklearn.base import BaseEstimator

    kind, arguments = _parsed(text)
    if not (isinstance(kind, type) and issubclass(kind, BaseEstimator | Model)):
        raise InputError(f"The model {text!r} is not a scikit-learn classifier or a dask_al.Model.")
    try:
        model = kind(**arguments)
    except Exception as error:
        raise InputError(f"Cannot make the model {text!r}: {cause(error)}.") from None
    return model if isinstance(model, Model) else SklearnAdapter(model, text)


def _seeded(estimator: Any, seed: int) -> Any:
    copy = deepcopy(estimator)  # a clone would share a frozen estimator with the user
    unseeded = [
        name
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    copy.set_params(**dict.fromkeys(unseeded, seed))
    return copy


def _needs_encoding(estimator: Any, targets: Targets, view: View, X: Floats, y: Ints) -> bool:
    """Whether a part from another library refuses these values even with its default parameters."""
    from sklearn.base import ClassifierMixin

    for part in parts(estimator):
        if isinstance(part, ClassifierMixin) and not type(part).__module__.startswith("sklearn."):
            try:
                FittedSklearn(type(part)(), targets, view, X, y)
            except Exception:
                return True
    return False


def _refusal(name: str, errors: Sequence[Exception], pool: PoolContext) -> str:
    first, *others = zip(pool.views, map(cause, errors), strict=True)
    again = (f" Given {v.description}, it says: {why}." for v, why in others if why != first[1])
    return (
        f"{name} cannot use these labels: {first[1]}. It gets {first[0].description}, and the "
        f"classes {listed(pool.classes)}.{''.join(again)}"
    )


def _warn_of_surprises(fitted: FittedSklearn, pool: PoolContext) -> None:
    name, targets = type(fitted.estimator).__name__, fitted.targets
    if targets.values.tolist() != Targets.of(targets.names).values.tolist():
        order = [targets.names[at] for at in np.argsort(targets.values)]
        pool.warn(
            f"{name} does not take the classes as they are, so it sees them numbered from 0.",
            f"Their order is {listed(order)}.",
        )
    if fitted.lacks_scores:
        pool.warn(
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
