"""`dask-al demo`: the whole loop on a pool with a rare and costly class, beside two others."""

import logging
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

from dask_al.api.ingest import ingest
from dask_al.core.arrays import Floats, Mask
from dask_al.core.costs import Costs
from dask_al.core.pool import Block, MemoryPool
from dask_al.core.progress import notes
from dask_al.core.settings import Settings
from dask_al.demo import world
from dask_al.demo.margin_loop import MarginLoop
from dask_al.demo.picture import draw_costs, draw_pool
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.pick import pick
from dask_al.query.predict import Predictor
from dask_al.storage.output_files import OutputFile, figure_size, head_of

ROWS, TEST_ROWS = 200_000, 50_000
ROUNDS, BATCH = 10, 10
RIVAL_RUNS = 10
MISS = 50  # the cost of a missed fault, in false alarms
TAU = 1 / (1 + MISS)
_PIXELS = (1440, 660)  # of the picture, in this and all earlier releases
_OURS: dict[str, Any] = {}
_LOOP = {"strategy": MarginLoop(), "model": LogisticRegression()}
_RANDOM = {"strategy": "random"}


def run_demo(out: Path, say: Callable[[str], None], force: bool = False) -> None:
    out.mkdir(parents=True, exist_ok=True)
    picture = OutputFile(out / "demo.png", _is_picture, force)
    level = notes.logger.level
    notes.setLevel(logging.ERROR)  # the table says what the notes would
    try:
        with tempfile.TemporaryDirectory() as scratch, picture.open() as file:
            _compare(Path(scratch) / "pool", file, say)
    finally:
        notes.setLevel(level)
    say(f"Saved a picture of the pool, the picks and the boundary to {picture.path}")


def _is_picture(path: Path) -> bool:
    return figure_size(head_of(path)) == _PIXELS


class _Judge:
    """Knows every part's class, and what a model fitted on some of them costs on new parts."""

    def __init__(self) -> None:
        self.points, self.faulty = world.generate(ROWS, seed=0)
        self._test_points, self._test_faulty = world.generate(TEST_ROWS, seed=1)
        self._pool = MemoryPool(self.points)
        self._costs = Costs.from_tau("faulty", "good", TAU)

    def answers(self, rows: list[int]) -> dict[int, str]:
        return {int(row): "faulty" if self.faulty[row] else "good" for row in rows}

    def picks(self, method: dict[str, Any], seed: int) -> list[int]:
        """The rows that a method labels, in order."""
        rows: list[int] = []
        for _ in range(ROUNDS):
            label_state = LabelState.of(self.answers(rows), self._costs)
            found = pick(self._pool, label_state, Settings.of(method | {"seed": seed}), BATCH)
            rows += found.rows.tolist()
        return rows

    def fault_chance(self, method: dict[str, Any], rows: list[int], points: Floats) -> Floats:
        label_state = LabelState.of(self.answers(rows), self._costs)
        predictor = Predictor.fitted(self._pool, label_state, Learner.of(Settings.of(method)))
        probabilities = predictor(Block.starting_at(0, points)).probabilities
        return probabilities[:, self._costs.classes.index("faulty")]

    def cost(self, method: dict[str, Any], rows: list[int]) -> float:
        return self._cost_of(self.fault_chance(method, rows, self._test_points) > TAU)

    def best_cost(self) -> float:
        return self._cost_of(world.fault_chance(self._test_points) > TAU)

    def _cost_of(self, alarms: Mask) -> float:
        faulty = self._test_faulty
        return float(np.mean((alarms & ~faulty) + MISS * (~alarms & faulty)))


def _compare(path: Path, picture: BinaryIO, say: Callable[[str], None]) -> None:
    judge = _Judge()
    say(f"A generated pool of {ROWS:,} parts, {judge.faulty.mean():.0%} of them faulty.")
    say(f"A missed fault costs {MISS}, and a false alarm 1.")
    say("The first run after installing compiles the kernels, which takes some seconds.")
    pool = ingest(judge.points, path, scale="none")
    pool.set_costs(positive="faulty", negative="good", tau=TAU)
    rivals = {"margin loop": _LOOP, "random": _RANDOM}
    runs = {
        name: [judge.picks(m, seed) for seed in range(RIVAL_RUNS)] for name, m in rivals.items()
    }

    say("\nThe margin loop is margin sampling with logistic regression. Random labels get")
    say(f"dask-al's model. Each of these two is the mean of {RIVAL_RUNS} runs.")
    say(f"\nMean cost on {TEST_ROWS:,} new parts; lower is better:")
    say("labels   dask-al   random   margin loop")
    picks, costs = [], []
    theirs: dict[str, list[list[float]]] = {name: [] for name in rivals}
    for _ in range(ROUNDS):
        rows = [int(row) for row in pool.ask(BATCH).ids]
        pool.label(judge.answers(rows))
        picks += rows
        costs.append(judge.cost(_OURS, picks))
        for name, method in rivals.items():
            theirs[name].append([judge.cost(method, run[: len(picks)]) for run in runs[name]])
        loop, random = (np.mean(found[-1]) for found in theirs.values())
        say(f"{len(picks):6}   {costs[-1]:7.3f}   {random:6.3f}   {loop:11.3f}")
    say(f"\nKnowing the true distribution would cost {judge.best_cost():.3f}.")

    figure = Figure(figsize=(12, 5.5), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[1.25, 1])
    chance = partial(judge.fault_chance, _OURS, picks)
    draw_pool(left, judge.points, judge.faulty, picks, lambda at: chance(at) - TAU)
    labels = list(range(BATCH, len(picks) + 1, BATCH))
    draw_costs(right, labels, costs, theirs, judge.best_cost())
    figure.savefig(picture, format="png", dpi=120)
