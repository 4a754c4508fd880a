"""How often the lower bound on a search's recall holds, over many audits of a stored pool."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np

import dask_al

AUDITS, AUDIT_ROWS = 300, 1000


def coverage(rows, rare, labels, found):
    """The share of the bounds that hold, for a search that ended with these counts.

    A second share is for half as many rare rows more, in a cluster that the search never met. An
    audit after a search ignores the features, so the pool needs only one.
    """
    truth = np.zeros(rows, bool)
    truth[:found] = True
    truth[np.linspace(labels, rows - 1, rare - found, dtype=int)] = True
    with_cluster = truth.copy()
    with_cluster[labels + np.flatnonzero(~truth[labels:])[: rare // 2]] = True
    with tempfile.TemporaryDirectory() as folder:
        pool = dask_al.ingest(np.linspace(0, 1, rows)[:, None], path := Path(folder, "pool"))
        pool.set_costs({"rare": 1, "other": 1})
        pool.label(_answers(truth, range(labels)))
        pool.set_settings(find="rare")
        return np.mean([_holds(path, seed, [truth, with_cluster]) for seed in range(AUDITS)], 0)


def _holds(path, seed, truths):
    copy = shutil.copytree(path, path.with_name("copy"), copy_function=os.link)
    pool, holds = dask_al.open_pool(copy), []
    rows = pool.audit(AUDIT_ROWS, seed=seed).ids
    for truth in truths:
        pool.label(_answers(truth, rows), correct=True)
        search = pool.status(advice=False)["search"]["rare"]
        holds.append(search["recall"]["low"] <= search["count"] / truth.sum())
    shutil.rmtree(copy)
    return holds


def _answers(truth, rows):
    return {row: "rare" if truth[int(row)] else "other" for row in rows}
