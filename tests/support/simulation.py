"""40 labels on the OPAL paper's sets: single picks, batches, the top ten and random rows."""

from dataclasses import replace

import numpy as np

from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.simulation import Run

TAUS = [0.1, 0.25, 0.5, 0.75, 0.9]


def losses(strategy, name, runs):
    """The four mean test costs, each over that of the best constant prediction."""
    job = {"datasets": name, "strategies": [strategy, "random"], "tau": TAUS, "checkpoints": 40}
    design = Design(Job(job | {"model": "parzen"}))
    data, random, table = design.data[0], design.pairings[1].trials[0].learner, []
    shares = np.bincount(data.truth) / len(data.truth)
    for trial in design.pairings[0].trials:
        learner, costs = trial.learner, trial.selecting.costs(data, 0)
        top = replace(learner, settings=replace(learner.settings, spread_batches=False))
        for run in (Run(data, trial.protocol, number) for number in range(runs)):
            ways = [run.picks(learner, costs, 1), run.picks(learner, costs, 10)]
            ways += [run.picks(top, costs, 10), run.picks(random, costs, 40)]
            counts = np.array([next(run.judged(picks, learner, costs, [40]))[0] for picks in ways])
            loss = (counts * costs.matrix).sum(axis=(1, 2)) / counts[0].sum()
            table.append(loss / (shares @ costs.matrix).min())
    return np.mean(table, axis=0)
