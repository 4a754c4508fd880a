"""What is read from one problem's results, as long tables."""

import numpy as np
import pandas as pd

from dask_al.core.pool import Block
from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.simulation import Run
from dask_al.query.label_state import LabelState
from dask_al.query.predict import Predictor
from dask_al.reporting.summaries import constant_loss, long_table

CALIBRATED = ("auto/10", "fresh-margin/10", "margin + logistic/10")


def with_methods(table):
    """A strategy's name is its method, a slash and its batch size."""
    return table.assign(method=table.strategy.str.partition("/")[0])


def class_shares(results):
    counts = results.confusion[0, 0, 0, :, 0].sum(["run", "predicted"]).to_numpy()
    return counts / counts.sum()


def rare_class(results):
    """The rarest of the classes that cost the most to miss."""
    misses = results.cost_matrix[0, 0, 0].max("predicted").to_numpy()
    return np.where(misses == misses.max(), class_shares(results), np.inf).argmin()


def shape(results):
    shares = class_shares(results)
    share = shares[rare_class(results)]
    return {"pool": results.train.item(), "classes": len(shares), "share": share}


def losses(results):
    """Each run's cost, divided by that of the best constant prediction."""
    relative = results.loss / constant_loss(results).mean("run")
    assert relative.notnull().all(), set(results.error.values.ravel())
    return with_methods(long_table(relative.to_dataset(name="loss").assign(labels=results.labels)))


def finds(results):
    """The number of labels at the first and at the tenth row of the rare class."""
    found = (results.answers == rare_class(results)).cumsum("pick")
    places = {
        name: ((found < count).sum("pick") + 1).where(found.max("pick") >= count, np.inf)
        for name, count in (("first", 1), ("tenth", 10))
    }
    return with_methods(long_table(results[[]].assign(places)))


def calibration(job, results):
    """What each model expects of the test rows at 100 labels, divided by what is true of them."""
    design, rare, lines = Design(Job(job)), rare_class(results), []
    (data,), (cost_spec,) = design.data, design.job.costs.values()
    for entry, pairing in zip(design.job.strategies, design.pairings, strict=True):
        for number in range(job["runs"] if entry.name in CALIBRATED else 0):
            run = Run(data, pairing.trials[0].protocol, number)
            costs = cost_spec.costs(data, run.seed)
            picks = results.picks.sel(strategy=entry.name)[0, 0, number, :100]
            rows = np.flatnonzero(np.isin(run.train, picks))
            state = LabelState(rows, run.truth[rows], costs)
            test = np.setdiff1d(np.arange(len(data.truth)), run.train)
            predictor = Predictor.fitted(run.pool, state, pairing.trials[0].learner)
            chances = predictor(Block.starting_at(0, data.features[test])).probabilities
            expected, truth = chances @ costs.matrix, data.truth[test]
            true_cost = costs.matrix[truth, expected.argmin(axis=1)].mean()
            line = {
                "strategy": entry.name,
                "cost": expected.min(axis=1).mean() / true_cost,
                "prevalence": chances[:, rare].mean() / (truth == rare).mean(),
            }
            lines.append(line)
    return with_methods(pd.DataFrame(lines))
