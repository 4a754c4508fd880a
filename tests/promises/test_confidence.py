"""The race takes no more risk than `confidence` allows. The formulas are in docs/method.md."""

import numpy as np
import pytest

import dask_al
from dask_al.density import estimate
from dask_al.density.ladder import Ladder
from dask_al.selection.candidates import Candidates
from tests import oracles
from tests.helpers import clusters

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
    # Half the risk for each of the two samples, shared among all rows.
    level = -np.log((1 - confidence) / 2 / len(ROWS))
    stored = 2048 * densities(raced).max()
    highest = (stored + np.sqrt(2 * stored * level) + level) / 2048
    own = len(ROWS) * oracles.density(ROWS, 2.0)[int(sheet.ids[0])]
    lowest = (own - np.sqrt(2 * own * level)) / len(ROWS)
    proved = 1 - lowest / highest
    assert proved <= sheet.tolerance <= 1.03 * proved


@pytest.mark.parametrize("confidence", CONFIDENCES)
def test_the_risks_of_all_stages_add_up_to_no_more_than_is_allowed(confidence):
    size, density = 1_000_000, 0.05
    ladder = Ladder(size, 3, None, confidence, 0)
    row = Candidates(np.arange(1), np.empty((1, 3)), np.ones(1), np.full(1, density), 1)

    def risk(share, sample):
        """Solves bound = S + √(2 S L) + L for exp(-L)."""
        total, bound = sample * density, sample * ladder.highest(row, share)[0]
        return np.exp(-((np.sqrt(2 * bound - total) - np.sqrt(total)) ** 2) / 2)

    stored = 2 * size * risk(0, 2048)  # both sides, for all rows
    fresh = sum(risk(share, share * size) for share in ladder.fractions[:-1])
    for part in (stored, fresh):
        assert 0.4 * (1 - confidence) < part < 0.501 * (1 - confidence)


def test_a_stored_estimate_serves_only_its_own_seed(raced):
    first, second = densities(raced, seed=1), densities(raced, seed=2)
    afresh = dask_al.score(ROWS, strategy="opal", bandwidth=2.0, seed=2)
    np.testing.assert_allclose(second, afresh / dask_al.opal_gain(0, 0, 0.5, 1), rtol=1e-4)
    assert not np.allclose(first, second, rtol=1e-2)


def test_an_exact_density_is_not_served_from_the_stored_estimate(raced):
    exact = oracles.density(ROWS, 2.0)
    assert not np.allclose(densities(raced), exact, rtol=1e-2)
    np.testing.assert_allclose(densities(raced, density="exact"), exact, rtol=1e-4)
