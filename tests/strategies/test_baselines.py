"""The OPAL paper's baselines, against a worked example and against refitting from scratch."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dask_al
from tests.support import oracles
from tests.support.helpers import FREE, LABELS, LINE, clusters

EXAMPLE = {"tau": 0.25, "bandwidth": 0.2}
REDUCERS = ["margineantu", "chapelle", "zhao"]


def example(strategy):
    pick = dask_al.select(LINE, LABELS, strategy=strategy, **EXAMPLE)[0]
    return LINE[pick, 0], dask_al.score(LINE, LABELS, strategy=strategy, **EXAMPLE)[FREE]


@pytest.mark.parametrize(
    ("strategy", "pick", "q"),
    [
        ("uncertainty", 0.6, [0.000238, 0.168496, 0.547349, 0.989983]),
        ("certainty", 0.15, [0.000238, 0.168496, 0.547349, 0.989983]),
        ("uncertainty-self-training", 0.5, [0.082651, 0.647442, 0.786449, 0.964915]),
    ],
)
def test_confidence_in_the_worked_example(strategy, pick, q):
    confidence = 2 * np.abs(np.array(q) - 0.5)
    expected = confidence if strategy == "certainty" else 1 - confidence
    assert example(strategy) == (pick, pytest.approx(expected, abs=2e-6))


def test_cspal_in_the_worked_example():
    assert example("cspal") == (0.5, pytest.approx([0.022117, 0.050513, -0.017209, 0], abs=1e-6))


@pytest.mark.parametrize(
    ("strategy", "losses"),
    [
        ("margineantu", np.array([0.002007, 0.036831, 0.080088, 0.014954]) / 3),  # given as sums
        ("chapelle", [0.082582, 0.098881, 0.142172, 0.165566]),
        ("zhao", [0.226497, 0.263094, 0.306766, 0.334685]),
    ],
)
def test_error_reduction_in_the_worked_example(strategy, losses):
    now, _ = oracles.refitted_losses(strategy, LINE, [0, 2, 6], [0, 0, 1], 0.25, 0.2)
    pick, drops = example(strategy)
    assert (pick, now - drops) == (0.15, pytest.approx(losses, abs=1e-6))


@pytest.mark.parametrize("strategy", REDUCERS)
@given(
    size=st.integers(8, 140),
    width=st.sampled_from([1, 3, 40]),
    labels=st.integers(1, 7),
    tau=st.sampled_from([0.1, 0.5, 0.75]),
    reach=st.floats(0.5, 4),
)
@pytest.mark.slow
def test_the_rank_one_update_equals_a_refit(strategy, size, width, labels, tau, reach):
    rows, positive = clusters(size, width, seed=size)
    known, bandwidth = list(range(labels)), reach * width**0.5
    now, after = oracles.refitted_losses(strategy, rows, known, positive[known], tau, bandwidth)
    given = dict(enumerate(positive[known].astype(int)))
    scores = dask_al.score(rows, given, strategy=strategy, tau=tau, bandwidth=bandwidth)
    np.testing.assert_allclose(scores[labels:], now - after, rtol=1e-4, atol=5e-7)


@pytest.mark.parametrize("strategy", ["chapelle", "zhao"])
def test_the_first_pick_and_several_tiles_equal_a_refit(strategy, monkeypatch):
    monkeypatch.setattr("dask_al.kernels.reduction._TILE_VALUES", 1)
    rows, _ = clusters(150)
    now, after = oracles.refitted_losses(strategy, rows, np.arange(0), [], 0.5, 1.0)
    scores = dask_al.score(rows, strategy=strategy, bandwidth=1.0)
    np.testing.assert_allclose(scores, now - after, rtol=1e-4)


@pytest.mark.parametrize("strategy", ["uncertainty-self-training", "chapelle", "zhao"])
def test_a_large_pool_is_seen_through_a_stated_sample(strategy, notes):
    rows, positive = clusters(3000)
    order = np.argsort(rows[:, 0])  # a sorted pool must not bias the sample
    rows, labels = rows[order], {row: int(positive[order][row]) for row in range(0, 3000, 400)}
    whole = dask_al.score(rows, labels, strategy=strategy, tau=0.25)
    assert "sample" not in notes.text
    sampled = dask_al.score(rows, labels, strategy=strategy, tau=0.25, sample=1000)
    assert "sample of 1,000 of its 3,000 rows" in notes.text
    assert 0 < np.nanmean(np.abs(sampled - whole)) < 0.15 * np.nanmean(np.abs(whole))


def test_a_sample_that_would_take_too_long_is_refused():
    with pytest.raises(dask_al.InputError, match=r"sample of 3,000.*Lower --set sample"):
        dask_al.select(clusters(3000)[0], strategy="zhao", max_hours=1e-7)
