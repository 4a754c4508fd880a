"""Many independent calls that share one large value, with each result given as it arrives."""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from dask_al.engine import scheduling

Item = TypeVar("Item")

_WAITING_PER_CORE = 16  # calls that the scheduler knows of at a time


class FanOut:
    """Runs on the active client, or else on as many threads as Dask would use."""

    def __init__(self, shared: Any) -> None:
        self._client, self._shared = scheduling.active_client(), shared
        self._threads = ThreadPoolExecutor(scheduling.cores())
        self._running: dict[Any, Any] = {}
        # Each thread is a worker. More threads in BLAS would also change its rounding.
        self._blas = threadpool_limits(None if self._client else 1, "blas")
        if self._client:
            # A task, not scattered data, so that Dask makes it again if a worker dies.
            with scheduling.large_graphs_allowed():
                self._shared = self._client.submit(partial(_same, shared), key=_key("data"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._blas.restore_original_limits()
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._client and self._running:
            self._client.cancel(list(self._running))

    def each(
        self, function: Callable[[Any, Item], Any], items: list[Item]
    ) -> Iterator[tuple[Item, Any]]:
        """Each item with `function(shared, item)`, or with the exception that ended it.

        Calls start in the order of the items.
        """
        finished: SimpleQueue[Any] = SimpleQueue()
        started = 0
        while started < len(items) or self._running:
            room = _WAITING_PER_CORE * scheduling.cores() - len(self._running)
            for item in items[started : started + max(room, 0)]:
                future = self._submit(function, item, priority=-started)
                self._running[future], started = item, started + 1
                future.add_done_callback(finished.put)
            future = finished.get()
            yield self._running.pop(future), future.exception() or future.result()

    def _submit(self, function: Callable[[Any, Item], Any], item: Item, priority: int) -> Any:
        if not self._client:
            return self._threads.submit(function, self._shared, item)
        # Inside a partial, Dask does not search the item for futures.
        call, key = partial(_apply, function, item), _key(function.__name__)
        return self._client.submit(call, self._shared, key=key, priority=priority)


def _key(name: str) -> str:
    return f"{name}-{uuid.uuid4().hex}"


def _same(value: Any) -> Any:
    return value


def _apply(function: Callable[[Any, Item], Any], item: Item, shared: Any) -> Any:
    return function(shared, item)
