"""A simulated `alce` run on segment to 40 % labelled, beside refitting after each label."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from threadpoolctl import threadpool_limits

from benchmarks.measure import heading, line, seconds
from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.simulation import Run
from dask_al.models.embedding import embed

JOB = {"datasets": "segment", "strategies": "alce", "checkpoints": 0.4}


def refitted(run, learner, costs):
    """One regression for all coordinates, scoring only the rows that are still free."""
    rows, picks = run.pool.whole.features.astype(float), list(run.first_labels)
    truths, predictions = embed(costs.matrix)
    regressor = KernelRidge(kernel="rbf", gamma=0.5 / learner.settings.bandwidth**2)
    while len(picks) < run.protocol.checkpoints[-1]:
        free = np.setdiff1d(np.arange(len(rows)), picks)
        hidden = regressor.fit(rows[picks], truths[run.truth[picks]]).predict(rows[free])
        picks.append(free[cdist(hidden, predictions).min(axis=1).argmax()])
    return picks


def compare(data, trial, number):
    run, found = Run(data, trial.protocol, number), []
    costs = trial.selecting.costs(data, run.seed)
    own = seconds(lambda: found.append(run.picks(trial.learner, costs, 1)))
    theirs = seconds(lambda: found.append(refitted(run, trial.learner, costs)))
    ours, peer = (run.pool.whole.features[picks] for picks in found)  # copies of a row are one pick
    same = f"{(ours == peer).all(axis=1).sum()} of {len(ours)}"
    return f"{theirs:.2f}", f"{own:.2f}", f"{theirs / own:.0f}", same


def main():
    design = Design(Job(JOB | {"costs": "proportional-rare-dear"}))
    data, trial = design.data[0], design.pairings[0].trials[0]
    trial.outcome(data, 99)  # loads the kernels
    heading("Run", "Refitting, seconds", "Incremental", "Ratio", "Same picks")
    with threadpool_limits(1):
        for number in range(5):
            line(number, *compare(data, trial, number))
