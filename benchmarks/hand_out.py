"""The time in which `run` hands out a task and takes its result, beside `Client.map`."""

from functools import partial
from threading import Event

from distributed import as_completed

import dask_al
from benchmarks.measure import heading, in_turns, line, seconds
from dask_al.clusters.workers import active_client
from dask_al.engine.executor import DaskExecutor
from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.tasks import Task

TASKS, ROUNDS = 1000, 3


def main():
    job = Job({"strategies": ["auto"], "datasets": ["two-clouds"]})
    (pairing,) = Design(job).pairings
    tasks = [Task(0, [(pairing.trials[0], run)], 1.0) for run in range(TASKS)]

    def nothing(*_):
        return None

    def ours(client):
        assert len(list(DaskExecutor(client).each(nothing, [], tasks, Event()))) == TASKS

    def mapped(client):
        list(as_completed(client.map(nothing, range(TASKS), pure=False), with_results=True))

    with dask_al.use_cluster("local", 2):
        timers = [partial(seconds, partial(call, active_client())) for call in (ours, mapped)]
        own, peer = 1000 * in_turns(timers, ROUNDS) / TASKS
    heading("`run`: ms for each task", "`Client.map`", "Ratio")
    line(f"{own:.1f}", f"{peer:.1f}", f"{own / peer:.2f}")
