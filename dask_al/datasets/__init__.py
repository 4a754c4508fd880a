"""The built-in data sets, by name."""

import numpy as np

from dask_al.core.dataset import Dataset
from dask_al.core.moments import Moments
from dask_al.datasets import alce, everyday, opal
from dask_al.datasets.entry import BuiltIn

BUILT_IN: dict[str, BuiltIn] = opal.SETS | alce.SETS | everyday.SETS


def load(name: str, scale: str | None = None) -> Dataset:
    """A built-in data set with all its classes, scaled as in its paper unless `scale` is given."""
    features, labels = BUILT_IN[name].read()
    centre, unit = Moments.of(features).scaling(scale or BUILT_IN[name].scale)
    # As in a pool, columns of zeros and ones are not scaled.
    is_indicator = ((features == 0) | (features == 1)).all(axis=0)
    return Dataset.of(np.where(is_indicator, features, (features - centre) / unit), labels)
