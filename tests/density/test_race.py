from dataclasses import replace
from functools import cache

import dask.array as da
import numpy as np
import pytest

import dask_al
from dask_al.core.pool import Block, MemoryPool
from dask_al.core.settings import Settings
from dask_al.density import estimate
from dask_al.density.race import ladder, race
from dask_al.density.race.bounds import bernstein_upper, chernoff_lower, chernoff_upper
from dask_al.kernels.neighbourhoods import default_bandwidth
from dask_al.query.pick import pick
from dask_al.query.plan import QueryPlan
from tests.support import oracles, public_data
from tests.support.helpers import clusters, label_state

ROWS, POSITIVE = clusters(12_000)


@pytest.fixture(autouse=True)
def _race_on_small_pools(monkeypatch):
    monkeypatch.setattr(estimate, "QUICK_WORK", 0)


@pytest.fixture
def _every_stage(monkeypatch):
    """A first champion that is usually wrong, and samples too large to hold, as on a huge pool."""
    monkeypatch.setattr(ladder, "_HELD_ROWS", 2048)
    monkeypatch.setattr(race, "_LEADERS", 1)
    monkeypatch.setattr(race, "_FINALISTS", 2)


@cache
def exact_density(bandwidth):
    return oracles.density(ROWS, bandwidth)


def shortfall(pool, rows, density, known, settings):
    """How far the raced pick lies below the best row under `density`, and the pick."""
    plan = QueryPlan.of(known, replace(settings, density="none"), pool)
    scores = (
        plan.chunk_scorer_for(pool).scores(Block.starting_at(0, rows))
        * density**plan.learner.strategy.density_power
    )
    picks = pick(pool, known, settings, 1)
    best = np.nanmax(scores)
    return (best - scores[picks.rows[0]]) / max(abs(best), 1e-300), picks


def label_sets(positive, count, bandwidth):
    for seed in range(count):
        generator = np.random.default_rng(seed)
        rows = generator.choice(len(positive), generator.choice([0, 2, 10, 40, 150]), replace=False)
        strategy = generator.choice(["opal", "cspal", "opal-centred"])
        known = label_state(positive, rows, generator.choice([0.1, 0.25, 0.5, 0.9]))
        yield known, Settings(str(strategy), bandwidth=bandwidth, seed=seed)


@pytest.mark.usefixtures("_every_stage")
@pytest.mark.parametrize("bandwidth", [1.0, 0.2, 0.001])
@pytest.mark.slow
def test_the_pick_keeps_its_promise(bandwidth):
    pool = MemoryPool(ROWS)
    for known, settings in label_sets(POSITIVE, 12, bandwidth):
        missed, picks = shortfall(pool, ROWS, exact_density(bandwidth), known, settings)
        assert missed <= picks.tolerance == 0.01


def test_the_stored_estimate_alone_would_break_the_promise():
    known = label_state(POSITIVE, range(20))
    pool = MemoryPool(ROWS)
    chunk_scorer = QueryPlan.of(known, Settings("opal", bandwidth=0.2), pool).chunk_scorer_for(pool)
    rated = chunk_scorer(Block.starting_at(0, ROWS))
    exact = rated.utility * exact_density(0.2)
    assert exact[rated.scores.argmax()] < 0.99 * exact.max()


@pytest.mark.usefixtures("_every_stage")
@pytest.mark.parametrize("tolerance", [0, 0.2])
def test_the_tolerance_is_a_setting(tolerance):
    for known, settings in label_sets(POSITIVE, 5, 0.2):
        settings = replace(settings, tolerance=tolerance)
        missed, picks = shortfall(MemoryPool(ROWS), ROWS, exact_density(0.2), known, settings)
        assert picks.tolerance == tolerance
        assert missed <= tolerance + 1e-5


@pytest.mark.usefixtures("_every_stage")
def test_negative_gains_make_the_sparsest_row_the_best():
    known = label_state(np.arange(12_000) % 7 == 0, range(7), tau=0.13)
    settings = Settings("cspal", bandwidth=np.full(3, 30.0))
    missed, picks = shortfall(MemoryPool(ROWS), ROWS, exact_density(30.0), known, settings)
    assert picks.scores[0] < 0
    assert missed <= picks.tolerance == 0.01


def test_gains_that_are_all_zero_need_no_race():
    known = label_state(np.ones(12_000, bool), range(50), tau=0.5)
    picks = pick(MemoryPool(ROWS), known, Settings("cspal", bandwidth=30.0), 3)
    assert (picks.scores.tolist(), picks.tolerance) == ([0, 0, 0], 0.01)


@pytest.mark.usefixtures("_every_stage")
@pytest.mark.parametrize("neighbourhood", ["gaussian", "counts"])
def test_duplicated_rows(neighbourhood):
    rows = ROWS.round()
    bandwidth = 0.5 if neighbourhood == "gaussian" else None
    density = oracles.density(rows, bandwidth or 1e-3)
    for known, settings in label_sets(POSITIVE, 6, bandwidth):
        settings = replace(settings, neighbourhood=neighbourhood)
        missed, picks = shortfall(MemoryPool(rows), rows, density, known, settings)
        assert missed <= picks.tolerance == 0.01


