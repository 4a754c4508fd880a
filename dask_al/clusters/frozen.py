"""Finds frozen workers, which are still connected but send no heartbeats and use no CPU."""

import time
from typing import Any

_SAMPLING_SECONDS = 1
_NANNY_SECONDS = 10


def frozen_worker(client: Any, silence: float, timeout: float) -> str | None:
    """The address of a worker that has been frozen for `silence` seconds, if there is one.

    `timeout` limits the wait for the scheduler's reply.
    """

    def silent() -> set[str]:
        return set(client.run_on_scheduler(_silent, silence, callback_timeout=timeout))

    # A task that holds the GIL stops heartbeats too. The worker's nanny can tell the two apart.
    for address in sorted(silent()):
        if not _uses_cpu(client, address):
            time.sleep(_SAMPLING_SECONDS)  # the scheduler itself may just have woken from Ctrl-Z
            return address if address in silent() else None
    return None


def _uses_cpu(client: Any, address: str) -> bool:
    try:
        options = {"workers": [address], "nanny": True, "callback_timeout": _NANNY_SECONDS}
        return any(client.run(_worker_process_uses_cpu, **options).values())
    except Exception:  # the nanny is frozen too, or gone
        return False


def _silent(seconds: float, dask_scheduler: Any) -> list[str]:
    since = time.time() - seconds
    return [address for address, seen in dask_scheduler.workers.items() if seen.last_seen < since]


def _worker_process_uses_cpu(dask_worker: Any) -> bool:
    import psutil

    return bool(psutil.Process(dask_worker.pid).cpu_percent(_SAMPLING_SECONDS))
