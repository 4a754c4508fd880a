"""The executor that runs folds, ingests and jobs with Dask. Only a cluster loads `distributed`."""

import math
import operator
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any, TypeVar

import dask
from dask import threaded
from dask.system import CPU_COUNT

from dask_al.clusters.workers import (
    CompletionQueue,
    active_client,
    explaining_losses,
    require_fit,
    require_on_workers,
    watched,
)
from dask_al.core.errors import ClusterError
from dask_al.core.executor import Executor
from dask_al.core.progress import Note, notes, progress, report_rows_to, require_not_cancelled
from dask_al.engine.graphs import Graph, TaskResult, is_lazy_table, with_notes

if TYPE_CHECKING:
    from dask_al.tables.source import Sources

T = TypeVar("T")

_FEW_TASKS, _MANY_TASKS = 256, 1024  # many balance the load, and few spare the scheduler
_PENDING_PER_CORE = 16  # calls of `each` that are submitted and not yet finished
# An adaptive cluster grows only if its scheduler sees over five seconds of work for each worker.
_FEWEST_PENDING = 256
_RECOUNT_SECONDS = 2  # between counts of the cores, each of which takes a round trip


class WorkerDied(Exception):
    """Every worker that tried this call died. Another call on those workers may be the cause."""


class DaskExecutor(Executor):
    """An executor on the workers of `client`, or without a client on this machine.

    It logs each note of its tasks once, in the thread that waits for them.
    """

    def __init__(self, client: Any) -> None:
        self.client = client
        self._logged: set[Note] = set()
        self._shared: Any = None
        self._shared_future: Any = None

    @property
    def cores(self) -> int:
        if not self.client:
            return int(dask.config.get("num_workers", None) or CPU_COUNT)
        with explaining_losses(OSError, AttributeError):  # a closed client has no scheduler
            return max(sum(watched(self.client, self.client.nthreads).values()), 1)

    @property
    def most_tasks(self) -> int:
        cores = self.cores
        return max(min(8 * cores, _MANY_TASKS), 2 * cores, _FEW_TASKS)

    def spreads(self, tables: Sequence[Any]) -> bool:
        return bool(self.client) or is_lazy_table(tables[0])

    def map(self, title: str, function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        return list(self._run(title, function, list(zip(*arguments, strict=True))))

    def fold(
        self,
        title: str,
        function: Callable[..., T],
        merge: Callable[[T, T], T],
        *arguments: Iterable[Any],
        rows: int | None = None,
    ) -> T:
        (value,) = self._run(title, function, list(zip(*arguments, strict=True)), rows, merge)
        return value

    def stream(
        self, title: str, function: Callable[..., T], *arguments: Iterable[Any], rows: int
    ) -> Iterator[T]:
        """Like `map`, but it holds only two results for each core, unless the tables are lazy."""
        calls = list(zip(*arguments, strict=True))
        # Each window would compute again what the partitions of a lazy table share.
        window = None if any(map(is_lazy_table, calls[0])) else 2 * self.cores
        return self._run(title, function, calls, rows, window=window)

    def each(
        self,
        function: Callable[[Any, T], Any],
        shared: Any,
        items: list[T],
        stop: Event,
        alone: bool = False,
        until: float = math.inf,
    ) -> Iterator[tuple[T, Any]]:
        """Yields each item with `function(shared, item)`, or its exception, as the calls end.

        Calls start in the order of the items, and one at a time if `alone`. Once `stop` is set, or
        `time.monotonic` passes `until`, the remaining calls are dropped. Without a client, they run
        on threads.
        """
        completed, running = CompletionQueue(self.client), dict[Any, T]()
        threads = None if self.client else ThreadPoolExecutor(self.cores)
        started = window = 0
        counted = -math.inf
        try:
            while (started < len(items) or running) and not stop.is_set():
                if time.monotonic() > until:
                    return
                if time.monotonic() - counted > _RECOUNT_SECONDS:
                    window = 1 if alone else max(_PENDING_PER_CORE * self.cores, _FEWEST_PENDING)
                    counted = time.monotonic()
                # The scheduler takes many calls at once far faster than one by one.
                if started < len(items) and len(running) <= 3 * window // 4:
                    new = items[started : started + window - len(running)]
                    # Inside a partial, Dask does not search the item for futures.
                    calls = [partial(_with_shared, function, item) for item in new]
                    if threads:
                        futures = [threads.submit(call, shared) for call in calls]
                    else:
                        futures = self._submit(function.__name__, calls, shared, priority=-started)
                    running.update(zip(futures, new, strict=True))
                    started += len(new)
                    for future in futures:
                        completed.add(future)
                    del futures
                ended = completed.all_next()
                results = self._gathered(ended)
                for future in ended:
                    value = results.pop(future, None)
                    outcome = self._value(value) if value else self._value_or_error(future)
                    yield running.pop(future), outcome
        finally:
            if threads:
                threads.shutdown(wait=False, cancel_futures=True)
            elif running and self.client.status == "running":
                with suppress(OSError):
                    self.client.cancel(list(running))

    def _run(
        self,
        title: str,
        function: Callable[..., T],
        calls: Sequence[Sequence[Any]],
        rows: int | None = None,
        merge: Callable[[T, T], T] | None = None,
        window: int | None = None,
    ) -> Iterator[T]:
        """Yields the values of a graph for each `window` of calls, or of one for all."""
        if not calls:
            return
        if self.client or _has_other_scheduler():
            scheduling = _by_scheduler(self.client, title, len(calls), rows)
        else:
            scheduling = _by_threads(self.cores, title, rows)
        window = window or len(calls)
        with scheduling as compute:
            for start in range(0, len(calls), window):
                graph = Graph(function, calls[start : start + window], merge, bool(self.client))
                yield from map(self._value, compute(graph))

    def _value(self, result: TaskResult) -> Any:
        for note in result.notes:
            if note not in self._logged:
                self._logged.add(note)
                notes.log(*note)
        return result.value

    def _submit(
        self, name: str, calls: Sequence[Callable[[Any], Any]], shared: Any, priority: int
    ) -> Any:
        with explaining_losses(), _large_graphs_allowed():
            sent = self._shared_future
            if sent is None or sent.status == "error" or shared is not self._shared:
                require_fit(self.client)
                # A task, not scattered data, so that Dask makes it again if a worker dies.
                sent = self.client.submit(partial(_identity, shared), key=_key("data"))
                self._shared, self._shared_future = shared, sent
            keys = [_key(name) for _ in calls]
            return self.client.map(
                operator.call, calls, [sent] * len(calls), key=keys, priority=priority
            )

    def _gathered(self, futures: list[Any]) -> dict[Any, TaskResult]:
        """The results of a cluster's futures in one round trip, unless one was lost meanwhile."""
        if not self.client:
            return {}
        from distributed import KilledWorker

        finished = [future for future in futures if future.status == "finished"]
        with explaining_losses(), suppress(KilledWorker):
            results = watched(self.client, self.client.gather, finished) if finished else []
            return dict(zip(finished, results, strict=True))
        return {}

    def _value_or_error(self, future: Any) -> Any:
        if not self.client:
            return future.exception() or self._value(future.result())
        from distributed import KilledWorker

        with explaining_losses():
            if future.status == "error":
                error = future.exception()
                return WorkerDied("its worker died") if isinstance(error, KilledWorker) else error
            try:
                return self._value(watched(self.client, future.result))
            except KilledWorker:  # the result was lost, and computing it again killed workers
                return WorkerDied("its worker died")


def executor_for(sources: "Sources", is_slow: bool, *checks: Callable[[], object]) -> DaskExecutor:
    """An executor on the current cluster, if its workers can read the sources and pass the checks.

    Rows that are in this process's memory stay here, unless their encoding `is_slow`.
    """
    client = active_client()
    if client is None or (sources.is_in_memory and not is_slow):
        return DaskExecutor(None)
    files = [*sources.files[:1], *sources.files[1:][-1:]]
    try:
        require_on_workers(client, [*(partial(file.read, 0, 1) for file in files), *checks])
    except ClusterError as error:
        notes.warning(f"The rows are read on this machine, and not on the cluster. {error}")
        return DaskExecutor(None)
    return DaskExecutor(client)


def _has_other_scheduler() -> bool:
    """Whether the user has set Dask to a scheduler that is neither its threads nor a cluster."""
    is_threads = dask.config.get("scheduler", None) in (None, "threads", "threading")
    return not active_client() and not (is_threads and dask.config.get("pool", None) is None)


@contextmanager
def _by_threads(cores: int, title: str, rows: int | None) -> Iterator[Callable[[Graph], Any]]:
    """Yields a function that computes a graph on threads, whose tasks `advance` the bar."""
    stopped, caller = Event(), copy_context()

    def advance(done: int) -> None:
        if stopped.is_set():
            raise CancelledError
        caller.copy().run(require_not_cancelled)
        bar.update(done)

    # Leaving the pool waits for its tasks, so none writes after the caller has cleaned up.
    threads = ThreadPoolExecutor(cores, initializer=partial(report_rows_to, advance))
    with progress(title, rows) as bar, threads:
        try:
            yield lambda graph: threaded.get(graph.layers(), graph.results, pool=threads)
        finally:
            stopped.set()


@contextmanager
def _by_scheduler(
    client: Any, title: str, calls: int, rows: int | None
) -> Iterator[Callable[[Graph], Any]]:
    """Yields a function that computes a graph on `client`, or else on the configured scheduler.

    These tasks cannot reach the bar, so each call counts as an equal share of the rows.
    """
    total, done = rows or calls, 0

    def compute(graph: Graph) -> Any:
        def count(key: Any, *_: Any) -> None:
            nonlocal done
            before, done = done, done + graph.steps.get(key, 0)
            bar.update(total * done // calls - total * before // calls)

        if client:
            return _on_cluster(client, graph, count)
        callbacks = [(None, None, None, count, None)]
        return graph.as_delayed().compute(optimize_graph=False, callbacks=callbacks)

    with progress(title, total, "rows" if rows else "tasks") as bar:
        yield compute


def _on_cluster(client: Any, graph: Graph, on_done: Callable[[Any], object]) -> Any:
    """The graph's results. `on_done` gets the key of each of its steps as that ends."""
    require_fit(client)
    completed, keys = CompletionQueue(client), list(dict.fromkeys([*graph.results, *graph.steps]))
    with explaining_losses():
        with _large_graphs_allowed():
            futures = client.get(graph.layers(), keys, sync=False)
        results = futures[: len(graph.results)]
        for future in futures:
            completed.add(future)
        del futures, future  # a step's result is freed once it is merged and counted
        waiting = len(keys)
        while waiting:
            require_not_cancelled()
            if (future := completed.next()) is not None:
                if future.status in ("error", "cancelled"):
                    future.result()
                on_done(future.key)
                waiting -= 1
        return watched(client, client.gather, results)


@contextmanager
def _large_graphs_allowed() -> Iterator[None]:
    # Dask's advice, to scatter the data, would lose it when a worker dies.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def _key(name: str) -> str:
    return f"{name}-{uuid.uuid4().hex}"


def _identity(value: Any) -> Any:
    return value


def _with_shared(function: Callable[[Any, T], Any], item: T, shared: Any) -> TaskResult:
    return with_notes(function, shared, item)
