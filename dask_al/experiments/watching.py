"""`dask_al.job_status` and `dask_al.cancel`, which need only a job's output."""

import time
from collections import Counter
from typing import Any

import numpy as np

from dask_al.core.errors import ClusterError, InputError
from dask_al.experiments.results.cells import read_cells
from dask_al.experiments.results.grids import holds_results, latest_grid
from dask_al.storage import open_folder
from dask_al.storage.folder import PathLike
from dask_al.storage.heartbeat import SILENCE_SECONDS, ask_to_stop, heartbeats_in
from dask_al.storage.job_records import RUNS, beside, job_beside, latest_job, progress_in_words


def job_status(out: PathLike) -> dict[str, Any]:
    """Report a job's progress, as ``dask-al status DIR --json`` does.

    Parameters
    ----------
    out : path
        The job's results folder, or the output of another detached command.

    Returns
    -------
    dict
        ``cells`` is the number of cells in the job, of which some are ``done`` and some have
        ``failed``. ``errors`` counts the failures by message. ``alive`` says whether a job is
        running now. ``state`` is "running", or says how the last job ended, such as "finished",
        "cancelled" or "killed". While it runs, ``step`` says what it does, ``seconds_left`` how
        long that will take, and ``workers`` how many its cluster has; each may be None. Another
        command has its name in ``command`` and its latest messages in ``notes``, but no cells.

    Examples
    --------
    >>> job = {"runs": 2, "labels": 5, "strategies": ["random"], "datasets": ["two-clouds"]}
    >>> results = dask_al.run(job, "results")
    >>> dask_al.job_status("results")
    {'cells': 2, 'done': 2, 'failed': 0, 'errors': {}, 'alive': False, 'state': 'finished'}
    """
    if not holds_results(folder := open_folder(out)) and (job := job_beside(out)):
        return job
    grid = latest_grid(folder)
    places = Counter(np.ravel(grid.keys).tolist())
    errors: dict[tuple[str, int], str] = {}
    for cell in read_cells(folder):
        is_done = errors.get((cell.key, cell.run)) == ""  # a success outweighs any failure
        if cell.run < grid.runs and not is_done:
            errors[cell.key, cell.run] = cell.error
    found: Counter[str] = Counter()
    for (key, _), error in errors.items():
        found[error] += places[key]
    done = found.pop("", 0)
    return {
        "cells": grid.cells,
        "done": done,
        "failed": found.total(),
        "errors": dict((+found).most_common()),
    } | (latest_job(folder) or {"alive": False, "state": "not running"})


def cancel(out: PathLike) -> int:
    """Stop the jobs that are writing to an output, and wait until they have stopped.

    Finished cells and stored labels are kept, and the same command resumes the job.

    Parameters
    ----------
    out : path
        The results folder, or the output of another detached command.

    Returns
    -------
    int
        The number of jobs that were stopped. One that finished first does not count.

    Raises
    ------
    ClusterError
        If a job is still running after two minutes.

    Examples
    --------
    >>> job = {"runs": 2, "labels": 5, "strategies": ["random"], "datasets": ["two-clouds"]}
    >>> results = dask_al.run(job, "results")
    >>> dask_al.cancel("results")  # this job has already finished
    0
    """
    if not holds_results(folder := open_folder(out)):
        if not job_beside(out):
            raise InputError(f"{out} holds no results, and no detached job has written to it.")
        folder = beside(out)
    alive = [run for run in heartbeats_in(folder, RUNS) if run["alive"]]
    for run in alive:
        ask_to_stop(folder, RUNS, run)
    deadline, asked = time.monotonic() + 2 * SILENCE_SECONDS, {run["id"] for run in alive}
    while any(run["alive"] and run["id"] in asked for run in heartbeats_in(folder, RUNS)):
        if time.monotonic() > deadline:
            raise ClusterError("The job was asked to stop, but still runs. See `dask-al status`.")
        time.sleep(0.3)
    ended = (run for run in heartbeats_in(folder, RUNS) if run["id"] in asked)
    return sum(run["state"] != "finished" for run in ended)


def job_in_words(status: dict[str, Any]) -> str:
    lines = [f"{name:<8}{status[name]:>11,}" for name in ("cells", "done", "failed")]
    lines += [f"{count:>19,}  {error}" for error, count in list(status["errors"].items())[:10]]
    resume = " The same `dask-al run` continues it." if status["done"] < status["cells"] else ""
    if status["alive"]:
        return "\n".join([*lines, f"The job is alive{progress_in_words(status)}"])
    return "\n".join([*lines, f"No job is alive ({status['state']}).{resume}"])
