"""Maps a function over items that share one large value, and yields results as they complete."""

import math
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Event
from typing import Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from dask_al.clusters.workers import CompletionQueue, explaining_losses, require_fit, watched
from dask_al.engine import scheduling

Item = TypeVar("Item")

_PENDING_PER_CORE = 16  # calls that are submitted and not yet finished
# An adaptive cluster grows only if its scheduler sees over five seconds of work for each worker.
_FEWEST_PENDING = 256
_RECOUNT_SECONDS = 2  # between counts of the cores, each of which takes a round trip


class WorkerDied(Exception):
    """Every worker that tried this call died. Another call on those workers may be the cause."""


class FanOut:
    """An executor whose calls all get the value `shared`.

    It runs on `client`, or without a client on as many threads as Dask would use.
    """

    def __init__(self, shared: Any, client: Any, stop: Event | None = None) -> None:
        self._client = client
        self._shared = shared
        self._stop = stop or Event()
        self._shared_future: Any = None
        self._running: dict[Any, Any] = {}
        if client:
            require_fit(client)
        self._threads = ThreadPoolExecutor(self.cores)
        # Each thread is a worker. More threads in BLAS would also change its rounding.
        self._blas = threadpool_limits(None if client else 1, "blas")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._blas.restore_original_limits()
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._client and self._running and self._client.status == "running":
            with suppress(OSError):
                self._client.cancel(list(self._running))

    @property
    def cores(self) -> int:
        return scheduling.cores(self._client)

    def each(
        self, function: Callable[[Any, Item], Any], items: list[Item], alone: bool = False
    ) -> Iterator[tuple[Item, Any]]:
        """Yields each item with `function(shared, item)`, or with the exception that it raised.

        Calls start in the order of the items, and one at a time if `alone`. Once `stop` is set, the
        remaining calls are dropped.
        """
        completed = CompletionQueue(self._client)
        started = window = 0
        counted = -math.inf
        while (started < len(items) or self._running) and not self._stop.is_set():
            if time.monotonic() - counted > _RECOUNT_SECONDS:
                window = 1 if alone else max(_PENDING_PER_CORE * self.cores, _FEWEST_PENDING)
                counted = time.monotonic()
            for item in items[started : started + max(window - len(self._running), 0)]:
                future = self._submit(function, item, priority=-started)
                self._running[future] = item
                started += 1
                completed.add(future)
            if (future := completed.next()) is not None:
                outcome = self._outcome(future)
                yield self._running.pop(future), outcome

    def _submit(self, function: Callable[[Any, Item], Any], item: Item, priority: int) -> Any:
        if not self._client:
            return self._threads.submit(function, self._shared, item)
        with explaining_losses(), scheduling.large_graphs_allowed():
            if self._shared_future is None or self._shared_future.status == "error":
                # A task, not scattered data, so that Dask makes it again if a worker dies.
                self._shared_future = self._client.submit(
                    partial(_identity, self._shared), key=_key("data")
                )
            # Inside a partial, Dask does not search the item for futures.
            call = partial(_apply, function, item)
            key = _key(function.__name__)
            return self._client.submit(call, self._shared_future, key=key, priority=priority)

    def _outcome(self, future: Any) -> Any:
        if not self._client:
            return future.exception() or future.result()
        from distributed import KilledWorker

        with explaining_losses():
            if future.status == "error":
                error = future.exception()
                return WorkerDied("its worker died") if isinstance(error, KilledWorker) else error
            try:
                return watched(self._client, future.result)
            except KilledWorker:  # the result was lost, and computing it again killed workers
                return WorkerDied("its worker died")


def _key(name: str) -> str:
    return f"{name}-{uuid.uuid4().hex}"


def _identity(value: Any) -> Any:
    return value


def _apply(function: Callable[[Any, Item], Any], item: Item, shared: Any) -> Any:
    return function(shared, item)
