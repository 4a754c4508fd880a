"""How a sample's predictions change as labels are added."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from dask_al.core.costs import regrets
from dask_al.core.hashing import digest, sampled, uniform
from dask_al.core.pool import Block
from dask_al.core.settings import Settings
from dask_al.engine.stored_pool import StoredPool
from dask_al.labelling.label_states import label_state_of
from dask_al.query.forecast import announce_fits, shape_of
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.pool_context import context_of
from dask_al.query.predict import Predictions, Predictor
from dask_al.store.history import history
from dask_al.store.state import State

_SAMPLE_ROWS, _SAMPLE_CHUNKS = 4096, 32


def fixed_sample(pool: StoredPool) -> Block:
    """The rows that are predicted. They lie in a few chunks, so that few must be read."""
    chunks = [pool.chunks[i] for i in sampled(digest("chunks"), len(pool.chunks), _SAMPLE_CHUNKS)]
    each = _SAMPLE_ROWS // len(chunks)
    rows = [c.start + sampled(digest(c.start), c.stop - c.start, each) for c in chunks]
    return pool.take(np.concatenate(rows))


def shuffled_rows(state: State) -> list[int]:
    """The labelled rows in an order that does not depend on when or how they got their labels."""
    rows = np.array(list(state.labels), np.int64)
    shuffled: list[int] = rows[np.argsort(uniform(digest("stability"), rows))].tolist()
    return shuffled


def rows_as_labelled(state: State) -> list[int]:
    """The labelled rows in the order in which they first got a label."""
    labels = state.labels
    firsts = dict.fromkeys(row for _, row, a in history(state.folder) if a.label is not None)
    return [row for row in firsts if row in labels]


def predictions_after(
    state: State, pool: StoredPool, rows: list[int], counts: list[int]
) -> Iterator[Predictions]:
    """The sample's predictions from the labels of the first so many of these rows."""
    labels, settings = state.labels, Settings.of({}, state.settings)
    whole, learner = label_state_of(state, settings), Learner.of(settings)
    sample, shape = fixed_sample(pool), shape_of(whole, pool)
    announce_fits([shape._replace(labels=count) for count in counts], len(sample.rows), learner)
    pool.take(whole.labelled)  # reads them all in one pass, and keeps them
    quiet = context_of(pool, learner, whole, warnings={})
    for count in counts:
        some = LabelState.of({row: labels[row] for row in rows[:count]}, whole.costs)
        label_state = replace(whole, labelled=some.labelled, classes=some.classes)
        yield Predictor.fitted(pool, label_state, learner, quiet)(sample)


def trend(
    state: State, pool: StoredPool, rows: list[int], counts: list[int]
) -> list[dict[str, Any]]:
    """What each count but the first changed, and what that saved a row by its own model.

    `avoidable` is what the best constant prediction would cost a row, beyond right predictions.
    """
    whole = label_state_of(state, Settings.of({}, state.settings))
    costs, points = regrets(whole.costs.matrix), []
    steps = pairwise(predictions_after(state, pool, rows, counts))
    for count, (old, new) in zip(counts[1:], steps, strict=True):
        changed = new.classes != old.classes
        differences = costs.T[old.classes[changed]] - costs.T[new.classes[changed]]
        savings = (new.probabilities[changed] * differences).sum(axis=1)
        points.append(
            {
                "labels": count,
                "changed": float(changed.mean()),
                "classes": len(np.unique(new.classes)),
                "saved": float(np.abs(savings).sum() / len(changed)),
                "avoidable": float((new.probabilities.mean(axis=0) @ costs).min()),
            }
        )
    return points
