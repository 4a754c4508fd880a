"""Notes and progress bars. Both go to standard error."""

import logging
import sys
from typing import Any

from tqdm import tqdm

notes = logging.getLogger("dask_al")


def progress(title: str, total: int | None, unit: str = "rows") -> Any:
    """A bar that appears only once the work has proved long. TQDM_DISABLE=1 hides it."""
    live = sys.stderr.isatty()
    return tqdm(
        desc=title,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        leave=False,
        delay=1 if live else 3,
        mininterval=0.1 if live else 3,
    )
