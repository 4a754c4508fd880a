"""The power transform, on columns of many shapes."""

import numpy as np
import pytest

from dask_al.core.pool import MemoryPool
from dask_al.kernels.tails import PowerTransform


def transformed(rows, sample=slice(None)):
    rows = np.asarray(rows, np.float32)
    return PowerTransform.fitted(rows[sample], MemoryPool(rows).moments)(rows)


@pytest.mark.parametrize("seed", range(5))
def test_a_column_keeps_its_order_mean_and_spread(seed):
    generator = np.random.default_rng(seed)
    draws = [generator.normal(size=500), generator.pareto(1, 500), generator.poisson(0.3, 500)]
    rows = np.sort(draws).T * 10 ** generator.uniform(-6, 6, 3)
    found = transformed(rows)
    assert (np.diff(found, axis=0) >= 0).all()
    np.testing.assert_allclose(found.std(axis=0) / rows.std(axis=0), 1, atol=1e-4)
    np.testing.assert_allclose((found - rows).mean(axis=0) / rows.std(axis=0), 0, atol=1e-4)


def test_one_huge_value_no_longer_hides_the_others():
    rows = np.r_[np.random.default_rng(0).normal(size=999), 1e6][:, None]
    assert rows[:-1].std() / rows.std() < 1e-4
    found = transformed(rows)
    assert found[:-1].std() / found.std() > 0.25


def test_indicators_and_constants_stay_as_they_are():
    """The last column is constant in the sample, but not in the pool."""
    numbers = np.arange(200)
    rows = np.column_stack([numbers % 7 == 0, np.full(200, 3), 5 * (numbers == 199)])
    np.testing.assert_allclose(transformed(rows, slice(100)), rows, atol=1e-5)


def test_values_far_beyond_the_sample_stay_finite():
    rows = np.r_[np.arange(100) * 1e-30, 1e15, -1e15][:, None]
    found = transformed(rows, slice(100))[:, 0]
    assert np.isfinite(found).all()
    assert found[-1] < found[0] < found[99] < found[-2]
