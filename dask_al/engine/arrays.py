"""Selects and scores the rows of a user's array, which is read in place as a pool."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from operator import add, getitem
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from dask.base import is_dask_collection
from dask.delayed import delayed

from dask_al.clusters.workers import active_client
from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.moments import Moments
from dask_al.core.pool import (
    AS_ARRAY,
    Block,
    RowFunction,
    View,
    checked_moments,
    default_chunk_rows,
)
from dask_al.core.settings import Settings, is_sklearn_model
from dask_al.engine.chunked_pool import Chunk, ChunkedPool, ChunkGroups, folded, selected
from dask_al.engine.executor import DaskExecutor
from dask_al.engine.graphs import Graph
from dask_al.engine.scaling import Scaling, ScalingMethod, sample_rows
from dask_al.models.base import Model
from dask_al.query.given_labels import given_label_state, require_same_order
from dask_al.query.pick import pick
from dask_al.query.plan import QueryPlan
from dask_al.tables.user_arrays import by_rows, is_a, is_zarr, loaded, rows_per_task

if TYPE_CHECKING:
    from dask.array import Array

DaskArray: TypeAlias = "Array"


def select(
    X: Any, y: Any, n: int, tau: float | None, positive: Hashable, costs: Any, settings: Settings
) -> Ints:
    """The work of `dask_al.select`."""
    array, views, method = _unwrapped(X, settings)
    pool = ChunkedPool(_chunks_of(array), array.shape[1], views=views)
    label_state = given_label_state(X, y, pool.size, tau, positive, costs).guided(
        (), {}, settings.find, {}
    )
    require_same_order(X, y)
    if len(label_state.labelled) == pool.size:
        raise InputError("Every row is labelled. In y, mark the unlabelled rows with NaN or None.")
    return pick(_scaled(pool, method), label_state, settings, n).rows


def score(
    X: Any, y: Any, tau: float | None, positive: Hashable, costs: Any, settings: Settings
) -> Any:
    """The work of `dask_al.score`."""
    array, views, method = _unwrapped(X, settings)
    pool = ChunkedPool(_chunks_of(array), array.shape[1], views=views)
    label_state = given_label_state(X, y, pool.size, tau, positive, costs).guided(
        (), {}, settings.find, {}
    )
    require_same_order(X, y)
    if not is_dask_collection(array):
        pool = _scaled(pool, method)
    plan = QueryPlan.of(label_state, settings, pool).for_scores()
    plan.announce(pool, scores_all=True)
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


def _scaled(pool: ChunkedPool, method: ScalingMethod | None) -> ChunkedPool:
    pool = ChunkedPool(pool.chunks, pool.width, views=pool.views, scaled_by=method)
    if method == "powers of two" and pool.scaling:
        pool.views = pool.scaling.undone_for(pool.views)
    return pool


def _lazy_scores(pool: ChunkedPool, plan: QueryPlan, method: ScalingMethod | None) -> Any:
    """The scores as a Dask array, whose graph also measures the pool and fits the model."""
    import dask.array as da

    sample = sample_rows(pool)
    rows = np.union1d(plan.rows_needed, sample)
    known = _lazy_fold(pool, pool.chunks_with(rows), partial(selected, rows), add)
    moments = _lazy_fold(pool, pool.chunks, checked_moments, Moments.merged)
    scorer = delayed(partial(_scorer, plan, method, sample, rows))(known, moments)
    scores = partial(delayed(folded), scorer, np.append, pool.block_rows)
    pieces = [
        da.from_delayed(scores([c.start], [c.source]), (c.stop - c.start,), np.float64)
        for c in pool.chunks
    ]
    return da.concatenate(pieces)


def _lazy_fold(
    pool: ChunkedPool, chunks: Sequence[Chunk], part: Callable[[Block], Any], merge: Any
) -> Any:
    executor = DaskExecutor(active_client())
    calls = list(zip(*ChunkGroups.for_executor(chunks, executor), strict=True))
    task = partial(folded, part, merge, pool.block_rows)
    return Graph(task, calls, merge, bool(executor.client)).as_delayed()[0].value


def _scorer(
    plan: QueryPlan,
    method: ScalingMethod | None,
    sample: Ints,
    rows: Ints,
    pieces: list[Floats],
    moments: Moments,
) -> RowFunction:
    known = Block(rows, np.vstack(pieces))
    if method is None:
        return plan.chunk_scorer(known, moments).scores
    scaling = Scaling.fitted(method, moments, Block(sample, known.features_of(sample)))
    plan = replace(plan, views=scaling.undone_for(plan.views))
    return scaling.followed_by(plan.chunk_scorer(scaling(known), scaling.moments).scores)


def _unwrapped(X: Any, settings: Settings) -> tuple[Any, tuple[View, ...], ScalingMethod | None]:
    """X as an array whose rows can be sliced, with its views and the way to scale it."""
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
    step = rows_per_task(array, default_chunk_rows(size, width, fewest=8192))
    spans = [slice(start, min(start + step, size)) for start in range(0, size, step)]
    if is_zarr(array):
        return [Chunk(s.start, s.stop, partial(getitem, array, s)) for s in spans]
    return [Chunk(s.start, s.stop, partial(loaded, array[s])) for s in spans]
