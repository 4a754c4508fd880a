"""One run on one table: a split, pools with and without each row's costs, and their true cost."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import dask_al
from benchmarks.money.coverage import coverage
from benchmarks.money.peer import empulse_predictions

LABELS, BATCH = (100, 300), 25
OLD_LABELS, OLD_BAD, ASKED = 400, 120, 50


class Split:
    def __init__(self, problem, seed, folder):
        self.problem, self.seed, self._folder = problem, seed, Path(folder)
        table = problem.table.sample(frac=1, random_state=seed).reset_index(drop=True)
        self.train, self.test = table[: (cut := len(table) * 3 // 5)], table[cut:]
        self._test_costs = self.costs_of(self.test)
        is_bad = self.test.label == "bad"
        self._baseline = min(self._cost(self._cheaper(p)) for p in (is_bad.mean(), 0, 1))

    def costs_of(self, table):
        """By truth and prediction, with a value for each row."""
        given = self.problem.costs
        pairs = [(t, p) for t in ("bad", "good") for p in ("bad", "good")]
        return pd.DataFrame(
            {pair: table.eval(str(given.get(pair, 0))) for pair in pairs}, table.index
        )

    def loss(self, is_flagged):
        """The test rows' cost, over that of the best rule that sees only the costs."""
        return self._cost(np.asarray(is_flagged)) / self._baseline

    def loss_of(self, pool, **settings):
        return self.loss(pool.predict(self.test, **settings).prediction == "bad")

    def pool(self, name, old=(), costs=None):
        """`old` are the rows whose labels come with the table."""
        table = self.train.assign(label=self.train.label.where(self.train.index.isin(old)))
        categories = table.drop(columns="label").select_dtypes(exclude="number").columns
        roles = {"label": "label", "keep": self.problem.kept, "category": categories}
        pool = dask_al.ingest(table, self._folder / name, **roles)
        pool.set_costs(costs or self.problem.costs)
        return pool

    def ask(self, pool, labels):
        for _ in range(labels // BATCH):
            pool.label(self.train.label[list(map(int, pool.ask(BATCH, seed=self.seed).ids))])
        return pool

    def _cheaper(self, p):
        costs = self._test_costs
        expected = p * costs["bad"] + (1 - p) * costs["good"]
        return expected.bad < expected.good

    def _cost(self, is_flagged):
        costs, is_bad = self._test_costs, (self.test.label == "bad").to_numpy()
        own = np.where(is_bad[:, None], costs["bad"], costs["good"])
        return np.where(is_flagged, own[:, 0], own[:, 1]).sum()


def figures(table, seed):
    logging.getLogger("dask_al").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, dask_al.use_cluster("threads", 1):
        split = Split(table(), seed, folder)
        return own_costs(split, Path(folder)) | old_labels(split)


def own_costs(split, folder):
    means = split.costs_of(split.train).mean().to_dict()
    pools, found, before = (
        {"own": split.pool("own"), "mean": split.pool("mean", costs=means)},
        {},
        0,
    )
    for labels in LABELS:
        for name, pool in pools.items():
            found[name, labels] = split.loss_of(split.ask(pool, labels - before))
        for name, is_flagged in empulse_predictions(split, labels).items():
            found[name, labels] = split.loss(is_flagged)
        found["random", labels] = split.loss_of(split.pool(f"random-{labels}", range(labels)))
        if before == 0:
            found |= coverage(folder / "own", split.train.label)
        before = labels
    return found


def old_labels(split):
    """The biased labels are 30 % bad, or twice the true share if that is more."""
    is_bad = split.train.label == "bad"
    bad = split.train.index[is_bad][: max(OLD_BAD, int(2 * is_bad.mean() * OLD_LABELS))]
    biased = [*bad, *split.train.index[~is_bad][: OLD_LABELS - len(bad)]]
    pools = {"fair": split.pool("fair", range(OLD_LABELS)), "biased": split.pool("biased", biased)}
    for name, rows in (("fair, as asked", range(OLD_LABELS)), ("biased, as asked", biased)):
        pools[name] = split.pool(name)
        pools[name].label(split.train.label[rows])
    found = {(name, 0): split.loss_of(pool) for name, pool in pools.items()}
    found["stated", 0] = split.loss_of(pools["biased"], share={"bad": is_bad.mean()})
    return found | {(name, ASKED): split.loss_of(split.ask(p, ASKED)) for name, p in pools.items()}
