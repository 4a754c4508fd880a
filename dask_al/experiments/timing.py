"""Forecasts of the time that a job's trials take, from a few of their picks.

Picks get slower with the labels. So all trials are timed with few labels first, and then with ever
more, until they have a run's typical number or the time is up.
"""

import random
import time
from collections.abc import Iterator
from itertools import islice, pairwise
from threading import Event
from typing import NamedTuple

import numpy as np

from dask_al.core.dataset import Dataset
from dask_al.core.progress import notes, progress
from dask_al.engine.executor import DaskExecutor
from dask_al.experiments.design import Pairing
from dask_al.experiments.simulation import Run

MOST_SECONDS = 30.0
_TYPICAL_SHARE = 0.55  # of the labels; a pick's time grows with them, linearly or a little faster
_GROWTH = 8  # of the labels, from one timing to the next
_FEW_LABELS = 256  # the first timing has fewer


class Timing(NamedTuple):
    """Seconds at some number of labels."""

    labels: int
    first_round: float  # which also builds what later rounds reuse, and fits the model
    later_round: float
    judging: float  # for one series, at one checkpoint


class Seconds(NamedTuple):
    """The time of one run."""

    picking: float
    judging: float  # for one series


_UNKNOWN = Seconds(0.1, 0.0)


def forecasts_for(
    pairings: list[Pairing], data: list[Dataset], executor: DaskExecutor, stop: Event
) -> dict[Pairing, Seconds]:
    """The time of a run of each pairing. Finding it takes little more than `MOST_SECONDS`."""
    deadline, timings = time.monotonic() + MOST_SECONDS, dict[Pairing, Timing]()
    waiting = {pairing: _label_counts(pairing) for pairing in pairings}

    def has_time_for(pairing: Pairing) -> bool:
        """A thread cannot be stopped, so no timing begins that could end far too late."""
        last = timings.get(pairing, Timing(0, 0, 0, 0))
        return time.monotonic() + _GROWTH**2 * (last.later_round + last.judging) < deadline

    with progress("Timing a few picks", sum(map(len, waiting.values())), None) as bar:
        while calls := [(p, left[0]) for p, left in waiting.items() if left and has_time_for(p)]:
            random.Random(0).shuffle(calls)  # so that those that end in time stand for the rest
            for (pairing, _), outcome in executor.each(_timed, data, calls, stop, until=deadline):
                if isinstance(outcome, BaseException):
                    waiting[pairing] = []  # its cells will report the error
                else:
                    timings[pairing], waiting[pairing] = outcome, waiting[pairing][1:]
                bar.update()
            if stop.is_set():
                break
    if (unfinished := sum(map(bool, waiting.values()))) and not stop.is_set():
        notes.warning(
            f"The forecast is rough: {unfinished:,} of the {len(pairings):,} pairs of a strategy "
            f"and a data set could not be fully timed in {MOST_SECONDS:.0f} seconds."
        )
    known = {pairing: _for_a_run(pairing, timing) for pairing, timing in timings.items()}
    mean = Seconds(*np.mean(list(known.values()) or [_UNKNOWN], axis=0).tolist())
    return {p: known.get(p, mean if waiting[p] else _UNKNOWN) for p in pairings}


def _label_counts(pairing: Pairing) -> list[int]:
    """The numbers of labels at which to time the pairing. The last is the typical one."""
    counts = [int(_TYPICAL_SHARE * pairing.trials[0].protocol.checkpoints[-1])]
    while counts[0] >= _FEW_LABELS:
        counts.insert(0, counts[0] // _GROWTH)
    return counts


def _timed(data: list[Dataset], call: tuple[Pairing, int]) -> Timing:
    pairing, labels = call
    trial, own = pairing.trials[0], data[pairing.dataset]
    run = Run(own, trial.protocol, 0, trial.learner.settings.find)
    costs, picks = trial.selecting.costs(own, run.seed), np.arange(labels)
    # With few labels, a first try loads or compiles the kernels, and is not counted.
    is_first = labels < _FEW_LABELS
    tries = 2 if is_first else 1
    if is_first:
        next(run.rounds(picks, trial.learner, costs, 1))
    rounds = _seconds_each(islice(run.rounds(picks, trial.learner, costs, trial.batch), tries + 1))
    judges = {series.title: series.judge for series in trial.judged.values()}.values()
    counts = [max(labels, 1)] * tries
    judging = [_seconds_each(run.judged(np.arange(counts[0]), j, costs, counts)) for j in judges]
    return Timing(labels, rounds[0], min(rounds), float(np.mean([own[-1] for own in judging])))


def _for_a_run(pairing: Pairing, timing: Timing) -> Seconds:
    """Where the timing had fewer labels than is typical, its times grow in proportion."""
    trial = pairing.trials[0]
    checkpoints, every = trial.protocol.checkpoints, trial.learner.settings.refit_every
    growth = max(_label_counts(pairing)[-1], 1) / max(timing.labels, 1)
    fits = checkpoints[-1] / every if every > trial.batch else 1
    picking = timing.first_round * max(fits, 1) + timing.later_round * checkpoints[-1] / trial.batch
    return Seconds(growth * picking, growth * timing.judging * len(checkpoints))


def _seconds_each(steps: Iterator[object]) -> list[float]:
    times = [time.perf_counter(), *(time.perf_counter() for _ in steps)]
    return [end - start for start, end in pairwise(times)]
