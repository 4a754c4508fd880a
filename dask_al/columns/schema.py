"""The schema: how a table's columns become features. The first ingest fixes it for good."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Literal

from dask_al.columns.base import Column, Kept, Textual
from dask_al.columns.categories import HashedCategory
from dask_al.columns.kinds import KINDS
from dask_al.columns.numeric import Number, Numeric
from dask_al.columns.text.column import Text
from dask_al.core.errors import InputError, StorageError
from dask_al.core.settings import require_one_of

# Fields that are stored only where they differ from this.
_OMITTED = {
    "tails": "linear",
    "dtype": "float64",
    "leading_zeros": "kept",
    "method": "first",
    "lost_index": False,
    "table": "absent",
    "empty": [],
}


@dataclass(frozen=True)
class Schema:
    """The feature columns of a pool, the roles of the other columns, and the chunk size.

    Its field names are part of the stored format.
    """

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
    # Whether the pool stores the feature columns' values. Of an array, it leaves out the numbers.
    table: Literal["stored", "array", "absent"] = "absent"
    # Columns that had no value at the first ingest. Any later values are stored as text.
    empty: list[str] = field(default_factory=list)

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
            is_many = column.is_vector
            found += [slice(at, at + 1) for at in range(own.start, own.stop)] if is_many else [own]
        return found

    @property
    def numeric(self) -> list[Numeric]:
        return [column for column in self.columns if isinstance(column, Numeric)]

    @property
    def textual(self) -> list[Textual]:
        return [column for column in self.columns if isinstance(column, Textual)]

    @property
    def embedded(self) -> list[Text]:
        """The columns that a sentence model embeds."""
        return [column for column in self.columns if isinstance(column, Text) and column.is_slow]

    @property
    def only_kept(self) -> list[Column]:
        return [Kept(name) for name in self.kept if name not in self.slices]

    @property
    def is_slow(self) -> bool:
        return any(column.is_slow for column in self.columns)

    @property
    def source_columns(self) -> set[str]:
        """The names of the table's columns, whatever their role."""
        roles = filter(None, (self.id_column, self.label_column, self.price_column))
        return {*roles, *self.kept, *self.ignored, *self.empty, *self.slices}

    def column(self, name: str) -> Column:
        """A column that the pool holds, by any spelling. Row numbers go by the name `id`."""
        if name in (held := self._held):
            return held[name]
        alike = [own for own in held if own.casefold() == name.strip().casefold()]
        if len(alike) != 1 and name in self.ignored:
            raise InputError(f"The column {name!r} was left out of the pool.")
        if len(alike) != 1:
            require_one_of("column", name, list(held))
        return held[alike[0]]

    def is_recovered(self, column: Column) -> bool:
        """Whether a pool lacks a column's values, and so works them back from its features."""
        if column.name not in self.slices:
            return False
        if isinstance(column, Textual):
            return self.table == "absent" and column.name not in self.kept
        return self.table != "stored" or not isinstance(column, Numeric)

    def is_legible(self, column: Column) -> bool:
        """Whether a person can read a column's values in a pool, unlike vectors and hashes."""
        is_encoded = column.is_vector or isinstance(column, HashedCategory)
        return not (is_encoded and self.is_recovered(column))

    def with_fills(self, means: list[float]) -> "Schema":
        """The schema with any absent `fill` taken from `means`. Format 1 did not store it."""
        mean = dict(zip(self.features, means, strict=True))
        columns = [
            replace(c, fill=mean[c.name]) if isinstance(c, Numeric) and c.fill is None else c
            for c in self.columns
        ]
        return replace(self, columns=columns)

    def to_json(self) -> dict[str, Any]:
        return _stored(self) | {"columns": list(map(_column_json, self.columns))}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        try:
            return cls(**{**stored, "columns": list(map(_column_from, stored["columns"]))})
        except (KeyError, TypeError) as error:
            raise StorageError(
                f"These columns are encoded in a way that only a newer dask-al knows ({error}). "
                "Upgrade dask-al."
            ) from None

    @cached_property
    def _held(self) -> dict[str, Column]:
        others: list[Column] = [Kept(self.id_column) if self.id_column else Number("id")]
        others += map(Kept, [*self.kept, *self.empty])
        if self.price_column:
            others.append(Number(self.price_column))
        return {column.name: column for column in (*others, *self.columns)}


def _column_json(column: Column) -> dict[str, Any]:
    """The numeric kinds share the type `number`, and differ in the field `kind`."""
    if isinstance(column, Numeric):
        return {"type": "number", "kind": column.stored_type} | _stored(column)
    return {"type": column.stored_type} | _stored(column)


def _column_from(stored: dict[str, Any]) -> Column:
    given = {key: value for key, value in stored.items() if value is not None}
    name = given.pop("type")
    return KINDS[given.pop("kind", name)](**given)


def _stored(value: Column | Schema) -> dict[str, Any]:
    pairs = ((one.name, getattr(value, one.name)) for one in fields(value))
    return dict(pair for pair in pairs if pair not in _OMITTED.items())
