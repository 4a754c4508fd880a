"""Chooses where the work runs."""

import logging
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike, fspath
from typing import Any

import dask
from dask.system import CPU_COUNT

from dask_al.clusters.profiles import MOST_WORKERS, Profile
from dask_al.clusters.workers import WAIT_KEY, no_workers, require_fit, wait_seconds
from dask_al.core.errors import ClusterError, InputError
from dask_al.core.progress import notes
from dask_al.core.settings import whole_number
from dask_al.storage.folder import local_path

_CONNECT_SECONDS = 15
_MOST_LOCAL_WORKERS = 1024
_TRIM_THRESHOLD = "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_"


@contextmanager
def use_cluster(
    cluster: str | PathLike[str] | None = None, workers: int | None = None
) -> Iterator[None]:
    """Choose where the calls inside a ``with`` block compute.

    With neither argument, Dask's configured scheduler is used, or threads if there is none. A
    cluster that this function starts is closed when the block ends.

    Parameters
    ----------
    cluster : str or path, optional
        ``"threads"``, ``"local"`` for worker processes on this machine, the address of a running
        scheduler, or a profile that ends in ``.toml``. A script that starts processes must do so
        under ``if __name__ == "__main__":``.
    workers : int, optional
        The number of threads or workers to start. Without `cluster`, it means threads.

    Returns
    -------
    context manager
        Use it in a ``with`` statement.

    Raises
    ------
    ClusterError
        If the cluster cannot be started or reached, or runs another version of dask-al.

    Examples
    --------
    >>> X = np.linspace(0, 1, 20).reshape(-1, 1)
    >>> with dask_al.use_cluster("threads", workers=2):
    ...     rows = dask_al.select(X, n=3)
    >>> len(rows)
    3
    """
    if cluster is None:
        cluster = "threads" if workers is not None else dask.config.get("scheduler-address", None)
    name = None if cluster is None else fspath(cluster)
    if workers is not None:
        most = _MOST_LOCAL_WORKERS if name in ("threads", "local") else MOST_WORKERS
        workers = whole_number("The number of workers", workers, 1, most)
    with ExitStack() as stack:
        if name == "threads":
            stack.enter_context(dask.config.set(scheduler="threads", num_workers=workers))
        elif name is not None:
            profile = profile_for(name)
            if profile.wait:
                stack.enter_context(dask.config.set({WAIT_KEY: profile.wait}))
            if profile.address and workers is not None:
                raise InputError("A running cluster has its own workers. Leave out --workers.")
            client = (
                _connect(stack, profile) if profile.address else _start(stack, profile, workers)
            )
            require_fit(client)
        yield


def profile_for(name: str) -> Profile:
    if name.lower().endswith(".toml"):
        return Profile.read(local_path(name))
    if name == "local":
        return Profile(kind="local")
    if ":" not in name or not name.rpartition(":")[2].isdecimal():
        raise InputError(
            f"Unknown cluster {name!r}. Give 'threads', 'local', a profile that ends in .toml, or "
            "a scheduler's address, such as tcp://127.0.0.1:8786."
        )
    return Profile(address=name)


def processes_unless_configured(workers: int | None) -> str | None:
    """The default `cluster` for pure Python work, which the GIL keeps threads from sharing."""
    configured = dask.config.get("scheduler", None) or dask.config.get("scheduler-address", None)
    if configured and workers is None:
        return None
    return "threads" if (workers or CPU_COUNT) == 1 else "local"


def _connect(stack: ExitStack, profile: Profile) -> Any:
    from distributed import Client, Security

    security = None
    if files := profile.tls:
        own = {"tls_client_cert": files["cert"], "tls_client_key": files["key"]}
        security = Security(require_encryption=True, tls_ca_file=files["ca"], **own)
    try:
        # As the default, a client that fails to connect would stay in use until it is collected.
        client = Client(
            profile.address, timeout=_CONNECT_SECONDS, security=security, set_as_default=False
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {profile.address}: {error.__cause__ or error}. A "
            "scheduler with TLS needs tls:// and the certificates, as in cluster/scheduler.toml."
        ) from error
    stack.enter_context(client)
    stack.enter_context(client.as_current())
    stack.enter_context(dask.config.set(scheduler=client))
    return client


def _start(stack: ExitStack, profile: Profile, workers: int | None) -> Any:
    from distributed import LocalCluster

    kind: Any = LocalCluster if profile.kind == "local" else profile.cluster_class()
    count = workers or profile.workers or (CPU_COUNT if kind is LocalCluster else 1)
    options = (_local_options(count) if kind is LocalCluster else {}) | profile.options
    takes_security = kind is LocalCluster or hasattr(kind, "job_cls")
    if takes_security and options.keys().isdisjoint(["security", "protocol"]):
        # Temporary certificates. Without TLS, whoever can reach the port can run code as us.
        options |= {"security": True, "protocol": "tls"}
    # Dask's default makes glibc return freed memory at once, which nearly doubles an ask's time.
    stack.enter_context(dask.config.set({_TRIM_THRESHOLD: None}))
    started = ExitStack()
    stack.callback(_uninterrupted, started.close)
    client = _uninterrupted(lambda: _launch(started, profile, kind, options, count))
    stack.enter_context(client)  # makes it this thread's current client
    notes.info(f"Dashboard, if bokeh is installed: {client.cluster.dashboard_link}")
    deadline = time.monotonic() + wait_seconds()
    while not require_fit(client):
        if time.monotonic() > deadline:
            raise no_workers()
        time.sleep(0.1)
    return client


def _launch(
    stack: ExitStack, profile: Profile, kind: Any, options: dict[str, Any], count: int
) -> Any:
    from distributed import Client

    from dask_al.clusters.batch_jobs import BatchJobs, stderr_of
    from dask_al.clusters.queues import replacing_lost_workers, request_workers

    jobs = BatchJobs(kind.job_cls) if getattr(kind, "job_cls", None) else None
    if jobs:
        options = {"job_cls": jobs.job_class} | options
        stack.callback(jobs.clear)
    # On a busy machine, closing raises this if a killed worker is slow to vanish.
    stack.enter_context(suppress(TimeoutError))
    try:
        cluster = stack.enter_context(kind(**options))
        request_workers(cluster, jobs, count, profile.adaptive)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = stderr_of(error.__cause__ or error)
        raise ClusterError(f"Cannot start the cluster {profile.kind}: {cause}") from error
    client = Client(cluster)
    stack.callback(client.close)
    stack.enter_context(replacing_lost_workers(cluster, jobs))
    return client


def _uninterrupted(call: Callable[[], Any]) -> Any:
    """Lets `call` finish before Ctrl-C takes effect, since Dask cannot close half a cluster.

    The threads and processes that it starts inherit a blocked SIGINT. A terminal sends Ctrl-C to
    the workers too, and each would print a traceback.
    """
    from multiprocessing import resource_tracker

    def blocked() -> Any:
        resource_tracker.ensure_running()  # started later, it would unblock the signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        return call()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(blocked).result()


def _local_options(workers: int) -> dict[str, Any]:
    # Without the last two addresses, HTTP ports would listen on every interface.
    return {
        "n_workers": workers,
        "threads_per_worker": 1,
        "silence_logs": logging.CRITICAL + 1,  # even a client that leaves in mid-task is critical
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
