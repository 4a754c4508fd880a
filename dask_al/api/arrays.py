"""`dask_al.score` and `dask_al.select`, which read a user's array in place and store nothing."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from operator import getitem
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np
from dask.base import is_dask_collection
from dask.delayed import delayed
from numpy.typing import ArrayLike

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.moments import Moments
from dask_al.core.pool import AS_ARRAY, Block, RowFunction, View, default_chunk_rows
from dask_al.core.settings import Settings, is_sklearn_model
from dask_al.engine.chunked_pool import Chunk, ChunkedPool
from dask_al.engine.scaling import ScaledPool, Scaling, ScalingMethod, after, sample_rows
from dask_al.models.base import Model
from dask_al.query.given_labels import given_label_state, require_same_order
from dask_al.query.pick import pick
from dask_al.query.plan import QueryPlan
from dask_al.tables.user_arrays import by_rows, is_a, is_zarr, loaded, rows_per_task

if TYPE_CHECKING:
    from dask.array import Array
    from pandas import DataFrame
    from scipy.sparse import sparray, spmatrix
    from xarray import DataArray

Features: TypeAlias = "ArrayLike | sparray | spmatrix | DataFrame | Sequence[str]"
Labels: TypeAlias = ArrayLike | Sequence[Hashable] | Mapping[int, Hashable] | None


def select(
    X: Features,
    y: Labels = None,
    n: int = 1,
    *,
    tau: float | None = None,
    positive: Hashable = None,
    costs: Mapping[Any, float] | None = None,
    **settings: object,
) -> Ints:
    """Choose the rows of an array to label next, without making a stored pool.

    Parameters
    ----------
    X : array of shape (rows, features), data frame, or sequence of str
        A NumPy, sparse, Dask, xarray or Zarr array, or a data frame of numbers without gaps, is
        read chunk by chunk. Any other data frame is encoded as `ingest` does, and texts as bags of
        words. Columns are scaled, except an array's with a named `strategy`, and numbers with a
        `bandwidth`. A scikit-learn `model` gets the rows as they are in `X`.
    y : array_like or mapping, optional
        The class of each row, with NaN, None or "" where it is unknown, or ``{row: class}``.
        The value -1 is an ordinary class.
    n : int, default 1
        How many rows to choose, up to 10,000.
    tau : float, optional
        With two classes: a false positive costs `tau`, and a false negative costs ``1 - tau``.
    positive : str or number, optional
        The positive class for `tau`. The default is 1 or True.
    costs : mapping, optional
        ``{(truth, predicted): cost}`` or ``{class: the cost of missing it}``, instead of `tau`.
        With neither, all errors cost the same.
    **settings
        Any of the settings, such as `seed`. `strategy` and `model` take a name or an object.

    Returns
    -------
    numpy.ndarray
        The row numbers, best first.

    Examples
    --------
    The most useful label lies halfway between the two known classes.

    >>> X = np.linspace(0, 1, 21).reshape(-1, 1)
    >>> dask_al.select(X, {0: 0, 20: 1}, tau=0.5).tolist()
    [10]
    """
    chosen = Settings.of(settings)
    array, views, method = _unwrapped(X, chosen)
    pool = _pool_over(array, views)
    label_state = given_label_state(y, pool.size, tau, positive, costs)
    require_same_order(X, y)
    if len(label_state.labelled) == pool.size:
        raise InputError("Every row is labelled. In y, mark the unlabelled rows with NaN or None.")
    if method:
        pool = ScaledPool(pool, method)
    return pick(pool, label_state, chosen, n).rows


@overload
def score(X: "Array", y: Labels = None, **options: Any) -> "Array": ...
@overload
def score(X: "DataArray", y: Labels = None, **options: Any) -> "DataArray": ...
@overload
def score(X: Features, y: Labels = None, **options: Any) -> Floats: ...
def score(
    X: Any,
    y: Labels = None,
    *,
    tau: float | None = None,
    positive: Hashable = None,
    costs: Mapping[Any, float] | None = None,
    **settings: object,
) -> Any:
    """Score every row of an array. A higher score means a more useful label.

    Parameters
    ----------
    X : array of shape (rows, features), data frame, or sequence of str
        A NumPy, sparse, Dask, xarray or Zarr array, or a data frame of numbers without gaps, is
        read chunk by chunk. Any other data frame is encoded as `ingest` does, and texts as bags of
        words. Columns are scaled, except an array's with a named `strategy`, and numbers with a
        `bandwidth`. A scikit-learn `model` gets the rows as they are in `X`.
    y : array_like or mapping, optional
        The class of each row, with NaN, None or "" where it is unknown, or ``{row: class}``.
        The value -1 is an ordinary class.
    tau : float, optional
        With two classes: a false positive costs `tau`, and a false negative costs ``1 - tau``.
    positive : str or number, optional
        The positive class for `tau`. The default is 1 or True.
    costs : mapping, optional
        ``{(truth, predicted): cost}`` or ``{class: the cost of missing it}``, instead of `tau`.
        With neither, all errors cost the same.
    **settings
        Any of the settings, such as `seed`. `strategy` and `model` take a name or an object.

    Returns
    -------
    numpy.ndarray, dask.array.Array or xarray.DataArray
        One score for each row, which is NaN if the row is labelled. The result is a lazy Dask
        array if `X` is one, a DataArray along the first dimension if `X` is one, and otherwise a
        NumPy array.

    Examples
    --------
    >>> X = np.linspace(0, 1, 21).reshape(-1, 1)
    >>> scores = dask_al.score(X, {0: 0, 20: 1}, tau=0.5)
    >>> int(np.nanargmax(scores)), float(scores[0])
    (10, nan)
    """
    chosen = Settings.of(settings)
    array, views, method = _unwrapped(X, chosen)
    pool = _pool_over(array, views)
    label_state = given_label_state(y, pool.size, tau, positive, costs)
    require_same_order(X, y)
    if method and not is_dask_collection(array):
        pool = ScaledPool(pool, method)
    plan = QueryPlan.of(label_state, chosen, pool)
    plan.announce(pool)
    if is_dask_collection(array):
        scores = _lazy_scores(pool, plan, method)
    else:
        plan.describe(pool.moments)
        pieces = pool.stream(plan.chunk_scorer_for(pool).scores, np.concatenate, "Scoring")
        scores = np.concatenate(list(pieces))
    plan.warn_of_scores()
    if not is_a(X, "xarray", "DataArray"):
        return scores
    coordinates = {name: c for name, c in X.coords.items() if X.dims[1] not in c.dims}
    return type(X)(scores, coordinates, X.dims[:1], name="score")


def _scaling_for(X: Any, settings: Settings) -> ScalingMethod | None:
    """How to scale X's numbers as they are read. None if they keep their units."""
    has_units = settings.bandwidth is not None or settings.neighbourhood == "counts"
    is_default = settings.strategy == "auto" and not isinstance(settings.model, Model)
    if has_units or not (is_default or is_a(X, "pandas", "DataFrame")):
        return None
    return "powers of two" if is_sklearn_model(settings.model) else "standard"


