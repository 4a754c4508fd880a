"""The default model has the constants that docs/method.md states."""

import numpy as np
import pytest
from scipy.optimize import root
from scipy.spatial.distance import cdist
from scipy.special import expit

import dask_al
from tests.helpers import blobs


@pytest.mark.parametrize("classes", [2, 3])
def test_the_probabilities_come_from_the_documented_kernel(classes, tmp_path):
    rows, truth, _ = blobs(80, classes)
    pool = dask_al.ingest(rows, tmp_path / "pool", scale="none")
    pool.label(dict(enumerate(truth[:20])))

    x = rows - rows.mean(axis=0, dtype=float)
    v = x.var(axis=0).sum()
    kernel = 12 * np.exp(-cdist(x, x[:20], "sqeuclidean") / v) + 8 * x @ x[:20].T / v + 4

    def chances(members):
        """At the mode, each label's weight is its residual."""
        weights = root(lambda w: members - expit(kernel[:20] @ w) - w, np.zeros(20)).x
        return expit(kernel @ weights)

    expected = np.column_stack([chances(truth[:20] == c) for c in range(classes)])
    expected /= expected.sum(axis=1, keepdims=True)
    found = pool.predict()[[f"p_{c}" for c in range(classes)]]
    np.testing.assert_allclose(found, expected, atol=1e-4)
