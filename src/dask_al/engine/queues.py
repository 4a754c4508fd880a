"""Keeps workers coming from a queue. Dask only logs a refused job, and replaces no lost one."""

import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

_MENDING_SECONDS = 10
_MOST_VAIN_TRIES = 3  # with no worker in between; jobs that fail at once must not flood the queue


def request_first_worker(cluster: Any) -> None:
    """Raises if it is refused, before many more are requested."""
    if not hasattr(cluster, "worker_spec"):  # not built on Dask's SpecCluster
        cluster.scale(1)
    elif not cluster.worker_spec:
        cluster.worker_spec.update(cluster.new_worker_spec())
        _start_missing(cluster)


@contextmanager
def replacing_lost_workers(cluster: Any) -> Iterator[None]:
    closing = threading.Event()

    def mend() -> None:
        tries = 0
        while not closing.wait(_MENDING_SECONDS):
            with suppress(Exception):  # if no worker comes, the work will say so
                tries *= not cluster.scheduler_info["workers"]
                ended = _ended_jobs(cluster) if tries < _MOST_VAIN_TRIES else []
                tries += bool(ended)
                _start_missing(cluster, ended)

    thread = threading.Thread(target=mend, daemon=True)
    if hasattr(cluster, "worker_spec"):
        thread.start()
    try:
        yield
    finally:
        closing.set()
        if thread.is_alive():
            thread.join()


def _ended_jobs(cluster: Any) -> list[Any]:
    """Dask cannot know of a job that ended before its worker joined, but SLURM does."""
    known = {name: job.job_id for name, job in list(cluster.workers.items()) if _is_slurm(job)}
    if not known:
        return []
    command = ["squeue", "--me", "--noheader", "--format=%i"]
    queued = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout
    return [name for name, number in known.items() if number not in queued.split()]


def _is_slurm(job: Any) -> bool:
    return getattr(job, "submit_command", None) == "sbatch"


def _start_missing(cluster: Any, ended: Sequence[Any] = ()) -> None:
    from distributed.core import Status

    async def settle() -> None:
        for name in ended:
            cluster.workers.pop(name, None)
        try:
            await cluster  # which starts the workers it lacks, and raises what `scale` would log
        finally:
            # Closing the cluster would trip over a job that was refused.
            for name, job in list(cluster.workers.items()):
                if getattr(job, "job_id", "") is None:
                    cluster.workers.pop(name).status = Status.failed

    cluster.sync(settle)
