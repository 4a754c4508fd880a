"""Calls SLURM's commands, without the environment variables that would change their meaning."""

import asyncio
import os
import re
import subprocess
from dataclasses import dataclass

_REPLY_SECONDS = 60
# These filter the jobs to list or cancel, make sbatch block, or turn one job into many.
_IGNORED_VARIABLES = re.compile(r"SQUEUE_.*|SCANCEL_.*|SBATCH_WAIT|SBATCH_ARRAY_INX")
# sbatch's usual and --parsable replies. A site may print other lines around them.
_SUBMITTED = re.compile(r"^(?:Submitted batch job )?(\d+)(?:(?: on cluster |;)(\S+))?$", re.M)


@dataclass(frozen=True)
class JobId:
    number: str
    cluster: str | None = None  # job numbers are unique only within one cluster of a site


def environment() -> dict[str, str]:
    return {
        key: value for key, value in os.environ.items() if not _IGNORED_VARIABLES.fullmatch(key)
    }


def submitted(reply: str) -> JobId | None:
    """The job that a reply of sbatch names."""
    match = _SUBMITTED.search(reply)
    return JobId(match[1], match[2]) if match else None


async def queued(cluster: str | None) -> dict[JobId, str]:
    """The script of each of the user's pending or running jobs, in hidden partitions too."""
    where = f"--clusters={cluster}" if cluster else "--federation"
    reply = await _run("squeue", where, "--me", "--all", "--noheader", "--format=%F %o")
    lines = re.findall(r"^(\d+) (.*)$", reply, re.M)
    return {JobId(number, cluster): script for number, script in lines}


async def cancel(job: JobId) -> None:
    await _run("scancel", *([f"--clusters={job.cluster}"] if job.cluster else []), job.number)


async def _run(*command: str) -> str:
    """The command's output. Raises SubprocessError if SLURM's controller does not answer."""
    done = await asyncio.to_thread(
        subprocess.run,
        command,
        env=environment(),
        capture_output=True,
        text=True,
        errors="replace",
        check=True,
        timeout=_REPLY_SECONDS,
    )
    return str(done.stdout)
