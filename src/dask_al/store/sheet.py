"""The sheet that an ask hands to a person."""

import csv
import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dask_al.store.formulas import escaped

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
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*SHEET_COLUMNS, *map(escaped, self.kept)])
        for row_id, score, *kept in zip(self.ids, self.scores, *self.kept.values(), strict=True):
            writer.writerow([escaped(row_id), f"{score:.9g}", "", *map(escaped, kept)])
        return text.getvalue()

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"id": self.ids, "score": self.scores, "label": "", **self.kept})
