"""Hints, searches and the bound on their recall, for docs/background/quality.md.

An interrupted call resumes.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import xarray as xr

import dask_al
from benchmarks.large_pools.measures import relative
from benchmarks.measure import heading, line
from benchmarks.searches import jobs, problems
from benchmarks.searches.coverage import coverage

HALVES = {
    "tuning": (problems.TUNING_TOPICS, problems.TUNING_TABLES),
    "held-out": (problems.HELD_OUT_TOPICS, problems.HELD_OUT_TABLES),
}


def hints(half, topics):
    heading(f"Start, {half}", "Labels to the first find", "Loss at 25", "50", "100", "300")
    for start in ("nothing", "sentence", "misleading"):
        results = dask_al.run(jobs.hint_job(topics, start), jobs.FOLDER / f"{half}-{start}")
        positives = xr.DataArray([topic.name for topic in topics.values()], dims="dataset")
        is_find = results.answers == (results.classes == positives).argmax("truth")
        first = (is_find.argmax("pick") + 1).where(is_find.any("pick"), is_find.sizes["pick"])
        losses = relative(results).mean(["dataset", "strategy", "run"]).to_numpy()
        places = f"{first.mean():.1f} (median {first.median():.0f})"
        line(start, places, *(f"{loss:.2f}" for loss in losses))


def searches(half, topics, tables):
    """Returns the results on each topic and each table, from its usual start."""
    from benchmarks.searches.peer import asreview_recalls

    by_sentence = [jobs.topic_entry(name, t, t.sentence) for name, t in topics.items()]
    groups = {
        "texts, from a sentence": jobs.search_job(by_sentence, 0),
        "texts, from an example": jobs.search_job(
            [*map(jobs.topic_entry, topics, topics.values())], 1
        ),
        "tables, from an example": jobs.search_job(
            [*map(jobs.table_entry, tables, tables.values())], 1
        ),
    }
    losses = ("Our loss at R / 2", "at R", "at 2 R")
    heading(f"Recall at 2 R, {half}", "`--find`", "Logistic regression", "ASReview", *losses)
    found = []
    for number, (title, job) in enumerate(groups.items()):
        found.append(results := dask_al.run(job, jobs.FOLDER / f"{half}-search-{number}"))
        ours, logistic = (f"{mean:.3f}" for mean in recalls(results).mean("dataset"))
        peer = f"{asreview_recalls(job, topics).mean():.3f}" if "texts" in title else ""
        loss = relative(results).mean(["dataset", "run"]).sel(strategy="find")
        line(title, ours, logistic, peer, *(f"{value:.2f}" for value in loss))
    for title, texts in (("a sentence", found[0]), ("an example", found[1])):
        ours, logistic = recalls(texts).mean("dataset") + recalls(found[2]).mean("dataset")
        print(f"\nAll, with texts from {title}: {ours / logistic:.2f} times logistic regression.")
    return found[0], found[2]


def recalls(results):
    return results.search_recall.isel(costs=0, checkpoint=-1).mean("run")


def bounds(half, processes, all_results):
    heading(f"Problem, {half}", "Rare rows", "Recall", "The bound holds", "With a hidden cluster")
    for results in all_results:
        first = results.sel(strategy="find").isel(costs=0, run=0, checkpoint=-1)
        sizes = first.class_sizes.clip(min=0)
        rare = sizes.where(first.classes == first.sought, 0).sum("truth")
        counts = [sizes.sum("truth"), rare, first.labels, np.round(first.search_recall * rare)]
        shares = list(processes.map(coverage, *(c.values.astype(int) for c in counts)))
        for at, name in enumerate(first.dataset.values):
            recall = recalls(results).sel(strategy="find")[at]
            line(name, int(rare[at]), f"{recall:.2f}", *(f"{100 * s:.1f} %" for s in shares[at]))


def main():
    results = {}
    with dask_al.use_cluster("local"):
        for half, (topics, tables) in HALVES.items():
            hints(half, topics)
            results[half] = searches(half, topics, tables)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as processes:
        for half, found in results.items():
            bounds(half, processes, found)
