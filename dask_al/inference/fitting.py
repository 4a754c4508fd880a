"""Fits the model on a stored pool's labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import counted
from dask_al.core.progress import notes
from dask_al.engine.stored_pool import StoredPool
from dask_al.inference.table_predictor import TablePredictor
from dask_al.labelling.label_states import label_state_of
from dask_al.labelling.stored_settings import settings_for
from dask_al.query.forecast import announce_fits, announce_scoring, model_work, shape_of
from dask_al.query.learner import Learner
from dask_al.query.predict import Predictor, predicting_learner
from dask_al.query.shares import share_sample
from dask_al.store.state import State

_MOST_NAMED = 5  # classes


def fitted(state: State, pool: StoredPool, given: Mapping[str, Any]) -> TablePredictor:
    settings = settings_for(state, given)
    label_state, learner = label_state_of(state, settings), Learner.of(settings)
    learner.warn_of_unused(settings.given)
    shape, learner = shape_of(label_state, pool), predicting_learner(learner, label_state)
    announce_fits([shape], 0, learner)
    predictor = Predictor.fitted(pool, label_state, learner)
    model = learner.for_labels(shape.labels).model
    hints = [hint.summary() for hint in state.hints] if model.uses_hints else []
    also = f" and {counted(len(hints), 'hint')}" if hints else ""
    notes.info(f"Model {model}, fitted on the labels so far ({shape.labels:,}){also}.")
    if state.hints and not hints:
        notes.info(f"The model {model} makes no use of the hints.")
    if len(label_state.labelled_classes) == 1 and not label_state.is_guided:
        (only,) = label_state.labelled_classes
        notes.warning(
            f"Only one class has labels, {only!r}, so these predictions tell nothing apart. "
            "The model cannot know what another class looks like. Label more rows to find one."
        )
    if predictor.model.has_own_rule and (label_state.row_costs or settings.share):
        notes.warning(
            f"The model {model} decides by a rule of its own, which knows neither each row's own "
            "cost nor a stated share."
        )
    elif 2 * len(label_state.old) > shape.labels and len(label_state.labelled_classes) > 1:
        _say_which_shares(pool, predictor, len(label_state.old), shape.labels, settings.share)
    facts = state.schema, state.moments, str(model), shape.labels
    found = TablePredictor(predictor, *facts, hints, pool.kept)
    found.warn_if_unlabelled()
    return found


def with_commonest(model: TablePredictor, pool: StoredPool) -> TablePredictor:
    return replace(model, commonest=int(assumed_shares(pool, model.predictor).argmax()))


def assumed_shares(pool: StoredPool, predictor: Predictor) -> Floats:
    sample = share_sample(pool, len(predictor.costs.classes))
    shares: Floats = predictor(sample).probabilities.mean(axis=0)
    return shares


def _say_which_shares(
    pool: StoredPool, predictor: Predictor, old: int, labels: int, stated: object
) -> None:
    shares, names = assumed_shares(pool, predictor), predictor.costs.classes
    rarer = np.argsort(shares)[:-1][:_MOST_NAMED]
    assumed = ", ".join(f"{names[at]!r} is {100 * shares[at]:.3g} %" for at in rarer)
    if stated:
        notes.info(f"By the stated share, the model assumes that {assumed} of the pool.")
        return
    if old < labels:
        notes.info(
            f"{old:,} of the labels came with the table, and may be biased. The model assumes that "
            f"{assumed} of the pool. If that is far off, state the true share with --share."
        )
        return
    notes.warning(
        f"All {labels:,} labels came with the table. The model takes them for a fair sample, and "
        f"so assumes that {assumed} of the pool. If their rows were picked for looking suspicious, "
        "state the true share with --share CLASS=SHARE, or ask for 50 labels or more."
    )


def fitted_for_pass(state: State, pool: StoredPool, given: Mapping[str, Any]) -> TablePredictor:
    """Like `fitted`, but it also says how long predicting the pool takes, or refuses that."""
    model, settings = fitted(state, pool, given), settings_for(state, given)
    learner, shape = Learner.of(settings), shape_of(label_state_of(state, settings), pool)
    announce_scoring(model_work(learner, shape)._replace(fit=0), shape, 0, pool, learner)
    return model
