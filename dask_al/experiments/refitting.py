"""How a simulated run saves on fits: by refitting rarely, or by updating kernel ridge."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.models.base import Model
from dask_al.models.fitted import FittedModel
from dask_al.models.probabilities import class_frequencies
from dask_al.models.ridge import IncrementalRidge, KernelRidge, as_probabilities
from dask_al.strategies.context import QueryContext, fit_anew

_MOST_INCREMENTAL_VALUES = 2**27  # labels times rows of the pool; 1 GiB


class RunFitter:
    """The `Fitter` of one run, whose labels only grow, and whose `pool` every round scores."""

    def __init__(self, pool: Floats, model: Model, refit_every: int) -> None:
        self._pool, self._model, self._refit_every = pool, model, refit_every
        self._ridges: dict[float, IncrementalRidge] = {}  # by regularisation
        self._latest: FittedModel | None = None
        self._due = 0  # the number of labels at which the model is fitted again

    def __call__(self, model: Model, context: QueryContext) -> FittedModel:
        if isinstance(model, KernelRidge):
            if len(self._pool) * len(context.y) <= _MOST_INCREMENTAL_VALUES:
                return self._updated(model, context)
        elif model is self._model and self._refit_every > 1:
            if self._latest is None or len(context.y) >= self._due:
                fitted = fit_anew(model, context)
                self._latest = _Tabulated(
                    self._pool, lambda: fitted, lambda method: getattr(fitted, method)(self._pool)
                )
                self._due = len(context.y) + self._refit_every
            return self._latest
        return fit_anew(model, context)

    def _updated(self, model: KernelRidge, context: QueryContext) -> FittedModel:
        classes, whiten = len(context.costs), context.pool.rbf_kernel.whiten
        if (ridge := self._ridges.get(model.regularisation)) is None:
            ridge = IncrementalRidge(whiten(self._pool), classes, model.regularisation)
            self._ridges[model.regularisation] = ridge
        ridge.partial_fit(context.rows, context.y)

        def table(method: str) -> Floats:
            if method == "predict_proba":
                return as_probabilities(ridge.values.T, class_frequencies(context.y, classes))
            return ridge.variance if method == "predictive_variance" else ridge.values.T

        return _Tabulated(self._pool, partial(fit_anew, model, context), table)


class _Tabulated(FittedModel):
    """A model whose values for the pool's rows are looked up. It is fitted only for other rows."""

    def __init__(
        self, pool: Floats, fit: Callable[[], FittedModel], table: Callable[[str], Floats]
    ) -> None:
        self._rows, self._fit, self._table = pool, fit, table
        self._tables = cache(table)

    @cached_property
    def without_tables(self) -> FittedModel:
        return self._fit()

    def predict_proba(self, X: Floats) -> Floats:
        return self._values("predict_proba", X)

    def decision_function(self, X: Floats) -> Floats:
        return self._values("decision_function", X)

    def predictive_variance(self, labelled: Floats) -> Callable[[Floats], Floats]:
        return partial(self._values, "predictive_variance")

    def __getattr__(self, name: str) -> Any:
        return getattr(self.without_tables, name)

    def _values(self, method: str, X: Floats) -> Floats:
        pool = self._rows
        same_form = (X.shape[1:], X.strides, X.dtype) == (pool.shape[1:], pool.strides, pool.dtype)
        if same_form and np.may_share_memory(X, pool):  # so it is a slice of the pool's rows
            start = (X.ctypes.data - pool.ctypes.data) // pool.strides[0]
            table = self._tables(method)
            return table[start : start + len(X)].copy(order="K")
        values: Floats = getattr(self.without_tables, method)(X)
        return values
