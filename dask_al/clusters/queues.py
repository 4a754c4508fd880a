"""Requests workers for a cluster that dask-al started, and replaces lost ones, as Dask does not."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Adaptive

from dask_al.clusters.batch_jobs import BatchJobs

_REPLACE_SECONDS = 10
_MAX_RETRIES = 3  # while no worker joins, so that jobs that fail at once do not flood the queue


def request_workers(cluster: Any, jobs: BatchJobs | None, count: int, adaptive: bool) -> None:
    """Scales the cluster to `count` workers, or lets it adapt up to that many.

    One worker is requested first, so that a refusal raises before the others are submitted.
    """
    size = cluster._dummy_job.worker_processes if jobs else 1
    if size > 1:  # dask-jobqueue leaves this out where it chose the number of processes itself
        cluster.new_spec["group"] = [f"-{process}" for process in range(size)]
    if not hasattr(cluster, "worker_spec"):  # not built on Dask's SpecCluster
        cluster.scale(1)
    else:
        if not cluster.worker_spec:
            cluster.worker_spec.update(cluster.new_worker_spec())
        cluster.sync(_start_missing, cluster)
    if jobs and jobs.refusal and not jobs.accepted:
        raise jobs.refusal
    if not adaptive:
        cluster.scale(count)
    elif size == 1:
        cluster.adapt(minimum=1, maximum=count)
    else:
        cluster.adapt(_WholeJobs, minimum=1, maximum=count, worker_key=_job_of)


class _WholeJobs(Adaptive):
    """Adaptive scaling that rounds its target up to whole jobs.

    Otherwise Dask would cancel a job that has one process too many, and then submit it again.
    """

    async def safe_target(self) -> int:
        size = len(self.cluster.new_spec["group"])  # type: ignore[attr-defined]
        return math.ceil(await super().safe_target() / size) * size


def _job_of(worker: Any) -> str:
    return str(worker.name).rpartition("-")[0]


@contextmanager
def replacing_lost_workers(cluster: Any, jobs: BatchJobs | None) -> Iterator[None]:
    """In this context, a background thread replaces the workers and jobs that have ended."""
    closing = threading.Event()

    def replace_lost() -> None:
        retries = 0
        while not closing.wait(_REPLACE_SECONDS):
            with suppress(Exception):  # if no worker joins, the waiting computation raises
                if cluster.scheduler_info["workers"]:
                    retries = 0
                if jobs and retries < _MAX_RETRIES:
                    retries += cluster.sync(_forget_ended, cluster, jobs)
                cluster.sync(_start_missing, cluster)

    thread = threading.Thread(target=replace_lost, daemon=True)
    if hasattr(cluster, "worker_spec"):
        thread.start()
    try:
        yield
    finally:
        closing.set()
        if jobs:
            jobs.closing = True
        if thread.is_alive():
            thread.join()


async def _forget_ended(cluster: Any, jobs: BatchJobs) -> bool:
    """Drops the jobs that ended or were refused, and tells whether any had ended.

    Dask cannot know of a job that ended before its worker joined, but the queue does.
    """
    ended = await jobs.ended()
    for name, job in list(cluster.workers.items()):
        if job in ended or job.job_id is None:
            cluster.workers.pop(name, None)
            await job.close()
    return bool(ended)


async def _start_missing(cluster: Any) -> None:
    await cluster  # starts the missing workers, and raises errors that `scale` would only log
