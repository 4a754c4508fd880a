"""Tracks a dask-jobqueue cluster's batch jobs, so that none is submitted twice or left queued.

By itself, dask-jobqueue fails when the queue refuses a job, and forgets a job that it could not
cancel.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from subprocess import SubprocessError
from typing import Any

from distributed.core import Status

from dask_al.clusters import slurm
from dask_al.core.progress import notes

_CLEANUP_SECONDS = 30


class BatchJobs:
    """The jobs that one cluster has submitted. The cluster must use `job_class` for them."""

    def __init__(self, base: Any) -> None:
        self.job_class = type(base.__name__, (_Job, base), {"owner": self})
        self.on_slurm = base.submit_command == "sbatch"
        self.closing = False
        self.accepted: list[Any] = []
        self.refusal: Exception | None = None  # the latest error from submitting
        self._failed_scripts: set[str] = set()  # an sbatch that timed out may still queue its job
        self._lock = asyncio.Lock()
        # After sbatch or scancel fails, it is not tried again until `ended` has read the queue.
        self._submitting = self._cancelling = True

    async def submit(self, job: Any, start: Callable[[], Awaitable[None]]) -> None:
        async with self._lock:
            if self.closing or not self._submitting:
                return
            try:
                await start()
                self.accepted.append(job)
            except (OSError, RuntimeError, ValueError) as error:
                if self.accepted and not self.refusal:
                    notes.warning(
                        "The queue refused a job, so the work goes on with fewer workers until it "
                        f"takes more: {stderr_of(error)}"
                    )
                self.refusal = error
                self._submitting = False
                if not isinstance(error, OSError):  # an OSError means that sbatch never ran
                    self._failed_scripts.add(job.script)

    async def cancel(self, job: slurm.JobId) -> None:
        async with self._lock:
            try:
                if self._cancelling:
                    await slurm.cancel(job)
            except (OSError, SubprocessError):
                self._submitting = self._cancelling = False

    async def ended(self) -> list[Any]:
        """The jobs that left the queue without being cancelled.

        Also cancels the queued jobs that the cluster no longer wants.
        """
        async with self._lock:
            ended = []
            if self.on_slurm:
                queued = await self._queued()
                wanted = {job.slurm_id: job for job in self.accepted if job.status != Status.closed}
                for unwanted in queued - set(wanted):
                    await slurm.cancel(unwanted)
                ended = [job for number, job in wanted.items() if number not in queued]
            self._submitting = self._cancelling = True
        return ended

    def clear(self) -> None:
        """Cancels the jobs still queued after the cluster has closed, or warns that it cannot."""
        deadline = time.monotonic() + _CLEANUP_SECONDS
        while self.on_slurm and (self.accepted or self._failed_scripts):
            try:
                asyncio.run(self._cancel_all())
                return
            except (OSError, SubprocessError) as error:
                if isinstance(error, OSError) or time.monotonic() > deadline:
                    notes.warning(
                        "SLURM does not answer, so workers' jobs may still be queued. Look with "
                        "`squeue --me`, and end them with `scancel`."
                    )
                    return
                time.sleep(2)

    async def _cancel_all(self) -> None:
        for job in await self._queued():
            await slurm.cancel(job)

    async def _queued(self) -> set[slurm.JobId]:
        known = {job.slurm_id for job in self.accepted}
        found: dict[slurm.JobId, str] = {}
        for cluster in {job.cluster for job in known} or {None}:
            found |= await slurm.queued(cluster)
        return {
            job for job, script in found.items() if job in known or script in self._failed_scripts
        }


def stderr_of(error: BaseException) -> str:
    """The command's standard error in an exception of dask-jobqueue, or else the whole message."""
    return " ".join(str(error).rpartition("stderr:")[2].split())


class _Job:
    """A mixin for dask-jobqueue's job classes. A job that was refused has no `job_id`."""

    owner: BatchJobs
    script = ""
    slurm_id: slurm.JobId | None = None

    async def start(self) -> None:
        await self.owner.submit(self, super().start)  # type: ignore[misc]
        self.status = Status.running

    async def close(self) -> None:
        self.status = Status.closed
        if self.slurm_id:
            await self.owner.cancel(self.slurm_id)
        else:
            await super().close()  # type: ignore[misc]

    async def _submit_job(self, script: str) -> Any:
        self.script = script
        return await super()._submit_job(script)  # type: ignore[misc]

    def _job_id_from_submit_output(self, reply: str) -> str:
        number: str = super()._job_id_from_submit_output(reply)  # type: ignore[misc]
        if not self.owner.on_slurm:
            return number
        self.slurm_id = slurm.submitted(reply) or slurm.JobId(number)
        return self.slurm_id.number

    @classmethod
    async def _call(cls, command: list[str], **options: Any) -> Any:
        options.setdefault("env", slurm.environment())
        return await super()._call(command, **options)  # type: ignore[misc]
