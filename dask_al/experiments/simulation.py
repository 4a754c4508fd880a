"""One simulated run: a data set's true classes answer what a strategy asks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property

import numpy as np

from dask_al.core import row_numbers
from dask_al.core.arrays import NO_ROWS, Ints, Mask
from dask_al.core.cache import MemoryCache
from dask_al.core.costs import Costs
from dask_al.core.dataset import Dataset, class_counts
from dask_al.core.hashing import digest
from dask_al.core.pool import Block, MemoryPool
from dask_al.core.row_costs import RowCosts
from dask_al.engine.stored_pool import StoredPool
from dask_al.experiments.cost_specs import row_costs
from dask_al.experiments.oracles import Oracles, with_errors, with_systematic_errors
from dask_al.experiments.protocol import Protocol, split
from dask_al.experiments.refitting import RunBlock, RunFitter
from dask_al.experiments.stored_data import StoredDataset
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.pick import pick_in_shares
from dask_al.query.plan import QueryPlan
from dask_al.query.pool_context import context_of
from dask_al.query.predict import Predictor
from dask_al.query.scoring import ChunkScorer
from dask_al.strategies.context import Fitter, fit_anew
from dask_al.strategies.opal import Opal
from dask_al.strategies.probabilistic import McPal


class Run:
    """A split, an oracle, first labels and a seed, which all strategies share.

    Picks are positions in `pool`, and `truth` has the oracle's answers for them. `find` is the
    class that the run searches for, which the model that judges it must know too.
    """

    def __init__(
        self, data: Dataset, protocol: Protocol, number: int, find: str | None = None
    ) -> None:
        self.data, self.protocol, self._find = data, protocol, find
        self.seed = digest(protocol.seed, data.salt, number)
        self.warnings: dict[str, str] = {}  # as in `PoolContext`
        self.pool: MemoryPool | StoredPool
        if isinstance(data, StoredDataset):
            # Its test rows stay in the pool, where no ask may pick them.
            test = self._aside = data.test_rows_for(self.seed, len(data.truth) - protocol.train)
            self.train, self.pool = None, data.pool_for_run()
            self._test, truth = data.features_of(test), data.truth
        else:
            self.train, test = split(data, protocol, self.seed)
            self.pool, self._aside = MemoryPool(data.features[self.train]), NO_ROWS
            self._test, truth = data.features[test], data.truth[self.train]
        self._test_rows, self._test_truth = test, data.truth[test].astype(np.int64)
        rates = np.broadcast_to(protocol.label_noise, len(data.classes))
        if protocol.systematic_noise:
            self.truth = with_systematic_errors(truth, rates, self.seed, data.features[self.train])
        else:
            self.truth = with_errors(truth, rates, self.seed)
        self.oracles = Oracles(truth, self.truth, protocol, self.seed)

    def rows_of(self, picks: Ints) -> Ints:
        """The data set's row numbers."""
        return picks if self.train is None else self.train[picks]

    @property
    def class_sizes(self) -> Ints:
        """Among the rows that can be picked, by the oracle's answers."""
        classes = len(self.data.classes)
        return class_counts(self.truth, classes) - class_counts(self.truth[self._aside], classes)

    @property
    def first_labels(self) -> Ints:
        """Some random rows of each class, and then some of any class."""
        protocol, picks = self.protocol, NO_ROWS
        if protocol.first_labels:
            for index in range(len(self.data.classes)):
                picks = np.append(picks, self._drawn(self.truth == index, protocol.first_labels))
        if protocol.random_labels:
            is_free = np.ones(len(self.truth), bool)
            is_free[picks] = False
            picks = np.append(picks, self._drawn(is_free, protocol.random_labels))
        return picks

    @cached_property
    def _first_counts(self) -> dict[str, int]:
        return Counter(self.data.classes[index] for index in self.truth[self.first_labels])

    def picks(self, learner: Learner, costs: Costs, batch: int) -> Ints:
        """All the labelled rows at the last checkpoint, in the order of their labelling."""
        picks = self.first_labels
        for more in self.rounds(picks, learner, costs, batch):
            picks = more
        return picks

    def rounds(self, picks: Ints, learner: Learner, costs: Costs, batch: int) -> Iterator[Ints]:
        """The labelled rows after each further batch, up to the last checkpoint."""
        learner, pool = self._own(learner), self._pool_for(learner)
        fitter: Fitter = fit_anew
        if isinstance(pool, MemoryPool):
            pool.whole = whole = RunBlock(pool.whole.rows, pool.whole.features)
            pool.cache = MemoryCache()
            fitter = RunFitter(whole, learner.model, learner.settings.refit_every)
        plan = QueryPlan.for_learner(self._label_state(picks, costs), learner, pool, self.warnings)

        def scorer_of(share: QueryPlan) -> ChunkScorer:
            known = pool.whole if isinstance(pool, MemoryPool) else pool.take(share.rows_needed)
            return share.chunk_scorer(known, pool.moments)

        while (left := self.protocol.checkpoints[-1] - len(picks)) > 0:
            if isinstance(strategy := learner.strategy, Opal | McPal):
                strategy.lookahead = min(strategy.lookahead, left)
            plan = replace(plan, label_state=self._label_state(picks, costs), fitter=fitter)
            picks = np.append(picks, pick_in_shares(pool, plan, scorer_of, min(batch, left)).rows)
            if self.protocol.recheck:
                self.oracles.recheck(self.pool, self._label_state(picks, costs), learner.settings)
            yield picks

    def judged(
        self, picks: Ints, learner: Learner, costs: Costs, counts: Sequence[int]
    ) -> Iterator[tuple[Ints, float]]:
        """After each count of labels, the confusion matrix and the mean cost of a test row."""
        classes, pool, features = len(costs.classes), self._pool_for(learner), self._test
        if pool is not self.pool:
            features = row_numbers.appended(self._aside, features)
        whole, test = self._label_state(picks, costs), Block(self._test_rows, features)
        context = context_of(pool, self._own(learner), whole, self.warnings)
        everywhere = row_costs(self.data, costs) if costs.formulas else None
        for count in counts:
            predictor = Predictor.fitted(
                pool, self._label_state(picks[:count], costs), learner, context
            )
            predicted = replace(
                predictor, row_costs=everywhere.of_block if everywhere else None
            ).predict(test)
            pairs = self._test_truth * classes + predicted
            confusion = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
            if everywhere:
                yield confusion, float(everywhere[test.rows].at(self._test_truth, predicted).mean())
            else:
                yield confusion, float((confusion * costs.matrix).sum() / len(predicted))

    def baseline(self, costs: Costs) -> float:
        """With formulas, the loss of the best rule that sees only the test rows' costs."""
        if not costs.formulas:
            return np.nan
        own, truth = row_costs(self.data, costs)[self._test_rows], self._test_truth
        return float(
            own.at(truth, own.cheapest(own.best_shares(truth, np.ones(len(truth))))).mean()
        )

    def _pool_for(self, learner: Learner) -> MemoryPool | StoredPool:
        pool = self.pool
        return pool.for_learner(learner) if isinstance(pool, StoredPool) else pool

    def _own(self, learner: Learner) -> Learner:
        """The learner with this run's seed, and a strategy that shares no state with other runs."""
        settings = replace(learner.settings, seed=self.seed)
        return replace(learner, strategy=deepcopy(learner.strategy), settings=settings)

    def _label_state(self, picks: Ints, costs: Costs) -> LabelState:
        state = LabelState(np.sort(picks), NO_ROWS, costs, skipped=self._aside)
        state = self.oracles.with_answers(state)
        if costs.formulas:
            state = replace(state, row_costs=self._row_costs(costs).of_block)
        return state.guided(self.data.hints, {}, self._find, self._first_counts)

    def _row_costs(self, costs: Costs) -> RowCosts:
        """By position in the run's pool."""
        own = row_costs(self.data, costs)
        return own if self.train is None else own[self.train]

    def _drawn(self, is_wanted: Mask, count: int) -> Ints:
        is_wanted[self._aside] = False
        rows = np.flatnonzero(is_wanted)
        if self.train is not None:  # then the pool is shuffled already
            return rows[:count]
        generator = np.random.default_rng(digest(self.seed, "first labels", len(rows)))
        return generator.choice(rows, min(count, len(rows)), replace=False)
