"""The sheet that an ask hands to a person."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dask_al.store.formulas import csv_line

if TYPE_CHECKING:
    import pandas as pd

SHEET_COLUMNS = ("id", "score", "label")


@dataclass(frozen=True)
class Sheet:
    """The rows to label, best first.

    The first row's score lies within the share `tolerance` of the best score in the pool.
    """

    ids: list[str]
    scores: list[float]
    kept: dict[str, list[str]]
    tolerance: float

    def __len__(self) -> int:
        return len(self.ids)

    def to_csv(self) -> str:
        scores = (f"{score:.9g}" for score in self.scores)
        rows = zip(self.ids, scores, [""] * len(self), *self.kept.values(), strict=True)
        return "".join(map(csv_line, [(*SHEET_COLUMNS, *self.kept), *rows]))

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"id": self.ids, "score": self.scores, "label": "", **self.kept})
