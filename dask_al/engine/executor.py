"""Runs the work on a source's partitions as Dask tasks."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import dask
from dask.base import compute as dask_compute
from dask.delayed import Delayed, delayed

from dask_al.clusters.workers import active_client, explaining_losses, require_fit, watched
from dask_al.core.errors import ClusterError
from dask_al.core.executor import Executor, tree_reduced
from dask_al.core.progress import Note, inside_task, notes, progress
from dask_al.engine import scheduling
from dask_al.tables.lazy import LazyTable
from dask_al.tables.source import Sources

T = TypeVar("T")


class _Outcome(NamedTuple):
    value: Any
    notes: list[Note]


class DaskExecutor(Executor):
    """An executor on the workers of `client`, or without a client on this machine's threads."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self._said: set[Note] = set()

    def map(self, title: str, function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        calls = list(zip(*arguments, strict=True))
        with self._run(title, len(calls), None) as run:
            return [self._value(outcome) for outcome in run.compute(run.tasks(function, calls))]

    def fold(
        self,
        title: str,
        function: Callable[..., T],
        merge: Callable[[T, T], T],
        *arguments: Iterable[Any],
        rows: int | None = None,
    ) -> T:
        calls = list(zip(*arguments, strict=True))
        with self._run(title, len(calls), rows) as run:
            leaves = run.tasks(function, calls)
            root = tree_reduced(partial(delayed(_merged), merge), leaves)
            result: T = self._value(run.compute([root], leaves)[0])
        return result

    def stream(
        self, title: str, function: Callable[..., T], *arguments: Iterable[Any], rows: int
    ) -> Iterator[T]:
        """It holds only two results for each core, unless the tables are lazy."""
        calls, window = list(zip(*arguments, strict=True)), 2 * self._cores
        if any(isinstance(argument, LazyTable) for argument in calls[0]):
            window = len(calls)  # or each window would compute again what the partitions share
        with self._run(title, len(calls), rows) as run:
            for start in range(0, len(calls), window):
                outcomes = run.compute(run.tasks(function, calls[start : start + window]))
                yield from map(self._value, outcomes)

    def spreads(self, tables: Sequence[Any]) -> bool:
        return bool(self.client) or isinstance(tables[0], LazyTable)

    @property
    def _cores(self) -> int:
        return scheduling.cores(self.client) if self.client else scheduling.local_cores()

    @contextmanager
    def _run(self, title: str, tasks: int, rows: int | None) -> Iterator["_OnCluster | _OnThreads"]:
        if self.client:
            with progress(title, tasks, "tasks") as bar:
                yield _OnCluster(self.client, bar)
            return
        # Leaving the pool waits for its tasks, so none writes after the caller has cleaned up.
        with progress(title, rows) as bar, ThreadPoolExecutor(self._cores) as threads:
            run = _OnThreads(threads, bar)
            try:
                yield run
            finally:
                run.stopped.set()

    def _value(self, outcome: _Outcome) -> Any:
        for note in outcome.notes:
            if note not in self._said:
                self._said.add(note)
                notes.log(*note)
        return outcome.value


class _OnCluster:
    def __init__(self, client: Any, bar: Any) -> None:
        self._client, self._bar = client, bar

    def tasks(self, function: Callable[..., Any], calls: list[Any]) -> list[Delayed]:
        return _tasks(partial(_call, function, None), calls, True)

    def compute(self, wanted: list[Delayed], leaves: list[Delayed] | None = None) -> Sequence[Any]:
        counted = {task.key for task in leaves or wanted}
        steps = [leaf for leaf in leaves or [] if leaf is not wanted[0]]
        return (
            scheduling.on_cluster(
                self._client, wanted, steps, lambda key: self._bar.update(key in counted)
            )
            if wanted
            else []
        )


class _OnThreads:
    def __init__(self, threads: ThreadPoolExecutor, bar: Any) -> None:
        self.stopped = threading.Event()
        self._threads, self._bar = threads, bar

    def tasks(self, function: Callable[..., Any], calls: list[Any]) -> list[Delayed]:
        # The graph of a collection that lives on a cluster cannot run here.
        return _tasks(partial(_call, function, self._advance), calls, not active_client())

    def compute(self, wanted: list[Delayed], leaves: list[Delayed] | None = None) -> Sequence[Any]:
        in_turn = dask.config.get("scheduler", None) in ("sync", "synchronous", "single-threaded")
        outcomes: Sequence[Any] = dask_compute(
            *wanted, scheduler="sync" if in_turn else self._threads
        )
        return outcomes

    def _advance(self, rows: int) -> None:
        if self.stopped.is_set():
            raise CancelledError
        self._bar.update(rows)


def executor_for(sources: Sources, is_slow: bool, *checks: Callable[[], object]) -> DaskExecutor:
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


def require_on_workers(client: Any, checks: list[Callable[[], object]]) -> None:
    """Raise a `ClusterError` if a check raises on some worker."""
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


def _tasks(call: Callable[..., Any], calls: list[Any], joins_graphs: bool) -> list[Delayed]:
    """A task for each call. With `joins_graphs`, it depends on the task of its `LazyTable`."""
    shared, tasks = scheduling.shared(call), []
    for arguments in calls:
        lazy = {
            at: a for at, a in enumerate(arguments) if joins_graphs and isinstance(a, LazyTable)
        }
        plain = [lazy[at].as_table if at in lazy else a for at, a in enumerate(arguments)]
        # Inside a partial, Dask does not search the arguments for tasks.
        bound = partial(_with_tables, plain)
        tasks.append(delayed(_apply)(shared, bound, {at: table.task for at, table in lazy.items()}))
    return tasks


def _with_tables(arguments: list[Any], computed: dict[int, Any]) -> list[Any]:
    return [a(computed[at]) if at in computed else a for at, a in enumerate(arguments)]


def _apply(call: Callable[..., _Outcome], bound: Callable[..., Any], computed: Any) -> _Outcome:
    return call(*bound(computed))


def _call(
    function: Callable[..., Any], on_rows: Callable[[int], object] | None, *arguments: Any
) -> _Outcome:
    with inside_task(on_rows) as held:
        return _Outcome(function(*arguments), held)


def _merged(merge: Callable[[Any, Any], Any], outcomes: list[_Outcome]) -> _Outcome:
    said = dict.fromkeys(note for outcome in outcomes for note in outcome.notes)
    return _Outcome(reduce(merge, (outcome.value for outcome in outcomes)), list(said))
