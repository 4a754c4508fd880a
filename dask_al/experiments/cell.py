"""The outcome of one strategy on one data set, under one set of costs, in one run."""

from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import NO_ROWS, Floats, Ints


class Cell(NamedTuple):
    """A failed cell has only its `error`."""

    key: str  # of its series: a digest of all that decides the numbers, except the run
    run: int
    error: str
    seconds: float = np.nan
    loss: Floats = np.empty(0)
    confusion: Ints = NO_ROWS
    cost_matrix: Floats = np.empty(0)
    picks: Ints = NO_ROWS
    answers: Ints = NO_ROWS
