"""Names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

NO_ROWS: Ints = np.empty(0, np.int64)
LONG = 2**53  # from here on, float64 does not hold every whole number
