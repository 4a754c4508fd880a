"""Stabilising predictions: the advice to stop rests on how much they still change."""

from typing import Any

import numpy as np

from dask_al.core.arrays import Ints
from dask_al.core.hashing import digest, sampled
from dask_al.core.pool import Block
from dask_al.core.settings import Settings
from dask_al.engine.stored_pool import StoredPool
from dask_al.query.forecast import announce_fits, shape_of
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.pool_context import context_of
from dask_al.query.predict import Predictor
from dask_al.store.state import State

_SAMPLE_ROWS, _SAMPLE_CHUNKS = 4096, 32


def fixed_sample(pool: StoredPool) -> Block:
    """The rows that are predicted. They lie in a few chunks, so that few must be read."""
    chunks = [pool.chunks[i] for i in sampled(digest("chunks"), len(pool.chunks), _SAMPLE_CHUNKS)]
    each = _SAMPLE_ROWS // len(chunks)
    rows = [c.start + sampled(digest(c.start), c.stop - c.start, each) for c in chunks]
    return pool.take(np.concatenate(rows))


def predictions_after(state: State, pool: StoredPool, counts: list[int]) -> list[Ints]:
    """The classes that the sample got from the first so many labels."""
    whole, labels = LabelState.of(state.labels, state.costs), list(state.labels.items())
    learner = Learner.of(Settings.of({}, state.settings))
    sample, found = fixed_sample(pool).features, []
    shape = shape_of(whole, pool)
    announce_fits([shape._replace(labels=count) for count in counts], len(sample), learner)
    pool.take(whole.labelled)  # reads them all in one pass, and keeps them
    quiet = context_of(pool, learner, whole.two_or_more.classes, warnings={})
    for count in counts:
        label_state = LabelState.of(dict(labels[:count]), whole.costs)
        found.append(Predictor.fitted(pool, label_state, learner, quiet).predict(sample))
    return found


def trend(state: State, pool: StoredPool, counts: list[int]) -> list[dict[str, Any]]:
    """For each count but the first, the share of predictions that changed since the one before."""
    found = predictions_after(state, pool, counts)
    return [
        {"labels": count, "changed": float(np.mean(new != old)), "classes": len(np.unique(new))}
        for count, old, new in zip(counts[1:], found, found[1:], strict=False)
    ]
