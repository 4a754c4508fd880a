"""What makes an ask on a large pool fast must not change its picks: bounds, quotas and caches."""

import shutil

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dask_al
from dask_al.core.cache import MemoryCache
from dask_al.core.costs import Costs
from dask_al.core.dataset import Dataset
from dask_al.core.pool import MemoryPool
from dask_al.core.settings import Settings
from dask_al.density import estimate
from dask_al.density.race import ladder
from dask_al.experiments.protocol import Protocol
from dask_al.experiments.simulation import Run
from dask_al.kernels.gain import gain_bound, largest_gain
from dask_al.kernels.neighbourhoods import Gaussian
from dask_al.query import plan
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.scoring import Utilities
from tests.support import oracles
from tests.support.helpers import by_name, clusters

ROWS, POSITIVE = clusters(20_000)
CLASSES = np.where(POSITIVE, "yes", "no")


@pytest.fixture(autouse=True)
def _as_on_a_large_pool(monkeypatch):
    monkeypatch.setattr(estimate, "QUICK_WORK", 0)
    monkeypatch.setattr(estimate, "_MOST_SAMPLED_WORK", 0)
    monkeypatch.setattr(plan, "FEWEST_BOUNDED_ROWS", 0)
    monkeypatch.setattr(ladder, "_HELD_ROWS", 4096)


@pytest.fixture
def counted(monkeypatch):
    """Counts the rows that get a utility, and the kernel values for label sums and for races."""
    counts = dict.fromkeys(["scored", "weighted_sums", "power_sums"], 0)

    def counting(owner, name, key, size):
        method = getattr(owner, name)

        def wrapper(self, *arguments, **options):
            counts[key] += size(*arguments)
            return method(self, *arguments, **options)

        monkeypatch.setattr(owner, name, wrapper)

    counting(Utilities, "__call__", "scored", lambda block: len(block.rows))
    for name in ("weighted_sums", "power_sums"):
        counting(Gaussian, name, name, lambda rows, others, *_: len(rows) * len(others))
    return counts


