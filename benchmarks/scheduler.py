"""The scheduler's share of one pass over a billion rows, with a thousand workers.

The scheduler and the workers are Dask's own, but the workers are simulated in two ways. They share
one process and send no heartbeats, and their tasks only count the rows of the 7,630 chunks.
"""

import asyncio
import logging
import multiprocessing
import operator
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dask
import numpy as np
import psutil
from distributed import Client, Scheduler, Worker, wait

from benchmarks.measure import heading, line
from dask_al.engine.chunked_pool import Chunk, ChunkedPool

WORKERS, CHUNKS, WIDTH, SCORER_BYTES = 1000, 7630, 16, 30_000
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
QUIET = {"distributed.worker.profile.enabled": False, "distributed.scheduler.worker-ttl": None}
QUIET["distributed.admin.system-monitor.gil.enabled"] = False


def serve(start, *arguments):
    async def forever():
        await start(*arguments)
        await asyncio.Event().wait()

    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with dask.config.set(QUIET):
        logging.getLogger("distributed").setLevel("ERROR")
        asyncio.run(forever())


async def start_scheduler(pipe):
    pipe.send((await Scheduler(port=0, protocol="tcp", **LOOPBACK)).address)


async def start_workers(address):
    threads = ThreadPoolExecutor(1)
    for _ in range(WORKERS):
        options = {"memory_limit": None, "connection_limit": 3, "executor": threads}
        worker = await Worker(address, nthreads=1, **options, **LOOPBACK)
        for callback in worker.periodic_callbacks.values():
            callback.stop()


def count_rows(scorer, block):
    return len(block.rows)


def one_pass():
    """A fold that carries as many bytes as a scorer with 100 labels does."""
    one_row = partial(np.zeros, (1, WIDTH), np.float32)
    pool = ChunkedPool([Chunk(n, n + 1, one_row) for n in range(CHUNKS)], WIDTH)
    assert pool.fold(partial(count_rows, bytes(SCORER_BYTES)), operator.add, "Scoring") == CHUNKS


def cpu_seconds(processes, call):
    def clocks():
        return np.array([*(sum(p.cpu_times()[:2]) for p in processes), time.perf_counter()])

    before = clocks()
    call()
    return clocks() - before


def main():
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe()
    servers = [context.Process(target=serve, args=(start_scheduler, sender), daemon=True)]
    servers[0].start()
    address = receiver.recv()
    servers.append(context.Process(target=serve, args=(start_workers, address), daemon=True))
    servers[1].start()
    try:
        # Without heartbeats, the workers would soon count as frozen.
        with Client(address, timeout=120) as client, dask.config.set({"dask-al.wait": 3600}):
            client.wait_for_workers(WORKERS)
            one_pass()  # the first also checks the workers
            heading("Work", "Scheduler's CPU: s", "Client's CPU: s", "Elapsed: s")
            processes = psutil.Process(servers[0].pid), psutil.Process()

            def empty_tasks():
                wait(client.map(abs, range(CHUNKS), pure=False))

            for name, call in {
                "One pass": one_pass,
                "An empty task for each chunk": empty_tasks,
            }.items():
                found = np.median([cpu_seconds(processes, call) for _ in range(3)], axis=0)
                line(name, *(f"{value:.1f}" for value in found))
    finally:
        for server in reversed(servers):
            server.kill()