def _lazy_scores(pool: ChunkedPool, plan: QueryPlan, method: ScalingMethod | None) -> Any:
    import dask.array as da

    known = pool.lazy_take(np.union1d(plan.rows_needed, sample := sample_rows(pool)))
    scorer = delayed(partial(_scorer, plan, method, sample))(known, pool.lazy_moments())
    pieces = [
        da.from_delayed(task, (chunk.stop - chunk.start,), np.float64)
        for chunk, task in zip(pool.chunks, pool.lazy_map(scorer), strict=True)
    ]
    return da.concatenate(pieces)


def _scorer(
    plan: QueryPlan, method: ScalingMethod | None, sample: Ints, known: Block, moments: Moments
) -> RowFunction:
    if method is None:
        return plan.chunk_scorer(known, moments).scores
    scaling = Scaling.fitted(method, moments, Block(sample, known.features_of(sample)))
    plan = replace(plan, views=scaling.undone_for(plan.views))
    return partial(after, scaling, plan.chunk_scorer(scaling(known), scaling.moments).scores)


def _unwrapped(X: Any, settings: Settings) -> tuple[Any, tuple[View, ...], ScalingMethod | None]:
    views: tuple[View, ...] = (AS_ARRAY,)
    method = _scaling_for(X, settings)
    if is_dask_collection(X) and not hasattr(X, "chunks"):
        raise InputError(f"X must be an array, not a {type(X).__name__}. Convert it first.")
    if not (is_dask_collection(X) or is_zarr(X) or (isinstance(X, np.ndarray) and X.ndim == 2)):
        from dask_al.features.given_rows import given_rows  # slow to import

        X, views, is_encoded = given_rows(X, settings)
        method = None if is_encoded else method
    array = X if hasattr(X, "shape") and hasattr(X, "dtype") else np.asarray(X)
    return by_rows("X", array), views, method


def _pool_over(array: Any, views: tuple[View, ...]) -> ChunkedPool:
    pool = ChunkedPool(_chunks_of(array), array.shape[1])
    pool.views = views
    return pool


def _chunks_of(array: Any) -> list[Chunk]:
    size, width = array.shape
    if size == 0:
        raise InputError("X has no rows.")
    if is_dask_collection(array):
        array = array.rechunk({1: -1})
        bounds = pairwise(accumulate(array.chunks[0], initial=0))
        tasks = zip(bounds, array.to_delayed()[:, 0], strict=True)
        return [Chunk(a, b, task) for (a, b), task in tasks if b > a]
    # In smaller chunks, Python's overhead for each one slows the scoring down.
    spans = _spans(size, rows_per_task(array, default_chunk_rows(size, width, fewest=8192)))
    if is_zarr(array):
        return [Chunk(s.start, s.stop, partial(getitem, array, s)) for s in spans]
    return [Chunk(s.start, s.stop, partial(loaded, array[s])) for s in spans]


def _spans(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
