"""The models take as many labels as docs/reference/settings.md says."""

import numpy as np
import pytest

import dask_al

ROWS = np.random.default_rng(0).normal(size=(10_002, 1))


@pytest.mark.parametrize("model", ["kernel-ridge", "cost-embedding", "svm", "svm-bayes"])
def test_the_kernel_models_refuse_more_than_ten_thousand_labels(model):
    labels = dict(enumerate(ROWS[:10_001, 0] > 0))
    with pytest.raises(dask_al.InputError, match=r"\b10,000\b"):
        dask_al.select(ROWS, labels, strategy="cost-margin", model=model)
