"""Scoring with `alce` beside scikit-activeml, and its memory on a pool ten times the size."""

import tempfile

import numpy as np
from skactiveml.pool import CostEmbeddingAL
from sklearn.kernel_ridge import KernelRidge
from threadpoolctl import threadpool_limits

import dask_al
from benchmarks.measure import command, heading, in_turns, line, seconds
from dask_al.models import embedding

ROWS, WIDTH, CLASSES, LABELS, BANDWIDTH = 1_000_000, 16, 10, 200, 4.0
MATRIX = np.random.default_rng(0).random((CLASSES, CLASSES)) * (1 - np.eye(CLASSES))
COSTS = dict(np.ndenumerate(MATRIX))
TRUTH = np.arange(LABELS) % CLASSES


def pool_of(rows):
    generator = np.random.default_rng(1)
    features = generator.standard_normal((rows, WIDTH), np.float32)
    features.reshape(-1, CLASSES, WIDTH)[:] += generator.standard_normal((CLASSES, WIDTH))
    return features


def ours(features):
    embedding._embed.cache_clear()  # the peer embeds anew in each query, too
    with dask_al.use_cluster("threads", 1):
        settings = {"strategy": "alce", "bandwidth": BANDWIDTH}
        dask_al.score(features, dict(enumerate(TRUTH)), costs=COSTS, **settings)


def peer(features):
    y = np.append(TRUTH, np.full(len(features) - LABELS, np.nan))
    regressor = KernelRidge(kernel="rbf", gamma=0.5 / BANDWIDTH**2)
    CostEmbeddingAL(list(range(CLASSES)), regressor, MATRIX, random_state=0).query(features, y)


def whole_ask(rows):
    with tempfile.TemporaryDirectory() as folder:
        project = dask_al.ingest(pool_of(rows), f"{folder}/pool", scale="none")
        project.set_costs(COSTS)
        project.label(dict(enumerate(TRUTH)))
        return command("ask", f"{folder}/pool", "--strategy", "alce", "-n", 10)


def main():
    features = pool_of(ROWS)
    ours(features[:1000])
    with threadpool_limits(1):
        timers = [lambda call=call: seconds(lambda: call(features)) for call in (peer, ours)]
        theirs, own = in_turns(timers, 3)
    heading("A million rows on one core", "Seconds", "Ratio")
    line("`CostEmbeddingAL`", f"{theirs:.1f}", 1)
    line("`alce`", f"{own:.2f}", f"{theirs / own:.0f}")
    heading("Rows", "A whole `ask -n 10`, seconds", "Peak MiB")
    for rows in (ROWS, 10 * ROWS):
        run = whole_ask(rows)
        line(f"{rows:,}", f"{run.seconds:.1f}", f"{run.mebibytes:.0f}")
