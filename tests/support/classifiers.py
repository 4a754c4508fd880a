"""Compares someone else's classifier inside dask-al with the same one called directly."""

import numpy as np
from sklearn.base import clone

from dask_al.core.classes import as_text, as_texts
from dask_al.core.pool import MemoryPool
from dask_al.core.settings import Settings
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.predict import Predictor

PAIRS = [(1, 2), (2, 10), (-1, 1), (False, True), (1.0, 2.0), ("ham", "spam")]


def data(classes, size=200):
    truth = np.arange(size) % len(classes)
    rows = np.random.default_rng(0).normal(size=(size, 2)) + np.c_[truth, truth % 2]
    return rows, np.array(classes)[truth]


def predicted(model, rows, y, costs=None):
    """The predictions, and the probabilities by name."""
    pool, known = MemoryPool(rows), LabelState.of(dict(enumerate(as_texts(y))), costs)
    predictor = Predictor.fitted(pool, known, Learner.of(Settings(model=model)))
    found, names = predictor(pool.whole), known.costs.classes
    assert (predictor.predict(pool.whole) == found.classes).all()
    return [names[c] for c in found.classes], dict(zip(names, found.probabilities.T, strict=True))


def assert_as_direct(model, classes, peer=None, costs=None):
    rows, y = data(classes)
    peer = clone(model if peer is None else peer).fit(rows[:60], y[:60])
    names, chances = predicted(model, rows, y[:60], costs)
    assert names == as_texts(peer.predict(rows))
    if hasattr(peer, "predict_proba"):
        for value, column in zip(peer.classes_, peer.predict_proba(rows).T, strict=True):
            np.testing.assert_allclose(chances[as_text(value)], column, atol=1e-9)
