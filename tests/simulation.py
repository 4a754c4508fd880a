"""40 labels on the OPAL paper's sets: single picks, batches, the top ten and random rows."""

import numpy as np

from dask_al.core.memo import Memo
from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.simulation import Run
from dask_al.query.label_state import LabelState
from dask_al.query.plan import QueryPlan

TAUS = [0.1, 0.25, 0.5, 0.75, 0.9]


def top_ten(run, learner, costs):
    """What dask-al does not do: a batch with no spread."""
    picks, pool, memo = np.arange(0), run.pool, Memo()
    while len(picks) < 40:
        rows = np.sort(picks)
        plan = QueryPlan(
            LabelState(rows, run.truth[rows], costs),
            learner,
            pool.size,
            pool.width,
            memo,
            warnings={},
        )
        rated = plan.chunk_scorer_for(pool, memo)(pool.take(np.arange(pool.size)))
        picks = np.append(picks, rated.top(rated.scores, 10, run.seed))
    return picks


def losses(strategy, name, runs):
    """The four mean test costs, each over that of the best constant prediction."""
    job = {"datasets": name, "strategies": [strategy, "random"], "tau": TAUS, "checkpoints": 40}
    design = Design(Job(job | {"model": "parzen"}))
    data, random, table = design.data[0], design.pairings[1].trials[0].learner, []
    shares = np.bincount(data.truth) / len(data.truth)
    for trial in design.pairings[0].trials:
        learner, costs = trial.learner, trial.selecting.costs(data, 0)
        for run in (Run(data, trial.protocol, number) for number in range(runs)):
            ways = [run.picks(learner, costs, 1), run.picks(learner, costs, 10)]
            ways += [top_ten(run, learner, costs), run.picks(random, costs, 40)]
            counts = np.array([next(run.confusions(picks, learner, costs, [40])) for picks in ways])
            loss = (counts * costs.matrix).sum(axis=(1, 2)) / counts[0].sum()
            table.append(loss / (shares @ costs.matrix).min())
    return np.mean(table, axis=0)
