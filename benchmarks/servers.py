"""The cost of a task with 16 workers, and an ask from S3 beside one from disk."""

import os
import tempfile
from threading import Event

from distributed import as_completed, get_client

import dask_al
from benchmarks.measure import command, heading, in_turns, line, seconds
from benchmarks.pools import generate
from dask_al.engine.executor import DaskExecutor
from tests.support.processes import s3_server

WORKERS, TASKS, ROWS = 16, 2000, 2_000_000


def nothing(*_):
    pass


def task_costs():
    with dask_al.use_cluster("local", WORKERS):
        client, items = get_client(), list(range(TASKS))
        client.wait_for_workers(WORKERS)
        calls = [
            lambda: client.gather(client.map(nothing, items, pure=False)),
            lambda: list(as_completed(client.map(nothing, items, pure=False), with_results=True)),
            lambda: list(DaskExecutor(client).each(nothing, None, items, Event())),
        ]
        times = in_turns([lambda call=call: seconds(call) for call in calls], 5) / TASKS
    heading(f"An empty task, {WORKERS} workers", "Milliseconds", "Ratio")
    names = "`Client.map` and `gather`", "`Client.map` and `as_completed`", "As `run` hands it out"
    for name, time in zip(names, times, strict=True):
        line(name, f"{1000 * time:.1f}", f"{time / times[0]:.1f}")


def asks():
    with tempfile.TemporaryDirectory() as folder, s3_server() as (_, variables):
        os.environ.update(variables)
        places, rows = [f"{folder}/pool", "s3://test/pool"], generate(f"{folder}/d.npy", ROWS, 16)
        for place in places:
            dask_al.ingest(rows, place, scale="none").label(dict(enumerate(rows[:100, 0] > 0)))
        ask = [
            lambda place=place: command("ask", place, "--set", "effort=0").seconds
            for place in places
        ]
        in_turns(ask, 1)  # stores the density
        disk, s3 = in_turns(ask, 3)
    heading(f"A later ask on {ROWS:,} rows", "Seconds", "Ratio")
    line("Disk", f"{disk:.1f}", 1)
    line("moto, on the same cores", f"{s3:.1f}", f"{s3 / disk:.1f}")


def main():
    task_costs()
    asks()
