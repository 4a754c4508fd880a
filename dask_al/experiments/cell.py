"""The unit in which a job's results are computed and stored."""

from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import NO_ROWS, Floats, Ints


class Cell(NamedTuple):
    """The result of one run of one strategy on one data set, under one cost specification.

    If the run failed, `error` says why, and the fields after it keep their defaults.
    """

    key: str  # a hash of everything that determines the result, except the run number
    run: int
    error: str
    seconds: float = np.nan
    loss: Floats = np.empty(0)
    confusion: Ints = NO_ROWS
    cost_matrix: Floats = np.empty(0)
    picks: Ints = NO_ROWS
    answers: Ints = NO_ROWS
    class_sizes: Ints = NO_ROWS  # in the run's pool; cells of releases before 0.7 lack them
    baseline: Floats = np.empty(0)  # its one value is as for `Run.baseline`; they lack this too
