"""What a second worker adds, beside a pure compute loop, and what a task costs."""

import operator
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from distributed import get_client

import dask_al
from benchmarks.measure import heading, in_turns, line, seconds
from benchmarks.pools import SETTINGS, ask, build, compile_kernels, first_ask, label_more, twin
from dask_al.engine.chunked_pool import Chunk, ChunkedPool

ROWS = 10_000_000
COLUMNS = "1 worker: s", "2 workers: s", "Speed-up", "Pure loop", "Share"


def main():
    compile_kernels()
    with tempfile.TemporaryDirectory() as scratch:
        pool, _ = build(Path(scratch), ROWS, 16)
        heading("10 million × 16", *COLUMNS)
        compare("first ask, threads", lambda n: first_ask(pool, "--workers", n).seconds, 3)
        compare("repeated ask, threads", lambda n: ask(pool, "--workers", n).seconds, 7)
        local = partial(first_ask, pool, "--cluster", "local", "--workers")
        compare("first ask, `--cluster local`", lambda n: local(n).seconds, 3)
        on_running_clusters(pool, build(Path(scratch), 1_000_000, 384, labels=1000)[0])


def on_running_clusters(narrow, wide):
    """Each cluster keeps a pool of its own, so that neither finds sums that the other stored."""
    with ExitStack() as stack:
        clients = {}
        for workers in (1, 2):
            stack.enter_context(dask_al.use_cluster("local", workers))
            clients[workers] = get_client()
        heading("Full pass, running cluster", *COLUMNS)
        passes = [
            ("`opal`, 10 million × 16, no new labels", narrow, SETTINGS, 0, 9),
            ("`auto`, 10 million × 16, 50 new labels", narrow, {"full_pass": True}, 50, 5),
            ("`auto`, 1 million × 384, 100 new labels", wide, {"full_pass": True}, 100, 3),
        ]
        for at, (name, pool, settings, new, rounds) in enumerate(passes):
            paths = {workers: twin(pool, f"{at}-{workers}") for workers in clients}
            projects = {workers: dask_al.open_pool(path) for workers, path in paths.items()}
            timer = partial(full_pass, clients, paths, projects, settings, new)
            for workers in clients:
                timer(workers)  # loads the chunks into the workers
            compare(name, timer, rounds)
        print(f"\nAn empty task on 2 worker processes takes {1e3 * empty_task():.1f} ms.")


def full_pass(clients, paths, projects, settings, new, workers):
    if new:
        with dask_al.use_cluster("threads"):
            label_more(paths[workers], new)
    with clients[workers].as_current():
        return seconds(partial(projects[workers].ask, dry_run=True, **settings))


def compare(name, timer, rounds):
    timers = [partial(time, workers) for time in (timer, pure_loop) for workers in (1, 2)]
    one, two, loop_one, loop_two = in_turns(timers, rounds)
    ours, ideal = one / two, loop_one / loop_two
    line(name, f"{one:.2f}", f"{two:.2f}", f"{ours:.2f}", f"{ideal:.2f}", f"{ours / ideal:.0%}")


def pure_loop(workers):
    values = np.linspace(0, 1, 200_000)
    with ThreadPoolExecutor(workers) as threads:
        return seconds(lambda: list(threads.map(lambda _: np.sin(values).sum(), range(500))))


def empty_task():
    pool = ChunkedPool([Chunk(row, row + 1, partial(np.zeros, (1, 1))) for row in range(256)], 1)
    fold = partial(pool.fold, lambda block: 1, operator.add, "Counting")
    return in_turns([partial(seconds, fold)], 5)[0] / 256
