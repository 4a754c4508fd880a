"""What a user says that a class looks like, and which classes they have searched for."""

from dataclasses import dataclass, field
from typing import Any

from dask_al.core.arrays import Floats

MOST_HINT_ROWS = 1000  # sentences and example rows, in all the hints of a pool

# The classes that asks have searched for, the latest last. Each has the number of labels of other
# classes that there were before its search.
Searched = dict[str, int]


@dataclass(frozen=True, eq=False)
class Hint:
    """A sentence or some example rows for one class.

    The `features` have a line for each row, with NaN for the columns that the hint lacks.
    """

    label: str
    features: Floats
    text: str | None = None
    cells: dict[str, list[Any]] = field(default_factory=dict)  # of the rows, to encode them again
    labels_before: int = 0  # how many the pool had when the hint was given

    def summary(self) -> dict[str, Any]:
        rows = 0 if self.text else len(self.features)
        return {"class": self.label, "text": self.text, "rows": rows}
