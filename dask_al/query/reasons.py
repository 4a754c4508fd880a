"""Why rows were picked, in terms that the person who labels them can check."""

import math
from collections import Counter
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.pool import Block, Pool
from dask_al.core.progress import notes
from dask_al.core.work import announce_seconds
from dask_al.models.fitted import FittedModel
from dask_al.query.forecast import announce_fits, shape_of
from dask_al.query.pick import Picks
from dask_al.query.plan import QueryPlan
from dask_al.query.predict import Predictor, predicting_learner

_NEAREST = 5
_PIECE_VALUES = 2**22


def reasons(pool: Pool, plan: QueryPlan, picks: Picks) -> dict[str, list[Any]]:
    label_state, count = plan.label_state, len(picks.rows)
    predictions, nearby, names = [""] * count, [""] * count, label_state.costs.classes
    probabilities = [math.nan] * count
    if count and len(label_state.labelled):
        task = f"Finding the nearest of {len(label_state.labelled):,} labels for {count:,} rows"
        seconds = count * len(label_state.labelled) * (10 + pool.width / 15) / 1e9
        announce_seconds(task, seconds, 1, plan.settings, "Ask for fewer rows")
        labelled = plan.context.X
        for index, nearest in enumerate(_nearest(picks.chosen.features, labelled)):
            votes = Counter(names[c] for c in label_state.classes[nearest]).most_common()
            nearby[index] = " / ".join(f"{name} x{times}" for name, times in votes)
    if count and (len(label_state.labelled) or label_state.hints):
        try:
            if plan.learner.strategy.is_draw:  # any other strategy's forecast has the fit in it
                announce_fits([shape_of(label_state, pool)], count, plan.learner)
            model, X = _model_of(plan), picks.chosen.features
            predictor = Predictor.of(model, pool, label_state, plan.settings)
            predictions = [names[c] for c in predictor.predict(Block(picks.rows, X))]
            if label_state.is_searching:
                sought = names.index(label_state.sought or "")
                probabilities = predictor.probabilities(X)[:, sought].tolist()
        except InputError as error:  # a random draw must work without its model
            notes.warning(f"The sheet has no predictions. {error}")
    return {
        "rank": list(range(1, count + 1)),
        "prediction": predictions,
        **({"probability": probabilities} if label_state.is_searching else {}),
        "nearby": nearby,
        "gain": picks.chosen.utility.tolist(),
    }


def _model_of(plan: QueryPlan) -> FittedModel:
    """The model that chose the rows, or its stand-in if it cannot predict yet."""
    learner = predicting_learner(plan.learner, plan.label_state)
    return plan.context.model if learner is plan.learner else plan.context.fit(learner.model)


def _nearest(rows: Floats, labelled: Floats) -> list[list[int]]:
    """For each row, the positions of its nearest labelled rows, the nearest first."""
    centre = labelled.mean(axis=0, dtype=np.float64)
    rows, labelled = rows - centre, labelled - centre
    norms, count = (labelled**2).sum(axis=1), min(_NEAREST, len(labelled))
    found, step = [], max(_PIECE_VALUES // len(labelled), 1)
    for start in range(0, len(rows), step):
        distances = norms - 2 * rows[start : start + step] @ labelled.T
        near = np.argpartition(distances, count - 1, axis=1)[:, :count]
        order = np.take_along_axis(distances, near, axis=1).argsort(axis=1, kind="stable")
        found += np.take_along_axis(near, order, axis=1).tolist()
    return found
