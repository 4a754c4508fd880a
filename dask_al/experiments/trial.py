"""The unit of a grid's work: one strategy's picks in one run, judged under one or more costs."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from dask_al.core.dataset import Dataset
from dask_al.experiments.cell import Cell
from dask_al.experiments.cost_specs import CostSpec
from dask_al.experiments.protocol import Protocol
from dask_al.experiments.simulation import Run
from dask_al.query.learner import Learner

_TYPICAL_SHARE = 0.55  # of the labels; a pick's time grows with them, linearly or a little faster


@dataclass(frozen=True, eq=False)
class Trial:
    """A learner, the costs that it selects by, and the costs of each series of cells by its key."""

    protocol: Protocol
    learner: Learner
    judge: Learner  # whose model is evaluated
    batch: int
    selecting: CostSpec
    judged: dict[str, CostSpec]

    def outcome(self, data: Dataset, number: int) -> tuple[list[Cell], dict[str, str]]:
        """The cells, and the run's warnings."""
        run = Run(data, self.protocol, number, self.learner.settings.find)
        start = time.perf_counter()
        picks = run.picks(self.learner, self.selecting.costs(data, run.seed), self.batch)
        seconds, cells = time.perf_counter() - start, []
        for key, cost_spec in self.judged.items():
            costs = cost_spec.costs(data, run.seed)
            counts = self.protocol.checkpoints
            judged = zip(*run.judged(picks, self.judge, costs, counts), strict=True)
            confusion, loss = map(np.array, judged)
            outcome = (loss, confusion, costs.matrix, run.rows_of(picks), run.truth[picks])
            baseline = np.array([run.baseline(costs)])
            cells.append(Cell(key, number, "", seconds, *outcome, run.class_sizes, baseline))
        return cells, run.warnings

    def failures(self, number: int, error: BaseException) -> list[Cell]:
        return [Cell(key, number, f"{type(error).__name__}: {error}") for key in self.judged]

    def timed(self, data: Dataset) -> tuple[float, float]:
        """Forecasts of the seconds that a run takes to pick, and to judge under one cost."""
        run = Run(data, self.protocol, 0, self.learner.settings.find)
        total = self.protocol.checkpoints[-1]
        costs, rounds = self.selecting.costs(data, run.seed), total - len(run.first_labels)
        typical = np.arange(int(_TYPICAL_SHARE * total))
        # The first try only loads or compiles the kernels.
        picks = next(run.rounds(typical, self.learner, costs, 1))
        times = _seconds_each(islice(run.rounds(typical, self.learner, costs, self.batch), 3))
        # The first round also builds what later ones reuse, and fits the model.
        every = self.learner.settings.refit_every
        fits = rounds / every if every > self.batch else 1
        picking = times[0] * max(fits, 1) + min(times) * rounds / self.batch
        judging = _seconds_each(run.confusions(picks, self.judge, costs, [len(picks)] * 2))[-1]
        return picking, judging * len(self.protocol.checkpoints)


def _seconds_each(steps: Iterator[object]) -> list[float]:
    times = [time.perf_counter(), *(time.perf_counter() for _ in steps)]
    return [end - start for start, end in pairwise(times)]
