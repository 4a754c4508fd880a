"""The race takes no more risk than `confidence` allows. See docs/background/method.md."""

from dataclasses import replace

import numpy as np
import pytest

import dask_al
from dask_al.density import estimate
from dask_al.density.race import bounds
from dask_al.density.race.ladder import Ladder
from dask_al.density.race.rivals import Rivals
from dask_al.selection.candidates import Candidates
from tests.support import oracles
from tests.support.helpers import clusters

ROWS = clusters(3000)[0]
CONFIDENCES = [0.6, 0.999, 0.999999]


@pytest.fixture
def raced(tmp_path, monkeypatch):
    """A pool whose rows all have the same gain, so that the density alone decides."""
    monkeypatch.setattr(estimate, "QUICK_WORK", 0)
    pool = dask_al.ingest(ROWS, tmp_path / "pool", scale="none")
    pool.set_settings(strategy="opal", bandwidth=2.0)
    return pool


def densities(pool, **settings):
    return pool.score(**settings).score.to_numpy() / dask_al.opal_gain(0, 0, 0.5, 1)


@pytest.mark.parametrize("confidence", CONFIDENCES)
def test_a_capped_race_reports_what_chernoffs_bound_proves(raced, confidence):
    sheet = raced.ask(dry_run=True, effort=0, confidence=confidence)
    # A quarter of the risk for the stored sample and half for the other, shared among all rows.
    level = -np.log((1 - confidence) / 4 / len(ROWS))
    stored = 2048 * densities(raced).max()
    highest = (stored + np.sqrt(2 * stored * level) + level) / 2048
    level -= np.log(2)
    own = len(ROWS) * oracles.density(ROWS, 2.0)[int(sheet.ids[0])]
    lowest = (own - np.sqrt(2 * own * level)) / len(ROWS)
    proved = 1 - lowest / highest
    assert sheet.tolerance == pytest.approx(proved, rel=1e-3)


@pytest.mark.parametrize("confidence", CONFIDENCES)
def test_the_risks_of_all_bounds_add_up_to_what_is_allowed(confidence):
    size, density, sample = 1_000_000, 0.05, 2048
    ladder, total = Ladder(size, 3, None, confidence, 0), sample * density
    row = Candidates(np.arange(1), np.empty((1, 3)), np.ones(1), np.full(1, density + 1 / size), 1)

    def tallied(candidates):
        return Rivals(candidates, np.array([[sample], [total], [0], [1]], np.float32))

    def as_sum(score):
        return sample * (abs(score[0]) - 1 / size)

    def below(bound):
        """Solves bound = S - √(2 S L) for exp(-L)."""
        return np.exp(-((total - bound) ** 2) / (2 * total))

    # This solves bound = S + √(2 S L) + L, and the next S + L / 0.9 for one of twelve bets.
    root = np.sqrt(2 * as_sum(ladder.highest_as_stored(row)) - total) - np.sqrt(total)
    doubled = ladder.extrapolate(tallied(row), sample / size, 2 * sample / size)
    upper = 12 * np.exp(-0.9 * 2 * (as_sum(ladder.highest(doubled)) - total))
    lower = below(as_sum(ladder.highest(tallied(replace(row, utility=-row.utility)))))
    parts = np.exp(-(root**2) / 2), upper + len(ladder.fractions) * lower
    parts += (below(as_sum(ladder.lowest(tallied(row)))),)
    assert size * np.array(parts) / (1 - confidence) == pytest.approx([0.25, 0.25, 0.5], rel=0.01)


@pytest.mark.parametrize("share", [0.02, 1])
def test_an_upper_bound_holds_for_all_sizes_of_a_growing_sample_at_once(share, monkeypatch):
    monkeypatch.setattr(bounds, "_BETS", np.array([0.2]))  # one bet leaves the least to spare
    generator, size, risk = np.random.default_rng(0), 20_000, 0.1
    values = generator.random(size) ** 0.1 * (generator.random(size) < share)
    values, failures = values[values > 0], []
    for _ in range(300):
        draws = generator.random(len(values))
        added = values[order := np.argsort(draws)]
        # The bound is nearest to failing just before a row is added.
        sums, squares = np.cumsum(added) - added, np.cumsum(added**2) - added**2
        expected = draws[order] * values.sum()
        failures.append((bounds.bernstein_upper(sums, squares, risk) < expected).any())
    assert risk / 5 < np.mean(failures) < risk


def test_a_stored_estimate_serves_only_its_own_seed(raced):
    first, second = densities(raced, seed=1), densities(raced, seed=2)
    afresh = dask_al.score(ROWS, strategy="opal", bandwidth=2.0, seed=2)
    np.testing.assert_allclose(second, afresh / dask_al.opal_gain(0, 0, 0.5, 1), rtol=1e-4)
    assert not np.allclose(first, second, rtol=1e-2)


def test_an_exact_density_is_not_served_from_the_stored_estimate(raced):
    exact = oracles.density(ROWS, 2.0)
    assert not np.allclose(densities(raced), exact, rtol=1e-2)
    np.testing.assert_allclose(densities(raced, density="exact"), exact, rtol=1e-4)
