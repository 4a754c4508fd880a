"""A batch of ten by each usual baseline, beside scikit-activeml's."""

import os
from functools import partial

import numpy as np
from skactiveml import pool
from skactiveml.classifier import ParzenWindowClassifier
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_limits

import dask_al
from benchmarks.measure import heading, in_turns, line, seconds

ROWS, WIDTH, CLASSES, LABELS, BATCH, MEMBERS, BANDWIDTH = 100_000, 16, 4, 100, 10, 10, 2.0
SAMPLING = ("coreset", "badge", "typiclust", "probcover")
MOST_PROBCOVER_ROWS = 20_000  # the peer holds all distances, which at 100,000 rows take 80 GB


def parzen():
    kernel = {"gamma": 0.5 / BANDWIDTH**2}
    return ParzenWindowClassifier(classes=list(range(CLASSES)), metric_dict=kernel)


def committee(X, y):
    draws = np.random.default_rng(0).integers(LABELS, size=(MEMBERS, LABELS))
    return [parzen().fit(X[rows], y[rows]) for rows in draws]


def on_labels(X, y):
    return parzen().fit(X[:LABELS], y[:LABELS])


# Each model is fitted on the labelled rows alone, which is the peer's fastest way.
PEERS = {
    "margin": (pool.UncertaintySampling("margin_sampling"), on_labels),
    "committee": (pool.QueryByCommittee("vote_entropy"), committee),
    "bald": (pool.GreedyBALD(), committee),
    "coreset": (pool.CoreSet(), None),
    "badge": (pool.Badge(), on_labels),
    "typiclust": (pool.TypiClust(k=20), None),
    "probcover": (pool.ProbCover(CLASSES), None),
}


def peer(name, X, truth):
    sampler, fitted = PEERS[name]
    y = np.where(np.arange(len(X)) < LABELS, truth, np.nan)
    model = (fitted(X, y), False) if fitted else ()
    options = {"update": True} if name == "probcover" else {}
    sampler.query(X, y, *model, batch_size=BATCH, **options)


def ours(name, X, truth, **settings):
    settings |= {"strategy": name, "model": "parzen", "bandwidth": BANDWIDTH}
    dask_al.select(X, dict(enumerate(truth[:LABELS])), n=BATCH, **settings)


def timed(name, X, truth, cores, rounds, **settings):
    """The peer's seconds and ours."""
    calls = (partial(peer, name, X, truth), partial(ours, name, X, truth, **settings))
    with threadpool_limits(cores), dask_al.use_cluster("threads", cores):
        ours(name, X[:1000], truth)  # loads the kernels
        return in_turns([partial(seconds, call) for call in calls], rounds)


def main():
    X, cluster = make_blobs(ROWS, WIDTH, centers=12, cluster_std=4, random_state=0)
    X, truth, table = (X / X.std(axis=0)).astype(np.float32), cluster % CLASSES, []
    heading("Strategy", "Peer: s", "Ours: s", "Speed-up", "On one core", "With no sampling")
    for name in PEERS:
        size = MOST_PROBCOVER_ROWS if name == "probcover" else ROWS
        time = partial(timed, name, X[:size], truth[:size])
        rounds = 3 if name in ("typiclust", "probcover") else 9
        usual = time(os.cpu_count(), rounds)
        whole = time(os.cpu_count(), rounds, sample=size) if name in SAMPLING else usual
        table.append([theirs / own for theirs, own in (usual, time(1, rounds), whole)])
        line(f"`{name}`", *(f"{x:.3f}" for x in usual), *(f"{x:.1f}" for x in table[-1]))
    line("Median", "", "", *(f"{ratio:.1f}" for ratio in np.median(table, axis=0)))
