"""How a pool's columns came from its table. Fixed at the first ingest and reused ever after."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Numeric:
    """One feature: (value - centre) / scale."""

    name: str
    centre: float
    scale: float

    @property
    def features(self) -> list[str]:
        return [self.name]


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
class Layout:
    columns: list[Numeric | Category]
    scaling: str
    id_column: str | None
    label_column: str | None
    kept: list[str]
    ignored: list[str]
    chunk_rows: int

    @property
    def features(self) -> list[str]:
        return [feature for column in self.columns for feature in column.features]

    def to_json(self) -> dict[str, Any]:
        columns = [
            {"type": "number" if isinstance(column, Numeric) else "category", **asdict(column)}
            for column in self.columns
        ]
        return {**asdict(self), "columns": columns}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Layout":
        columns = [
            {"number": Numeric, "category": Category}[column["type"]](
                **{key: value for key, value in column.items() if key != "type"}
            )
            for column in stored["columns"]
        ]
        return cls(**{**stored, "columns": columns})
