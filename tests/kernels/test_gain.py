from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dask_al import InputError, best_gain, opal_gain
from dask_al.kernels.gain import largest_gain
from tests.support.oracles import exact_gain, summed_gains

TAUS = ["0", "0.01", "0.1", "0.25", "1/3", "0.5", "0.7", "0.9", "1"]


def assert_exact(n, p, tau, m):
    n, p, tau = Fraction(n), Fraction(p), Fraction(tau)
    gain = opal_gain(float(n), float(p), float(tau), m)
    assert gain == pytest.approx(exact_gain(n, p, tau, m), abs=1e-12, rel=0), (n, p, tau, m)


@pytest.mark.parametrize("tau", TAUS)
def test_whole_counts_and_their_ties_match_eq_36(tau):
    for n in (0, 1, 2, 4, 10):
        for positives in range(n + 1):
            for m in (1, 2, 3, 6, 10):
                assert_exact(n, Fraction(positives, n or 1), tau, m)


@pytest.mark.parametrize("n", [1_000, 1_200, 100_000, 1_000_000])
@pytest.mark.parametrize("tau", ["0.1", "0.5", "0.75"])
def test_many_labels_near_the_boundary_match_eq_36(n, tau):
    for lead in ("0", "1", "-1", "-0.37", "7.5"):
        for m in (1, 40):
            assert_exact(n, Fraction(tau) + Fraction(lead) / n, tau, m)


@given(
    st.sampled_from(["1e-200", "1e-14", "1e-6", "0.01", "1", "30", "1e4"]),
    st.fractions("1/7", 9, max_denominator=97),
    st.fractions(0, 1, max_denominator=101),
    st.sampled_from(TAUS),
    st.integers(1, 45),
)
def test_fractions_match_eq_36(size, factor, p, tau, m):
    assert_exact(Fraction(size) * factor, p, tau, m)


def test_a_long_walk_stays_exact():
    assert_exact("3.3", "0.4", "0.3", 2000)


def test_the_papers_examples():
    assert opal_gain(1, 0.199, 0.1, 1) == pytest.approx(-0.12, abs=5e-4)
    # Section 3.2.2 prints 0.0274 here, which Eq. 36 does not give.
    assert opal_gain(2, 1, 0.5, 3) == pytest.approx(1 / 840)


@pytest.mark.parametrize("tau", [0.1, 0.25, 0.5, 0.9])
@pytest.mark.parametrize("budget", [1, 7, 40])
def test_best_gain_is_the_maximum_over_every_m(tau, budget):
    generator = np.random.default_rng(1)
    n, p = np.exp(generator.uniform(-6, 4, 1000)), generator.random(1000)
    p[:50] = tau
    every = summed_gains(n, p, tau, budget)
    gains, steps = best_gain(n, p, tau, budget)
    np.testing.assert_allclose(gains, every.max(axis=0), rtol=0, atol=1e-12)
    np.testing.assert_allclose(gains, every[steps - 1, np.arange(1000)], rtol=0, atol=1e-12)


def test_the_gain_can_have_several_peaks():
    gains = opal_gain(2, 0.5, 0.25, np.arange(1, 23))
    peaks = np.flatnonzero((gains[1:-1] > gains[:-2]) & (gains[1:-1] > gains[2:])) + 2
    assert len(peaks) > 2
    assert best_gain(2, 0.5, 0.25, 22)[1] == gains.argmax() + 1


@pytest.mark.parametrize("tau", [0.1, 0.5, 0.8])
def test_the_centred_prior_matches_the_sum_and_is_never_negative(tau):
    generator = np.random.default_rng(2)
    n, p = np.exp(generator.uniform(-9, 4, 1000)), generator.random(1000)
    prior = (0.5 * tau, 0.5 * (1 - tau))
    gains = largest_gain(n, p, tau, 20, prior)
    np.testing.assert_allclose(gains, summed_gains(n, p, tau, 20, prior).max(axis=0), atol=1e-12)
    assert gains.min() > -1e-15


def test_arguments_broadcast_and_a_row_is_independent_of_the_others():
    n, tau, m = np.array([0, 0.5, 3])[:, None, None], np.array([[0.2], [0.5]]), np.array([1, 9, 4])
    together = opal_gain(n, 0.4, tau, m), *best_gain(n, 0.4, tau, m)
    for i, j, k in np.ndindex(3, 2, 3):
        one = (n[i, 0, 0], 0.4, tau[j, 0], m[k])
        assert [values[i, j, k] for values in together] == [opal_gain(*one), *best_gain(*one)]
    assert np.ndim(opal_gain(1, 0.5, 0.5, 1)) == 0
    assert opal_gain([], [], 0.5, 1).shape == (0,)


def test_without_labels_the_share_is_ignored():
    assert opal_gain(0, [np.nan, 0, 1], 0.1, 1) == pytest.approx(exact_gain(0, 0, "0.1", 1))


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ((-1, 0.5, 0.5, 1), "n"),
        ((np.inf, 0.5, 0.5, 1), "n"),
        ((1, [0.5, 1.5], 0.5, 1), "p"),
        ((1, np.nan, 0.5, 1), "p"),
        ((1, 0.5, 1.1, 1), "tau"),
        ((1, 0.5, 0.5, 0), "m"),
        ((1, 0.5, 0.5, 1.5), "m"),
        ((1, 0.5, 0.5, 10**9), "m"),
    ],
)
def test_bad_arguments_are_named(arguments, name):
    with pytest.raises(InputError, match=f"^{name} must be"):
        opal_gain(*arguments)
