"""The unit of a grid's work: one strategy's picks in one run, judged under one or more costs."""

import time
from dataclasses import dataclass

import numpy as np

from dask_al.core.dataset import Dataset
from dask_al.core.memo import Memo
from dask_al.core.settings import Settings
from dask_al.experiments.cell import Cell
from dask_al.experiments.cost_specs import CostSpec
from dask_al.experiments.simulation import Protocol, Run

_TYPICAL_SHARE = 0.55  # of the labels; a pick's time grows with them, linearly or a little faster


@dataclass(frozen=True, eq=False)
class Trial:
    """`judged` holds the costs of each series of cells, by its key."""

    protocol: Protocol
    settings: Settings
    batch: int
    selecting: CostSpec
    judged: dict[str, CostSpec]

    def cells(self, data: Dataset, number: int) -> list[Cell]:
        return self.outcome(data, number)[0]

    def outcome(self, data: Dataset, number: int) -> tuple[list[Cell], dict[str, str]]:
        """The cells, and the run's warnings."""
        run = Run(data, self.protocol, number)
        start = time.perf_counter()
        picks = run.picks(self.settings, self.selecting.costs(data, run.seed), self.batch)
        seconds, cells = time.perf_counter() - start, []
        for key, cost_spec in self.judged.items():
            costs = cost_spec.costs(data, run.seed)
            confusion = run.confusions(picks, self.settings, costs)
            loss = (confusion * costs.matrix).sum(axis=(1, 2)) / confusion[0].sum()
            outcome = (loss, confusion, costs.matrix, run.train[picks], run.truth[picks])
            cells.append(Cell(key, number, "", seconds, *outcome))
        return cells, run.warnings

    def failures(self, number: int, error: BaseException) -> list[Cell]:
        return [Cell(key, number, f"{type(error).__name__}: {error}") for key in self.judged]

    def timed(self, data: Dataset) -> tuple[float, float]:
        """Forecasts of the seconds that a run takes to pick, and to judge under one cost."""
        run, total = Run(data, self.protocol, 0), self.protocol.checkpoints[-1]
        costs, rounds = self.selecting.costs(data, run.seed), total - len(run.first_labels)
        typical = np.arange(int(_TYPICAL_SHARE * total))
        run.extended(typical, self.settings, costs, 1, run.memo())  # loads or compiles the kernels
        picks, memo, times = typical, run.memo(), list[float]()
        while len(times) < 3 and len(picks) < total:
            start = time.perf_counter()
            picks = run.extended(picks, self.settings, costs, self.batch, memo)
            times.append(time.perf_counter() - start)
        # The first round also builds what later ones reuse, and fits the model.
        fits = rounds / self.settings.refit_every if self.settings.refit_every > self.batch else 1
        picking = times[0] * max(fits, 1) + min(times) * rounds / self.batch
        memo, times = Memo(quiet=True), []
        for some in (picks[: max(len(picks) - 1, 1)], picks):
            start = time.perf_counter()
            run.confusion(some, self.settings, costs, memo)
            times.append(time.perf_counter() - start)
        return picking, times[-1] * len(self.protocol.checkpoints)
