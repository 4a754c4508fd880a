"""Several people ask and label on one cluster, while they and its workers are killed at random."""

import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest

import dask_al
from tests.support.helpers import clusters
from tests.support.processes import kill, running

pytestmark = pytest.mark.servers

ROUNDS = 200
PERSON = """
import os, sys, dask_al
record = os.open(sys.argv[3], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
with dask_al.use_cluster(sys.argv[2]):
    pool = dask_al.open_pool(sys.argv[1])
    while True:
        ids = pool.ask(2, seed=os.getpid() % 3, strategy="cost-margin", density_power=1).ids
        pool.label({row: "ab"[int(row) % 2] for row in ids})
        os.write(record, f"{' '.join(ids)}\\n".encode())
"""


def test_no_acknowledged_label_is_lost_and_memory_stays_flat(standing, tmp_path):
    pool = dask_al.ingest(clusters(8000, 64)[0], tmp_path / "p", chunk_rows=2000)
    (record := tmp_path / "acknowledged").touch()
    command = [sys.executable, "-c", PERSON, tmp_path / "p", standing.address, record]
    generator, memory, deadline = np.random.default_rng(0), [], time.monotonic() + 600
    spared, victim = (
        lambda nanny=nanny: max(nanny.children(), key=lambda p: p.memory_info().rss)
        for nanny in standing.workers
    )
    with ExitStack() as stack:
        people, kills = [stack.enter_context(running(*command)) for _ in range(3)], 0
        while (rounds := len(record.read_text().splitlines())) < ROUNDS:
            assert time.monotonic() < deadline
            time.sleep(generator.uniform(0, 0.2))
            memory.append((rounds, spared().memory_info().rss))
            assert [person.poll() for person in people] == [None] * 3
            if rounds >= 12 * (kills + 1):
                kills += 1
                if kills % 4 == 0:
                    victim().kill()
                kill(people[index := generator.integers(3)])
                people[index] = stack.enter_context(running(*command))
    acknowledged, stored = record.read_text().split(), pool.export()
    assert len(set(acknowledged)) == len(acknowledged) >= 2 * ROUNDS
    assert set(acknowledged) <= set(stored.id)
    assert (stored.label == ["ab"[int(row) % 2] for row in stored.id]).all()
    assert not pool.export(history=True).query("status == 'pending'").id.duplicated().any()
    assert dask_al.verify(tmp_path / "p")
    early, late = (
        np.median([rss for at, rss in memory if low <= at < low + 50]) for low in (50, 150)
    )
    assert late < 1.1 * early