def labelled(folder, count=40, order=slice(None), **options):
    pool = dask_al.ingest(ROWS[order], folder, scale="none", **{"chunk_rows": 3000} | options)
    pool.set_costs({"yes": 3, "no": 1})
    pool.label({row: CLASSES[order][row] for row in range(0, 20_000, 20_000 // count)})
    return pool


def asked(pool, n, **settings):
    sheet = pool.ask(n, dry_run=True, **settings)
    return sheet.ids, sheet.scores, sheet.tolerance


@given(
    n=st.one_of(st.floats(0, 3), st.floats(0, 300), st.sampled_from([1e-30, 1e-9, 1e6])),
    tau=st.one_of(st.floats(0.001, 0.999), st.sampled_from([0.0, 0.1, 0.5, 1.0])),
    lookahead=st.sampled_from([1, 2, 40, 1000]),
    is_centred=st.booleans(),
)
def test_the_bound_on_the_gain_holds_for_slightly_wrong_sums(n, tau, lookahead, is_centred):
    near = tau + np.outer([-1, 1], 10.0 ** np.arange(-13, 0, 0.25)).ravel()
    flips = tau + np.outer([-(1 - tau), tau], np.arange(1, 5)).ravel() / max(n, 1e-3)
    p = np.r_[np.linspace(0, 1, 201), tau, near, flips].clip(0, 1)
    prior = (tau / 2 + 1e-9, (1 - tau) / 2 + 1e-9) if is_centred else (1.0, 1.0)
    gains = largest_gain(np.full(len(p), n), p, tau, lookahead, prior)
    for errors in ([1, 1], [1 + 2e-5, 1 - 2e-5], [1 - 2e-5, 1 + 2e-5]):
        assert (gain_bound(n * np.c_[1 - p, p] * errors, tau, prior) >= gains).all()


@pytest.mark.parametrize("strategy", ["auto", "fresh-margin", "opal", "cspal", "opal-centred"])
def test_bounds_change_no_pick(tmp_path, monkeypatch, strategy):
    table = pd.DataFrame(ROWS).assign(fee=1 + np.arange(20_000) % 3)
    pool = dask_al.ingest(table, tmp_path / "p", price="fee", chunk_rows=7000)
    pool.set_costs({"yes": 3, "no": 1})
    pool.set_settings(strategy=strategy)
    for rows in (np.flatnonzero(POSITIVE)[:3], range(40)):
        pool.label({row: CLASSES[row] for row in rows})
        pool.ask(2)
        found = []
        for fewest in (0, 10**9):
            monkeypatch.setattr(plan, "FEWEST_BOUNDED_ROWS", fewest)
            found.append([asked(pool, 1), asked(pool, 8, where="`0` > 0")])
        assert found[0] == found[1]


@pytest.mark.parametrize("classes", [2, 4])
def test_the_defaults_bound_holds_for_every_row(classes):
    generator = np.random.default_rng(classes)
    costs = 30 ** generator.random((classes, classes)) * (1 - np.eye(classes))
    known = LabelState.of(
        dict(enumerate(map(str, generator.integers(classes, size=30)))),
        Costs.from_pairs(by_name(costs)),
    )
    pool = MemoryPool(ROWS)
    scorer = plan.QueryPlan.of(known, Settings(), pool).chunk_scorer_for(pool)
    ratios = scorer(pool.whole).utility[30:] / scorer.bounded(pool.whole).utility[30:]
    assert (0.9 if classes == 2 else 0.3) < ratios.max() <= 1


@pytest.mark.parametrize("strategy", ["auto", "opal"])
def test_few_rows_are_scored_and_only_new_labels_are_added(tmp_path, counted, strategy):
    pool = labelled(tmp_path / "p", 400, chunk_rows=10_000)
    pool.ask(strategy=strategy, dry_run=True, density="none")
    pool.label({row: CLASSES[row] for row in range(1, 11)})
    counted.update(scored=0, weighted_sums=0)
    pool.ask(strategy=strategy, dry_run=True, density="none")
    assert counted["scored"] < 2000
    assert counted["weighted_sums"] <= 10 * 20_000 + 410 * counted["scored"]


@pytest.mark.parametrize("strategy", ["auto", "opal"])
@pytest.mark.slow
def test_caches_change_no_pick_whatever_happens_to_the_labels(tmp_path, strategy, scheduler):
    pool = labelled(tmp_path / "p")
    pool.set_settings(strategy=strategy, effort=1)

    def check():
        shutil.rmtree(tmp_path / "bare", ignore_errors=True)
        shutil.copytree(tmp_path / "p", tmp_path / "bare", ignore=shutil.ignore_patterns("derived"))
        found = asked(pool, 5)
        assert found == asked(dask_al.open_pool(tmp_path / "bare"), 5)
        assert found[2] == 0.01
        return found[0]

    pool.label({row: CLASSES[int(row)] for row in check()})
    pool.label({row: CLASSES[row] for row in [*range(1, 30), *map(int, check())]})
    check()
    pool.label(dict.fromkeys(range(1, 30), "yes"), correct=True)
    check()
    pool.release(range(1, 30), correct=True)
    check()
    dask_al.ingest(ROWS[:300] + 0.1, tmp_path / "p", append=True)
    check()
    for file in (tmp_path / "p/derived").glob("*/*/0"):
        file.write_bytes(file.read_bytes()[::-1])
    check()


def test_a_race_reuses_what_the_last_one_learnt(tmp_path, counted):
    pool = labelled(tmp_path / "p", 10)
    work = []
    for _ in range(2):
        counted["power_sums"] = 0
        pool.ask(strategy="opal", dry_run=True, bandwidth=0.5, tolerance=0.1)
        work.append(counted["power_sums"])
    assert work[1] < work[0]


@pytest.mark.parametrize("strategy", ["opal", "cost-margin", "random"])
def test_a_sorted_pool_gives_the_picks_of_one_chunk(tmp_path, strategy):
    order = np.argsort(ROWS[:, 0])
    pools = [labelled(tmp_path / str(n), 4, order, chunk_rows=n) for n in (500, 20_000)]
    assert asked(pools[0], 40, strategy=strategy) == asked(pools[1], 40, strategy=strategy)


def test_the_default_races_only_when_asked(tmp_path, notes, counted):
    pool = labelled(tmp_path / "p")
    assert pool.ask(dry_run=True).tolerance == 1
    assert (counted["power_sums"], "%" in notes.text) == (0, False)
    for name, value in {"effort": 1, "tolerance": 0.01, "confidence": 0.99}.items():
        assert pool.ask(dry_run=True, **{name: value}).tolerance == 0.01
    assert "not about the model's accuracy" in notes.text


@pytest.mark.parametrize("bandwidth", [0.02, 1.0])
@pytest.mark.slow
def test_a_proof_holds_whether_or_not_a_mixture_fits(tmp_path, bandwidth):
    pool, settings = labelled(tmp_path / "p"), {"strategy": "opal", "bandwidth": bandwidth}
    gains = pool.score(density="none", **settings).set_index("id").score
    exact = gains * oracles.density(ROWS, bandwidth)[gains.index.astype(int)]
    sheet = pool.ask(**settings)
    assert (sheet.tolerance, exact[sheet.ids[0]] >= 0.99 * exact.max()) == (0.01, True)


@pytest.mark.parametrize("width", [3, 16])
@pytest.mark.slow
def test_the_mixture_is_about_as_exact_as_random_references(monkeypatch, width):
    rows = clusters(20_000, width)[0]
    bandwidth, errors = 0.25 * np.sqrt(rows.var(axis=0).sum()), []
    exact = dask_al.opal_gain(0, 0, 0.5, 1) * oracles.density(rows, bandwidth)
    for limit in (0, np.inf):
        monkeypatch.setattr(estimate, "_MOST_SAMPLED_WORK", limit)
        scores = dask_al.score(rows, strategy="opal", bandwidth=bandwidth)
        errors.append(np.median(np.abs(np.log(scores / exact))))
    assert errors[0] != errors[1]
    assert errors[0] < 1.2 * errors[1]


def test_a_lazy_array_gives_the_picks_of_the_array():
    y = dict(enumerate(CLASSES[:30]))
    lazy = da.from_array(ROWS, chunks=(60, -1))
    assert dask_al.select(lazy, y, 5).tolist() == dask_al.select(ROWS, y, 5).tolist()


@pytest.mark.parametrize("refit_every", [1, 4])
def test_a_runs_cache_and_bounds_change_no_pick(monkeypatch, refit_every):
    run = Run(Dataset.of(ROWS, CLASSES.tolist()), Protocol(0, 15_000, 2, (12,)), 4)
    learner = Learner.of(Settings("opal", refit_every=refit_every))
    costs = Costs.from_tau("yes", "no", 0.5)
    cached = run.picks(learner, costs, 1)
    monkeypatch.setattr(MemoryCache, "load", lambda *_: None)
    assert cached.tolist() == run.picks(learner, costs, 1).tolist()
    monkeypatch.setattr("dask_al.query.plan.FEWEST_BOUNDED_ROWS", 10**9)
    assert cached.tolist() == run.picks(learner, costs, 1).tolist()


def test_the_forecast_of_an_ask_leaves_out_the_labels_in_the_stored_sums(tmp_path):
    pool = dask_al.ingest(ROWS, tmp_path / "pool")
    pool.label(dict(enumerate(CLASSES[:2000])))
    settings = {"strategy": "opal", "density": "none"}
    hurried = settings | {"max_hours": 1e-6}

    def assert_too_slow(call, **more):
        with pytest.raises(dask_al.InputError, match=r"with 2,0\d\d labelled.*max_hours"):
            call(**hurried | more)

    assert_too_slow(pool.ask)
    pool.ask(dry_run=True, **settings)
    pool.label({2000: CLASSES[2000]})
    assert len(pool.ask(dry_run=True, **hurried)) == 1
    assert_too_slow(pool.score)
    assert_too_slow(pool.ask, strategy="entropy", model="parzen")
    pool.label({0: "no" if POSITIVE[0] else "yes"}, correct=True)
    assert_too_slow(pool.ask)
