"""ASReview's default model, run by its own package on the pools of a job's runs."""

import numpy as np
import pandas as pd
from asreview import ActiveLearningCycle, Simulate
from asreview.models.models import get_ai_config

from benchmarks.large_pools.files import source_table
from benchmarks.searches.jobs import BATCH
from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.simulation import Run


def asreview_recalls(job, topics):
    """The mean recall on each topic at the last checkpoint, from the same start as the job's."""
    design, recalls = Design(Job(job)), []
    for index, (data, topic) in enumerate(zip(design.data, topics.values(), strict=True)):
        protocol = next(p.trials[0].protocol for p in design.pairings if p.dataset == index)
        table, runs = source_table(topic.corpus), []
        for number in range(job["runs"]):
            run = Run(data, protocol, number)
            tested = data.test_rows_for(run.seed, len(table) - protocol.train)
            pool = table.drop(index=tested)
            priors = pool.index.get_indexer(run.first_labels).tolist()
            sentence = topic.sentence if data.hints else None
            is_rare = (pool.label == topic.name).to_numpy()
            runs.append(recall(pool.text, is_rare, priors, sentence, protocol.checkpoints[-1]))
        recalls.append(np.mean(runs))
    return np.array(recalls)


def recall(texts, is_rare, priors, sentence, labels):
    """A sentence becomes a relevant record. That and one irrelevant record are then free."""
    records, truth, free = list(texts), is_rare.astype(int).tolist(), []
    if sentence:
        free = [len(records), truth.index(0)]
        records, truth = [*records, sentence], [*truth, 1]
    cycle = ActiveLearningCycle.from_meta(get_ai_config()["value"])
    cycle.n_query = BATCH
    frame = pd.DataFrame({"title": "", "abstract": records})
    simulation = Simulate(frame, truth, cycle, stopper=labels + len(free), print_progress=False)
    simulation.label(free + priors)
    simulation.review()
    return simulation._results.label[len(free) :][:labels].sum() / is_rare.sum()
