"""How a pool's columns came from its table. Fixed at the first ingest and reused ever after."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Numeric:
    """One feature: (value - centre) / scale. A date counts days, and a boolean is 0 or 1."""

    name: str
    centre: float = 0.0
    scale: float = 1.0
    kind: Literal["number", "date", "boolean"] = "number"
    date_format: str | None = None  # as for strptime. ISO 8601 is always read.
    fill: float | None = None  # the feature where the value is missing: the first rows' mean
    gaps: int = 0  # missing values in the first rows. With any, a second feature marks them.

    @property
    def features(self) -> list[str]:
        return [self.name, f"{self.name}=missing"] if self.gaps else [self.name]


@dataclass(frozen=True)
class Category:
    """One feature of 0 or 1 for each level. A value that is no level gives only zeros."""

    name: str
    levels: list[str]
    declared: bool  # by the user, so that its values may look like numbers

    @property
    def features(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels]


@dataclass(frozen=True)
class Schema:
    columns: list[Numeric | Category]
    scaling: str
    id_column: str | None
    label_column: str | None
    kept: list[str]
    ignored: list[str]
    chunk_rows: int
    price_column: str | None = None

    @property
    def features(self) -> list[str]:
        return [feature for column in self.columns for feature in column.features]

    def with_fills(self, means: list[float]) -> "Schema":
        """Format 1 stored no fills. These are the features' means over the pool's first rows."""
        mean = dict(zip(self.features, means, strict=True))
        columns = [
            replace(c, fill=mean[c.name]) if isinstance(c, Numeric) and c.fill is None else c
            for c in self.columns
        ]
        return replace(self, columns=columns)

    def to_json(self) -> dict[str, Any]:
        columns = [
            {"type": "number" if isinstance(column, Numeric) else "category", **asdict(column)}
            for column in self.columns
        ]
        return {**asdict(self), "columns": columns}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        columns = [
            {"number": Numeric, "category": Category}[column["type"]](
                **{key: value for key, value in column.items() if key != "type"}
            )
            for column in stored["columns"]
        ]
        return cls(**{**stored, "columns": columns})
