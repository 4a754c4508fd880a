"""What is read from the leaderboard's results, beyond what its report shows."""

import numpy as np
import xarray as xr

from dask_al.core.pool import Block
from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.simulation import Run
from dask_al.query.label_state import LabelState
from dask_al.query.predict import Predictor
from dask_al.reporting.summaries import constant_loss


def relative(results, name="loss"):
    """Divided by the loss of the best constant prediction."""
    return (results[name] / constant_loss(results).mean("run")).isel(costs=0, drop=True)


def rare_classes(results):
    """In each data set, the rarest of the classes that cost the most to miss."""
    counts = results.confusion[:, 0, 0, :, 0].clip(min=0).sum(["run", "predicted"])
    misses = results.cost_matrix[:, 0, 0].max("predicted")
    return counts.where(misses == misses.max("truth")).argmin("truth").reset_coords(drop=True)


def labels_until(results, count):
    """The number of labels at which a run has so many rows of the rare class."""
    found = (results.answers == rare_classes(results)).cumsum("pick")
    places = ((found < count).sum("pick") + 1).where(found.max("pick") >= count, np.inf)
    return places.where(~results.skipped).isel(costs=0, drop=True)


def calibration(job, results, labels):
    """The cost that the first strategy's model expects of the test rows, over their true cost."""
    design, ratios = Design(Job(job)), xr.zeros_like(results.seconds[:, 0, 0])
    for index, data in enumerate(design.data):
        (trial,) = next(p.trials for p in design.pairings if p.dataset == index)
        for number in range(results.sizes["run"]):
            run = Run(data, trial.protocol, number)
            costs = trial.selecting.costs(data, run.seed)
            rows = np.flatnonzero(np.isin(run.train, results.picks[index, 0, 0, number, :labels]))
            state = LabelState(rows, run.truth[rows], costs)
            test = np.setdiff1d(np.arange(len(data.truth)), run.train)
            predictor = Predictor.fitted(run.pool, state, trial.learner)
            chances = predictor(Block.starting_at(0, data.features[test])).probabilities
            expected = chances @ costs.matrix
            true_cost = costs.matrix[data.truth[test], expected.argmin(axis=1)].mean()
            ratios[index, number] = expected.min(axis=1).mean() / true_cost
    return ratios
