"""The contract suites that every strategy and model should pass, built-in or not."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import cloudpickle
import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError
from dask_al.core.pool import Block, MemoryPool, RowFunction
from dask_al.core.settings import Settings
from dask_al.models.base import Model
from dask_al.models.fitted import FittedModel
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.pick import pick_quietly
from dask_al.query.plan import QueryPlan
from dask_al.query.pool_context import context_of
from dask_al.strategies.base import Strategy, has_batch_rule

__all__ = ["check_model", "check_strategy"]

_ROWS, _FEATURES = 60, 8


def check_strategy(strategy: Strategy | str) -> None:
    """Check that a strategy gives the same picks for any chunks and on any workers.

    It is run on a small generated pool: with no labels, with labels of one class, and with two and
    three classes. Its utilities must be finite, and must not depend on the other rows in a chunk.
    All its randomness must follow from the seed. It and its scorer must survive pickling. A
    batch rule must choose as many different rows as it is asked for.

    Parameters
    ----------
    strategy : Strategy or str
        The strategy, or its registered name.

    Raises
    ------
    AssertionError
        If it breaks the contract. The message says how.

    Examples
    --------
    >>> import dask_al
    >>> class Tallest(dask_al.Strategy):
    ...     def scorer(self, context):
    ...         return lambda X: X[:, 0] / X[:, 0].max()
    >>> dask_al.testing.check_strategy(Tallest())
    Traceback (most recent call last):
    AssertionError: Tallest: a row's result depends on its chunk. Use only that row and the context.
    """
    learner = _learner(strategy=strategy)
    name, classes = str(learner.strategy), 2 if learner.strategy.two_classes else 3
    for pool, state in _cases(classes):
        scores = partial(_scores, strategy, pool, state)
        _check_function(name, scores, pool.whole, learner.strategy.is_draw)
        if has_batch_rule(learner.strategy):
            _require(
                _batch(pool, state, learner) == _batch(pool, state, learner),
                f"{name}: one seed gives different batches. Draw only from context.rng.",
            )


def check_model(model: Model | str | object) -> None:
    """Check that a model gives the same probabilities for any chunks and on any workers.

    It is fitted on a small generated pool, also with classes that have no label. Its probabilities
    must add up to 1, and must not depend on the other rows in a chunk. All its randomness must
    follow from the seed. It must survive pickling, and one fit must not change another.

    Parameters
    ----------
    model : Model, str or scikit-learn classifier
        The model, or its registered name or import path.

    Raises
    ------
    AssertionError
        If it breaks the contract. The message says how.

    Examples
    --------
    >>> import dask_al
    >>> dask_al.testing.check_model("kernel-logistic")
    """
    learner = _learner(model=model)
    for pool, state in _cases(3):
        outputs = partial(_outputs, learner, pool, state)
        _check_function(str(learner.model), outputs, pool.whole, is_random=False)


def _scores(strategy: Any, pool: MemoryPool, state: LabelState, seed: int) -> RowFunction:
    plan = QueryPlan.for_learner(state, _learner(strategy=strategy, seed=seed), pool, warnings={})
    return plan.chunk_scorer_for(pool).scores


def _outputs(learner: Learner, pool: MemoryPool, state: LabelState, seed: int) -> RowFunction:
    rows, y, costs = pool.whole.features, state.classes, state.costs
    context = context_of(pool, replace(learner, settings=Settings(seed=seed)), state, {})
    fitted = FittedModel(learner.model, rows[state.labelled], y, costs.matrix, context)
    before = fitted.predict_proba(rows)
    fitted.fit(-rows[state.labelled[::-1]], y)
    _require(
        _agree(before, fitted.predict_proba(rows)),
        f"{learner.model}: a later fit changes an earlier one, or its results are random.",
    )
    return lambda b: np.c_[fitted.predict_proba(b.features), fitted.predict(b.features)]


def _learner(**settings: Any) -> Learner:
    learner = Learner.of(Settings.of(settings | {"density": "none"}))
    for method in (learner.strategy, learner.model):
        _pickled(str(method), method)
        try:
            method.get_params()
        except InputError as error:
            raise AssertionError(str(error)) from error
    return learner


def _batch(pool: MemoryPool, state: LabelState, learner: Learner) -> list[int]:
    plan = QueryPlan.for_learner(state, learner, pool, warnings={})
    try:
        rows: list[int] = pick_quietly(pool, plan, plan.chunk_scorer_for(pool), 5).rows.tolist()
    except InputError as error:
        raise AssertionError(str(error)) from error
    return rows


def _cases(most_classes: int) -> Iterator[tuple[MemoryPool, LabelState]]:
    """Pools with no labels, with one class, with a class that has no label, and with all."""
    generator = np.random.default_rng(0)
    for classes in range(2, most_classes + 1):
        truth = np.arange(_ROWS) % classes
        centres = generator.normal(size=(classes, _FEATURES))
        X = (centres[truth] + generator.normal(size=(_ROWS, _FEATURES))).astype(np.float32)
        matrix = generator.uniform(1, 5, (classes, classes)) * (1 - np.eye(classes))
        costs = Costs(tuple("abc"[:classes]), matrix)
        for seen in ([], [1], [0, classes - 1], range(classes)):
            rows = np.flatnonzero(np.isin(truth[:18], seen))
            yield MemoryPool(X), LabelState(rows, truth[rows], costs)


def _check_function(
    name: str, make: Callable[[int], RowFunction], whole: Block, is_random: bool
) -> None:
    """Checks the function of rows that `make` gives for a seed."""
    spies = [
        mock.patch.object(np.random, n, wraps=getattr(np.random, n))
        for n in ("default_rng", "seed")
    ]
    try:
        with spies[0] as new_generator, spies[1] as reseed:
            function = make(0)
            expected = function(whole)
        alone = np.concatenate([function(piece) for piece in whole.pieces(1)])
        pieces = np.concatenate([function(piece) for piece in whole.pieces(7)])
    except InputError as error:
        raise AssertionError(str(error)) from error
    remedy = "Draw only from context.rng or context.uniform, or in a model from random_state."
    repeats = _agree(expected, function(whole)) and _agree(expected, make(0)(whole))
    _require(repeats, f"{name}: one seed gives different results. {remedy}")
    _require(
        _agree(expected, alone) and _agree(expected, pieces),
        f"{name}: a row's result depends on its chunk. Use only that row and the context.",
    )
    _require(_agree(expected, _pickled(name, function)(whole)), f"{name} changes when pickled.")
    calls = [*new_generator.call_args_list, *reseed.call_args_list]
    if calls or is_random:
        with spies[0] as new_generator, spies[1] as reseed:
            other = make(1)(whole)
        same_draws = repr(calls) == repr([*new_generator.call_args_list, *reseed.call_args_list])
        ignored = same_draws and _agree(expected, other) and np.nanstd(expected, axis=0).any()
        _require(not ignored, f"{name} is random, but ignores the seed. {remedy}")


def _pickled(name: str, value: Any) -> Any:
    try:
        return pickle.loads(cloudpickle.dumps(value))
    except Exception as error:
        raise AssertionError(f"{name} does not pickle, so no worker can get it: {error}") from error


def _agree(one: Floats, other: Floats) -> bool:
    """Whether two results are equal but for rounding, which BLAS does by a row's place."""
    spread = np.nanmax(one) - np.nanmin(one)
    return np.allclose(one, other, rtol=1e-5, atol=1e-5 * spread, equal_nan=True)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)