@pytest.mark.usefixtures("_every_stage")
@pytest.mark.parametrize("limit", ["effort", "rivals"])
def test_a_capped_race_says_what_it_reached(limit, monkeypatch, notes):
    if limit == "rivals":
        monkeypatch.setattr(race, "_RIVAL_ROWS", 5)
    settings = Settings("opal", bandwidth=0.2, effort=0 if limit == "effort" else 1)
    known = label_state(POSITIVE, range(20))
    missed, picks = shortfall(MemoryPool(ROWS), ROWS, exact_density(0.2), known, settings)
    assert missed <= picks.tolerance
    assert 0.01 < picks.tolerance < 1
    assert "cap on work" in notes.text
    assert f"within {np.ceil(1e4 * picks.tolerance) / 100:g} %" in notes.text


@pytest.mark.usefixtures("_every_stage")
def test_a_raced_batch_is_the_same_for_any_chunks_and_scheduler(tmp_path, scheduler, notes):
    settings = {"strategy": "opal", "bandwidth": 0.5}
    expected = pick(MemoryPool(ROWS), label_state(POSITIVE, range(20)), Settings(**settings), 10)
    for chunk_rows in (997, 5000):
        pool = dask_al.ingest(ROWS, tmp_path / str(chunk_rows), scale="none", chunk_rows=chunk_rows)
        pool.set_costs(positive="yes", negative="no", tau=0.25)
        pool.label({row: "yes" if POSITIVE[row] else "no" for row in range(20)})
        sheet = pool.ask(10, **settings)
        assert sheet.ids == [str(row) for row in expected.rows]
        assert sheet.scores == expected.scores.tolist()
    assert "Proved: with probability 99.9 %, the first row scores within 1 %" in notes.text


def test_the_estimate_is_fair_on_a_sorted_pool_and_says_that_it_is_one(notes):
    order = np.argsort(ROWS[:, 0])
    gain = dask_al.opal_gain(0, 0, 0.5, 1)
    ratios = (
        dask_al.score(ROWS[order], strategy="opal", bandwidth=1.0)
        / gain
        / exact_density(1.0)[order]
    )
    assert [np.median(part) for part in np.split(ratios, 4)] == pytest.approx([1] * 4, abs=0.1)
    assert "estimate from 2,048 random rows" in notes.text


def test_a_reference_row_gains_nothing_from_itself():
    scores = dask_al.score(ROWS, strategy="opal", bandwidth=1e-4) / dask_al.opal_gain(0, 0, 0.5, 1)
    np.testing.assert_allclose(scores, 1 / len(ROWS), rtol=1e-3)


@pytest.mark.parametrize("mean", [0.002, 0.05, 0.6])
def test_the_bounds_fail_no_more_often_than_their_risk(mean):
    """Values of 0 or 1 vary the most for their mean."""
    sums = np.random.default_rng(0).poisson(2000 * mean, 200_000).astype(float)
    assert 0 < (chernoff_upper(sums, 0.05) < 2000 * mean).mean() < 0.05
    assert 0 < (chernoff_lower(sums, 0.05) > 2000 * mean).mean() < 0.05
    assert (bernstein_upper(sums, sums, 0.05) < 2000 * mean).mean() < 0.05


def test_the_bernstein_bound_is_tighter_but_allows_for_values_that_it_has_not_seen():
    generator, size = np.random.default_rng(0), 200_000
    small, large = generator.poisson(400, size), generator.poisson(3, size)
    sums, squares = 0.02 * small + large, 0.02**2 * small + large
    bounds = bernstein_upper(sums, squares, 0.3)
    assert (bounds < 11).mean() < 0.3
    assert bounds[large == 0].mean() > 11
    assert (bounds < chernoff_upper(sums, 0.3 / 7))[large < 2].all()


def test_work_of_hours_is_refused_with_an_estimate_before_any_row_is_read():
    def unreadable(block):
        raise AssertionError("a row was read")

    rows = da.zeros((10_000_000, 16), chunks=(10**6, 16)).map_blocks(
        unreadable, meta=np.empty((0, 0))
    )
    with dask_al.use_cluster("threads", 2):
        for call in (dask_al.score, dask_al.select):
            with pytest.raises(dask_al.InputError, match=r"about 14 hours.*max_hours=14"):
                call(rows, density="exact")


@pytest.mark.datasets
@pytest.mark.parametrize(("name", "sets"), [("skin", 60), ("magic", 120), ("shuttle", 120)])
@pytest.mark.parametrize("narrowing", [1, 30])
def test_the_promise_on_real_pools(name, sets, narrowing):
    rows, positive = public_data.load(name)
    rows = public_data.standardised(rows).astype(np.float32)
    pool = MemoryPool(rows)
    bandwidth = default_bandwidth(pool.moments) / narrowing
    density = oracles.density(rows, bandwidth)
    cases = label_sets(positive, sets if narrowing == 1 else sets // 6, bandwidth)
    results = [shortfall(pool, rows, density, *case) for case in cases]
    missed, proved = np.array([(missed, picks.tolerance) for missed, picks in results]).T
    assert missed.max() <= 0.01
    assert (proved == 0.01).all()
