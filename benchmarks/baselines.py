"""A batch of ten by each usual baseline, beside scikit-activeml's, on one core."""

from functools import partial

import numpy as np
from skactiveml import pool
from skactiveml.classifier import ParzenWindowClassifier
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_limits

import dask_al
from benchmarks.measure import heading, in_turns, line, seconds

ROWS, WIDTH, CLASSES, LABELS, BATCH, MEMBERS, BANDWIDTH = 100_000, 16, 4, 100, 10, 10, 2.0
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


def main():
    X, cluster = make_blobs(ROWS, WIDTH, centers=12, cluster_std=4, random_state=0)
    X, truth = (X / X.std(axis=0)).astype(np.float32), cluster % CLASSES
    heading("Strategy", "Rows", "Peer: s", "Ours: s", "Speed-up", "With all rows as candidates")
    with threadpool_limits(1), dask_al.use_cluster("threads", 1):
        ratios = []
        for name in PEERS:
            size = MOST_PROBCOVER_ROWS if name == "probcover" else ROWS
            calls = [peer, ours] + [partial(ours, sample=size)] * (name in list(PEERS)[3:])
            ours(name, X[:1000], truth)  # loads the kernels
            timers = [
                partial(seconds, partial(call, name, X[:size], truth[:size])) for call in calls
            ]
            theirs, own, *whole = in_turns(timers, 3)
            ratios.append([theirs / own, theirs / (whole or [own])[0]])
            cells = (f"{ratio:.1f}" for ratio in ratios[-1])
            line(f"`{name}`", f"{size:,}", f"{theirs:.2f}", f"{own:.3f}", *cells)
    line("Median", "", "", "", *(f"{ratio:.1f}" for ratio in np.median(ratios, axis=0)))
