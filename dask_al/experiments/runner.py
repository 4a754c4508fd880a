"""`dask_al.run`: computes the cells that a results folder lacks, and saves them as they arrive."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Event
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from dask_al.clusters import detached
from dask_al.clusters.workers import active_client, require_fit
from dask_al.core.dataset import Dataset
from dask_al.core.errors import InputError, counted
from dask_al.core.progress import notes, progress
from dask_al.core.work import duration
from dask_al.engine.executor import DaskExecutor, WorkerDied
from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.results.cells import read_cells, write_cells
from dask_al.experiments.results.fairness import unlike_models
from dask_al.experiments.results.grids import (
    keys_up_to_0_4,
    record_grid,
    require_usable,
)
from dask_al.experiments.results.labelled import open_results
from dask_al.experiments.stored_data import StoredDataset
from dask_al.experiments.tasks import Task, compute_cells, packed, still_to_do
from dask_al.experiments.timing import forecasts_for
from dask_al.storage import open_folder
from dask_al.storage.folder import Folder, PathLike
from dask_al.storage.heartbeat import heartbeats_in
from dask_al.storage.job_records import RUNS

if TYPE_CHECKING:
    import xarray as xr

_MOST_REPORTED_FAILURES = 10

Failures = Counter[tuple[str, str]]  # the number of failed cells, by title and error message


def run(job: PathLike | Mapping[str, Any], out: PathLike) -> "xr.Dataset":
    """Run an experiment, or resume it, and return its results.

    A job is a grid of cells, each of which is one run of one strategy on one data set with one set
    of costs. Only the cells that `out` lacks are computed. A cell that fails does not stop the
    others.

    Parameters
    ----------
    job : path or mapping
        A TOML job file, or a dictionary with the same keys. In a dictionary, a strategy or a model
        may be an object instead of a name.
    out : path
        The results folder or its ``s3://`` URL. It may be new, or hold earlier results.

    Returns
    -------
    xarray.Dataset
        The results, as `open_results` returns them.

    Raises
    ------
    InputError
        If cells failed or the job was cancelled. All other cells are saved by then, and
        `open_results` gives them, with the messages in the variable ``error``.

    Examples
    --------
    >>> job = {"runs": 2, "labels": 5, "strategies": ["random"], "datasets": ["two-clouds"]}
    >>> results = dask_al.run(job, "results")
    >>> results.loss.dims
    ('dataset', 'costs', 'strategy', 'run', 'checkpoint')
    """
    Runner(job, out).run()
    return open_results(out)


def forecast(job: PathLike | Mapping[str, Any], out: PathLike) -> dict[str, Any]:
    """Estimate the work that `run` would do, by timing a few queries of each strategy.

    Once the data is read, that takes about half a minute at most.

    Parameters
    ----------
    job : path or mapping
        A TOML job file, or a dictionary with the same keys. In a dictionary, a strategy or a model
        may be an object instead of a name.
    out : path
        The results folder or its ``s3://`` URL. It may be new, or hold earlier results.

    Returns
    -------
    dict
        ``cells`` is the number of cells in the job, and ``to_compute`` the number that `out`
        lacks. ``seconds`` estimates the time for those on the available ``cores``.

    Examples
    --------
    >>> job = {"runs": 2, "labels": 5, "strategies": ["random"], "datasets": ["two-clouds"]}
    >>> dask_al.forecast(job, "results")["to_compute"]
    2
    """
    return Runner(job, out).forecast()


def submit(job: PathLike | Mapping[str, Any], out: PathLike) -> None:
    """Start a job on a Dask scheduler, where it keeps running after this program ends.

    The active client must be connected to the scheduler by address, and the scheduler must be able
    to reach `out`. Follow the job with `job_status`, and stop it with `cancel`.

    Parameters
    ----------
    job : path or mapping
        A TOML job file, or a dictionary with the same keys. In a dictionary, a strategy or a model
        may be an object instead of a name.
    out : path
        The results folder or its ``s3://`` URL. It may be new, or hold earlier results.

    Examples
    --------
    A cluster in this process stands in for one that was started with ``dask scheduler``.

    >>> import time
    >>> from distributed import LocalCluster
    >>> job = {"runs": 2, "labels": 5, "strategies": ["random"], "datasets": ["two-clouds"]}
    >>> ports = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    >>> with LocalCluster(processes=False, protocol="tcp", host="127.0.0.1", **ports) as cluster:
    ...     with dask_al.use_cluster(cluster.scheduler_address):
    ...         dask_al.submit(job, "results")
    ...     while dask_al.job_status("results")["alive"]:
    ...         time.sleep(0.1)
    >>> dask_al.job_status("results")["done"]
    2
    """
    Runner(job, out).submit()


class Runner:
    """A job and its results folder. The constructor checks both, but starts no work."""

    def __init__(self, job: PathLike | Mapping[str, Any], out: PathLike) -> None:
        self._job, self._folder = Job(job), open_folder(out)
        require_usable(self._folder)
        self._design = design = _design_for(self._job, self._folder)
        for warning in unlike_models(design.grid.strategies):
            notes.warning(warning)
        taken = {(cell.key, cell.run) for cell in read_cells(self._folder) if not cell.error}
        work = {p: list(still_to_do(p, self._job.runs, taken)) for p in design.pairings}
        self._work = {pairing: todo for pairing, todo in work.items() if todo}
        self.to_compute = sum(len(trial.judged) for todo in work.values() for trial, _ in todo)

    def forecast(self) -> dict[str, Any]:
        with self._executor(active_client()) as executor:
            return self._forecast(self._tasks(executor, Event()), executor.cores)

    def run(self) -> None:
        """Compute the missing cells. Raises at the end if some failed or were cancelled."""
        if self._begin() and (undone := self._drive(active_client())):
            raise InputError(undone)

    def submit(self) -> None:
        client, folder = detached.standing_client(), self._folder
        if not self._begin():
            return
        detached.submit(client, "run", str(folder), folder, self._drive)

    def _begin(self) -> bool:
        record_grid(self._folder, self._design.grid)
        if not self._work:
            notes.info(f"{self._folder} already holds all {self._design.grid.cells:,} cells.")
        elif any(other["alive"] for other in heartbeats_in(self._folder, RUNS)):
            notes.warning("Another job runs into this folder. That is safe, but repeats its work.")
        return bool(self._work)

    def _drive(self, client: Any) -> str | None:
        """Computes the missing cells, and returns a message if any are not done."""
        start = time.perf_counter()
        with detached.recorded(self._folder, client) as own, self._executor(client) as executor:
            tasks = self._tasks(executor, own.asked_to_stop)
            notes.info(forecast_in_words(self._forecast(tasks, executor.cores)))
            saved, busy, failures = self._compute(executor, tasks, own.asked_to_stop)
            seconds, cores = time.perf_counter() - start, executor.cores
            if saved + failures.total() < self.to_compute:
                own.outcome = "cancelled"
        ending = ", and was cancelled" if own.outcome == "cancelled" else ""
        notes.info(
            f"Saved {counted(saved, 'cell')} to {self._folder} in {duration(seconds)}{ending}. "
            f"The cores spent {busy / seconds / cores:.1%} of that time computing cells."
        )
        for (title, error), count in failures.most_common(_MOST_REPORTED_FAILURES):
            notes.warning(f"{counted(count, 'cell')} of {title} failed: {error}")
        if saved == self.to_compute:
            return None
        cause = (
            f" One of them failed with {next(iter(failures))[1].rstrip('.')}." if failures else ""
        )
        return (
            f"Not done: {counted(self.to_compute - saved, 'cell')}.{cause} The others are saved in "
            f"{self._folder}. Run the job again to continue."
        )

    @contextmanager
    def _executor(self, client: Any) -> Iterator[DaskExecutor]:
        for data in self._design.data:
            if client and isinstance(data, StoredDataset):
                require_fit(client, data.pool.folder)
        # Each thread is a worker. More threads in BLAS would also change its rounding.
        with threadpool_limits(None if client else 1, "blas"):
            yield DaskExecutor(client)

    def _tasks(self, executor: DaskExecutor, stop: Event) -> list[Task]:
        timings = forecasts_for(list(self._work), self._design.data, executor, stop)
        return packed(self._work, timings, executor.cores)

    def _forecast(self, tasks: list[Task], cores: int) -> dict[str, Any]:
        seconds = [task.seconds for task in tasks]
        return {
            "cells": self._design.grid.cells,
            "to_compute": self.to_compute,
            "seconds": max([sum(seconds) / cores, *seconds]),
            "cores": cores,
        }

    def _compute(
        self, executor: DaskExecutor, tasks: list[Task], stop: Event
    ) -> tuple[int, float, Failures]:
        trials = (trial for pairing in self._work for trial in pairing.trials)
        titles = {key: series.title for trial in trials for key, series in trial.judged.items()}
        done, busy, failures = 0, 0.0, Failures()
        told: set[tuple[str, str]] = set()
        # A little more than the forecast, so that rounding cannot take the bar past its end.
        with progress("Running", 1.000001 * sum(task.seconds for task in tasks), None) as bar:
            for task, outcome in _outcomes(executor, self._design.data, tasks, stop):
                lost = isinstance(outcome, BaseException)
                cells, seconds, warned = (task.failures(outcome), 0, []) if lost else outcome
                write_cells(self._folder, cells, self._design.grid.versions)
                for key, summary, detail in warned:
                    if (titles[key], summary) not in told:
                        told.add((titles[key], summary))
                        notes.warning(f"In some rounds of {titles[key]}: {summary} {detail}")
                failures.update((titles[cell.key], cell.error) for cell in cells if cell.error)
                done, busy = done + len(cells), busy + seconds
                failed = f", {failures.total():,} failed" if failures else ""
                bar.set_postfix_str(f"{done:,} of {self.to_compute:,} cells{failed}", refresh=False)
                bar.update(task.seconds)
        return done - failures.total(), busy, failures


def _design_for(job: Job, folder: Folder) -> Design:
    """The job's design, by the rules of an earlier release if that wrote some of its cells."""
    if stored := keys_up_to_0_4(folder):
        design = Design(job, as_stored=True)
        if stored & design.grid.cell_keys:
            notes.info(f"{folder} is from an earlier release, whose judges and splits still hold.")
            return design
    return Design(job)


def _outcomes(
    executor: DaskExecutor, data: list[Dataset], tasks: list[Task], stop: Event
) -> Iterator[tuple[Task, Any]]:
    """Each task with its outcome. A dying worker fails all its runs, so each is retried alone."""
    suspects: list[Task] = []
    for task, outcome in executor.each(compute_cells, data, tasks, stop):
        if isinstance(outcome, WorkerDied):
            suspects += task.singly()
        else:
            yield task, outcome
    yield from executor.each(compute_cells, data, suspects, stop, alone=True)


def forecast_in_words(forecast: dict[str, Any]) -> str:
    return (
        f"{counted(forecast['cells'], 'cell')}, {forecast['to_compute']:,} to compute: about "
        f"{duration(forecast['seconds'])} on {counted(forecast['cores'], 'core')}."
    )
