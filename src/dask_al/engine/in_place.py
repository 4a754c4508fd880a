"""`dask_al.score` and `dask_al.select`: a user's own array, read where it lies and never stored."""

import operator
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
from dask_al.core.moments import Moments, require_width
from dask_al.core.pool import Block, Column, default_chunk_rows
from dask_al.core.settings import Settings
from dask_al.engine.dask_pool import Chunk, DaskPool
from dask_al.engine.given_labels import given_situation
from dask_al.picking.pick import pick
from dask_al.picking.rating import Plan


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
    plan = Plan(situation, Settings.of(settings), pool.size, pool.width)
    if is_dask_collection(array):
        scores = _lazy_scores(pool, plan)
    else:
        scores = np.concatenate(list(pool.stream(plan.rater_for(pool).scores, "Scoring")))
    plan.warn_if_estimated()
    if not _is_xarray(X):
        return scores
    coordinates = {name: c for name, c in X.coords.items() if X.dims[1] not in c.dims}
    return type(X)(scores, coordinates, X.dims[:1], name="score")


def _lazy_scores(pool: DaskPool, plan: Plan) -> Any:
    import dask.array as da

    plan.announce(pool)
    scorer = delayed(partial(_scorer, plan))(pool.lazy_take(plan.rows_needed), pool.lazy_moments())
    pieces = [
        da.from_delayed(task, (chunk.stop - chunk.start,), np.float64)
        for chunk, task in zip(pool.chunks, pool.lazy_map(scorer), strict=True)
    ]
    return da.concatenate(pieces)


def _scorer(plan: Plan, known: Block, moments: Moments) -> Column:
    return plan.rater(known, moments).scores


def _is_xarray(X: Any) -> bool:
    return "xarray" in sys.modules and isinstance(X, sys.modules["xarray"].DataArray)


def _unwrapped(X: Any) -> Any:
    if _is_xarray(X):
        return X.data if X.chunks else X.variable  # a variable stays on disk until it is sliced
    array = X if hasattr(X, "shape") and hasattr(X, "dtype") else np.asarray(X)
    if np.ma.is_masked(array) or hasattr(array, "toarray"):
        raise InputError("X must be a dense array with no missing values.")
    return array


def _pool_over(array: Any) -> DaskPool:
    if len(array.shape) != 2 or array.dtype.kind not in "fiub" or array.shape[0] == 0:
        raise InputError(
            f"X must hold numbers as rows by features, not {array.dtype} of shape {array.shape}."
        )
    if np.isnan(array.shape).any():
        raise InputError("X has chunks of unknown size. Call X.compute_chunk_sizes() first.")
    size, width = array.shape
    require_width(width)
    if is_dask_collection(array):
        array = array.rechunk({1: -1})
        bounds = pairwise(accumulate(array.chunks[0], initial=0))
        tasks = zip(bounds, array.to_delayed()[:, 0], strict=True)
        return DaskPool([Chunk(a, b, task) for (a, b), task in tasks if b > a], width)
    step = default_chunk_rows(size, width)
    stored = getattr(array, "chunks", None)
    if stored:  # Zarr or HDF5: tasks read whole chunks, by themselves
        step = max(step // stored[0], 1) * stored[0]
    chunks = []
    for start in range(0, size, step):
        rows = slice(start, min(start + step, size))
        read = (
            partial(operator.getitem, array, rows) if stored else partial(np.asarray, array[rows])
        )
        chunks.append(Chunk(rows.start, rows.stop, read))
    return DaskPool(chunks, width)
