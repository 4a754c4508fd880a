"""What a strategy is given in each round."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.hashing import digest, uniform
from dask_al.core.pool import Block
from dask_al.kernels.neighbourhoods import Frequencies, FrequencyEstimator
from dask_al.models.base import Model
from dask_al.models.fitted import FittedModel
from dask_al.models.parzen import Parzen
from dask_al.models.pool_context import PoolContext

Fitter = Callable[[Model, "QueryContext"], FittedModel]


def fit_anew(model: Model, context: "QueryContext") -> FittedModel:
    return FittedModel(model, context.X, context.y, context.costs, context.pool)


@dataclass(eq=False, repr=False)
class QueryContext:
    """What a strategy may know in one round. dask-al makes it, and passes it to `scorer`.

    Attributes
    ----------
    X : ndarray of shape (labels, features)
        The labelled rows' scaled features, in the order of the pool.
    y : ndarray of shape (labels,)
        Their classes, as indices into `classes`.
    rows : ndarray of shape (labels,)
        Their numbers in the pool.
    costs : ndarray of shape (classes, classes)
        `costs[i, j]` is the cost of predicting class j when the truth is class i.
    pending : ndarray of shape (pending rows, features)
        The features of the rows that were handed out and have no label yet.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_al
    >>> class LeastSure(dask_al.Strategy):
    ...     def scorer(self, context):
    ...         model = context.model
    ...         return lambda X: 1 - model.predict_proba(X).max(axis=1)
    >>> X = np.arange(9.0)[:, None]
    >>> dask_al.select(X, {0: "a", 8: "b"}, strategy=LeastSure())
    array([4])
    """

    X: Floats
    y: Ints
    rows: Ints
    costs: Floats
    pending: Floats
    pool: PoolContext
    _model: Model
    _sample: Block
    _fitter: Fitter = fit_anew

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes, sorted. Until two are known, placeholders make up two."""
        return self.pool.classes

    @cached_property
    def rng(self) -> np.random.Generator:
        """A generator that follows from the setting `seed` and the labelled rows.

        Draw from it in `scorer`, and not in the function that it returns.
        """
        rows = self.rows.astype("<i8").tobytes()
        return np.random.default_rng(digest("rng", self.pool.settings.seed, rows))

    @cached_property
    def uniform(self) -> Callable[[Ints], Floats]:
        """A function that gives each row number its own draw from (0, 1), in any chunk."""
        return partial(uniform, digest("random", self.pool.settings.seed, len(self.y)))

    @cached_property
    def model(self) -> FittedModel:
        """The chosen model, fitted on the labels when first used.

        It has `predict_proba`, `decision_function` and `predict`. Its `fit(X, y)` returns a new
        model of the same kind, and leaves this one as it is.
        """
        return self.fit(self._model)

    @cached_property
    def sample(self) -> Floats:
        """The features of a random sample of the pool, or of all rows of a small one."""
        size, count = self.pool.moments.count, len(self._sample.rows)
        if 0 < count < size:
            self.pool.note(
                f"The strategy sees the pool through a random sample of {count:,} of its {size:,} "
                "rows. Change that with --set sample=N."
            )
        return self._sample.features

    @property
    def sample_rows(self) -> Ints:
        """The numbers of the sampled rows in the pool."""
        return self._sample.rows

    @cached_property
    def frequencies(self) -> FrequencyEstimator:
        """A function that gives rows their kernel frequency estimates, as in the OPAL paper.

        Its result has the `total` of the labels nearby, and the model's `probabilities`.
        """
        if isinstance(estimator := self.model.estimator, Parzen):
            return estimator.frequencies
        return partial(_combined, fit_anew(Parzen(), self).frequencies, self.model)

    def fit(self, model: Model) -> FittedModel:
        """Return another `Model`, fitted on the labels of this round."""
        return self._fitter(model, self)

    def unlabelled_sample(self) -> Floats:
        """Return the sample without the rows that are labelled."""
        return self.sample[~np.isin(self.sample_rows, self.rows)]


def _combined(counter: FrequencyEstimator, model: FittedModel, X: Floats) -> Frequencies:
    return Frequencies(counter(X).total, model.computed_proba(X))
