"""Fits any model without changing it, and gives all fitted models one interface."""

from collections.abc import Callable
from copy import copy, deepcopy
from functools import cached_property
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.method import is_built_in
from dask_al.core.pool import View
from dask_al.models.base import Model
from dask_al.models.pool_context import PoolContext
from dask_al.models.probabilities import ClassFrequencies, cheapest
from dask_al.models.sklearn_fitted import FittedSklearn

RowValues = Callable[[Floats], Floats]
# Takes a method's name, the method, and rows. It calls the method unless it has its values already.
Tables = Callable[[str, RowValues, Floats], Floats]


class FittedModel:
    """A fitted model that decides by the costs. Other attributes are those of the `estimator`.

    A simulated run gives it `tables` of its values for the pool's rows. If those need no fit, the
    fit can be `deferred` until other rows need it.
    """

    def __init__(
        self,
        model: Model,
        X: Floats,
        y: Ints,
        costs: Floats,
        pool: PoolContext,
        tables: Tables | None = None,
        deferred: bool = False,
    ) -> None:
        self._model, self._costs, self._pool, self._tables = model, costs, pool, tables
        if deferred:
            self._labels = X, y
        else:
            self.estimator = fitted_copy(model, X, y, costs, pool)

    @classmethod
    def loaded(cls, estimator: Model, costs: Floats) -> "FittedModel":
        """Return a model that was fitted before. It predicts, but cannot be fitted again."""
        fitted = cls.__new__(cls)
        fitted.estimator = fitted._model = estimator
        fitted._costs, fitted._tables = costs, None
        return fitted

    @cached_property
    def estimator(self) -> Model:
        return fitted_copy(self._model, *self._labels, self._costs, self._pool)

    @property
    def classes_(self) -> Ints:
        return np.arange(len(self._costs))

    def fit(self, X: Floats, y: Ints, costs: Floats | None = None) -> "FittedModel":
        """Return a new model of the same kind, fitted on other labels. This one is unchanged."""
        costs = self._costs if costs is None else np.asarray(costs, np.float64)
        return FittedModel(self._model, np.asarray(X), np.asarray(y, np.int64), costs, self._pool)

    def with_views(self, views: tuple[View, ...]) -> "FittedModel":
        """Return the model for rows whose `views` look them up in another table."""
        if not isinstance(self.estimator, FittedSklearn):
            return self
        other, own = copy(self.estimator), self.estimator.view.description
        other.view = next(view for view in views if view.description == own)
        return FittedModel.loaded(other, self._costs)

    def predict_proba(self, X: Floats) -> Floats:
        """Return a column of probabilities for every class."""
        return self._values("predict_proba", self.computed_proba, X)

    def computed_proba(self, X: Floats) -> Floats:
        """Return the estimator's own probabilities, whatever the tables hold."""
        values = self.estimator.predict_proba(X)
        return values if is_built_in(self.estimator) else self._checked(values, len(X))

    def decision_function(self, X: Floats) -> Floats:
        """Return a value for every class, which is larger for a likelier class."""
        return self._values("decision_function", self._computed_decisions, X)

    @property
    def has_own_rule(self) -> bool:
        """Whether the model chooses its classes itself, and not by their expected costs."""
        if isinstance(self.estimator, FittedSklearn):
            return self.estimator.has_own_rule
        return getattr(self.estimator, "predict", None) is not None

    def predict(self, X: Floats, probabilities: Floats | None = None) -> Ints:
        """Return each row's cheapest class, or the model's own choice if it makes one."""
        if (own := getattr(self.estimator, "predict", None)) is None:
            known = self.predict_proba(X) if probabilities is None else probabilities
            return cheapest(known, self._costs)
        classes = np.asarray(own(X))
        if classes.shape != (len(X),) or not np.isin(classes, self.classes_).all():
            raise InputError(f"The model {self._model} must predict one class number for each row.")
        return classes.astype(np.int64)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "estimator":  # as while it is unpickled
            raise AttributeError(name)
        return getattr(self.estimator, name)

    def _values(self, name: str, method: RowValues, X: Floats) -> Floats:
        return self._tables(name, method, X) if self._tables else method(X)

    def _computed_decisions(self, X: Floats) -> Floats:
        values: Floats = getattr(self.estimator, "decision_function", self.computed_proba)(X)
        return values

    def _checked(self, given: Any, rows: int) -> Floats:
        values = np.asarray(given, np.float64)
        columns = getattr(self.estimator, "classes_", self.classes_)
        if values.shape != (rows, len(columns)):
            raise InputError(
                f"The model {self._model} gave probabilities of shape {values.shape} for {rows:,} "
                f"rows and {len(columns)} classes. A class without labels needs a column too."
            )
        if not ((values > -1e-9).all() and (np.abs(values.sum(axis=1) - 1) < 1e-3).all()):
            raise InputError(
                f"The model {self._model} gave probabilities that are NaN, negative, or do not add "
                "up to 1."
            )
        probabilities = np.zeros((rows, len(self.classes_)))
        probabilities[:, columns] = values
        return probabilities


def fitted_copy(model: Model, X: Floats, y: Ints, costs: Floats, pool: PoolContext) -> Model:
    """The fitted estimator. It shares no state with `model`, and cannot change the labels."""
    has_hints = model.uses_hints and bool(pool.hints)
    if np.count_nonzero(np.bincount(y)) < model.min_classes and not has_hints:
        if len(y):
            pool.note("Until two classes have labels, the model rates all rows alike.")
        return ClassFrequencies().fit(X, y, costs)
    if is_built_in(model):
        fresh = copy(model)
    else:
        fresh, X, y, costs = deepcopy(model), X.copy(), y.copy(), costs.copy()
    fresh.pool_context = pool
    if getattr(fresh, "random_state", 0) is None:
        vars(fresh)["random_state"] = pool.settings.seed % 2**32
    fitted = fresh.fit(X, y, costs)
    return fresh if fitted is None else fitted
