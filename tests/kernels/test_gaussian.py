import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.metrics.pairwise import rbf_kernel

from dask_al.kernels import gaussian
from tests.support.oracles import log_kernel

WIDTHS = [1, 2, 7, 16, gaussian.WIDEST_NARROW, gaussian.WIDEST_NARROW + 1, 384]


def whitened(rows, bandwidth):
    width = rows.shape[1]
    return gaussian.whiten(rows, np.zeros(width), np.full(width, 1 / bandwidth))


def drawn(width, *counts):
    generator = np.random.default_rng(width)
    return [generator.standard_normal((count, width)) / width**0.5 for count in counts]


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("references", [1, 33, 601])
def test_every_sum_matches_scikit_learn(width, references):
    x, r = drawn(width, 700, references)
    weights = np.random.default_rng(0).random((references, 3))
    kernel = rbf_kernel(x, r, gamma=0.5 / 0.4**2)
    x, r = whitened(x, 0.4), whitened(r, 0.4)
    sums, exponents = gaussian.relative_sums(x, r, weights)
    np.testing.assert_allclose(sums * 2 ** exponents[:, None], kernel @ weights, rtol=1e-5)
    np.testing.assert_allclose(gaussian.weighted_sums(x, r, weights), kernel @ weights, rtol=1e-5)
    powers = np.c_[kernel.sum(axis=1), (kernel**2).sum(axis=1)]
    for order_free in (False, True):
        np.testing.assert_allclose(gaussian.power_sums(x, r, order_free), powers, rtol=2e-5)
    np.testing.assert_allclose(gaussian.penaliser(x, r), (1 - kernel).prod(axis=1), atol=1e-5)


@pytest.mark.parametrize("width", [2, 100])
def test_rows_far_from_every_reference_keep_their_probabilities(width):
    x, r = drawn(width, 200, 70)
    x += 3 / width**0.5
    classes = np.eye(2)[np.arange(70) % 2]
    logs = log_kernel(x, r, 0.05)
    assert (logs.max(axis=1) < -750).sum() > 50  # beyond even float64
    sums, exponents = gaussian.relative_sums(whitened(x, 0.05), whitened(r, 0.05), classes)
    totals = logsumexp(logs, axis=1)
    probabilities = np.exp(logs - totals[:, None]) @ classes
    np.testing.assert_allclose(sums / sums.sum(axis=1)[:, None], probabilities, atol=2e-3)
    np.testing.assert_allclose(np.log(sums.sum(axis=1)) + exponents * np.log(2), totals, atol=5e-3)


@pytest.mark.parametrize("width", [3, 100])
def test_near_rows_far_from_the_centre_lose_no_digits(width):
    x, r = (rows + 300 * (-1) ** np.arange(len(rows))[:, None] for rows in drawn(width, 90, 50))
    sums = gaussian.weighted_sums(whitened(x, 1), whitened(r, 1), np.ones((50, 1)))
    np.testing.assert_allclose(sums[:, 0], np.exp(log_kernel(x, r, 1)).sum(axis=1), rtol=1e-4)


@pytest.mark.parametrize("width", [3, 100])
def test_distances_beyond_float32_give_no_nan(width):
    x, r = (whitened(rows, 1e-25) for rows in drawn(width, 70, 5))
    sums, _ = gaussian.relative_sums(x, r, np.ones((5, 1)))
    assert (sums > 0).all()
    assert (
        gaussian.weighted_sums(np.vstack([r, x]), r, np.ones((5, 1)))[:, 0].tolist()
        == [1] * 5 + [0] * 70
    )


@pytest.mark.parametrize("width", WIDTHS)
def test_a_row_gets_the_same_bits_in_any_block(width):
    x, r = (whitened(rows, 0.5) for rows in drawn(width, 1100, 45))
    weights = np.random.default_rng(0).random((45, 2))
    whole = gaussian.relative_sums(x, r, weights)[0]
    for rows in (slice(3, 4), slice(17, 90), slice(501, 1100), slice(None, None, -1)):
        assert np.array_equal(gaussian.relative_sums(x[rows], r, weights)[0], whole[rows])


@pytest.mark.parametrize("width", [4, 100])
def test_order_free_sums_ignore_how_references_are_split(width):
    x, r = (whitened(rows, 0.5) for rows in drawn(width, 70, 500))
    split = sum(gaussian.power_sums(x, part, True) for part in np.split(r, [7, 100, 333]))
    np.testing.assert_allclose(split, gaussian.power_sums(x, r, True), rtol=1e-14)


@pytest.mark.parametrize("width", [4, 100])
def test_empty_inputs(width):
    x, none = np.zeros((3, width)), np.zeros((0, width))
    assert gaussian.weighted_sums(x, none, np.zeros((0, 2))).tolist() == [[0, 0]] * 3
    assert gaussian.penaliser(x, none).tolist() == [1, 1, 1]
    assert gaussian.power_sums(none, x, True).shape == (0, 2)
