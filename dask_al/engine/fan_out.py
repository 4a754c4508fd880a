"""Many independent calls that share one large value, with each result given as it arrives."""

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

from dask_al.engine import scheduling
from dask_al.engine.workers import Arrivals, explaining_losses, require_fit, watched

Item = TypeVar("Item")

_WAITING_PER_CORE = 16  # calls that the scheduler knows of at a time
_COUNTING_SECONDS = 2  # between counts of the cores, each of which takes a round trip


class WorkerDied(Exception):
    """Each worker that had this call died. The cause may be another call beside it."""


class FanOut:
    """Runs on the client, or with none on as many threads as Dask would use."""

    def __init__(self, shared: Any, client: Any, stop: Event | None = None) -> None:
        self._client, self._shared, self._stop = client, shared, stop or Event()
        self._held: Any = None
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
        """Each item with `function(shared, item)`, or with the exception that ended it.

        Calls start in the order of the items, and if `alone`, one at a time. Once `stop` is set,
        the rest are dropped.
        """
        arrivals, started, window, counted = Arrivals(self._client), 0, 0, -math.inf
        while (started < len(items) or self._running) and not self._stop.is_set():
            if time.monotonic() - counted > _COUNTING_SECONDS:
                window = 1 if alone else _WAITING_PER_CORE * self.cores
                counted = time.monotonic()
            for item in items[started : started + max(window - len(self._running), 0)]:
                future = self._submit(function, item, priority=-started)
                self._running[future], started = item, started + 1
                arrivals.add(future)
            if (future := arrivals.next()) is not None:
                outcome = self._outcome(future)
                yield self._running.pop(future), outcome

    def _submit(self, function: Callable[[Any, Item], Any], item: Item, priority: int) -> Any:
        if not self._client:
            return self._threads.submit(function, self._shared, item)
        with explaining_losses(), scheduling.large_graphs_allowed():
            if self._held is None or self._held.status == "error":
                # A task, not scattered data, so that Dask makes it again if a worker dies.
                self._held = self._client.submit(partial(_same, self._shared), key=_key("data"))
            # Inside a partial, Dask does not search the item for futures.
            call, key = partial(_apply, function, item), _key(function.__name__)
            return self._client.submit(call, self._held, key=key, priority=priority)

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
            except KilledWorker:  # it was lost after it ended, and died when computed again
                return WorkerDied("its worker died")


def _key(name: str) -> str:
    return f"{name}-{uuid.uuid4().hex}"


def _same(value: Any) -> Any:
    return value


def _apply(function: Callable[[Any, Item], Any], item: Item, shared: Any) -> Any:
    return function(shared, item)
