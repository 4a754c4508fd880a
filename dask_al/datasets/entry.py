"""A built-in data set, with the preparation and the protocol of its paper."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.core.arrays import Floats

LabelledRows = tuple[Floats, list[str]]  # features and labels


@dataclass(frozen=True)
class BuiltIn:
    """How to read a built-in data set, and the settings that its paper used.

    `train` is the number or the fraction of rows to train on. `first_labels` is the number of
    labels of each class that a run starts with.
    """

    read: Callable[[], LabelledRows]
    credit: str
    train: int | float
    bandwidth: float | None
    scale: str
    positive: str | None = None
    first_labels: int = 0


def class_last(cells: NDArray[np.str_], names: dict[str, str] | None = None) -> LabelledRows:
    """Numeric features followed by a class, which is translated by `names` if they are given."""
    codes = cells[:, -1].tolist()
    return cells[:, :-1].astype(float), [names[code] for code in codes] if names else codes


def one_hot(codes: NDArray[Any]) -> Floats:
    return np.asarray(codes[:, None] == np.unique(codes), np.float64)
