"""What later labels still save once predictions have settled. See docs/background/quality.md.

It runs on the problems of `large_pools` that are tables.
"""

import tempfile

import numpy as np

import dask_al
from benchmarks.large_pools.files import source_table
from benchmarks.large_pools.problems import EMBEDDINGS, HELD_OUT, TUNING
from benchmarks.measure import heading, line

RUNS, BATCH, JUDGED_UP_TO, LABELS = 2, 25, 500, 1000
SETTLED = 0.005  # what a tenth of the labels may save, of the best constant prediction's cost
MUCH = 0.05  # of that cost too


def has_settled(pool):
    trend = pool.status()["stop"]["trend"]
    if not trend or trend[-1]["classes"] < 2:
        return False
    return max(point["saved"] for point in trend) <= SETTLED * trend[-1]["avoidable"]


def run(problem, table, folder, seed):
    """The labels and the loss when the predictions first settle, if they do, and the last loss."""
    features = table.drop(columns="label")
    pool = dask_al.ingest(
        features, folder, category=features.select_dtypes(exclude="number").columns
    )
    pool.set_costs(problem.costs(table.label.unique()))
    pool.label(table.label.groupby(table.label).sample(1, random_state=seed))
    misses = table.label.map(lambda name: problem.misses.get(name, 1))
    constant = min(misses[table.label != name].sum() for name in table.label.unique())

    def loss():
        return misses[pool.predict(features).prediction != table.label].sum() / constant

    settled = None
    while (labels := pool.status(advice=False)["labelled"]) < LABELS:
        if not settled and labels > JUDGED_UP_TO:
            return None
        if not settled and has_settled(pool):
            settled = labels, loss()
        rows = map(int, pool.ask(4 * BATCH if settled else BATCH, seed=seed).ids)
        pool.label(table.label[list(rows)])
    return *settled, loss()


def main():
    heading("Problem", "Settled at", "Loss then", f"at {LABELS:,} labels")
    savings, runs = [], 0
    for name, problem in (HELD_OUT | TUNING).items():
        if problem.source in EMBEDDINGS:
            continue
        table = problem.table(source_table(problem.source)).reset_index(drop=True)
        for seed in range(RUNS):
            with tempfile.TemporaryDirectory() as folder:
                found, runs = run(problem, table, folder, seed), runs + 1
            if found:
                line(name, f"{found[0]}", f"{found[1]:.2f}", f"{found[2]:.2f}")
                savings.append(found[1] - found[2])
    much = np.sum(np.array(savings) > MUCH)
    print(f"\n{len(savings)} of {runs} runs settled. In {much}, later labels saved over {MUCH}.")
