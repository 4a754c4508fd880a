"""One simulated run: a data set's true classes answer what a strategy asks."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from dask_al.core.arrays import Ints
from dask_al.core.costs import Costs
from dask_al.core.dataset import Dataset
from dask_al.core.hashing import digest, shuffled
from dask_al.core.memo import Memo
from dask_al.core.pool import MemoryPool
from dask_al.experiments.refitting import RunFitter
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.pick import pick_quietly
from dask_al.query.plan import QueryPlan
from dask_al.query.pool_context import context_of
from dask_al.query.predict import Predictor
from dask_al.strategies.opal import Opal
from dask_al.strategies.probabilistic import McPal


@dataclass(frozen=True)
class Protocol:
    """How a job splits a data set, and when it judges the model."""

    seed: int
    train: int  # rows in the pool; the others are the test set
    first_labels: int  # of each class, given before the strategy starts
    checkpoints: tuple[int, ...]  # the numbers of labels at which the model is judged


class Run:
    """A split, first labels and seed, which all strategies share.

    Picks are positions in `pool`. `train` turns them into the data set's row numbers.
    """

    def __init__(self, data: Dataset, protocol: Protocol, number: int) -> None:
        self.data, self.protocol = data, protocol
        self.seed = digest(protocol.seed, data.salt, number)
        order = shuffled(digest(self.seed, "split"), len(data.truth))
        self.train, test = order[: protocol.train], order[protocol.train :]
        self.pool, self.truth = MemoryPool(data.features[self.train]), data.truth[self.train]
        self._test, self._test_truth = data.features[test], data.truth[test]
        self.warnings: dict[str, str] = {}  # as in `PoolContext`

    @property
    def first_labels(self) -> Ints:
        """The pool is shuffled, so a class's first rows are a random choice."""
        by_class = (np.flatnonzero(self.truth == c) for c in range(len(self.data.classes)))
        return np.concatenate([rows[: self.protocol.first_labels] for rows in by_class])

    def picks(self, learner: Learner, costs: Costs, batch: int) -> Ints:
        """All the labelled rows at the last checkpoint, in the order of their labelling."""
        picks = self.first_labels
        for more in self.rounds(picks, learner, costs, batch):
            picks = more
        return picks

    def rounds(self, picks: Ints, learner: Learner, costs: Costs, batch: int) -> Iterator[Ints]:
        """The labelled rows after each further batch, up to the last checkpoint."""
        learner, pool, memo = self._own(learner), self.pool, Memo()
        fitter = RunFitter(pool.whole.features, learner.model, learner.settings.refit_every)
        while (left := self.protocol.checkpoints[-1] - len(picks)) > 0:
            if isinstance(strategy := learner.strategy, Opal | McPal):
                strategy.lookahead = min(strategy.lookahead, left)
            state = self._label_state(picks, costs)
            plan = QueryPlan(state, learner, pool.size, pool.width, memo, fitter, self.warnings)
            chunk_scorer = plan.chunk_scorer(pool.whole, pool.moments, memo)
            picks = np.append(picks, pick_quietly(pool, plan, chunk_scorer, min(batch, left)).rows)
            yield picks

    def confusions(
        self, picks: Ints, learner: Learner, costs: Costs, counts: Sequence[int]
    ) -> Iterator[Ints]:
        """After each count of labels, the test rows counted by true and by predicted class."""
        classes = len(costs.classes)
        context = context_of(self.pool, self._own(learner), costs.classes, self.warnings)
        for count in counts:
            state = self._label_state(picks[:count], costs)
            predicted = Predictor.fitted(self.pool, state, learner, context).predict(self._test)
            pairs = self._test_truth * classes + predicted
            yield np.bincount(pairs, minlength=classes**2).reshape(classes, classes)

    def _own(self, learner: Learner) -> Learner:
        """The learner with this run's seed, and a strategy that shares no state with other runs."""
        settings = replace(learner.settings, seed=self.seed)
        return replace(learner, strategy=deepcopy(learner.strategy), settings=settings)

    def _label_state(self, picks: Ints, costs: Costs) -> LabelState:
        rows = np.sort(picks)
        return LabelState(rows, self.truth[rows], costs)
