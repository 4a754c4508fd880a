"""The answers in a simulated run: of an oracle that may err, and of a second one that rechecks."""

from dataclasses import replace

import numpy as np

from dask_al.core.arrays import NO_ROWS, Floats, Ints
from dask_al.core.hashing import digest, uniform
from dask_al.core.pool import Pool
from dask_al.core.settings import Settings
from dask_al.core.votes import FallibleVotes
from dask_al.experiments.protocol import Protocol
from dask_al.query.label_state import LabelState
from dask_al.query.rechecks import doubts, rechecks

_PIECE_ROWS = 2**20


def with_errors(truth: Ints, rates: Floats, seed: int) -> Ints:
    """The oracle's answers. A wrong one is any of the other classes, with equal chances."""
    if not rates.any():
        return truth
    answers, classes = truth.copy(), len(rates)
    for start in range(0, len(truth), _PIECE_ROWS):
        rows = np.arange(start, min(start + _PIECE_ROWS, len(truth)))
        wrong = rows[uniform(digest(seed, "errors"), rows) < rates[truth[rows]]]
        steps = (uniform(digest(seed, "wrong class"), wrong) * (classes - 1)).astype(np.int64)
        answers[wrong] = (truth[wrong] + 1 + steps) % classes
    return answers


def with_systematic_errors(truth: Ints, rates: Floats, seed: int, features: Floats) -> Ints:
    """Each class's rows that lie farthest along a random direction get one wrong class."""
    generator = np.random.default_rng(digest(seed, "systematic errors"))
    answers, classes = truth.copy(), len(rates)
    for index, rate in enumerate(rates):
        rows = np.flatnonzero(truth == index)
        places = features[rows] @ generator.normal(size=features.shape[1])
        wrong = rows[np.argsort(-places, kind="stable")[: round(rate * len(rows))]]
        answers[wrong] = (index + generator.integers(1, classes)) % classes
    return answers


class Oracles:
    """The first oracle's `answers` for a run's pool, and the rechecks so far."""

    def __init__(self, truth: Ints, answers: Ints, protocol: Protocol, seed: int) -> None:
        self._truth, self.answers, self._protocol, self._seed = truth, answers, protocol, seed
        self.rechecked: dict[int, int] = {}  # each row with the number of labels at that time
        self._suspected = NO_ROWS  # those that the random draw has not come to

    def with_answers(self, state: LabelState) -> LabelState:
        """The state with the classes and votes that its labelled rows had by then."""
        rows = state.labelled
        answers = self.answers[rows].astype(np.int64)
        sure = np.array([r for r, at in self.rechecked.items() if at <= len(rows)], np.int64)
        classes = np.where(np.isin(rows, sure), self._truth[rows], answers)
        may_err = self._protocol.machine or (classes != answers).any()
        return replace(state, classes=classes, votes=self._votes(rows, sure) if may_err else None)

    def recheck(self, pool: Pool, state: LabelState, settings: Settings) -> None:
        """Brings the rechecks up to their share of the labels."""
        rows, done = state.labelled, np.array(list(self.rechecked), np.int64)
        if (count := self._protocol.rechecks(len(rows)) - len(done)) <= 0:
            return
        doubt = doubts(pool, replace(state, votes=self._votes(rows, done)), settings)
        is_open = ~np.isin(rows, done)
        given = rows[is_open], doubt[is_open], self._suspected
        found = rechecks(*given, count, len(done), self._seed)
        self._suspected = np.union1d(np.setdiff1d(self._suspected, found.passed), found.suspected)
        self.rechecked |= dict.fromkeys(np.append(found.drawn, found.suspected).tolist(), len(rows))

    def _votes(self, rows: Ints, sure: Ints) -> FallibleVotes:
        return FallibleVotes(rows, np.zeros_like(rows), self.answers[rows].astype(np.int64), sure)
