"""Checks that a cluster can do the work, and raises instead of hanging when it no longer can."""

import pkgutil
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakKeyDictionary

import dask

from dask_al.clusters.frozen import frozen_worker
from dask_al.core.errors import ClusterError
from dask_al.core.hashing import digest
from dask_al.core.version import __version__
from dask_al.storage.folder import Folder

WAIT_KEY = "dask-al.wait"
_DEFAULT_WAIT_SECONDS = 60
_REPLY_SECONDS = 60
_POLL_SECONDS = 2
_MIN_SILENCE_SECONDS = 10  # heartbeats can be five seconds apart
# For each client, the (worker, folder) pairs that have passed. An empty folder stands for the check
# of the code, and an empty worker for the scheduler.
_CHECKED: WeakKeyDictionary[Any, set[tuple[str, str]]] = WeakKeyDictionary()
_USED: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def using(client: Any) -> Iterator[None]:
    """Makes a client the active one in this thread alone, unlike Dask's configuration."""
    token = _USED.set(client)
    try:
        yield
    finally:
        _USED.reset(token)


def active_client() -> Any:
    """The `distributed` client that Dask would compute on, if any."""
    if client := _USED.get():
        return client
    if "distributed" not in sys.modules:
        return None
    from dask.base import get_scheduler
    from distributed import Client

    owner = getattr(get_scheduler(), "__self__", None)
    return owner if isinstance(owner, Client) else None


def wait_seconds() -> float:
    """How long to wait for a cluster that has no worker, or for a frozen worker."""
    return float(dask.config.get(WAIT_KEY, _DEFAULT_WAIT_SECONDS))


@contextmanager
def explaining_losses(*others: type[Exception]) -> Iterator[None]:
    """Turns Dask's exceptions for a lost cluster, and `others`, into a `ClusterError`."""
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm.core import CommClosedError

    losses: tuple[type[BaseException], ...] = (
        CancelledError,
        ClosedClientError,
        CommClosedError,
        *others,
    )
    try:
        yield
    except KilledWorker:
        raise ClusterError(
            "A task killed every worker that it ran on. They may lack memory; see their logs."
        ) from None
    except losses as error:
        raise ClusterError(
            f"Lost the Dask cluster ({type(error).__name__}). Nothing stored is harmed. Start the "
            "cluster again, and repeat the command."
        ) from error


def require_fit(client: Any, folder: Folder | None = None) -> int:
    """Checks that the cluster runs this same code and can read `folder`, once for each worker.

    Returns the number of workers.
    """
    checked = _CHECKED.setdefault(client, set())
    place = str(folder or "")
    with explaining_losses(ConnectionError, TimeoutError):
        if client.status != "running":
            raise ConnectionError
        if not checked:
            _require_matching_scheduler(client)
            checked.add(("", ""))
        with explaining_losses(OSError):
            addresses = list(client.nthreads(callback_timeout=_REPLY_SECONDS))
        if new := [address for address in addresses if (address, "") not in checked]:
            # Unpickling a function of ours would kill a worker without dask-al, so use Python's.
            _require_all(client, new, __version__, pkgutil.resolve_name, "dask_al:__version__")
            _require_all(client, new, source_digest(), source_digest)
            checked.update((address, "") for address in new)
        if folder and (new := [a for a in addresses if (a, place) not in checked]):
            _require_all(
                client, new, folder.read("zarr.json"), folder.read, "zarr.json", place=place
            )
            checked.update((address, place) for address in new)
    return len(addresses)


def require_on_workers(client: Any, checks: list[Callable[[], object]]) -> None:
    """Raises a `ClusterError` if a check raises on some worker."""
    require_fit(client)
    with explaining_losses(OSError):
        replies = watched(client, client.run, _first_failure, checks, on_error="ignore")
    for address, failure in replies.items():
        if failure:
            raise ClusterError(f"The worker {address} cannot reach the files: {failure}")


def _first_failure(checks: list[Callable[[], object]]) -> str | None:
    try:
        for check in checks:
            check()
    except (OSError, ValueError) as error:
        return str(error)
    return None


