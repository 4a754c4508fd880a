"""Runs a job in a thread of the Dask scheduler, so that it goes on after the user's program ends.

The job is not driven from a task, because that task would die with its worker.
"""

import threading
from collections.abc import Callable
from typing import Any

from dask_al.clusters.workers import (
    WAIT_KEY,
    active_client,
    explaining_losses,
    require_fit,
    wait_seconds,
)
from dask_al.core.errors import ClusterError, InputError
from dask_al.storage.folder import Folder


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


def require_reachable(client: Any, folder: Folder, key: str) -> None:
    """Raises unless the scheduler reads the same file `key` in `folder` as this process does."""
    with explaining_losses():
        seen = client.run_on_scheduler(_read, folder, key)
    if seen != folder.read(key):
        raise ClusterError(
            f"The scheduler cannot reach {folder}, so it could not save the results."
        )


def start(client: Any, work: Callable[[Any], object]) -> None:
    """Starts `work(client)` on the scheduler, with a new client, and does not wait for it."""
    with explaining_losses():
        client.run_on_scheduler(_start_on_scheduler, work, wait_seconds())


def _read(folder: Folder, key: str) -> bytes | None:
    try:
        return folder.read(key)
    except OSError:
        return None


def _start_on_scheduler(work: Callable[[Any], object], wait: float, dask_scheduler: Any) -> None:
    import dask
    from distributed import Client, Security

    own = dask_scheduler.security
    files = {"tls_client_cert": own.tls_scheduler_cert, "tls_client_key": own.tls_scheduler_key}
    security = Security(tls_ca_file=own.tls_ca_file, **files) if own.tls_ca_file else None
    dask.config.set({WAIT_KEY: wait})

    def drive() -> None:
        with Client(dask_scheduler.address, security=security, set_as_default=False) as client:
            work(client)

    threading.Thread(target=drive, name="dask-al", daemon=True).start()
