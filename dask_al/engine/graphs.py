"""A tree reduction as a Dask graph, without `delayed`, which takes a millisecond for a task."""

import uuid
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import count
from typing import Any, NamedTuple

import cloudpickle
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, List, Task, TaskRef

from dask_al.core.executor import tree_reduced

_MOST_STEPS = 256  # tasks that report their end, for the progress bar
_MOST_COPIED_BYTES = 2**28  # that pass through the scheduler if each task carries its functions

Key = tuple[str, int]


class Leaf(NamedTuple):
    """The rows that a leaf processes, and its further arguments.

    `sources` is a future of a list, or a list whose items may be `Delayed`.
    """

    rows: int
    arguments: tuple[Any, ...]
    sources: Any


class TreeReduction(NamedTuple):
    """`steps` are tasks whose ends show the progress, with the rows that each stands for."""

    graph: HighLevelGraph
    root: Key
    steps: dict[Key, int]

    def as_delayed(self) -> Delayed:
        return Delayed(self.root, self.graph, layer=self.root[0])


def tree_of(
    function: Callable[..., Any],
    part: Callable[..., Any],
    merge: Callable[[Any, Any], Any],
    leaves: Sequence[Leaf],
    on_cluster: bool,
) -> TreeReduction:
    """Each leaf is `function(part, merge, sources, *arguments)`."""
    token, numbers, tasks = uuid.uuid4().hex, count(), dict[Any, Any]()
    # A value that all tasks depend on must spread from one worker to all the others, and the
    # scheduler hears of each copy. So small functions travel inside each task instead.
    shared: Any = cloudpickle.dumps((part, merge)) if on_cluster else None
    if shared is None or len(shared) * len(leaves) > _MOST_COPIED_BYTES:
        node = DataNode(f"shared-{token}", (part, merge))
        tasks[node.key], shared = node, node.ref()
    rows: dict[Key, int] = {}
    upstream: dict[int, Any] = {}  # one for each graph

    def added(name: str, size: int, *call: Any) -> Key:
        key = f"{name}-{token}", next(numbers)
        tasks[key], rows[key] = Task(key, *call), size
        return key

    def merged(keys: list[Key]) -> Key:
        size = sum(rows[key] for key in keys)
        return added("merge", size, _merged, shared, List(*map(TaskRef, keys)))

    level = []
    for size, arguments, sources in leaves:
        if isinstance(sources, list) and isinstance(sources[0], Delayed):
            upstream |= {id(source.dask): source for source in sources}
            sources = List(*(TaskRef(source.key) for source in sources))
        level.append(added("fold", size, _applied, function, shared, sources, arguments))
    root = tree_reduced(merged, level)
    while len(level) > _MOST_STEPS:
        children = set(level)
        level = [key for key in rows if not children.isdisjoint(tasks[key].dependencies)]
    graph = HighLevelGraph.from_collections(root[0], tasks, list(upstream.values()))
    return TreeReduction(graph, root, {key: rows[key] for key in level})


def _applied(function: Callable[..., Any], shared: Any, sources: Any, arguments: Any) -> Any:
    return function(*_loaded(shared), sources, *arguments)


def _merged(shared: Any, parts: list[Any]) -> Any:
    return reduce(_loaded(shared)[1], parts)


def _loaded(shared: Any) -> Any:
    return cloudpickle.loads(shared) if isinstance(shared, bytes) else shared
