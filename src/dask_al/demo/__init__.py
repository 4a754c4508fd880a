"""`dask-al demo`: the whole loop on a generated pool, beside random labelling."""

import logging
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats, Mask
from dask_al.core.progress import notes
from dask_al.demo import world
from dask_al.demo.picture import draw_costs, draw_pool, new_figure
from dask_al.engine.ingest import ingest
from dask_al.engine.project import Project, open_pool

ROWS, TEST_ROWS = 500_000, 50_000
ROUNDS, BATCH = 8, 5
RANDOM_RUNS = 10
TAU = 0.2
BANDWIDTH = 0.5


def run_demo(out: Path, say: Callable[[str], None]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    level = notes.level
    notes.setLevel(logging.WARNING)  # the table says what the notes would
    try:
        with tempfile.TemporaryDirectory() as scratch:
            _compare(Path(scratch), out / "demo.png", say)
    finally:
        notes.setLevel(level)


def _compare(scratch: Path, picture: Path, say: Callable[[str], None]) -> None:
    points, faulty = world.generate(ROWS, seed=0)
    test = world.generate(TEST_ROWS, seed=1)
    say(f"A generated pool of {ROWS:,} parts, {faulty.mean():.0%} of them faulty.")
    say(f"A missed fault costs {1 - TAU:g}, a false alarm {TAU:g}.")
    say(f"Mean cost on {TEST_ROWS:,} new parts; lower is better:\n")

    def labelled_round(pool: Project, **settings: Any) -> tuple[list[int], float]:
        rows = [int(row) for row in pool.ask(BATCH, bandwidth=BANDWIDTH, **settings).ids]
        pool.label({row: "faulty" if faulty[row] else "good" for row in rows})
        return rows, _cost(_fault_chance(pool, test[0]) > TAU, test[1])

    pool = ingest(points, scratch / "pool", scale="none")
    pool.set_costs(positive="faulty", negative="good", tau=TAU)
    rivals = [
        open_pool(shutil.copytree(scratch / "pool", scratch / str(run)))
        for run in range(RANDOM_RUNS)
    ]
    say(f"labels   dask-al   random (mean of {RANDOM_RUNS} runs)")
    picks, costs, random_costs = [], [], []
    for _ in range(ROUNDS):
        rows, cost = labelled_round(pool)
        picks += rows
        costs.append(cost)
        random_costs.append(
            [
                labelled_round(rival, strategy="random", seed=run)[1]
                for run, rival in enumerate(rivals)
            ]
        )
        say(f"{len(picks):6}   {cost:7.4f}   {np.mean(random_costs[-1]):6.4f}")
    best = _cost(world.fault_chance(test[0]) > TAU, test[1])
    say(f"\nKnowing the true distribution would cost {best:.4f}.")
    figure, left, right = new_figure()
    draw_pool(left, points, faulty, picks, lambda grid: _fault_chance(pool, grid) - TAU)
    draw_costs(
        right, list(range(BATCH, len(picks) + 1, BATCH)), costs, np.array(random_costs), best
    )
    figure.savefig(picture, dpi=120)
    say(f"Saved a picture of the pool, the picks and the boundary to {picture}")


def _fault_chance(pool: Project, points: Floats) -> Floats:
    predictions = pool.predict(points, bandwidth=BANDWIDTH)
    chance: Floats = predictions["p_faulty"].to_numpy()
    return chance


def _cost(alarms: Mask, faulty: Mask) -> float:
    return float(np.mean(TAU * (alarms & ~faulty) + (1 - TAU) * (~alarms & faulty)))
