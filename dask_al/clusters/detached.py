"""Runs a job in a thread of the Dask scheduler, so that it goes on after the user's program ends.

The job is not driven from a task, because that task would die with its worker.
"""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from dask_al.clusters.workers import (
    WAIT_KEY,
    active_client,
    explaining_losses,
    require_fit,
    using,
    wait_seconds,
)
from dask_al.core.errors import ClusterError, InputError
from dask_al.core.progress import Cancelled, Follower, followed_by, held_notes, notes
from dask_al.storage.folder import Folder
from dask_al.storage.heartbeat import Heartbeat, heartbeats_in
from dask_al.storage.job_records import RUNS, beside, latest_job

_STARTING_SECONDS, _FAILING_SECONDS, _REPLY_SECONDS = 60, 2, 5
_MOST_NOTES = 20  # the latest ones, in a job's record
# On the scheduler, the latest job of each output, with its name and the folder of its record.
_STARTED: dict[str, tuple[str, Folder, threading.Thread]] = {}


def standing_client() -> Any:
    """The active client, which must be connected to a scheduler that runs on its own."""
    client = active_client()
    if client is None or client.cluster is not None:
        raise InputError(
            "Only a scheduler that runs by itself can outlive this program. Name one with "
            "--cluster ADDRESS, or submit cluster/run.sbatch."
        )
    require_fit(client)
    return client


@contextmanager
def recorded(
    folder: Folder, client: Any, details: Callable[[], dict[str, Any]] = dict
) -> Iterator[Heartbeat]:
    """Keeps a heartbeat of this thread's job, with its progress and its number of workers."""
    own = Heartbeat(folder, RUNS)
    follower = Follower(own.asked_to_stop)
    own.details = lambda: details() | follower.step() | {"workers": _workers(client)}
    with own, followed_by(follower):
        yield own


def submit(
    client: Any, name: str, output: str, folder: Folder, work: Callable[[Any], object]
) -> None:
    """Starts `work(client)` on the scheduler, which is `recorded` in the folder.

    If that fails at once, so does this.
    """
    folder.write(probe := f"{RUNS}/{uuid.uuid4().hex}.probe", b"probe", synced=False)
    try:
        with explaining_losses():
            if client.run_on_scheduler(_read, folder, probe) != b"probe":
                raise ClusterError(
                    f"The scheduler cannot reach {output}, so it could not save the results."
                )
    finally:
        folder.remove(probe)
    earlier, deadline = len(heartbeats_in(folder, RUNS)), time.monotonic() + _STARTING_SECONDS
    with explaining_losses():
        client.run_on_scheduler(_start_on_scheduler, name, output, folder, work, wait_seconds())
    while len(heartbeats_in(folder, RUNS)) == earlier:
        if time.monotonic() > deadline:
            raise ClusterError("The scheduler did not start the job. See its log.")
        time.sleep(0.1)
    deadline = time.monotonic() + _FAILING_SECONDS
    while (job := latest_job(folder)) and job["alive"] and time.monotonic() < deadline:
        time.sleep(0.1)
    if job and job["state"].startswith("stopped: "):
        raise InputError(job["state"].removeprefix("stopped: "))
    notes.info(f"Started. `dask-al status {output}` follows it; `dask-al cancel` stops it.")


def submit_command(name: str, output: str, work: Callable[[], object]) -> None:
    """Starts a command's work on the scheduler."""
    client, folder = standing_client(), beside(output)
    if (job := latest_job(folder)) and job["alive"]:
        raise InputError(f"A detached {job['command']} writes to {output}. Wait, or cancel it.")
    folder.remove(RUNS)
    submit(client, name, output, folder, partial(_command, name, folder, work))


def jobs_on_scheduler() -> list[dict[str, Any]]:
    """The latest detached job of each output on the active client's scheduler, oldest first."""
    with explaining_losses():
        found: list[dict[str, Any]] = standing_client().run_on_scheduler(_started_here)
    return found


def _command(name: str, folder: Folder, work: Callable[[], object], client: Any) -> None:
    def details() -> dict[str, Any]:
        return {"command": name, "notes": [text for _, text in said[-_MOST_NOTES:]]}

    with held_notes() as said, using(client), recorded(folder, client, details) as own:
        try:
            work()
        except Cancelled:
            own.outcome = "cancelled"


def _workers(client: Any) -> int | None:
    if client:
        with suppress(Exception):  # the job itself will meet a lost cluster, and report it
            return len(client.nthreads(callback_timeout=_REPLY_SECONDS))
    return None


def _started_here() -> list[dict[str, Any]]:
    jobs = []
    for output, (name, folder, thread) in _STARTED.items():
        state = "running" if (alive := thread.is_alive()) else "ended"
        with suppress(OSError):
            if not alive and (job := latest_job(folder)) and not job["alive"]:
                state = job["state"]
        jobs.append({"command": name, "output": output, "alive": alive, "state": state})
    return jobs


def _read(folder: Folder, key: str) -> bytes | None:
    try:
        return folder.read(key)
    except OSError:
        return None


def _start_on_scheduler(
    name: str,
    output: str,
    folder: Folder,
    work: Callable[[Any], object],
    wait: float,
    dask_scheduler: Any,
) -> None:
    import dask
    from distributed import Client, Security

    own = dask_scheduler.security
    files = {"tls_client_cert": own.tls_scheduler_cert, "tls_client_key": own.tls_scheduler_key}
    security = Security(tls_ca_file=own.tls_ca_file, **files) if own.tls_ca_file else None
    dask.config.set({WAIT_KEY: wait})

    def drive() -> None:
        with Client(dask_scheduler.address, security=security, set_as_default=False) as client:
            work(client)

    thread = threading.Thread(target=drive, name="dask-al", daemon=True)
    _STARTED.pop(output, None)
    _STARTED[output] = name, folder, thread
    thread.start()
