"""A pool's audit as the log stores it: rows that were drawn at random, and train nothing."""

from dataclasses import dataclass, field
from typing import Any

from dask_al.core.annotations import Annotation, Status

MOST_AUDIT_ROWS = 100_000  # in all draws together


@dataclass
class Audit:
    """The rows of all draws so far, with their inclusion probabilities and their answers.

    They were drawn from the pool's first `pool_rows` rows, apart from those that had a label and
    those that are `left_out`.
    """

    salt: int | None  # of the rows' random numbers; None once the rows have been renumbered
    pool_rows: int
    left_out: set[int]
    inclusion: dict[int, float]
    annotations: dict[int, Annotation]
    draws: list[dict[str, Any]]  # each one's size, seed, model and number of labels
    # Rows that it could have drawn and that were taken later, each with the audit's size by then.
    taken_since: dict[int, int] = field(default_factory=dict)

    def could_draw(self, row: int) -> bool:
        return row < self.pool_rows and row not in self.left_out

    def rows_that_are(self, status: Status) -> list[int]:
        """In the order of the sheets. A row whose votes tie waits for an answer again."""
        wanted = (status, "tied") if status == "pending" else (status,)
        return [row for row, a in self.annotations.items() if a.status in wanted]
