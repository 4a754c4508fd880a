"""A pool's audit as the log stores it: rows that were drawn at random, and train nothing."""

from dataclasses import dataclass
from typing import Any

from dask_al.core.annotations import Annotation, Status
from dask_al.storage.log import Change

END_OF_AUDIT: Change = {"kind": "audit-end"}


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

    @classmethod
    def from_change(cls, change: Change, earlier: "Audit | None") -> "Audit":
        """The audit after a draw. Rows that it had before keep their answers."""
        annotations = {row: Annotation(row_id, "pending") for row, row_id, _ in change["drawn"]}
        return cls(
            change["salt"],
            change["pool_rows"],
            set(change["left_out"]),
            {row: probability for row, _, probability in change["drawn"]},
            annotations | (earlier.annotations if earlier else {}),
            change["draws"],
        )

    def as_change(self) -> Change:
        """The design, without the answers."""
        return {
            "kind": "audit",
            "salt": self.salt,
            "pool_rows": self.pool_rows,
            "left_out": sorted(self.left_out),
            "drawn": [[row, a.id, self.inclusion[row]] for row, a in self.annotations.items()],
            "draws": self.draws,
        }

    def rows_that_are(self, status: Status) -> list[int]:
        """In the order of the sheets."""
        return [row for row, a in self.annotations.items() if a.status == status]
