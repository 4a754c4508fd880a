"""What a second worker adds, beside a pure compute loop, and what a task and a chunk cost."""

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
from benchmarks.pools import SETTINGS, ask, build, compile_kernels, first_ask
from dask_al.engine.chunked_pool import Chunk, ChunkedPool

ROWS = 10_000_000


def main():
    compile_kernels()
    with tempfile.TemporaryDirectory() as scratch:
        pool, _ = build(Path(scratch), ROWS, 16)
        heading("10 million × 16", "1 worker: s", "2 workers: s", "Speed-up", "Pure loop", "Share")
        compare("first ask, threads", lambda n: first_ask(pool, "--workers", n).seconds, 3)
        compare("repeated ask, threads", lambda n: ask(pool, "--workers", n).seconds, 7)
        local = partial(first_ask, pool, "--cluster", "local", "--workers")
        compare("first ask, `--cluster local`", lambda n: local(n).seconds, 3)
        with ExitStack() as stack:
            clients = {}
            for workers in (1, 2):
                stack.enter_context(dask_al.use_cluster("local", workers))
                clients[workers] = get_client()
            projects = {workers: dask_al.open_pool(pool) for workers in clients}

            def repeated(workers):
                with clients[workers].as_current():
                    return seconds(partial(projects[workers].ask, dry_run=True, **SETTINGS))

            chunks = len(list((pool / "features" / "c").iterdir()))
            alone = compare("repeated ask from Python, processes", repeated, 9)
            heading("Chunk, on one core: ms", "Empty task, on 2 worker processes: ms")
            line(f"{1e3 * alone / chunks:.0f}", f"{1e3 * empty_task():.1f}")


def compare(name, timer, rounds):
    timers = [partial(time, workers) for time in (timer, pure_loop) for workers in (1, 2)]
    one, two, loop_one, loop_two = in_turns(timers, rounds)
    ours, ideal = one / two, loop_one / loop_two
    line(name, f"{one:.1f}", f"{two:.1f}", f"{ours:.2f}", f"{ideal:.2f}", f"{ours / ideal:.0%}")
    return one


def pure_loop(workers):
    values = np.linspace(0, 1, 200_000)
    with ThreadPoolExecutor(workers) as threads:
        return seconds(lambda: list(threads.map(lambda _: np.sin(values).sum(), range(500))))


def empty_task():
    pool = ChunkedPool([Chunk(row, row + 1, partial(np.zeros, (1, 1))) for row in range(256)], 1)
    fold = partial(pool.fold, lambda block: 1, operator.add, "Counting")
    return in_turns([partial(seconds, fold)], 5)[0] / 256
