"""Chooses the labels that are most worth a second look, on any pool."""

import math
from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, uniform
from dask_al.core.pool import Pool
from dask_al.core.settings import Settings
from dask_al.models.auto import MOST_LOGISTIC_LABELS
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.pool_context import context_of
from dask_al.query.predict import Predictor

RANDOM_SHARE = 0.2  # of the rechecks; the model learns systematic errors, and never suspects them


class Rechecks(NamedTuple):
    """The rows to look at again, and the checked ones that the random draw came to on its way."""

    drawn: Ints
    suspected: Ints
    passed: Ints


def doubts(pool: Pool, state: LabelState, settings: Settings) -> Floats:
    """Each label's chance of being wrong, by the default model. All labels must have `votes`."""
    if len(state.labelled) > MOST_LOGISTIC_LABELS:
        raise InputError(f"Rechecks are for pools with up to {MOST_LOGISTIC_LABELS:,} labels.")
    if state.votes is None or len(state.labelled_classes) < 2:
        return np.zeros(len(state.labelled))
    judge = Learner.of(Settings.of({"seed": settings.seed, "bandwidth": settings.bandwidth}))
    context = context_of(pool, judge, state, warnings={})
    chances: Floats = Predictor.fitted(pool, state, judge, context).model.chances_
    return 1 - chances[np.arange(len(chances)), state.classes]


def rechecks(
    rows: Ints, doubt: Floats, checked: Ints, count: int, earlier: int, seed: int
) -> Rechecks:
    """`count` of the `rows`, after so many `earlier` rechecks.

    The random draw goes through all labels in one fixed order, the `checked` ones too, so that it
    stays a fair sample however many suspects are taken out.
    """
    salt, everything = digest("rechecks", seed), np.concatenate([rows, checked])
    order = everything[np.argsort(uniform(salt, everything))]
    wanted = math.floor(RANDOM_SHARE * (earlier + count)) - math.floor(RANDOM_SHARE * earlier)
    places = np.flatnonzero(np.isin(order, rows))
    if count >= len(rows):
        return Rechecks(order[places], rows[:0], checked)
    walked = order[: places[wanted - 1] + 1 if wanted else 0]
    drawn = order[places[:wanted]]
    ranked = rows[np.lexsort((uniform(digest(salt, "ties"), rows), -doubt))]
    suspected = ranked[~np.isin(ranked, drawn)][: count - wanted]
    return Rechecks(drawn, suspected, np.setdiff1d(walked, drawn))
