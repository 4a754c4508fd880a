"""The time of `autolabel` with an instant labeller, beside that of its asks alone."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import dask_al
from benchmarks.measure import heading, in_turns, line, seconds

SIZES, WIDTH, LABELS, BATCH, ROUNDS = (20_000, 1_000_000), 16, 500, 50, 3


def answers(rows):
    return np.where(rows.x0 + rows.x1 > 2, "yes", "no")


def fresh(path):
    shutil.rmtree(copy := path.with_suffix(".copy"), ignore_errors=True)
    return dask_al.open_pool(shutil.copytree(path, copy))


def asks_alone(path, table):
    pool, total, sheets = fresh(path), 0.0, []
    for _ in range(LABELS // BATCH):
        total += seconds(lambda: sheets.append(pool.ask(BATCH)))
        rows = table.iloc[list(map(int, sheets[-1].ids))]
        pool.label(dict(zip(sheets[-1].ids, answers(rows), strict=True)), labeller="machine")
    return total


def unattended(path):
    return seconds(partial(fresh(path).autolabel, answers, LABELS, batch=BATCH))


def main():
    heading("Rows", "The asks alone, s", "`autolabel`, s", "Ratio")
    for size in SIZES:
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(size, WIDTH))).add_prefix("x")
        with tempfile.TemporaryDirectory() as folder:
            dask_al.ingest(table, path := Path(folder) / "pool").set_costs({"yes": 5, "no": 1})
            timers = [partial(asks_alone, path, table), partial(unattended, path)]
            in_turns(timers, 1)
            alone, whole = in_turns(timers, ROUNDS)
        line(f"{size:,}", f"{alone:.2f}", f"{whole:.2f}", f"{whole / alone:.2f}")
