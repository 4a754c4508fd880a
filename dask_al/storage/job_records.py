"""The heartbeats by which `status` and `cancel` find a job from its output."""

import os
from contextlib import suppress
from typing import Any

from dask_al.core.errors import InputError, counted
from dask_al.core.work import duration
from dask_al.storage import open_folder
from dask_al.storage.folder import Folder, PathLike, is_s3, local_path
from dask_al.storage.heartbeat import heartbeats_in

RUNS = "runs"  # the heartbeats' place in a results folder, or in the folder `beside` an output


def beside(output: PathLike) -> Folder:
    """A hidden folder, since the output may not exist yet, and a new pool's must be empty."""
    place = os.fspath(output).rstrip("/") if is_s3(output) else str(local_path(output).resolve())
    parent, _, name = place.rpartition("/")
    if parent == "s3:/":
        raise InputError(f"A detached job cannot write to the top of the bucket {name}.")
    return open_folder(f"{parent}/.{name}.dask-al")


def latest_job(folder: Folder) -> dict[str, Any] | None:
    """How the job stands that runs now, or else the one that ran last."""
    runs = heartbeats_in(folder, RUNS)
    if not runs:
        return None
    run = next((run for run in runs if run["alive"]), runs[-1])
    found = {name: run[name] for name in ("alive", "state", "command", "notes") if name in run}
    return found | {
        name: run.get(name) for name in ("step", "seconds_left", "workers") if run["alive"]
    }


def job_beside(output: PathLike) -> dict[str, Any] | None:
    with suppress(InputError, OSError):  # a user may have rights to the pool alone
        return latest_job(beside(output))
    return None


def forget_ended(output: PathLike) -> None:
    """Deletes the record of a detached job that has ended, since a new command supersedes it."""
    if (job := job_beside(output)) and not job["alive"]:
        with suppress(OSError):
            beside(output).remove(RUNS)


def progress_in_words(job: dict[str, Any]) -> str:
    """What follows the words that a job is alive."""
    words = "" if job["workers"] is None else f", on {counted(job['workers'], 'worker')}"
    if job["seconds_left"] is not None:
        return f"{words}. {job['step']}: about {duration(job['seconds_left'])} left."
    return f"{words}. {job['step']}." if job["step"] else f"{words}."


def detached_in_words(job: dict[str, Any]) -> str:
    name = f"The detached `dask-al {job['command']}`"
    if job["alive"]:
        return "\n".join([f"{name} is alive{progress_in_words(job)}", *job["notes"]])
    advice = "" if job["state"] == "finished" else " Its work is not complete."
    return "\n".join([f"{name} has ended ({job['state']}).{advice}", *job["notes"]])
