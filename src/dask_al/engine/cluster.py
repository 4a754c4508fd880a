"""Chooses where the work runs."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
from dask.system import CPU_COUNT

from dask_al.core.errors import InputError
from dask_al.core.settings import whole_number

_CONNECT_SECONDS = 15
_MOST_WORKERS = 1024
_TRIM_THRESHOLD = "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_"


@contextmanager
def use_cluster(cluster: str | None = None, workers: int | None = None) -> Iterator[None]:
    """Within this context, compute on "threads", on "local" worker processes, or at an address.

    With neither argument, Dask's configured scheduler is used, and threads if there is none.
    """
    if workers is not None:
        workers = whole_number("The number of workers", workers, 1, _MOST_WORKERS)
    if cluster is None:
        cluster = "threads" if workers else dask.config.get("scheduler-address", None)
    with ExitStack() as stack:
        if cluster == "threads":
            stack.enter_context(dask.config.set(scheduler="threads", num_workers=workers))
        elif cluster == "local":
            _start_local(stack, workers or CPU_COUNT)
        elif cluster is not None:
            _connect(stack, cluster, workers)
        yield


def processes_unless_configured(workers: int | None) -> str | None:
    """The quickest `cluster` for work that is mostly Python, which threads cannot share."""
    configured = dask.config.get("scheduler", None) or dask.config.get("scheduler-address", None)
    if configured and workers is None:
        return None
    return "threads" if (workers or CPU_COUNT) == 1 else "local"


def _start_local(stack: ExitStack, workers: int) -> None:
    from distributed import Client, LocalCluster

    # Dask's default makes glibc hand back every temporary array, which nearly doubles an ask.
    stack.enter_context(dask.config.set({_TRIM_THRESHOLD: None}))
    # Without the last two addresses, HTTP ports would listen on every interface.
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        silence_logs=logging.CRITICAL,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )
    stack.enter_context(Client(stack.enter_context(cluster)))


def _connect(stack: ExitStack, address: str, workers: int | None) -> None:
    if not address.rpartition(":")[2].isdecimal() or ":" not in address:
        raise InputError(
            f"Unknown cluster {address!r}. Give 'threads', 'local' or a scheduler's address, such "
            "as tcp://127.0.0.1:8786."
        )
    if workers is not None:
        raise InputError("A running cluster has its own workers. Leave out --workers.")
    from distributed import Client

    try:
        stack.enter_context(Client(address, timeout=_CONNECT_SECONDS))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
