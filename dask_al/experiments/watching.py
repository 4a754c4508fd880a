"""`dask_al.job_status` and `dask_al.cancel`, which need only a job's results folder."""

import time
from collections import Counter
from typing import Any

import numpy as np

from dask_al.core.errors import ClusterError
from dask_al.experiments.results.cells import read_cells
from dask_al.experiments.results.grids import latest_grid
from dask_al.storage import open_folder
from dask_al.storage.folder import PathLike
from dask_al.storage.heartbeat import SILENCE_SECONDS, ask_to_stop, heartbeats_in

RUNS = "runs"


def job_status(out: PathLike) -> dict[str, Any]:
    """Report a job's progress, as ``dask-al status DIR --json`` does.

    Parameters
    ----------
    out : path
        The job's results folder.

    Returns
    -------
    dict
        ``cells`` is the number of cells in the job, of which some are ``done`` and some have
        ``failed``. ``errors`` counts the failures by message. ``alive`` says whether a job is
        running now. ``state`` is "running", or says how the last job ended, such as "finished",
        "cancelled" or "killed".

    Examples
    --------
    >>> job = {"runs": 2, "labels": 5, "strategies": ["random"], "datasets": ["two-clouds"]}
    >>> results = dask_al.run(job, "results")
    >>> dask_al.job_status("results")
    {'cells': 2, 'done': 2, 'failed': 0, 'errors': {}, 'alive': False, 'state': 'finished'}
    """
    folder = open_folder(out)
    grid, runs = latest_grid(folder), heartbeats_in(folder, RUNS)
    places = Counter(np.ravel(grid.keys).tolist())
    errors: dict[tuple[str, int], str] = {}
    for cell in read_cells(folder):
        is_done = errors.get((cell.key, cell.run)) == ""  # a success outweighs any failure
        if cell.run < grid.runs and not is_done:
            errors[cell.key, cell.run] = cell.error
    found: Counter[str] = Counter()
    for (key, _), error in errors.items():
        found[error] += places[key]
    done, alive = found.pop("", 0), any(run["alive"] for run in runs)
    return {
        "cells": grid.cells,
        "done": done,
        "failed": found.total(),
        "errors": dict((+found).most_common()),
        "alive": alive,
        "state": "running" if alive else runs[-1]["state"] if runs else "not running",
    }


def cancel(out: PathLike) -> int:
    """Stop the jobs that are writing to a results folder, and wait until they have stopped.

    Finished cells are kept, and `run` resumes the job.

    Parameters
    ----------
    out : path
        The results folder.

    Returns
    -------
    int
        The number of jobs that were stopped.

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
    folder = open_folder(out)
    latest_grid(folder)
    alive = [run for run in heartbeats_in(folder, RUNS) if run["alive"]]
    for run in alive:
        ask_to_stop(folder, RUNS, run)
    deadline, asked = time.monotonic() + 2 * SILENCE_SECONDS, {run["id"] for run in alive}
    while any(run["alive"] and run["id"] in asked for run in heartbeats_in(folder, RUNS)):
        if time.monotonic() > deadline:
            raise ClusterError("The job was asked to stop, but still runs. See `dask-al status`.")
        time.sleep(0.3)
    return len(alive)


def job_in_words(status: dict[str, Any]) -> str:
    lines = [f"{name:<8}{status[name]:>11,}" for name in ("cells", "done", "failed")]
    lines += [f"{count:>19,}  {error}" for error, count in list(status["errors"].items())[:10]]
    resume = " The same `dask-al run` continues it." if status["done"] < status["cells"] else ""
    state = (
        "The job is alive." if status["alive"] else f"No job is alive ({status['state']}).{resume}"
    )
    return "\n".join([*lines, state])
