"""Simulated runs to 40 labels: single picks, batches of ten, the top ten, and random rows.

The data sets are the OPAL paper's eight, scaled to [0, 1], with its bandwidths and sizes.
"""

import numpy as np

from dask_al.core.costs import Costs
from dask_al.core.pool import Block, MemoryPool
from dask_al.core.settings import Settings
from dask_al.picking.pick import pick
from dask_al.picking.plan import Plan
from dask_al.picking.predict import Predictor
from dask_al.picking.situation import Situation
from tests import datasets

SETS = {
    "separated board": (200, 0.08),
    "adjoined board": (250, 0.08),
    "two clouds": (800, 0.08),
    "seeds": (160, 0.2),
    "vertebral": (260, 0.08),
    "mammographic": (630, 0.7),
    "yeast": (1000, 0.1),
    "abalone": (3500, 0.25),
}
TAUS = (0.1, 0.25, 0.5, 0.75, 0.9)
LABELS = 40


def load(name):
    """The paper describes its three generated sets only in words, so these are reconstructions."""
    generator = np.random.default_rng(0)
    if name == "two clouds":
        positive = np.arange(1200) % 2 == 0
        return generator.standard_normal((1200, 2)) + 1.5 * positive[:, None], positive
    if name.endswith("board"):
        size, fill = (308, 0.5) if name == "separated board" else (392, 1.0)
        squares = generator.integers(4, size=(size, 2))
        return squares + fill * generator.random((size, 2)), squares.sum(axis=1) % 2 == 0
    return datasets.load(name)


def single(pool, known, settings):
    return pick(pool, known, settings, 1).rows


def batch(pool, known, settings):
    return pick(pool, known, settings, 10).rows


def top_ten(pool, known, settings):
    rater = Plan(known, settings, pool.size, pool.width).rater_for(pool)
    rated = rater(pool.take(np.arange(pool.size)))
    return rated.top(rated.scores, 10, settings.seed)


def random(pool, known, settings):
    return pick(pool, known, Settings("random", seed=settings.seed), LABELS).rows


def loss(choose, features, positive, train, tau, settings):
    """The test cost at 40 labels, over that of the best constant prediction."""
    order = np.random.default_rng(settings.seed).permutation(len(features))
    features, positive = features[order], positive[order]
    pool, costs, labels = MemoryPool(features[:train]), Costs.from_tau("1", "0", tau), {}
    while len(labels) < LABELS:
        rows = choose(pool, Situation.of(labels, costs), settings)
        labels |= {int(row): str(int(positive[row])) for row in rows}
    predictor = Predictor.fitted(pool, Situation.of(labels, costs), settings)
    predicted = predictor(Block.starting_at(0, features[train:])).classes
    constant = min(tau * (1 - positive.mean()), (1 - tau) * positive.mean())
    return costs.matrix[positive[train:].astype(int), predicted].mean() / constant


def losses(strategy, name, runs):
    """The mean loss of single picks, batches, the top ten and random rows."""
    (features, positive), (train, bandwidth) = load(name), SETS[name]
    features = (features - features.min(axis=0)) / np.ptp(features, axis=0)
    cells = [
        (t, Settings(strategy, bandwidth=bandwidth, seed=s)) for t in TAUS for s in range(runs)
    ]
    return [
        np.mean([loss(choose, features, positive, train, *cell) for cell in cells])
        for choose in (single, batch, top_ten, random)
    ]
