"""Seeds, batches, prices and budgets, as docs/background/method.md and the guide describe them."""

import numpy as np
import pandas as pd
import pytest

import dask_al
from tests.support.helpers import clusters

ROWS, POSITIVE = clusters(60)
FEES = 1.0 + np.arange(60) % 5
LABELS = {row: "yes" if POSITIVE[row] else "no" for row in range(12)}
LOSING = {"strategy": "cspal", "bandwidth": 2.0}  # its gain is negative for some rows


def new_pool(path, fees=None):
    table = pd.DataFrame(ROWS, columns=["a", "b", "c"])
    if fees is not None:
        table["fee"] = fees
    pool = dask_al.ingest(table, path, scale="none", price=None if fees is None else "fee")
    pool.set_costs(positive="yes", negative="no", tau=0.13)
    pool.label(LABELS)
    return pool


def scores(pool, **settings):
    found = pool.score(**settings)
    return found.score.set_axis(found.id.astype(int))


@pytest.fixture
def plain(tmp_path):
    return new_pool(tmp_path / "plain")


@pytest.fixture
def priced(tmp_path):
    return new_pool(tmp_path / "priced", FEES)


def test_the_seed_chooses_the_sample_and_nothing_else(plain):
    def by_seed(sample):
        return [scores(plain, strategy="chapelle", sample=sample, seed=seed) for seed in (1, 2)]

    assert not np.allclose(*by_seed(20))
    np.testing.assert_array_equal(*by_seed(60))


def test_a_pending_row_lowers_negative_scores_too(plain):
    before = scores(plain, **LOSING)
    pending = int(plain.ask(**LOSING).ids[0])
    before = before.drop(pending)
    nearness = np.exp(-((ROWS[before.index] - ROWS[pending]) ** 2).sum(axis=1) / 8)
    assert ((before < 0) & (nearness > 0.05)).any()
    expected = before - nearness * before.abs()
    np.testing.assert_allclose(scores(plain, **LOSING), expected, rtol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_batch_spreads_out_even_if_all_scores_are_zero(seed):
    group = np.arange(60) % 6
    rows, y = 1.0 * group[:, None], dict.fromkeys(range(30), 1)
    settings = {"tau": 0.5, "strategy": "cspal", "neighbourhood": "counts", "seed": seed}
    assert (dask_al.score(rows, y, **settings)[30:] == 0).all()
    assert len(set(group[dask_al.select(rows, y, 6, **settings)])) == 6


def test_a_draw_ignores_prices_and_the_neighbours_of_pending_rows(plain, priced):
    before = scores(plain, strategy="random")
    np.testing.assert_array_equal(scores(priced, strategy="random"), before)
    pending = [int(row) for row in plain.ask(10, strategy="random").ids]
    np.testing.assert_array_equal(scores(plain, strategy="random"), before.drop(pending))


def test_a_dearer_row_ranks_lower_whatever_its_sign(plain, priced):
    free = scores(plain, **LOSING)
    fees = FEES[free.index]
    assert set(np.sign(free[fees > 1])) >= {-1, 1}
    expected = np.where(free < 0, free * fees, free / fees)
    np.testing.assert_allclose(scores(priced, **LOSING), expected, rtol=1e-6)


def test_only_rows_within_the_budget_are_scored(priced):
    priced.set_budget(FEES[:12].sum() + 2)
    assert scores(priced).index.tolist() == [row for row in range(12, 60) if FEES[row] <= 2]


def test_rounding_does_not_put_the_last_label_out_of_reach(tmp_path):
    pool = new_pool(tmp_path / "pool", np.full(60, 0.1))
    pool.set_budget(1.5)
    assert len(pool.ask(5)) == 3


def test_opal_looks_as_far_ahead_as_the_budget_buys_at_the_usual_price(tmp_path):
    pool = new_pool(tmp_path / "pool", np.full(60, 10.0))
    near, far = (scores(pool, strategy="opal", lookahead=m) for m in (2, 25))
    assert not np.allclose(near, far)
    pool.set_budget(120 + 25)
    np.testing.assert_array_equal(scores(pool, strategy="opal"), near)


def test_an_open_pool_sees_appended_rows(plain, tmp_path):
    plain.score()
    more = pd.DataFrame(ROWS[:5] + 1, columns=["a", "b", "c"])
    dask_al.ingest(more, tmp_path / "plain", append=True)
    assert scores(plain).index.tolist() == list(range(12, 65))
