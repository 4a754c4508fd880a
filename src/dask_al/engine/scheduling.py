"""Runs graphs on the scheduler that Dask is set to. `distributed` is imported only if in use."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import dask
from dask.base import compute as dask_compute
from dask.delayed import Delayed
from dask.system import CPU_COUNT

from dask_al.core.progress import progress


def active_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    from dask.base import get_scheduler
    from distributed import Client

    owner = getattr(get_scheduler(), "__self__", None)
    return owner if isinstance(owner, Client) else None


def cores() -> int:
    if client := active_client():
        return max(sum(client.nthreads().values()), 1)
    return int(dask.config.get("num_workers", None) or CPU_COUNT)


def worker_memory(client: Any) -> int:
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return sum(worker["memory_limit"] or 0 for worker in workers)


def compute(tasks: list[Delayed]) -> Sequence[Any]:
    with large_graphs_allowed():
        results: Sequence[Any] = dask_compute(*tasks, optimize_graph=False, scheduler=_scheduler())
    return results


def compute_tree(root: Delayed, leaves: list[Delayed], rows: list[int], title: str) -> Any:
    """The value of `root`, with a bar that counts the rows of the leaves as they finish."""
    rows_of = {leaf.key: count for leaf, count in zip(leaves, rows, strict=True)}
    with progress(title, sum(rows)) as bar:
        if client := active_client():
            from distributed import as_completed

            with large_graphs_allowed():
                result, *futures = client.compute([root, *leaves], optimize_graph=False)
            finishing = as_completed(futures, raise_errors=False)
            del futures  # a leaf's result is freed once it is merged and counted
            for future in finishing:
                if future.status != "finished":
                    break
                bar.update(rows_of[future.key])
            return result.result()

        def count(key: Any, *_: Any) -> None:
            bar.update(rows_of.get(key, 0))

        callbacks = [(None, None, None, count, None)]
        return root.compute(optimize_graph=False, scheduler=_scheduler(), callbacks=callbacks)


def _scheduler() -> Any:
    """Naming the default spares Dask the import of `distributed` to look for a client."""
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
