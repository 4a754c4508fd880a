"""The sheet that an ask hands to a person."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dask_al.tables.formulas import csv_line

if TYPE_CHECKING:
    import pandas as pd

SHEET_COLUMNS = ("id", "score", "label")


@dataclass(frozen=True)
class Sheet:
    """The rows to label, best first.

    The first row's score lies within the share `tolerance` of the best score in the pool.
    `reasons` has the columns that follow the kept ones, such as the model's prediction.
    """

    ids: list[str]
    scores: list[float]
    kept: dict[str, list[str]]
    tolerance: float
    reasons: dict[str, list[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def to_csv(self) -> str:
        columns = self._columns()
        cells = (map(_as_text, row) for row in zip(*columns.values(), strict=True))
        return "".join(map(csv_line, [columns, *cells]))

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._columns())

    def _columns(self) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {"id": self.ids, "score": self.scores}
        columns |= {"label": [""] * len(self), **self.kept}
        for name, values in self.reasons.items():
            while name in map(str.casefold, columns):  # a kept column keeps its name
                name += "_"
            columns[name] = values
        return columns


def _as_text(value: Any) -> str:
    return f"{value:.9g}" if isinstance(value, float) else str(value)
