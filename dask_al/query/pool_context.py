"""Makes the `PoolContext` of a learner, with the sample of the pool that its model needs."""

from collections.abc import Callable

from dask_al.core.arrays import NO_ROWS, Floats, Ints
from dask_al.core.hashing import digest, sampled
from dask_al.core.moments import Moments
from dask_al.core.pool import Pool, View
from dask_al.kernels.tails import PowerTransform
from dask_al.models.pool_context import PoolContext
from dask_al.query.learner import Learner

_TRANSFORM_ROWS = 1024


def transform_rows(learner: Learner, size: int) -> Ints:
    """The rows on which the model's power transform is fitted, if it has one."""
    if not learner.for_labels(0).model.uses_power_transform:
        return NO_ROWS
    return sampled(digest("transform"), size, _TRANSFORM_ROWS)


def context_from(
    features_of: Callable[[Ints], Floats],
    moments: Moments,
    learner: Learner,
    classes: tuple[str, ...],
    warnings: dict[str, str] | None,
    views: tuple[View, ...],
) -> PoolContext:
    """`features_of` must know the `transform_rows`."""
    rows = transform_rows(learner, moments.count)
    transform = PowerTransform.fitted(features_of(rows), moments) if len(rows) else None
    return PoolContext(moments, classes, learner.settings, warnings, transform, views)


def context_of(
    pool: Pool, learner: Learner, classes: tuple[str, ...], warnings: dict[str, str] | None = None
) -> PoolContext:
    return context_from(
        lambda rows: pool.take(rows).features, pool.moments, learner, classes, warnings, pool.views
    )
