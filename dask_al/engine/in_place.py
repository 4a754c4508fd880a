"""`dask_al.score` and `dask_al.select`: a user's own array, read where it lies and never stored."""

from collections.abc import Mapping
from functools import partial
from itertools import accumulate, pairwise
from operator import getitem
from typing import Any

import numpy as np
from dask.base import is_dask_collection
from dask.delayed import delayed

from dask_al.core.arrays import Ints
from dask_al.core.errors import InputError
from dask_al.core.moments import Moments
from dask_al.core.pool import Block, Column, default_chunk_rows
from dask_al.core.settings import Settings
from dask_al.engine.dask_pool import Chunk, DaskPool
from dask_al.query.given_labels import given_label_state
from dask_al.query.pick import pick
from dask_al.query.plan import QueryPlan
from dask_al.tables.user_arrays import by_rows, is_a, is_zarr, loaded, rows_per_task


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

    `X` is a 2-D NumPy, sparse, Dask, xarray or Zarr array, used unscaled. `y` has one class for
    each row, with NaN, None or "" where it is unknown; or it is {row: class}. Costs are
    {(truth, predicted): cost}, or `tau`: what a false positive costs, where `positive` is the
    class 1 unless named.
    """
    pool = _pool_over(_unwrapped(X))
    label_state = given_label_state(y, pool.size, tau, positive, costs)
    if len(label_state.labelled) == pool.size:
        raise InputError("Every row is labelled. In y, mark the unlabelled rows with NaN or None.")
    return pick(pool, label_state, Settings.of(settings), n).rows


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
    label_state = given_label_state(y, pool.size, tau, positive, costs)
    plan = QueryPlan.of(label_state, Settings.of(settings), pool)
    plan.announce(pool)
    if is_dask_collection(array):
        scores = _lazy_scores(pool, plan)
    else:
        plan.describe(pool.moments)
        scores = np.concatenate(list(pool.stream(plan.chunk_scorer_for(pool).scores, "Scoring")))
    plan.warn_if_estimated()
    if not is_a(X, "xarray", "DataArray"):
        return scores
    coordinates = {name: c for name, c in X.coords.items() if X.dims[1] not in c.dims}
    return type(X)(scores, coordinates, X.dims[:1], name="score")


def _lazy_scores(pool: DaskPool, plan: QueryPlan) -> Any:
    import dask.array as da

    scorer = delayed(partial(_scorer, plan))(pool.lazy_take(plan.rows_needed), pool.lazy_moments())
    pieces = [
        da.from_delayed(task, (chunk.stop - chunk.start,), np.float64)
        for chunk, task in zip(pool.chunks, pool.lazy_map(scorer), strict=True)
    ]
    return da.concatenate(pieces)


def _scorer(plan: QueryPlan, known: Block, moments: Moments) -> Column:
    return plan.chunk_scorer(known, moments).scores


def _unwrapped(X: Any) -> Any:
    if is_a(X, "pandas", "DataFrame") and all(dtype.kind in "fiub" for dtype in X.dtypes):
        X = _values_of(X)
    if is_dask_collection(X) and not hasattr(X, "chunks"):
        raise InputError(f"X must be an array, not a {type(X).__name__}. Convert it first.")
    return by_rows("X", X if hasattr(X, "shape") and hasattr(X, "dtype") else np.asarray(X))


def _values_of(frame: Any) -> Any:
    kinds = set(frame.dtypes)
    if kinds and all(
        is_a(kind, "pandas", "SparseDtype") and kind.fill_value == 0 for kind in kinds
    ):
        return frame.sparse.to_coo().astype(np.float64)
    return frame.to_numpy(np.float64, na_value=np.nan)


def _pool_over(array: Any) -> DaskPool:
    size, width = array.shape
    if size == 0:
        raise InputError("X has no rows.")
    if is_dask_collection(array):
        array = array.rechunk({1: -1})
        bounds = pairwise(accumulate(array.chunks[0], initial=0))
        tasks = zip(bounds, array.to_delayed()[:, 0], strict=True)
        return DaskPool([Chunk(a, b, task) for (a, b), task in tasks if b > a], width)
    spans = _spans(size, rows_per_task(array, default_chunk_rows(size, width)))
    if is_zarr(array):
        return DaskPool([Chunk(s.start, s.stop, partial(getitem, array, s)) for s in spans], width)
    return DaskPool([Chunk(s.start, s.stop, partial(loaded, array[s])) for s in spans], width)


def _spans(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
