"""Loans whose default costs a part of their amount."""

import numpy as np
import pandas as pd

import dask_al

COSTS = {("bad", "good"): "0.75 * amount", ("good", "bad"): "150 + fee", ("bad", "bad"): 20}


def loans(size=600, seed=0, spread=1.0):
    """The table, and each loan's class by its id. `fee` is to be kept, and is no feature."""
    generator = np.random.default_rng(seed)
    risk = generator.standard_normal(size).round(3)
    table = pd.DataFrame(
        {
            "loan": [f"L{seed}-{row}" for row in range(size)],
            "risk": risk,
            "amount": generator.lognormal(7, spread, size).round(2),
            "month": generator.integers(1, 13, size),
            "fee": generator.integers(0, 50, size),
        }
    )
    is_bad = generator.random(size) < 1 / (1 + np.exp(2.5 - 2 * risk))
    return table, pd.Series(np.where(is_bad, "bad", "good"), table.loan)


def loan_pool(path, table, truth, labels=80, **options):
    pool = dask_al.ingest(table, path, **{"id": "loan", "keep": "fee"} | options)
    pool.set_costs(COSTS)
    pool.label(truth[:labels])
    return pool


def expected_costs(table, p_bad):
    """Of predicting each class."""
    flagging = p_bad * 20 + (1 - p_bad) * (150 + table.fee.to_numpy())
    return pd.DataFrame({"bad": flagging, "good": p_bad * 0.75 * table.amount.to_numpy()})


def true_costs(table, truth, predictions):
    is_bad = (np.asarray(truth) == "bad") * 1.0
    costs = expected_costs(table, is_bad)
    return np.where(np.asarray(predictions) == "bad", costs.bad, costs.good)
