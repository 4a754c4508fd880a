"""`dask_al.run`: computes the cells that a results folder lacks, and saves them as they arrive."""

import time
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dask_al.core.errors import counted
from dask_al.core.progress import notes, progress
from dask_al.core.work import duration
from dask_al.engine import scheduling
from dask_al.engine.fan_out import FanOut
from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.tasks import Task, compute_cells, packed, still_to_do, time_pairing
from dask_al.store.folder import Folder, PathLike
from dask_al.store.results.cells import read_cells, write_cells
from dask_al.store.results.grids import record_grid, require_usable
from dask_al.store.results.labelled import open_results

if TYPE_CHECKING:
    import xarray as xr

_MOST_REPORTED_FAILURES = 10

Failures = Counter[tuple[str, str]]  # cells, by the title of their pairing and their error


def run(job: PathLike | Mapping[str, Any], out: PathLike) -> "xr.Dataset":
    """Run a job file, or its keys as a dictionary, and return `open_results(out)`.

    Only the cells that `out` lacks are computed. A cell that fails is logged as a warning, and
    has its message in the variable `error`. See docs/experiments.md.
    """
    Runner(job, out).run()
    return open_results(out)


def forecast(job: PathLike | Mapping[str, Any], out: PathLike) -> dict[str, Any]:
    """What `run` would do: its `cells`, those `to_compute`, and the `seconds` on these `cores`."""
    return Runner(job, out).forecast()


class Runner:
    """Making one checks the job, its data and the folder, and starts no work."""

    def __init__(self, job: PathLike | Mapping[str, Any], out: PathLike) -> None:
        self._job, self._folder = Job(job), Folder.at(out)
        require_usable(self._folder)
        self._design = design = Design(self._job)
        taken = {(cell.key, cell.run) for cell in read_cells(self._folder) if not cell.error}
        work = {p: list(still_to_do(p, self._job.runs, taken)) for p in design.pairings}
        self._work = {pairing: todo for pairing, todo in work.items() if todo}
        self.to_compute = sum(len(trial.judged) for todo in work.values() for trial, _ in todo)

    def forecast(self) -> dict[str, Any]:
        with FanOut(self._design.data) as workers:
            return self._forecast(self._tasks(workers))

    def run(self) -> int:
        """Returns the number of cells that failed."""
        record_grid(self._folder, self._design.grid)
        if not self._work:
            notes.info(f"{self._folder.path} already holds all {self._job.cells:,} cells.")
            return 0
        start = time.perf_counter()
        with FanOut(self._design.data) as workers:
            tasks = self._tasks(workers)
            notes.info(forecast_in_words(self._forecast(tasks)))
            busy, failures = self._compute(workers, tasks)
        seconds = time.perf_counter() - start
        notes.info(
            f"Saved {counted(self.to_compute - failures.total(), 'cell')} to {self._folder.path} "
            f"in {duration(seconds)}. The cores spent {busy / seconds / scheduling.cores():.1%} "
            "of that on cells."
        )
        for (title, error), count in failures.most_common(_MOST_REPORTED_FAILURES):
            notes.warning(f"{counted(count, 'cell')} of {title} failed: {error}")
        return failures.total()

    def _tasks(self, workers: FanOut) -> list[Task]:
        timings = {}
        with progress("Timing a few picks", len(self._work), "pairs") as bar:
            for pairing, outcome in workers.each(time_pairing, list(self._work)):
                if not isinstance(outcome, BaseException):  # else its cells will tell
                    timings[pairing] = outcome
                bar.update()
        return packed(self._work, timings, scheduling.cores())

    def _forecast(self, tasks: list[Task]) -> dict[str, Any]:
        seconds, cores = [task.seconds for task in tasks], scheduling.cores()
        return {
            "cells": self._job.cells,
            "to_compute": self.to_compute,
            "seconds": max([sum(seconds) / cores, *seconds]),
            "cores": cores,
        }

    def _compute(self, workers: FanOut, tasks: list[Task]) -> tuple[float, Failures]:
        titles = {key: p.title for p in self._work for trial in p.trials for key in trial.judged}
        done, busy, failures = 0, 0.0, Failures()
        with progress("Running", sum(task.seconds for task in tasks), None) as bar:
            for task, outcome in workers.each(compute_cells, tasks):
                lost = isinstance(outcome, BaseException)
                cells, seconds = (task.failures(outcome), 0) if lost else outcome
                write_cells(self._folder, cells, self._design.grid.versions)
                failures.update((titles[cell.key], cell.error) for cell in cells if cell.error)
                done, busy = done + len(cells), busy + seconds
                failed = f", {failures.total():,} failed" * bool(failures)
                bar.set_postfix_str(f"{done:,} of {self.to_compute:,} cells{failed}", refresh=False)
                bar.update(min(task.seconds, bar.total - bar.n) if not bar.disable else 0)
        return busy, failures


def forecast_in_words(forecast: dict[str, Any]) -> str:
    return (
        f"{counted(forecast['cells'], 'cell')}, {forecast['to_compute']:,} to compute: about "
        f"{duration(forecast['seconds'])} on {counted(forecast['cores'], 'core')}."
    )
