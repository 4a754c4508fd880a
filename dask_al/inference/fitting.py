"""Fits the model on a stored pool's labels."""

from collections.abc import Mapping
from typing import Any

from dask_al.core.errors import counted
from dask_al.core.progress import notes
from dask_al.engine.stored_pool import StoredPool
from dask_al.inference.table_predictor import TablePredictor
from dask_al.labelling.label_states import label_state_of
from dask_al.labelling.stored_settings import settings_for
from dask_al.query.forecast import announce_fits, announce_scoring, model_work, shape_of
from dask_al.query.learner import Learner
from dask_al.query.predict import Predictor, predicting_learner
from dask_al.store.state import State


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
    facts = state.schema, state.moments, str(model), shape.labels
    found = TablePredictor(predictor, *facts, hints, pool.kept)
    found.warn_if_unlabelled()
    return found


def fitted_for_pass(state: State, pool: StoredPool, given: Mapping[str, Any]) -> TablePredictor:
    """Like `fitted`, but it also says how long predicting the pool takes, or refuses that."""
    model, settings = fitted(state, pool, given), settings_for(state, given)
    learner, shape = Learner.of(settings), shape_of(label_state_of(state, settings), pool)
    announce_scoring(model_work(learner, shape)._replace(fit=0), shape, 0, pool, learner)
    return model
