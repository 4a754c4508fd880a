"""Finds workers that are frozen: still connected, but silent and not computing."""

import time
from typing import Any

_SAMPLING_SECONDS, _NANNY_SECONDS = 1, 10


def frozen_worker(client: Any, silence: float, timeout: float) -> str | None:
    """One without a heartbeat for `silence` seconds. `timeout` is for the scheduler's reply."""

    def silent() -> set[str]:
        return set(client.run_on_scheduler(_silent, silence, callback_timeout=timeout))

    # A task that holds the GIL stops heartbeats too. The worker's nanny can tell the two apart.
    for address in sorted(silent()):
        if not _nanny_sees_work(client, address):
            time.sleep(_SAMPLING_SECONDS)  # the scheduler itself may just have woken from Ctrl-Z
            return address if address in silent() else None
    return None


def _nanny_sees_work(client: Any, address: str) -> bool:
    try:
        options = {"workers": [address], "nanny": True, "callback_timeout": _NANNY_SECONDS}
        return any(client.run(_computes, **options).values())
    except Exception:  # the nanny is frozen too, or gone
        return False


def _silent(seconds: float, dask_scheduler: Any) -> list[str]:
    since = time.time() - seconds
    return [address for address, seen in dask_scheduler.workers.items() if seen.last_seen < since]


def _computes(dask_worker: Any) -> bool:
    import psutil

    return bool(psutil.Process(dask_worker.pid).cpu_percent(_SAMPLING_SECONDS))
