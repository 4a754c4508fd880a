"""`dask_al.score` and `dask_al.select`: a user's own array, read where it lies and never stored."""

import sys
from collections.abc import Mapping
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from dask.base import is_dask_collection
from dask.delayed import delayed

from dask_al.core.arrays import Ints
from dask_al.core.errors import InputError
from dask_al.core.moments import Moments
from dask_al.core.pool import Block, Column, default_chunk_rows, require_matrix
from dask_al.core.settings import Settings
from dask_al.engine.dask_pool import Chunk, DaskPool
from dask_al.engine.given_labels import given_situation
from dask_al.picking.pick import pick
from dask_al.picking.plan import Plan


def select(
    X: Any,
    y: Any = None,
    n: int = 1,
    *,
    tau: float | None = None,
    positive: Any = None,
    costs: Mapping[tuple[Any, Any], float] | None = None,
    **settings: Any,
) -> Ints:
    """The numbers of the `n` rows of `X` to label next, best first.

    `X` is a 2-D NumPy, Dask, xarray or Zarr array, used unscaled. `y` has one class for each row,
    with NaN, None or "" where it is unknown; or it is {row: class}. Costs are `tau` (what a false
    positive costs; `positive` is the class 1 unless named), or {(truth, predicted): cost}.
    """
    pool = _pool_over(_unwrapped(X))
    situation = given_situation(y, pool.size, tau, positive, costs)
    if len(situation.labelled) == pool.size:
        raise InputError("Every row is labelled. In y, mark the unlabelled rows with NaN or None.")
    return pick(pool, situation, Settings.of(settings), n).rows


def score(
    X: Any,
    y: Any = None,
    *,
    tau: float | None = None,
    positive: Any = None,
    costs: Mapping[tuple[Any, Any], float] | None = None,
    **settings: Any,
) -> Any:
    """Each row's score, and NaN for a labelled row. The arguments are those of `select`.

    A Dask array gives a lazy Dask array, an xarray a DataArray along its first dimension, and
    anything else a NumPy array.
    """
    array = _unwrapped(X)
    pool = _pool_over(array)
    situation = given_situation(y, pool.size, tau, positive, costs)
    plan = Plan.of(situation, Settings.of(settings), pool)
    plan.announce(pool)
    if is_dask_collection(array):
        scores = _lazy_scores(pool, plan)
    else:
        plan.describe(pool.moments)
        scores = np.concatenate(list(pool.stream(plan.rater_for(pool).scores, "Scoring")))
    plan.warn_if_estimated()
    if not _is_a(X, "xarray", "DataArray"):
        return scores
    coordinates = {name: c for name, c in X.coords.items() if X.dims[1] not in c.dims}
    return type(X)(scores, coordinates, X.dims[:1], name="score")


def _lazy_scores(pool: DaskPool, plan: Plan) -> Any:
    import dask.array as da

    scorer = delayed(partial(_scorer, plan))(pool.lazy_take(plan.rows_needed), pool.lazy_moments())
    pieces = [
        da.from_delayed(task, (chunk.stop - chunk.start,), np.float64)
        for chunk, task in zip(pool.chunks, pool.lazy_map(scorer), strict=True)
    ]
    return da.concatenate(pieces)


def _scorer(plan: Plan, known: Block, moments: Moments) -> Column:
    return plan.rater(known, moments).scores


def _is_a(value: Any, module: str, kind: str) -> bool:
    """`isinstance`, without importing a library that the caller does not use."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


def _unwrapped(X: Any) -> Any:
    if _is_a(X, "xarray", "DataArray"):
        return X.data if X.chunks else X.variable  # a variable stays on disk until it is sliced
    if _is_a(X, "pandas", "DataFrame") and all(dtype.kind in "fiub" for dtype in X.dtypes):
        return X.to_numpy(np.float64, na_value=np.nan)
    if hasattr(X, "toarray") or (is_dask_collection(X) and not hasattr(X, "chunks")):
        raise InputError(f"X must be a dense array, not a {type(X).__name__}. Convert it first.")
    return X if hasattr(X, "shape") and hasattr(X, "dtype") else np.asarray(X)


def _pool_over(array: Any) -> DaskPool:
    require_matrix("X", array.shape, array.dtype)
    size, width = array.shape
    if size == 0:
        raise InputError("X has no rows.")
    if is_dask_collection(array):
        array = array.rechunk({1: -1})
        bounds = pairwise(accumulate(array.chunks[0], initial=0))
        tasks = zip(bounds, array.to_delayed()[:, 0], strict=True)
        return DaskPool([Chunk(a, b, task) for (a, b), task in tasks if b > a], width)
    step = default_chunk_rows(size, width)
    if _is_a(array, "zarr", "Array"):
        from dask_al.store.user_arrays import zarr_reader

        read, stored = zarr_reader(array), array.chunks[0]
        spans = _spans(size, max(step // stored, 1) * stored)
        return DaskPool([Chunk(s.start, s.stop, partial(read, s)) for s in spans], width)
    spans = _spans(size, step)
    return DaskPool(
        [Chunk(s.start, s.stop, partial(np.asanyarray, array[s])) for s in spans], width
    )


def _spans(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
