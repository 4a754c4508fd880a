"""Fits the model on a stored pool's labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dask_al.core.progress import notes
from dask_al.engine.stored_pool import StoredPool
from dask_al.inference.table_predictor import TablePredictor
from dask_al.labelling.asking import label_state_of
from dask_al.labelling.stored_settings import settings_for
from dask_al.query.forecast import announce_fits, announce_scoring, model_work, shape_of
from dask_al.query.learner import Learner
from dask_al.query.predict import Predictor
from dask_al.store.state import State


def fitted(state: State, pool: StoredPool, given: Mapping[str, Any]) -> TablePredictor:
    label_state = label_state_of(state)
    settings, shape = settings_for(state, given), shape_of(label_state, pool)
    learner = Learner.of(settings)
    learner.warn_of_unused(settings.given)
    announce_fits([shape], 0, learner)
    predictor = Predictor.fitted(pool, label_state, learner)
    model = learner.for_labels(shape.labels).model
    notes.info(f"Model {model}, fitted on the labels so far ({shape.labels:,}).")
    if len(np.unique(label_state.classes)) < 2:
        only = label_state.costs.classes[label_state.classes[0]]
        notes.warning(
            f"Only one class has labels, {only!r}, so these predictions tell nothing apart. "
            "The model cannot know what another class looks like. Label more rows to find one."
        )
    facts = state.schema, state.moments, str(model), shape.labels
    return TablePredictor(predictor, *facts, pool.kept)


def fitted_for_pass(state: State, pool: StoredPool, given: Mapping[str, Any]) -> TablePredictor:
    """Like `fitted`, but it also says how long predicting the pool takes, or refuses that."""
    model = fitted(state, pool, given)
    learner, shape = Learner.of(settings_for(state, given)), shape_of(label_state_of(state), pool)
    announce_scoring(model_work(learner, shape)._replace(fit=0), shape, 0, pool, learner)
    return model
