from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dask_al
from dask_al.core.hashing import uniform
from dask_al.core.pool import MemoryPool
from dask_al.core.settings import Settings
from dask_al.datasets.opal import SETS
from dask_al.query.learner import Learner
from dask_al.query.pick import pick
from dask_al.selection.candidates import Candidates
from dask_al.strategies import STRATEGIES
from tests.support import oracles, simulation
from tests.support.helpers import clusters, label_state

SPREADING = [name for name in STRATEGIES if name != "auto" and Learner.of(Settings(name)).spreads]


@given(
    st.lists(st.sampled_from([-np.inf, -1.0, 0.0, 0.5, 2.0]), min_size=1, max_size=60),
    st.integers(1, 12),
    st.integers(1, 25),
)
def test_the_top_of_the_chunks_tops_is_a_full_sort(utility, count, chunk):
    rows = np.arange(len(utility))
    rated = Candidates(rows, np.zeros((len(rows), 1)), np.array(utility), np.ones(len(rows)), 0)

    def top(some):
        return some[some.top(some.scores, count, salt=5)]

    parts = (top(rated[at : at + chunk]) for at in range(0, len(rows), chunk))
    merged = reduce(lambda left, right: top(left.joined(right)), parts)
    ranked = sorted(zip(utility, uniform(5, rows), rows, strict=True), reverse=True)
    assert merged.rows.tolist() == [row for value, _, row in ranked if value > -np.inf][:count]


@pytest.mark.parametrize("strategy", SPREADING)
@pytest.mark.parametrize("tau", [0.1, 0.5])
def test_copies_of_the_best_row_do_not_fill_a_batch(strategy, tau):
    rows, positive = clusters(24)
    settings = {"y": dict(enumerate(positive[:4])), "tau": tau, "strategy": strategy}
    rows = np.vstack([rows, rows[[dask_al.select(rows, **settings)[0]] * 10]])
    assert len(np.unique(rows[dask_al.select(rows, n=5, **settings)], axis=0)) == 5


def test_a_batch_is_greedy_under_the_product_of_one_minus_the_kernel():
    rows, positive = clusters(400)
    settings = {"y": dict(enumerate(positive[:10])), "tau": 0.25, "bandwidth": 1.5}
    scores, expected = np.nan_to_num(dask_al.score(rows, **settings)), []
    for _ in range(10):
        expected.append(scores.argmax())
        scores *= 1 - np.exp(oracles.log_kernel(rows, rows[expected[-1:]], 1.5)[:, 0])
    assert dask_al.select(rows, n=10, **settings).tolist() == expected


@pytest.mark.parametrize("strategy", SPREADING)
def test_rows_pending_from_earlier_sheets_count_as_picks(strategy):
    rows, positive = clusters(400)
    pool, known, settings = MemoryPool(rows), label_state(positive, range(10)), Settings(strategy)
    whole = pick(pool, known, settings, 8).rows
    later = pick(pool, replace(known, pending=np.sort(whole[:5])), settings, 3).rows
    assert later.tolist() == whole[5:].tolist()


def test_a_batch_from_a_large_pool_reaches_every_cluster():
    generator = np.random.default_rng(0)
    member = generator.choice(6, 60_000, p=[0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
    rows = 10 * np.eye(6)[member] + 0.3 * generator.standard_normal((60_000, 6))
    assert set(member[np.argsort(dask_al.score(rows))[-10_000:]]) == {0}
    assert set(member[dask_al.select(rows, n=6)]) == set(range(6))


@pytest.mark.parametrize("n", [0, -1, 1.5, 10_001])
def test_the_batch_size_has_limits(n):
    with pytest.raises(dask_al.InputError, match="from 1 to 10,000"):
        dask_al.select(np.eye(3), n=n)


@pytest.mark.datasets
@pytest.mark.parametrize("strategy", ["opal-centred", "opal"])
def test_batches_of_ten_are_as_good_as_single_picks(strategy):
    table = [simulation.losses(strategy, name, runs=40) for name in SETS]
    single, batches, top_ten, random = np.mean(table, axis=0)
    assert batches <= 1.05 * single
    assert batches < min(top_ten, random)
