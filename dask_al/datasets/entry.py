"""A built-in data set, with the preparation and the protocol of its paper."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.core.arrays import Floats

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"

Table = tuple[Floats, list[str]]  # features and labels


@dataclass(frozen=True)
class BuiltIn:
    """How to read a built-in data set, and the settings that its paper used.

    `train` is the number or the fraction of rows to train on. `first_labels` is the number of
    labels of each class that a run starts with.
    """

    read: Callable[[], Table]
    credit: str
    train: int | float
    bandwidth: float | None
    scale: str
    positive: str | None = None
    first_labels: int = 0


def one_hot(codes: NDArray[Any]) -> Floats:
    return np.asarray(codes[:, None] == np.unique(codes), np.float64)
