"""A fitted scikit-learn classifier, read in terms of our classes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.pool import View
from dask_al.models.base import Model
from dask_al.models.probabilities import UNSEEN, largest, softmax
from dask_al.models.sklearn_targets import Targets, parts

_CHECKED_ROWS = 64


class FittedSklearn(Model):
    """Making one fits the `estimator` itself, and tries it on a few rows."""

    predicts_itself = False  # whether the classifier's own choice counts, and not the costs

    def __init__(self, estimator: Any, targets: Targets, view: View, X: Floats, y: Ints) -> None:
        self.estimator, self.targets, self.view = estimator, targets, view
        estimator.fit(view.of(X), targets.values[y])
        methods = ("predict_proba", "decision_function", "predict")
        self.method, rows = next(m for m in methods if hasattr(estimator, m)), X[:_CHECKED_ROWS]
        self._predicted(rows)
        if self.method == "decision_function" and not self._decides_by_class(rows):
            self.method = "predict"
        self._outputs(rows)

    @property
    def has_threshold(self) -> bool:
        from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

        kinds = (FixedThresholdClassifier, TunedThresholdClassifierCV)
        return isinstance(_final(self.estimator), kinds)

    @property
    def has_own_rule(self) -> bool:
        """Whether it predicts by itself whatever the costs are."""
        return self.method != "predict_proba" or self.has_threshold

    @property
    def lacks_scores(self) -> bool:
        """Whether a search could not score some candidate, of which it only warns."""
        results = (getattr(part, "cv_results_", None) for part in parts(self.estimator))
        return any(
            np.isnan(scores).any()
            for result in results
            if isinstance(result, dict)
            for name, scores in result.items()
            if name.startswith("mean_test_")
        )

    def predict_proba(self, X: Floats) -> Floats:
        values = self.decision_function(X)
        return softmax(values) if self.method == "decision_function" else values

    def decision_function(self, X: Floats) -> Floats:
        """A column for every class, whether the estimator has seen it or not."""
        with self._naming_errors():
            return self._outputs(X)

    @property
    def predict(self) -> Callable[[Floats], Ints] | None:
        return self._own_predictions if self.predicts_itself else None

    def _own_predictions(self, X: Floats) -> Ints:
        with self._naming_errors():
            return self._predicted(X)

    def _outputs(self, X: Floats) -> Floats:
        gap = UNSEEN if self.method == "decision_function" else 0.0
        outputs = np.full((len(self.targets.names), len(X)), gap)
        if self.method == "predict":
            outputs[self._predicted(X), np.arange(len(X))] = 1
            return outputs.T
        values = np.asarray(getattr(self.estimator, self.method)(self.view.of(X)))
        if not np.isfinite(values).all():
            raise InputError("it gave a value that is not finite")
        if self.method == "decision_function" and values.size == len(X):
            values = np.c_[-values, values]
        columns = self.targets.positions(self.estimator.classes_)
        if values.shape != (len(X), len(columns)):
            raise InputError(f"its {self.method} has not one column for each of its classes")
        outputs[columns] = values.T
        return outputs.T

    def _predicted(self, X: Floats) -> Ints:
        found = self.estimator.predict(self.view.of(X))
        return self.targets.positions(found).reshape(len(X))

    def _decides_by_class(self, rows: Floats) -> bool:
        """With "ovo", an SVM has a decision value for each pair of classes."""
        final, classes = _final(self.estimator), len(self.estimator.classes_)
        if _is_pairwise(final):
            final.decision_function_shape = "ovr"  # changes neither the fit nor the predictions
        elif classes > 2 and any(_is_pairwise(part) for part in parts(self.estimator)):
            width = self.estimator.decision_function(self.view.of(rows)).shape[1]
            return width == classes and np.array_equal(
                largest(self._outputs(rows)), self._predicted(rows)
            )
        return True

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            name = type(self.estimator).__name__
            raise InputError(f"{name} cannot predict: {cause(error)}.") from error


def cause(error: Exception) -> str:
    """An error's text, in a form that fits into the middle of a message."""
    text = str(error).strip().rstrip(".")
    return text if isinstance(error, ValueError) else f"{type(error).__name__}: {text}"


def _is_pairwise(estimator: Any) -> bool:
    return getattr(estimator, "decision_function_shape", None) == "ovo"


def _final(estimator: Any) -> Any:
    """The classifier whose predictions a pipeline, a search or a frozen estimator passes on."""
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import Pipeline

    if isinstance(estimator, Pipeline):
        return _final(estimator[-1])
    if isinstance(estimator, FrozenEstimator):
        return _final(estimator.estimator)
    return _final(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else estimator
