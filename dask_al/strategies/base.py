"""The base class of query strategies."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dask_al.core.arrays import Floats, Ints
from dask_al.core.method import Method
from dask_al.core.row_costs import RowCosts
from dask_al.core.settings import Settings

if TYPE_CHECKING:
    from dask_al.kernels.neighbourhoods import Neighbourhood
    from dask_al.models.pool_context import PoolContext
    from dask_al.strategies.context import QueryContext

Scorer = Callable[..., ArrayLike]


class Bound(NamedTuple):
    """A cheap upper bound on the utility, as a function of rows' kernel sums over the labels.

    It gets a column for each class if `by_class`, and otherwise one for all labels. It must allow
    for a relative error of 2e-5 in them, since they are added up over many asks. It also gets the
    rows' own costs, or None if all have the same.
    """

    of: Callable[[Floats, RowCosts | None], Floats]
    by_class: bool


class Strategy(Method):
    """The base class of a query strategy, which says how useful each row's label would be.

    A subclass stores each argument of `__init__` in an attribute of the same name, and defines
    `scorer`, `choose_batch` or both. It may override the attributes below. They say where the
    strategy applies, what it is given, and how its utilities become a batch.

    Attributes
    ----------
    min_labels : int, default 1
        While there are fewer labels, `scorer` is not called, and all rows get the utility 1.
    two_classes : bool, default False
        Whether a pool with more than two classes is refused.
    default_model : str, default "auto"
        The name of the model to use when the setting `model` is `auto`.
    uses_rows : bool, default False
        Whether the scorer takes the rows' numbers in the pool as a second argument.
    uses_sample : bool, default True
        Whether `context.sample` is filled. False saves reading those rows.
    uses_costs : bool, default True
        False lets a job make the picks once, under equal costs, and judge them under all costs.
    density_power : float, default 0
        The utility is multiplied by the row's density to this power.
    spread_batches : bool, default True
        Whether each pick and each pending row lowers the scores nearby. If not, a batch is the
        plain top rows. The setting of the same name overrides it. A batch rule ignores it.
    is_draw : bool, default False
        Whether the utilities are random draws. A batch is then the plain top rows, and neither
        prices, `density_power` nor `spread_batches` weigh in.
    batch_candidates : {"best", "random"}, default "best"
        Which rows of a large pool `choose_batch` gets beside a uniform draw of `sample` rows: as
        many with the best scores, or only the very best. Without that method it has no effect.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_al
    >>> class Largest(dask_al.Strategy):
    ...     def __init__(self, column=0):
    ...         self.column = column
    ...     def scorer(self, context):
    ...         return lambda X: X[:, self.column]
    >>> X = np.array([[1.0, 9.0], [2.0, 7.0], [3.0, 8.0]])
    >>> dask_al.select(X, {0: "a"}, strategy=Largest(column=1))
    array([2])
    """

    # Where it applies.
    min_labels = 1
    two_classes = False
    # What it is given.
    default_model = "auto"
    uses_rows = False
    uses_sample = True
    uses_costs = True
    # How its utilities become a batch.
    density_power = 0.0
    spread_batches = True
    is_draw = False
    batch_candidates = "best"

    def scorer(self, context: "QueryContext") -> Scorer:
        """Make the function that scores rows in this round. It may run on any worker.

        Parameters
        ----------
        context : QueryContext
            The labels, the costs, the fitted model and a seeded random generator.

        Returns
        -------
        callable
            A function from an array of shape (rows, features) to a finite utility for each row.
            The row with the highest is asked first. A row's utility must not depend on the other
            rows in the array.
        """
        if has_batch_rule(self):
            return indifferent
        raise NotImplementedError(f"{type(self).__name__} must define scorer(context).")

    def choose_batch(self, context: "QueryContext", X: Floats, n: int) -> ArrayLike:
        """Choose a whole batch. Define this only if the strategy has a batch rule of its own.

        Parameters
        ----------
        context : QueryContext
            As for `scorer`. Its `pending` rows were handed out earlier, and have no label yet.
        X : ndarray of shape (candidates, features)
            Rows that may be asked for, in the order of the pool. In a small pool, all of them.
        n : int
            How many to choose, which is at most the number of candidates.

        Returns
        -------
        array_like of int
            The positions in `X` of `n` different rows, in the order in which to ask for them.
        """
        raise NotImplementedError(f"{type(self).__name__} has no batch rule.")


class BuiltInStrategy(Strategy):
    """The base class of the built-in strategies, with the options that only they have.

    Each has its own rule for no labels.
    """

    min_labels = 0
    uses_sample = False
    takes_row_costs = False  # whether its scorer takes the rows' `RowCosts` as a second argument
    races = True  # whether an ask proves its first row without being told to
    bandwidth_factor = 1.0  # widens the default bandwidth, for the density and for batches
    reconstruction = False  # whether its source leaves the method partly to be guessed

    def neighbourhood(self, pool: "PoolContext") -> "Neighbourhood":
        """The kernel of the density and of batches."""
        return pool.neighbourhood(self.bandwidth_factor)

    def skips_density(self, y: Ints) -> bool:
        """Whether a round whose labels have these classes leaves out the density."""
        return False

    def follows_from_sums(self, model: object, settings: Settings) -> bool:
        """Whether each class's kernel sum decides the utility, so that its bound is tight."""
        return False

    def bound(self, context: "QueryContext") -> Bound | None:
        """With a bound, a large pool scores only the rows that could be picked."""
        return None


class BinaryStrategy(BuiltInStrategy):
    """A strategy of the OPAL paper, which has two classes and counts labels by a Parzen window."""

    two_classes = True
    default_model = "parzen"


def built_in_options(strategy: Strategy) -> BuiltInStrategy:
    """The strategy itself, or the defaults of those options for a user's strategy."""
    return strategy if isinstance(strategy, BuiltInStrategy) else BuiltInStrategy()


def has_batch_rule(strategy: Strategy) -> bool:
    return type(strategy).choose_batch is not Strategy.choose_batch


def indifferent(X: Floats, rows_or_costs: object = None) -> Floats:
    """The scorer that leaves the choice to the density, or else to the draw that breaks ties."""
    return np.ones(len(X))
