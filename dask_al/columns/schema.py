"""The schema: how a table's columns become features. The first ingest fixes it for good.

The field names of these classes are part of the stored format.
"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Literal

from dask_al.core.errors import InputError, StorageError
from dask_al.core.settings import require_one_of

HASH_BITS = 64
HASHING = "hashing"  # the encoder of text that needs no model
# Fields that are stored only where they differ from this, so that other pools keep their layout.
_OMITTED = {"tails": "linear", "leading_zeros": "kept", "method": "first", "lost_index": False}


@dataclass(frozen=True)
class Numeric:
    """A column encoded as (value - centre) / scale. A date counts days; a boolean is 0 or 1."""

    name: str
    centre: float = 0.0
    scale: float = 1.0
    kind: Literal["number", "date", "boolean"] = "number"
    date_format: str | None = None  # as for strptime. ISO 8601 is always read.
    fill: float | None = None  # replaces a missing value: the feature's mean at the first ingest
    gaps: int = 0  # missing count at the first ingest. If positive, an indicator is added.
    tails: Literal["linear", "log"] = "linear"  # see `far_values`

    @property
    def features(self) -> list[str]:
        return [self.name, f"{self.name}=missing"] if self.gaps else [self.name]


@dataclass(frozen=True)
class Category:
    """A one-hot encoded column. A value that is not among the levels gives all zeros."""

    name: str
    levels: list[str]
    declared: bool  # by the user or the file's types, so its values may look like numbers

    @property
    def features(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels]


@dataclass(frozen=True)
class HashedCategory:
    """A category with many values. Each bit of a value's hash is a feature of -1/8 or 1/8."""

    name: str
    distinct: int  # about how many values the first ingest saw
    leading_zeros: Literal["kept", "ignored"] = "kept"  # of a value that is all digits

    @property
    def features(self) -> list[str]:
        return [f"{self.name}#{bit}" for bit in range(HASH_BITS)]


@dataclass(frozen=True)
class Embedding:
    """A column of equal-length lists, whose numbers are all divided by the same scale."""

    name: str
    mean: list[float]  # replaces a missing list
    scale: float = 1.0
    gaps: int = 0  # as in `Numeric`

    @property
    def features(self) -> list[str]:
        names = [f"{self.name}[{at}]" for at in range(len(self.mean))]
        return [*names, f"{self.name}=missing"] if self.gaps else names


@dataclass(frozen=True)
class Text:
    """A column of free text, whose embeddings of length 1 are divided by the scale."""

    name: str
    encoder: str  # a model's name on the hub, its folder, or `HASHING`
    length: int
    revision: str | None = None  # the model's commit on the hub
    digest: str | None = None  # of its files
    scale: float = 1.0
    # The first method drops stop words, or cuts long texts and knows few of a model's settings.
    method: Literal["first", "whole-text"] = "first"

    @property
    def features(self) -> list[str]:
        return [f"{self.name}[{at}]" for at in range(self.length)]


Column = Numeric | Category | HashedCategory | Embedding | Text
_TYPES: dict[str, type[Column]] = {
    "number": Numeric,
    "category": Category,
    "hashed": HashedCategory,
    "embedding": Embedding,
    "text": Text,
}


@dataclass(frozen=True)
class Schema:
    """The feature columns of a pool, the roles of the other columns, and the chunk size."""

    columns: list[Column]
    scaling: str
    id_column: str | None
    label_column: str | None
    kept: list[str]
    ignored: list[str]
    chunk_rows: int
    price_column: str | None = None
    decimal: str = "."  # a comma if any table of the first ingest had that decimal mark
    lost_index: bool = False  # whether the ids are row numbers, though a source had its own index

    @property
    def features(self) -> list[str]:
        return [feature for column in self.columns for feature in column.features]

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Where each column's features are."""
        edges = accumulate((len(column.features) for column in self.columns), initial=0)
        return {c.name: slice(*pair) for c, pair in zip(self.columns, pairwise(edges), strict=True)}

    @property
    def separate_values(self) -> list[slice]:
        """The features of each value of a row. A category is one value, and an embedding many."""
        found: list[slice] = []
        for column in self.columns:
            own = self.slices[column.name]
            is_many = isinstance(column, Embedding | Text)
            found += [slice(at, at + 1) for at in range(own.start, own.stop)] if is_many else [own]
        return found

    @property
    def numeric(self) -> list[Numeric]:
        return [column for column in self.columns if isinstance(column, Numeric)]

    @property
    def categories(self) -> list[Category | HashedCategory]:
        return [column for column in self.columns if isinstance(column, Category | HashedCategory)]

    @property
    def texts(self) -> list[Text]:
        return [column for column in self.columns if isinstance(column, Text)]

    @property
    def has_sentence_model(self) -> bool:
        return any(column.encoder != HASHING for column in self.texts)

    @property
    def source_columns(self) -> set[str]:
        """The names of the table's columns, whatever their role."""
        roles = filter(None, (self.id_column, self.label_column, self.price_column))
        return {*roles, *self.kept, *self.ignored, *(column.name for column in self.columns)}

    def stored_name(self, name: str) -> str:
        """The pool's spelling of a column that it holds. Row numbers go by the name `id`."""
        others = filter(None, (self.id_column or "id", self.price_column))
        stored = list(dict.fromkeys([*self.slices, *self.kept, *others]))
        alike = [own for own in stored if own.casefold() == name.strip().casefold()]
        if name not in stored and len(alike) == 1:
            return alike[0]
        if name in self.ignored:
            raise InputError(f"The column {name!r} was left out of the pool.")
        require_one_of("column", name, stored)
        return name

    def with_fills(self, means: list[float]) -> "Schema":
        """The schema with any absent `fill` taken from `means`. Format 1 did not store it."""
        mean = dict(zip(self.features, means, strict=True))
        columns = [
            replace(c, fill=mean[c.name]) if isinstance(c, Numeric) and c.fill is None else c
            for c in self.columns
        ]
        return replace(self, columns=columns)

    def to_json(self) -> dict[str, Any]:
        names = {kind: name for name, kind in _TYPES.items()}
        columns = [{"type": names[type(column)]} | _stored(column) for column in self.columns]
        return _stored(self) | {"columns": columns}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        try:
            columns = [
                _TYPES[column["type"]](**{key: v for key, v in column.items() if key != "type"})
                for column in stored["columns"]
            ]
            return cls(**{**stored, "columns": columns})
        except (KeyError, TypeError) as error:
            raise StorageError(
                f"These columns are encoded in a way that only a newer dask-al knows ({error}). "
                "Upgrade dask-al."
            ) from None


def _stored(fields: Column | Schema) -> dict[str, Any]:
    return {key: v for key, v in asdict(fields).items() if (key, v) not in _OMITTED.items()}