def worker_memory(client: Any) -> int:
    """The sum of the workers' memory limits, in bytes."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return sum(worker["memory_limit"] or 0 for worker in workers)


def watched(client: Any, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Calls a method of the client or a future, and raises if the cluster freezes meanwhile."""
    import asyncio

    async def call() -> Any:
        return await method(*arguments, **options)  # on the client's loop, it is a coroutine

    if client.status == "closed":
        raise CancelledError
    reply = asyncio.run_coroutine_threadsafe(call(), client.loop.asyncio_loop)
    try:
        while not wait([reply], _POLL_SECONDS).done and not reply.cancelled():
            _require_none_frozen(client)
        return reply.result()
    finally:
        reply.cancel()


def _require_none_frozen(client: Any) -> None:
    silence = max(wait_seconds(), _MIN_SILENCE_SECONDS)
    with explaining_losses(OSError, AttributeError):  # a closed client has no scheduler
        address = frozen_worker(client, silence, _REPLY_SECONDS)
    if address:
        raise ClusterError(
            f"The worker {address} has not answered for {silence:g} seconds. Nothing stored is "
            "harmed. Stop that worker, or raise the key 'wait' in a cluster profile, and repeat "
            "the command."
        )


class CompletionQueue:
    """Futures in the order in which they complete, like `distributed.as_completed`.

    While it waits, it raises if the cluster is lost, stays empty or has a frozen worker.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self._done = SimpleQueue[Any]()
        self._last_check = self._last_seen = time.monotonic()

    def add(self, future: Any) -> None:
        future.add_done_callback(self._done.put)

    def next(self) -> Any:
        """The next completed future, or None if none completes within two seconds."""
        if self._client and time.monotonic() - self._last_check > _POLL_SECONDS:
            self._check_workers()
        try:
            return self._done.get(timeout=_POLL_SECONDS)
        except Empty:
            return None

    def all_next(self) -> list[Any]:
        """`next`, and all other futures that have completed by then."""
        if (first := self.next()) is None:
            return []
        return [first, *(self._done.get() for _ in range(self._done.qsize()))]

    def _check_workers(self) -> None:
        self._last_check = time.monotonic()
        if require_fit(self._client):
            self._last_seen = self._last_check
            _require_none_frozen(self._client)
        elif self._last_check - self._last_seen > wait_seconds():
            raise no_workers()


def no_workers() -> ClusterError:
    return ClusterError(
        f"The cluster has had no worker for {wait_seconds():g} seconds. Look at its queue and its "
        "logs, or raise the key 'wait' in a cluster profile."
    )


@cache
def source_digest() -> str:
    """The version and a hash of the source, since two checkouts can differ under one version."""
    files = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return f"{__version__}, source {digest(*(file.read_bytes() for file in files)):016x}"


def _require_all(
    client: Any, workers: list[str], wanted: Any, *call: Any, place: str | None = None
) -> None:
    """Raises unless `call`, a function and its arguments, returns `wanted` on every worker."""
    replies = watched(client, client.run, *call, workers=workers, on_error="return")
    for address, reply in replies.items():
        # These are what Dask raises for a worker that has just died.
        if reply == wanted or type(reply).__name__ in ("CommClosedError", "OSError"):
            continue
        if place:
            cause = f" ({reply})" if isinstance(reply, Exception) else ""
            raise ClusterError(
                f"The worker {address} cannot reach the pool at {place}{cause}. Every worker "
                "must be able to read it at that path."
            )
        raise _mismatch(f"worker {address}", reply, wanted)


def _require_matching_scheduler(client: Any) -> None:
    """Raises unless the scheduler has this process's versions of distributed and dask-al.

    The scheduler unpickles the tasks too, and another release may silently drop them.
    """
    for package in ("distributed", "dask_al"):
        name = f"{package}:__version__"
        try:
            found = client.run_on_scheduler(
                pkgutil.resolve_name, name, callback_timeout=_REPLY_SECONDS
            )
        except ImportError as error:
            found = error
        if found != pkgutil.resolve_name(name):
            raise _mismatch("scheduler", found, pkgutil.resolve_name(name), package)


def _mismatch(who: str, found: Any, wanted: Any, package: str = "dask_al") -> ClusterError:
    name = package.replace("_", "-")
    has = (
        f"cannot import {name} ({found})" if isinstance(found, Exception) else f"has {name} {found}"
    )
    return ClusterError(
        f"The {who} {has}, but this program has {wanted}. Install the same version there, and "
        "restart it."
    )
