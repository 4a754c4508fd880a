"""A pool's first `opal` ask, beside that of release 0.2.0, which comes from the git history."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import dask_al
from benchmarks.measure import command, heading, line
from benchmarks.pools import build, compile_kernels, opened, twin
from dask_al.core.settings import Settings
from dask_al.labelling.asking import label_state_of
from dask_al.query.plan import QueryPlan

RELEASE, SEEDS = "ef4bc2b", range(3)


def main():
    compile_kernels()
    heading("Rows", "Features", "0.2.0: s", "Today: s", "Speed-up", "Exact score of the pick ×")
    for rows, width in ((10_000_000, 16), (2_000_000, 384)):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            subprocess.run(["git", "archive", "-o", folder / "release.zip", RELEASE], check=True)
            shutil.unpack_archive(folder / "release.zip", folder)
            pool, _ = build(folder, rows, width, cwd=folder / "src")  # in a format that both read
            first_ask(pool, 0, folder / "src")  # compiles that release's kernels
            runs = [
                [first_ask(pool, seed, cwd) for cwd in (folder / "src", None)] for seed in SEEDS
            ]
            old, new = np.median([[time for time, _ in pair] for pair in runs], axis=0)
            scores = [exact_scores(pool, [row for _, row in pair]) for pair in runs]
        ratios = ", ".join(f"{today / before:.3f}" for before, today in scores)
        line(f"{rows:,}", width, f"{old:.1f}", f"{new:.1f}", f"{old / new:.1f}", ratios)


def first_ask(pool, seed, cwd):
    """Its seconds and its row. Python finds the package in `cwd` before the installed one."""
    own = twin(pool, "twin")
    run = command("ask", own, "--strategy", "opal", "--budget", 40, "--seed", seed, cwd=cwd)
    (row,) = dask_al.open_pool(own)._state.rows_that_are("pending")
    shutil.rmtree(own)
    return run.seconds, row


def exact_scores(path, rows):
    """The rows' gains, times their densities summed over the whole pool."""
    pool, state = opened(path), label_state_of(dask_al.open_pool(path)._state)
    settings = Settings.of({"strategy": "opal", "budget": 40, "density": "none"})
    scorer = QueryPlan.of(state, settings, pool).chunk_scorer_for(pool)
    block, near = pool.take(np.unique(rows)), scorer.neighbourhood
    sums = pool.fold(lambda chunk: near.sums(block.features, chunk.features), np.add, "Summing")
    return (scorer.utilities(block) * sums)[np.searchsorted(block.rows, rows)]
