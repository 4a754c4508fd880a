"""How much longer scoring takes when a cost comes from a column."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import dask_al
from benchmarks.measure import cpu_seconds, heading, in_turns, line
from benchmarks.pools import generate, label_more

ROWS, WIDTH, LABELS, ROUNDS = 2_000_000, 16, 100, 5


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, generator = Path(name), np.random.default_rng(0)
        table = pd.DataFrame(generate(folder / "rows.npy", ROWS, WIDTH - 1)).add_prefix("x")
        table["amount"] = generator.lognormal(7, 1, ROWS).round(2)
        pools = []
        for miss in (float(0.75 * table.amount.mean()), "0.75 * amount"):
            pools.append(dask_al.ingest(table, path := folder / str(len(pools))))
            pools[-1].set_costs({"yes": miss, "no": 150})
            label_more(path, LABELS)
        calls = {
            "`ask -n 10`": lambda pool: pool.ask(10, dry_run=True),
            "The same with `opal`": lambda pool: pool.ask(10, dry_run=True, strategy="opal"),
            "`score`": lambda pool: pool.score(),
            "`predict --top 100`": lambda pool: pool.predict(top=100),
        }
        heading("CPU seconds", "One price", "A column", "Ratio")
        for title, call in calls.items():
            timers = [partial(cpu_seconds, partial(call, pool)) for pool in pools]
            in_turns(timers, 1)  # fills the caches
            plain, own = in_turns(timers, ROUNDS)
            line(title, f"{plain:.2f}", f"{own:.2f}", f"{own / plain:.2f}")
