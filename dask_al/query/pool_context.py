"""Makes the `PoolContext` of a learner, with the sample of the pool that its model needs."""

from collections.abc import Callable
from dataclasses import replace

from dask_al.core.arrays import NO_ROWS, Floats, Ints
from dask_al.core.hashing import digest, row_hashes, sampled
from dask_al.core.moments import Moments
from dask_al.core.pool import Pool, View
from dask_al.kernels.tails import PowerTransform
from dask_al.models.pool_context import PoolContext
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner

_TRANSFORM_ROWS = 1024


def transform_rows(learner: Learner, state: LabelState, size: int) -> Ints:
    """The rows on which a power transform is fitted, if the model or its stand-in has one."""
    if not (state.hints or state.searched or learner.for_labels(0).model.uses_power_transform):
        return NO_ROWS
    return sampled(digest("transform"), size, _TRANSFORM_ROWS)


def context_from(
    features_of: Callable[[Ints], Floats],
    moments: Moments,
    learner: Learner,
    state: LabelState,
    warnings: dict[str, str] | None,
    views: tuple[View, ...],
) -> PoolContext:
    """`features_of` must know the `transform_rows` and the labelled ones."""
    rows, classes = transform_rows(learner, state, moments.count), state.two_or_more.classes
    sample = features_of(rows) if len(rows) else None
    transform = None if sample is None else PowerTransform.fitted(sample, moments)
    # A fitted model travels to the workers with its context, so the sample stays only if needed.
    guidance = (state.hints, state.searched, sample if state.hints or state.searched else None)
    old = (
        row_hashes(features_of(state.with_own_intercept)) if len(state.with_own_intercept) else None
    )
    return PoolContext(
        moments, classes, learner.settings, warnings, transform, views, *guidance, old
    )


def context_of(
    pool: Pool, learner: Learner, state: LabelState, warnings: dict[str, str] | None = None
) -> PoolContext:
    return context_from(
        lambda rows: pool.take(rows).features, pool.moments, learner, state, warnings, pool.views
    )


def with_votes(context: PoolContext, state: LabelState) -> PoolContext:
    """The context for one round's labels. All else in it stays the same from round to round."""
    votes = state.votes and state.votes.among(state.labelled)
    return replace(context, votes=votes) if votes and len(votes.rows) else context
