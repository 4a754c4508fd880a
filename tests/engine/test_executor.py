import operator
import subprocess
import sys
import time
from functools import partial
from threading import Event

import dask
import numpy as np
import pytest
from distributed import get_client

import dask_al
from dask_al.clusters.workers import active_client
from dask_al.core.executor import IN_TURN
from dask_al.core.progress import notes as logger
from dask_al.engine.chunked_pool import Chunk, ChunkedPool
from dask_al.engine.executor import DaskExecutor
from tests.support.helpers import write
from tests.support.processes import until

ONES = [Chunk(row, row + 1, partial(np.ones, (1, 2))) for row in range(20)]


def noisy(*_):
    logger.warning("A note from a task.")
    return 1


def noisy_add(left, right):
    logger.warning("A note from a task.")
    return left + right


CALLS = {
    "map": lambda executor: sum(executor.map("", noisy, range(20))),
    "fold": lambda executor: executor.fold("", noisy, operator.add, range(20)),
    "merge": lambda executor: executor.fold("", abs, noisy_add, [1] * 20),
    "stream": lambda executor: sum(executor.stream("", noisy, range(20), rows=20)),
    "each": lambda executor: sum(one for _, one in executor.each(noisy, 0, [0] * 20, Event())),
    "pool's fold": lambda _: ChunkedPool(ONES, 2).fold(noisy, operator.add, ""),
    "pool's stream": lambda _: sum(ChunkedPool(ONES, 2).stream(noisy, sum, "", most_rows=1)),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_note_from_many_tasks_reaches_the_user_once(call, scheduler, notes):
    assert CALLS[call](DaskExecutor(active_client())) == 20
    assert notes.messages.count("A note from a task.") == 1


def bracketed(left, right):
    return f"({left} {right})"


def test_all_executors_merge_in_the_same_tree(scheduler):
    expected = IN_TURN.fold("", str, bracketed, range(300))
    assert expected.startswith("(" * 18 + "0 1) 2)")  # eight, eight and five results, by level
    assert DaskExecutor(active_client()).fold("", str, bracketed, range(300)) == expected


def test_the_configured_scheduler_gets_the_graph():
    graphs = []

    def recording(graph, keys, **options):
        graphs.append(graph)
        return dask.get(graph, keys, **options)

    with dask.config.set(scheduler=recording):
        assert DaskExecutor(None).map("", abs, [-1, -2]) == [1, 2]
    assert len(graphs) == 1


@pytest.mark.slow
def test_threads_do_not_load_distributed():
    program = """
import sys, numpy, dask_al
dask_al.select(numpy.eye(9))
with dask_al.use_cluster("threads", 2):
    dask_al.score(numpy.eye(9))
sys.exit("distributed" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def sleep(_, seconds):
    time.sleep(seconds)


def test_an_adaptive_cluster_sees_that_many_short_tasks_need_more_workers(tmp_path):
    text = "class = 'local'\nworkers = 1\noptions = {processes = false}"
    with dask_al.use_cluster(write(tmp_path / "p.toml", text)):
        client = get_client()
        outcomes = DaskExecutor(client).each(sleep, None, [0.1] * 200, Event())
        for _ in range(5):
            next(outcomes)
        # Twenty seconds of work, and Dask aims at five for each worker.
        until(lambda: client.sync(client.scheduler.adaptive_target) >= 3, 10)
        outcomes.close()
