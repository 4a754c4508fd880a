"""Chooses where the work runs."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike, fspath
from typing import Any

import dask
from dask.system import CPU_COUNT

from dask_al.core.errors import ClusterError, InputError
from dask_al.core.progress import notes
from dask_al.core.settings import whole_number
from dask_al.engine.profiles import MOST_WORKERS, Profile
from dask_al.engine.queues import replacing_lost_workers, request_first_worker
from dask_al.engine.workers import WAIT_KEY, no_workers, require_fit, wait_seconds
from dask_al.store.folder import local_path

_CONNECT_SECONDS = 15
_MOST_LOCAL_WORKERS = 1024
_TRIM_THRESHOLD = "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_"


@contextmanager
def use_cluster(
    cluster: str | PathLike[str] | None = None, workers: int | None = None
) -> Iterator[None]:
    """In this context, compute on "threads", on "local" processes, at an address or by a profile.

    With neither argument, Dask's configured scheduler is used, and threads if there is none.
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
    """The quickest `cluster` for work that is mostly Python, which threads cannot share."""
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
        client = Client(profile.address, timeout=_CONNECT_SECONDS, security=security)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {profile.address}: {error.__cause__ or error}. One "
            "with TLS needs tls:// and the certificates, as in cluster/scheduler.toml."
        ) from error
    return stack.enter_context(client)


def _start(stack: ExitStack, profile: Profile, workers: int | None) -> Any:
    from distributed import Client, LocalCluster

    kind: Any = LocalCluster if profile.kind == "local" else profile.cluster_class()
    count = workers or profile.workers or (CPU_COUNT if kind is LocalCluster else 1)
    options = (_local_options(count) if kind is LocalCluster else {}) | profile.options
    # Dask's default makes glibc hand back every temporary array, which nearly doubles an ask.
    stack.enter_context(dask.config.set({_TRIM_THRESHOLD: None}))
    try:
        cluster = stack.enter_context(kind(**options))
        request_first_worker(cluster)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = str(error.__cause__ or error).rpartition("stderr:")[2].strip()
        raise ClusterError(f"Cannot start the cluster {profile.kind}: {cause}") from error
    client = stack.enter_context(Client(cluster))
    notes.info(f"Dashboard, if bokeh is installed: {cluster.dashboard_link}")
    if profile.adaptive:
        cluster.adapt(minimum=1, maximum=count)
    else:
        cluster.scale(count)
    stack.enter_context(replacing_lost_workers(cluster))
    try:
        client.wait_for_workers(1, timeout=wait_seconds())
    except TimeoutError:
        raise no_workers() from None
    return client


def _local_options(workers: int) -> dict[str, Any]:
    # Without the last two addresses, HTTP ports would listen on every interface.
    return {
        "n_workers": workers,
        "threads_per_worker": 1,
        "silence_logs": logging.CRITICAL,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
