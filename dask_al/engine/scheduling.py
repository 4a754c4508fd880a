"""Runs graphs on the scheduler that Dask is set to. `distributed` is imported only if in use."""

import sys
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import dask
from dask.base import compute as dask_compute
from dask.delayed import Delayed, delayed
from dask.system import CPU_COUNT

from dask_al.clusters.workers import (
    CompletionQueue,
    active_client,
    explaining_losses,
    require_fit,
    watched,
)
from dask_al.core.progress import progress
from dask_al.engine.graphs import TreeReduction


def cores(client: Any = None) -> int:
    """How many tasks can run at once."""
    if client := client or active_client():
        with explaining_losses(OSError, AttributeError):  # a closed client has no scheduler
            return max(sum(watched(client, client.nthreads).values()), 1)
    return local_cores()


def local_cores() -> int:
    return int(dask.config.get("num_workers", None) or CPU_COUNT)


def shared(function: Callable[..., Any]) -> Delayed:
    """Puts a function, and the arrays it holds, in the graph once for all tasks."""
    task: Delayed = delayed(partial(function), name=f"shared-{uuid.uuid4().hex}", traverse=False)
    return task


def worker_memory(client: Any) -> int:
    """The sum of the workers' memory limits, in bytes."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return sum(worker["memory_limit"] or 0 for worker in workers)


def compute(tasks: list[Delayed]) -> Sequence[Any]:
    if client := active_client():
        return on_cluster(client, tasks, [], lambda _: None)
    results: Sequence[Any] = dask_compute(*tasks, optimize_graph=False, scheduler=_scheduler())
    return results


def compute_tree(tree: TreeReduction, title: str) -> Any:
    """The value of the root. A progress bar counts the rows of the steps as they finish."""
    rows_of = dict(tree.steps)
    with progress(title, sum(rows_of.values())) as bar:

        def count(key: Any, *_: Any) -> None:
            bar.update(rows_of.pop(key, 0))

        if client := active_client():
            keys = list(dict.fromkeys([tree.root, *tree.steps]))
            return _awaited(client, partial(client.get, tree.graph, keys, sync=False), 1, count)[0]
        callbacks = [(None, None, None, count, None)]
        root = tree.as_delayed()
        return root.compute(optimize_graph=False, scheduler=_scheduler(), callbacks=callbacks)


def on_cluster(
    client: Any, wanted: list[Delayed], steps: list[Delayed], on_done: Callable[[Any], object]
) -> Sequence[Any]:
    """The values of `wanted`. `on_done` gets the key of each of them and of `steps` as it ends."""
    submit = partial(client.compute, [*wanted, *steps], optimize_graph=False)
    return _awaited(client, submit, len(wanted), on_done)


def _awaited(
    client: Any, submit: Callable[[], list[Any]], wanted: int, on_done: Callable[[Any], object]
) -> Sequence[Any]:
    """The values of the first `wanted` of the futures that `submit` gives."""
    require_fit(client)
    completed = CompletionQueue(client)
    with explaining_losses():
        with large_graphs_allowed():
            futures = submit()
        results = futures[:wanted]
        waiting = len(futures)
        for future in futures:
            completed.add(future)
        del futures, future  # a step's result is freed once it is merged and counted
        while waiting:
            if (future := completed.next()) is None:
                continue
            if future.status in ("error", "cancelled"):
                future.result()
            on_done(future.key)
            waiting -= 1
        values: Sequence[Any] = watched(client, client.gather, results)
    return values


def _scheduler() -> Any:
    """The `scheduler` argument for Dask.

    Naming the threaded one stops Dask from importing `distributed` to look for a client.
    """
    if "distributed" in sys.modules or dask.config.get("scheduler", None):
        return None
    from dask.threaded import get

    return get


@contextmanager
def large_graphs_allowed() -> Iterator[None]:
    # Dask's advice, to scatter the data, would lose it when a worker dies.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield
