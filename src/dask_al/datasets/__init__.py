"""The papers' data sets, by name."""

from dask_al.core.dataset import Dataset
from dask_al.core.moments import Moments
from dask_al.datasets import alce, opal
from dask_al.datasets.entry import BuiltIn

BUILT_IN: dict[str, BuiltIn] = opal.SETS | alce.SETS


def load(name: str, scale: str | None = None) -> Dataset:
    """With all the classes of its file."""
    features, labels = BUILT_IN[name].read()
    centre, unit = Moments.of(features).scaling(scale or BUILT_IN[name].scale)
    return Dataset.of((features - centre) / unit, labels)
