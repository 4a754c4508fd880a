"""A run's split, first labels and seed, which all strategies share, and what happens within it."""

from dataclasses import dataclass, replace

import numpy as np

from dask_al.core.arrays import Ints
from dask_al.core.costs import Costs
from dask_al.core.dataset import Dataset
from dask_al.core.hashing import digest, shuffled
from dask_al.core.memo import Memo
from dask_al.core.pool import MemoryPool
from dask_al.core.settings import Settings
from dask_al.query.label_state import LabelState
from dask_al.query.pick import pick_quietly
from dask_al.query.plan import QueryPlan
from dask_al.query.predict import Predictor


@dataclass(frozen=True)
class Protocol:
    seed: int
    train: int  # rows in the pool; the others are the test set
    first_labels: int  # of each class, given before the strategy starts
    checkpoints: tuple[int, ...]  # the numbers of labels at which the model is judged


class Run:
    """Picks are positions in `pool`. `train` turns them into the data set's row numbers."""

    def __init__(self, data: Dataset, protocol: Protocol, number: int) -> None:
        self.data, self.protocol = data, protocol
        self.seed = digest(protocol.seed, data.salt, number)
        order = shuffled(digest(self.seed, "split"), len(data.truth))
        self.train, test = order[: protocol.train], order[protocol.train :]
        self.pool, self.truth = MemoryPool(data.features[self.train]), data.truth[self.train]
        self._test, self._test_truth = data.features[test], data.truth[test]
        self.warnings: dict[str, str] = {}  # of its models: details, by their summary

    @property
    def first_labels(self) -> Ints:
        """The pool is shuffled, so a class's first rows are a random choice."""
        by_class = (np.flatnonzero(self.truth == c) for c in range(len(self.data.classes)))
        return np.concatenate([rows[: self.protocol.first_labels] for rows in by_class])

    def memo(self) -> Memo:
        return Memo(self.pool.whole, quiet=True, warnings=self.warnings)

    def picks(self, settings: Settings, costs: Costs, batch: int) -> Ints:
        """All the labelled rows at the last checkpoint, in the order of their labelling."""
        picks, settings, memo = self.first_labels, replace(settings, seed=self.seed), self.memo()
        while len(picks) < self.protocol.checkpoints[-1]:
            picks = self.extended(picks, settings, costs, batch, memo)
        return picks

    def extended(
        self, picks: Ints, settings: Settings, costs: Costs, batch: int, memo: Memo
    ) -> Ints:
        """`picks` and one more batch. OPAL looks no further ahead than the labels that are left."""
        left = self.protocol.checkpoints[-1] - len(picks)
        if left < settings.budget:
            settings = replace(settings, budget=left)
        plan = QueryPlan(
            self._label_state(picks, costs), settings, self.pool.size, self.pool.width, memo
        )
        return np.append(picks, pick_quietly(self.pool, plan, min(batch, left), memo).rows)

    def confusions(self, picks: Ints, settings: Settings, costs: Costs) -> Ints:
        """At each checkpoint, the test rows counted by true and by predicted class."""
        settings, memo = replace(settings, seed=self.seed), Memo(quiet=True, warnings=self.warnings)
        counts = self.protocol.checkpoints
        return np.array([self.confusion(picks[:n], settings, costs, memo) for n in counts])

    def confusion(self, picks: Ints, settings: Settings, costs: Costs, memo: Memo) -> Ints:
        predictor = Predictor.fitted(self.pool, self._label_state(picks, costs), settings, memo)
        classes = len(costs.classes)
        pairs = self._test_truth * classes + predictor.decide(self._test)
        return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)

    def _label_state(self, picks: Ints, costs: Costs) -> LabelState:
        rows = np.sort(picks)
        return LabelState(rows, self.truth[rows], costs)
