"""Names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

NO_ROWS: Ints = np.empty(0, np.int64)
LONG = 2**53  # from here on, float64 does not hold every whole number


def highest(values: Floats, rows: Ints, count: int) -> Ints:
    """The positions of the `count` highest values, best first. Ties go to the earlier row."""
    near = np.arange(len(values))
    if len(values) > count:
        near = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return near[np.lexsort((rows[near], -values[near]))[:count]]
