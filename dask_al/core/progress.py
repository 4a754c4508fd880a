"""The logger and the progress bars. Both write to standard error."""

import logging
import sys
from typing import Any

from tqdm import tqdm

notes = logging.getLogger("dask_al")

_TIME_LEFT = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left{postfix}"


def progress(title: str, total: float | None, unit: str | None = "rows") -> Any:
    """A progress bar that appears only if the work takes a while. TQDM_DISABLE=1 hides it.

    With no unit, it shows only the percentage done and the time left.
    """
    live = sys.stderr.isatty()
    return tqdm(
        desc=title,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        bar_format=None if unit else _TIME_LEFT,
        smoothing=0.3 if unit else 0,
        leave=False,
        delay=1 if live else 3,
        mininterval=0.1 if live else 3,
    )
