"""The functions that workers run, and the packing of trials into tasks."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from dask_al.core.dataset import Dataset
from dask_al.experiments.cell import Cell
from dask_al.experiments.design import Pairing
from dask_al.experiments.timing import Seconds
from dask_al.experiments.trial import Trial, Warned

# Long enough to hide Dask's milliseconds and a synced file, short enough that a kill loses little.
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.3, 5.0
_TASKS_PER_CORE = 200

Todo = tuple[Trial, int]  # a trial with the series that it still lacks, and the run


@dataclass(frozen=True, eq=False)
class Task:
    dataset: int
    todo: list[Todo]
    seconds: float  # a forecast

    def singly(self) -> list["Task"]:
        return [Task(self.dataset, [todo], self.seconds / len(self.todo)) for todo in self.todo]

    def failures(self, error: BaseException) -> list[Cell]:
        return [cell for trial, run in self.todo for cell in trial.failures(run, error)]


def compute_cells(data: list[Dataset], task: Task) -> tuple[list[Cell], float, list[Warned]]:
    """The cells, the seconds that they took, and their warnings."""
    start, cells = time.perf_counter(), []
    warned: list[Warned] = []
    for trial, run in task.todo:
        try:
            found, warnings = trial.outcome(data[task.dataset], run)
        except Exception as error:
            found, warnings = trial.failures(run, error), []
        cells += found
        warned += warnings
    return cells, time.perf_counter() - start, warned


def still_to_do(pairing: Pairing, runs: int, taken: set[tuple[str, int]]) -> Iterator[Todo]:
    """The pairing's trials and runs whose cells are not in `taken`.

    It adds those cells to `taken`, so that two names for one series do not compute it twice.
    """
    for run in range(runs):
        for trial in pairing.trials:
            lacking = {key: own for key, own in trial.judged.items() if (key, run) not in taken}
            taken.update((key, run) for key in lacking)
            if lacking:
                yield trial if lacking == trial.judged else replace(trial, judged=lacking), run


def packed(
    work: dict[Pairing, list[Todo]], timings: dict[Pairing, Seconds], cores: int
) -> list[Task]:
    """The work as tasks, run by run, so that a job that stops early compares all its strategies.

    Within a run the slowest come first, so that no core is left with a long one at the end.
    """
    forecasts = {}
    for pairing, todo in work.items():
        picking, judging = timings[pairing]
        forecasts[pairing] = [picking + judging * len(trial.judged) for trial, _ in todo]
    total = sum(sum(seconds) for seconds in forecasts.values())
    length = min(max(total / (cores * _TASKS_PER_CORE), _SHORTEST_SECONDS), _LONGEST_SECONDS)
    tasks = []
    for pairing in sorted(work, key=lambda pairing: -max(forecasts[pairing])):
        todo, seconds = work[pairing], forecasts[pairing]
        step = max(round(length / max(seconds)), 1)
        spans = (slice(at, at + step) for at in range(0, len(todo), step))
        tasks += [Task(pairing.dataset, todo[span], sum(seconds[span])) for span in spans]
    return sorted(tasks, key=lambda task: task.todo[0][1])
