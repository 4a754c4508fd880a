"""What the working set costs in loss and in finds, beside a full pass in each round."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import dask_al
from benchmarks.large_pools.files import source_table
from benchmarks.large_pools.problems import TUNING
from benchmarks.measure import heading, line

PROBLEMS = {name: TUNING[name] for name in ("flights-late", "flights-lost")}
PROBLEMS["skin"] = replace(TUNING["skin"], share=0.03)
PROBLEMS["skin at 0.1 %"] = replace(TUNING["skin"], share=0.001)
LABELS, BATCH, RUNS = 300, 10, 6


def outcome(pool, truth, problem, seed, **settings):
    """The loss over that of the best constant prediction, and the number of finds."""
    (rare,) = problem.misses
    generator = np.random.default_rng(seed)
    first = [generator.choice(np.flatnonzero(truth == name)) for name in (rare, "other")]
    pool.label({row: truth[row] for row in first})
    for _ in range(LABELS // BATCH):
        ids = pool.ask(BATCH, seed=seed, **settings).ids
        pool.label({row: truth[int(row)] for row in ids})
    prices = np.where(truth == rare, problem.ratio, 1)
    constant = min(prices[truth != name].sum() for name in (rare, "other"))
    loss = prices[pool.predict().prediction.to_numpy() != truth].sum() / constant
    return loss, pool.status(advice=False)["classes"][rare]


def main():
    heading(
        "Problem", "Rows", "Loss: full passes", "Working set", "Finds: full passes", "Working set"
    )
    totals = []
    for name, problem in PROBLEMS.items():
        table = problem.table(source_table(problem.source), most_rows=10**9)
        truth, (rare,) = table.label.to_numpy(), problem.misses
        found = np.empty((RUNS, 2, 2))  # by run, measure and kind of pass
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "pool"
            features = table.drop(columns="label").reset_index(drop=True)
            pool = dask_al.ingest(features, path, category=list({"carrier"} & set(features)))
            pool.set_costs({rare: problem.ratio, "other": 1})
            for seed, measure, kind in np.ndindex(found.shape):
                pool = dask_al.open_pool(shutil.copytree(path, copy := path.with_name("copy")))
                settings = {"full_pass": kind == 0, "find": rare if measure else None}
                figures = outcome(pool, truth, problem, seed, **settings)
                found[seed, measure, kind] = figures[measure]
                shutil.rmtree(copy)
        losses, finds = found.mean(axis=0)
        line(name, f"{len(table):,}", *(f"{v:.3f}" for v in losses), *(f"{v:.0f}" for v in finds))
        totals.append(found)
    by_run = np.mean(totals, axis=0)
    for title, own in zip(("loss", "finds"), by_run.transpose(1, 0, 2), strict=True):
        changes = 100 * (own[:, 1] - own[:, 0]) / own[:, 0].mean()
        error = changes.std(ddof=1) / np.sqrt(RUNS)
        print(f"\nThe mean {title}: {changes.mean():+.1f} %, with a standard error of {error:.1f}.")
