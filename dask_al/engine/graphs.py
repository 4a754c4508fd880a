"""Dask graphs for calls of one function. They avoid `delayed`, which takes a millisecond a task."""

import uuid
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import count
from typing import Any, NamedTuple

import cloudpickle
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, List, Task, TaskRef

from dask_al.clusters.workers import active_client
from dask_al.core.executor import tree_reduced
from dask_al.core.progress import Note, held_notes
from dask_al.tables.user_arrays import is_a

_MOST_STEPS = 256
_MOST_COPIED_BYTES = 2**28  # that pass through the scheduler if each task carries its function

Key = tuple[str, int]


class TaskResult(NamedTuple):
    """The value of a task, and the notes that it logged."""

    value: Any
    notes: list[Note]


class Graph:
    """A task for each call of `function`. With `merge`, a tree of tasks reduces them to one.

    An argument may be lazy: a future, a list of `Delayed`, or a `LazyTable`. Each key in `results`
    gives a `TaskResult`. `steps` are the tasks whose ends show the progress, with the number of
    calls that each stands for.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        calls: Sequence[Sequence[Any]],
        merge: Callable[[Any, Any], Any] | None,
        on_cluster: bool,
    ) -> None:
        self._token, self._numbers = uuid.uuid4().hex, count()
        self._tasks: dict[Any, Any] = {}
        self._upstream: dict[int, Any] = {}  # one for each graph
        self._on_cluster = on_cluster
        shared = self._shared(function, len(calls))
        self.results = [self._add("call", _called, shared, *map(self._linked, c)) for c in calls]
        self.steps = dict.fromkeys(self.results, 1)
        if merge:
            self._reduce(self._shared(merge, len(calls)))

    def layers(self) -> HighLevelGraph:
        upstream = list(self._upstream.values())
        return HighLevelGraph.from_collections(self._token, self._tasks, upstream)

    def as_delayed(self) -> Any:
        """A `Delayed` of the list of results."""
        key = self._add("gather", list, List(*map(TaskRef, self.results)))
        return Delayed(key, self.layers(), layer=self._token)

    def _reduce(self, merge: Any) -> None:
        def merged(keys: list[Key]) -> Key:
            key = self._add("merge", _merged, merge, List(*map(TaskRef, keys)))
            if len(self.steps) > _MOST_STEPS:
                self.steps[key] = sum(map(self.steps.pop, keys))
            return key

        self.results = [tree_reduced(merged, self.results)]

    def _add(self, name: str, *call: Any) -> Key:
        key = f"{name}-{self._token}", next(self._numbers)
        self._tasks[key] = Task(key, *call)
        return key

    def _shared(self, function: Callable[..., Any], tasks: int) -> Any:
        """The argument by which so many tasks get a function."""
        # A value that all tasks depend on must spread from one worker to all the others, and the
        # scheduler hears of each copy. So a small function travels inside each task instead.
        if self._on_cluster:
            pickled = cloudpickle.dumps(function)
            if len(pickled) * tasks <= _MOST_COPIED_BYTES:
                return pickled
        key = f"shared-{self._token}", next(self._numbers)
        self._tasks[key] = DataNode(key, function)
        return TaskRef(key)

    def _linked(self, argument: Any) -> Any:
        """The argument, or a reference to the tasks that compute it."""
        if isinstance(argument, list) and argument and isinstance(argument[0], Delayed):
            return List(*map(self._reference, argument))
        # A collection that may live on a cluster cannot be computed by this machine's threads.
        if is_lazy_table(argument) and (self._on_cluster or not active_client()):
            return Task(None, argument.as_table, self._reference(argument.task))
        return argument

    def _reference(self, task: Delayed) -> TaskRef:
        self._upstream[id(task.dask)] = task
        return TaskRef(task.key)


def is_lazy_table(argument: Any) -> bool:
    return is_a(argument, "dask_al.tables.lazy", "LazyTable")


def with_notes(function: Callable[..., Any], *arguments: Any) -> TaskResult:
    with held_notes() as held:
        return TaskResult(function(*arguments), held)


def _called(function: Any, *arguments: Any) -> TaskResult:
    return with_notes(_loaded(function), *arguments)


def _merged(merge: Any, results: list[TaskResult]) -> TaskResult:
    value, own = with_notes(reduce, _loaded(merge), [result.value for result in results])
    earlier = [note for result in results for note in result.notes]
    return TaskResult(value, list(dict.fromkeys(earlier + own)))


def _loaded(function: Any) -> Any:
    return cloudpickle.loads(function) if isinstance(function, bytes) else function
