"""McPAL and xPAL, against published values and literal sums."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import dirichlet_multinomial

import dask_al
from dask_al.kernels.lookahead import farthest_look, multiclass_gain
from tests.support import oracles
from tests.support.helpers import FREE, LABELS, LINE, blobs, by_name


@pytest.mark.parametrize(
    ("counts", "costs", "ahead", "gain"),
    [
        ([1, 0.5, 0], 1 - np.eye(3), 2, 0.030303),
        ([1, 0.5, 0], [[0, 1, 4], [2, 0, 1], [8, 3, 0]], 2, 0.929293),
        ([525, 525], 1 - np.eye(2), 1, 0.00047483),
        ([600, 600], 1 - np.eye(2), 1, 0.00041563),
    ],
)
def test_mcpal_check_values(counts, costs, ahead, gain):
    assert multiclass_gain(np.array([counts]), np.array(costs), ahead) == pytest.approx(gain, 2e-5)


@given(classes=st.integers(2, 4), ahead=st.integers(1, 3), seed=st.integers(0, 999))
def test_mcpal_sums_over_every_outcome(classes, ahead, seed):
    counts, costs = (
        np.random.default_rng(seed).exponential(size=classes),
        blobs(1, classes, seed=seed)[2],
    )

    def risk(new):
        return ((counts + 1 + new) @ costs)[((counts + new) @ costs).argmin()] / (
            counts + 1 + new
        ).sum()

    def after(m):
        outcomes = [np.array(new) for new in product(range(m + 1), repeat=classes) if sum(new) == m]
        return sum(dirichlet_multinomial.pmf(new, counts + 1, m) * risk(new) for new in outcomes)

    expected = max((risk(0) - after(m)) / m for m in range(1, ahead + 1))
    assert multiclass_gain(counts[None], costs, ahead)[0] == pytest.approx(expected, abs=1e-10)


def test_with_two_classes_mcpal_is_opal():
    rows, truth, _ = blobs(200, 2)
    mcpal, opal = (
        dask_al.score(rows, dict(enumerate(truth[:20])), tau=0.27, strategy=name, lookahead=12)
        for name in ("mcpal", "opal")
    )
    clear = np.abs(opal) > 1e-9
    assert np.mean(np.isclose(mcpal, opal, rtol=1e-6)[clear]) > 0.98  # all but ties at a tiny n
    assert [farthest_look(classes, 40) for classes in (2, 3, 4, 10, 13)] == [12, 6, 4, 2, 1]


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ({}, [0, 0.006776, 0.029541, 0.038949]),
        ({"tau": 0.25}, [0.000516, 0.023942, 0.029901, 0.005466]),
    ],
)
def test_xpal_in_the_worked_example(costs, expected):
    scores = dask_al.score(LINE, LABELS, strategy="xpal", bandwidth=0.2, **costs)
    assert scores[FREE] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("labels", [1, 3, 25])
def test_xpal_equals_refitting(labels):
    rows, truth, costs = blobs(70)
    kernel = np.exp(oracles.log_kernel(rows, rows, 1.5))
    counts = kernel[:, :labels] @ np.eye(4)[truth[:labels]]

    def posterior(frequencies):
        return (frequencies + 0.001) / (frequencies + 0.001).sum(axis=-1, keepdims=True)

    def saving(row, label):
        later = counts + np.outer(kernel[row], np.eye(4)[label])
        old, new = (costs[:, (f @ costs).argmin(axis=1)].T for f in (counts, later))
        return (posterior(later) * (old - new)).sum(axis=1).mean()

    expected = [posterior(counts[r]) @ [saving(r, c) for c in range(4)] for r in range(labels, 70)]
    options = {"costs": by_name(costs), "strategy": "xpal", "bandwidth": 1.5}
    scores = dask_al.score(rows, dict(enumerate(truth[:labels])), **options)
    np.testing.assert_allclose(scores[labels:], expected, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("strategy", ["opal", "entropy"])
def test_the_power_of_the_density_can_be_set(strategy):
    rows, truth, _ = blobs(100, 2)

    def scores(**settings):
        return dask_al.score(
            rows, dict(enumerate(truth[:9])), strategy=strategy, bandwidth=1, **settings
        )

    plain = scores(density="none")
    np.testing.assert_array_equal(scores(density_power=0), plain)
    expected = plain * oracles.density(rows, 1) ** 0.25
    np.testing.assert_allclose(scores(density_power=0.25), expected, rtol=1e-5)
