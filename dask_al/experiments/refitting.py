"""How a simulated run saves on fits: by refitting rarely, or by updating kernel ridge."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from dask_al.core.arrays import Floats
from dask_al.core.pool import Block
from dask_al.models.base import Model
from dask_al.models.fitted import FittedModel, RowValues
from dask_al.models.probabilities import class_frequencies
from dask_al.models.ridge import IncrementalRidge, KernelRidge, RidgeVariance, as_probabilities
from dask_al.strategies.context import QueryContext, fit_anew

_MOST_INCREMENTAL_VALUES = 2**27  # labels times rows of the pool; 1 GiB


@dataclass(frozen=True, eq=False)
class RunBlock(Block):
    """A run's whole pool. Every round scores the same pieces of it, so a table can serve them."""

    _pieces: dict[int, list[Block]] = field(default_factory=dict)  # by their length

    def pieces(self, length: int) -> Iterator[Block]:
        if length not in self._pieces:
            self._pieces[length] = list(super().pieces(length))
        return iter(self._pieces[length])

    def piece_with(self, X: Floats) -> Block | None:
        return next((p for each in self._pieces.values() for p in each if p.features is X), None)


class RunFitter:
    """The `Fitter` of one run, whose labels only grow, and whose `pool` every round scores."""

    def __init__(self, pool: RunBlock, model: Model, refit_every: int) -> None:
        self._pool, self._model, self._refit_every = pool, model, refit_every
        self._ridges: dict[float, IncrementalRidge] = {}  # by regularisation
        self._latest: FittedModel | None = None
        self._due = 0  # the number of labels at which the model is fitted again

    def __call__(self, model: Model, context: QueryContext) -> FittedModel:
        given = (model, context.X, context.y, context.costs, context.pool)
        if isinstance(model, KernelRidge):
            if len(self._pool.rows) * len(context.y) <= _MOST_INCREMENTAL_VALUES:
                tables = _Tables(self._pool, self._updated(model, context))
                return FittedModel(*given, tables, deferred=True)
        elif model is self._model and self._refit_every > 1:
            if self._latest is None or len(context.y) >= self._due:
                self._latest = FittedModel(*given, _Tables(self._pool))
                self._due = len(context.y) + self._refit_every
            return self._latest
        return fit_anew(model, context)

    def _updated(self, model: KernelRidge, context: QueryContext) -> Callable[[str], Floats]:
        """Adds the new labels to the regression. The result gives a method's table by its name."""
        y, classes = context.y, len(context.costs)
        if (ridge := self._ridges.get(model.regularisation)) is None:
            whitened = context.pool.rbf_kernel.whiten(self._pool.features)
            ridge = IncrementalRidge(whitened, classes, model.regularisation)
            self._ridges[model.regularisation] = ridge
        ridge.partial_fit(context.rows, y)

        def table(method: str) -> Floats:
            if method == "predict_proba":
                return as_probabilities(ridge.values.T, class_frequencies(y, classes))
            return ridge.variance if isinstance(model, RidgeVariance) else ridge.values.T

        return table


@dataclass(frozen=True, eq=False)
class _Tables:
    """A model's values for the pool's rows. They are computed once, unless they are `given`."""

    pool: RunBlock
    given: Callable[[str], Floats] | None = None
    _tables: dict[str, Floats] = field(default_factory=dict)

    def __call__(self, name: str, method: RowValues, X: Floats) -> Floats:
        if (piece := self.pool.piece_with(X)) is None:
            return method(X)
        if name not in self._tables:
            self._tables[name] = self.given(name) if self.given else method(self.pool.features)
        return self._tables[name][piece.rows[0] : piece.rows[-1] + 1].copy(order="K")
