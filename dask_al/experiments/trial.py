"""The unit of a grid's work: the picks of one run, judged by one or more models and costs."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Ints
from dask_al.core.dataset import Dataset
from dask_al.experiments.cell import Cell
from dask_al.experiments.cost_specs import CostSpec
from dask_al.experiments.protocol import Protocol
from dask_al.experiments.simulation import Run
from dask_al.query.learner import Learner

Warned = tuple[str, str, str]  # a cell's key, and a warning's summary and detail


class Series(NamedTuple):
    """The cells of one strategy, data set and costs, in all runs."""

    title: str
    judge: Learner  # whose model is evaluated
    costs: CostSpec


@dataclass(frozen=True, eq=False)
class Trial:
    """A learner, the costs that it selects by, and by their keys the series of its picks."""

    protocol: Protocol
    learner: Learner
    batch: int
    selecting: CostSpec
    judged: dict[str, Series]

    def outcome(self, data: Dataset, number: int) -> tuple[list[Cell], list[Warned]]:
        """The cells of a run. A judge that fails or warns does so for its own cell alone."""
        run = Run(data, self.protocol, number, self.learner.settings.find)
        start = time.perf_counter()
        picks = run.picks(self.learner, self.selecting.costs(data, run.seed), self.batch)
        seconds, of_picks = time.perf_counter() - start, run.warnings
        cells, warned = [], list[Warned]()
        for key in self.judged:
            run.warnings = dict(of_picks)
            try:
                cells.append(self._cell(key, number, run, picks, seconds))
            except Exception as error:
                cells.append(_failed(key, number, error))
            else:
                warned += [(key, *warning) for warning in run.warnings.items()]
        return cells, warned

    def failures(self, number: int, error: BaseException) -> list[Cell]:
        return [_failed(key, number, error) for key in self.judged]

    def _cell(self, key: str, number: int, run: Run, picks: Ints, seconds: float) -> Cell:
        series = self.judged[key]
        costs = series.costs.costs(run.data, run.seed)
        judged = run.judged(picks, series.judge, costs, self.protocol.checkpoints)
        confusion, loss = map(np.array, zip(*judged, strict=True))
        outcome = (loss, confusion, costs.matrix, run.rows_of(picks), run.truth[picks])
        baseline = np.array([run.baseline(costs)])
        return Cell(key, number, "", seconds, *outcome, run.class_sizes, baseline)


def _failed(key: str, number: int, error: BaseException) -> Cell:
    return Cell(key, number, f"{type(error).__name__}: {error}")
