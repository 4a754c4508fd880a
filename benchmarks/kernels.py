"""The kernels on one core, beside scikit-activeml and scikit-learn."""

from functools import partial

import numpy as np
from skactiveml.pool import cost_reduction
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_limits

from benchmarks.measure import heading, in_turns, line, seconds
from dask_al import best_gain
from dask_al.kernels.neighbourhoods import Gaussian

ROWS, REFERENCES = 10_000, 2048


def main():
    with threadpool_limits(1):
        gain()
        heading("Features", "Billion pairs/s", "Times `rbf_kernel`, float64", "float32", "Error")
        for width in (2, 8, 16, 64, 384):
            sums(width)


def gain():
    counts = 10 * np.random.default_rng(0).random((1_000_000, 2))
    n, p, few = counts.sum(axis=1), counts[:, 1] / counts.sum(axis=1), counts[:30]
    ours = partial(best_gain, n, p, 0.25, 40)
    peer = partial(cost_reduction, few, C=np.array([[0, 0.25], [0.75, 0]]), m_max=40, prior=1)
    error = np.abs(ours()[0][: len(few)] - peer()).max()
    own_time, peer_time = in_turns([partial(seconds, ours), partial(seconds, peer)], 9)
    own_rate, peer_rate = len(n) / own_time, len(few) / peer_time
    heading("`best_gain`, rows/s", "`cost_reduction`, rows/s", "Ratio", "Difference")
    line(f"{own_rate:,.0f}", f"{peer_rate:,.0f}", f"{own_rate / peer_rate:,.0f}", f"{error:.0e}")


def sums(width):
    generator, gamma = np.random.default_rng(0), 8 / width  # about the default bandwidth
    x, r = (generator.standard_normal((count, width)) for count in (ROWS, REFERENCES))
    x32, r32 = x.astype(np.float32), r.astype(np.float32)
    kernel = Gaussian(np.zeros(width), np.full(width, (2 * gamma) ** 0.5))
    calls = [
        lambda: kernel.sums(x32, r32),
        lambda: rbf_kernel(x, r, gamma=gamma).sum(axis=1),
        lambda: rbf_kernel(x32, r32, gamma=gamma).sum(axis=1),
    ]
    error = np.abs(calls[0]() / calls[1]() - 1).max()
    ours, *peers = in_turns([partial(seconds, call) for call in calls], 9)
    ratios = (f"{peer / ours:.1f}" for peer in peers)
    line(width, f"{ROWS * REFERENCES / ours / 1e9:.2f}", *ratios, f"{error:.0e}")
