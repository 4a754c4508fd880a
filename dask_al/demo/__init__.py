"""`dask-al demo`: the whole loop on a generated pool, beside random labelling."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.core.costs import Costs
from dask_al.core.pool import Block, MemoryPool
from dask_al.core.progress import notes
from dask_al.core.settings import Settings
from dask_al.demo import world
from dask_al.demo.picture import draw_costs, draw_pool, new_figure
from dask_al.labelling.ingest import ingest
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.pick import pick
from dask_al.query.predict import Predictor
from dask_al.storage.output_files import OutputFile, figure_size, head_of

ROWS, TEST_ROWS = 500_000, 50_000
ROUNDS, BATCH = 8, 5
RANDOM_RUNS = 20
TAU = 0.2
_PIXELS = (1440, 660)  # of the picture, in this and all earlier releases
_METHOD: dict[str, Any] = {"strategy": "opal-centred", "model": "parzen", "bandwidth": 0.5}


def run_demo(out: Path, say: Callable[[str], None], force: bool = False) -> None:
    out.mkdir(parents=True, exist_ok=True)
    picture = OutputFile(out / "demo.png", _is_picture, force)
    level = notes.level
    notes.setLevel(logging.WARNING)  # the table says what the notes would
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

    def answers(self, rows: list[int] | Ints) -> dict[int, str]:
        return {int(row): "faulty" if self.faulty[row] else "good" for row in rows}

    def random_rows(self, seed: int) -> Ints:
        settings = Settings(strategy="random", seed=seed)
        return pick(self._pool, LabelState.of({}, self._costs), settings, ROUNDS * BATCH).rows

    def fault_chance(self, rows: list[int] | Ints, points: Floats) -> Floats:
        label_state = LabelState.of(self.answers(rows), self._costs)
        predictor = Predictor.fitted(self._pool, label_state, Learner.of(Settings.of(_METHOD)))
        probabilities = predictor(Block.starting_at(0, points)).probabilities
        return probabilities[:, self._costs.classes.index("faulty")]

    def cost(self, rows: list[int] | Ints) -> float:
        return self._cost_of(self.fault_chance(rows, self._test_points) > TAU)

    def best_cost(self) -> float:
        return self._cost_of(world.fault_chance(self._test_points) > TAU)

    def _cost_of(self, alarms: Mask) -> float:
        faulty = self._test_faulty
        return float(np.mean(TAU * (alarms & ~faulty) + (1 - TAU) * (~alarms & faulty)))


def _compare(path: Path, picture: BinaryIO, say: Callable[[str], None]) -> None:
    judge = _Judge()
    say(f"A generated pool of {ROWS:,} parts, {judge.faulty.mean():.0%} of them faulty.")
    say(f"A missed fault costs {1 - TAU:g}, a false alarm {TAU:g}.")
    say("The first run after installing compiles the kernels, which takes some seconds.")
    pool = ingest(judge.points, path, scale="none")
    pool.set_costs(positive="faulty", negative="good", tau=TAU)
    rivals = [judge.random_rows(seed) for seed in range(RANDOM_RUNS)]

    say(f"\nMean cost on {TEST_ROWS:,} new parts; lower is better:")
    say(f"labels   dask-al   random (mean of {RANDOM_RUNS} runs)")
    picks, costs, random_costs = [], [], []
    for _ in range(ROUNDS):
        rows = [int(row) for row in pool.ask(BATCH, **_METHOD).ids]
        pool.label(judge.answers(rows))
        picks += rows
        costs.append(judge.cost(picks))
        random_costs.append([judge.cost(rival[: len(picks)]) for rival in rivals])
        say(f"{len(picks):6}   {costs[-1]:7.4f}   {np.mean(random_costs[-1]):6.4f}")
    say(f"\nKnowing the true distribution would cost {judge.best_cost():.4f}.")

    figure, left, right = new_figure()
    draw_pool(
        left, judge.points, judge.faulty, picks, lambda at: judge.fault_chance(picks, at) - TAU
    )
    labels = list(range(BATCH, len(picks) + 1, BATCH))
    draw_costs(right, labels, costs, np.array(random_costs), judge.best_cost())
    figure.savefig(picture, format="png", dpi=120)
