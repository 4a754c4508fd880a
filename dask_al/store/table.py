"""The table that a pool stores beside its features."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from dask_al.columns.base import Column, ColumnValues, Textual
from dask_al.columns.numeric import Numeric
from dask_al.columns.schema import Schema
from dask_al.core.arrays import LONG, Floats, Ints
from dask_al.core.errors import InputError, listed
from dask_al.core.progress import notes
from dask_al.storage.folder import Folder
from dask_al.store import recovery
from dask_al.store.arrays import LONG_NUMBERS, Array, row_arrays
from dask_al.store.contents import Notation
from dask_al.store.state import State


@dataclass(frozen=True, eq=False)
class StoredTable:
    """A reader of the values of a pool's rows, which can be sent with a task.

    Its methods take rows in any order. Those that take their `features` read them if not given.
    """

    folder: Folder
    schema: Schema
    first_rows: int  # from the first ingest; the others were appended
    notations: list[Notation]
    _opened: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, state: State) -> "StoredTable":
        return cls(state.folder, state.schema, state.first_rows, state.notations)

    def warn_if_recovered(self, columns: Iterable[Column]) -> None:
        names = dict.fromkeys(
            column.name
            for column in columns
            if self.schema.is_recovered(column) and not column.is_vector
        )
        cause = f"the values of {listed(names)} are worked back from the features"
        if names and self.schema.table == "array":
            notes.info(f"An array is not stored twice, so {cause}, to a millionth of their spread.")
        elif names:
            notes.warning(
                f"This pool is from a release that did not store the table, so {cause}. Numbers "
                "are rounded. In appended rows, a new category is blank, and a blank may be the "
                "mean. For exact values, make the pool again with `dask-al ingest --overwrite`."
            )

    def features(self, rows: Ints) -> Floats:
        return self._open("features").take(self.folder, rows)

    def values(self, column: Column, rows: Ints, features: Floats | None = None) -> ColumnValues:
        return self.columns([column], rows, features)[column.name]

    def columns(
        self, columns: list[Column], rows: Ints, features: Floats | None = None
    ) -> dict[str, ColumnValues]:
        """The values of several columns. Each chunk is read once."""
        found: dict[str, ColumnValues] = {}
        blocks: dict[tuple[str, int], ColumnValues] = {}
        for column in columns:
            if array := self._array_of(column):
                block, position = array.place_of(column.name)
                if (key := (block.name, block.block)) not in blocks:
                    blocks[key] = block.take(self.folder, rows).reshape(
                        len(rows), block.chunk_width
                    )
                found[column.name] = self._with_long(array, column, blocks[key][:, position], rows)
            elif column.name in self.schema.slices:
                if features is None:
                    features = self.features(rows)
                own = features[:, self.schema.slices[column.name]]
                found[column.name] = recovery.recovered(column, own, rows >= self.first_rows)
            else:  # the ids of a pool without an id column
                found[column.name] = rows.astype(np.float64)
        return found

    def tidied(
        self, columns: list[Column], rows: Ints, features: Floats | None = None
    ) -> dict[str, ColumnValues]:
        """Like `columns`, with recovered numbers as round as their features allow."""
        found = self.columns(columns, rows, features)
        for column in columns:
            if isinstance(column, Numeric) and self.schema.is_recovered(column):
                found[column.name] = recovery.roundest(column, found[column.name])
        return found

    def literal(self, column: Column, value: Any) -> Any:
        """A value in a condition, in the form in which `values` gives a row that has it."""
        literal = column.literal(value)
        if not (self.schema.is_recovered(column) and isinstance(column, Numeric)):
            return literal
        return recovery.as_recovered(column, np.array([literal], object))[0]

    def require_legible(self, column: Column) -> None:
        if self.schema.is_legible(column):
            return
        if not isinstance(column, Textual):
            raise InputError(f"The column {column.name!r} is an embedding, which is not text.")
        raise InputError(
            f"This pool holds the column {column.name!r} only as hashed or embedded features, "
            "since an earlier release made it. Make it again with `dask-al ingest --overwrite`."
        )

    @cached_property
    def _arrays(self) -> dict[str, Array]:
        return row_arrays(self.schema)

    def _open(self, name: str) -> Array:
        """An array as it is stored. Its metadata is read once, and only if it is needed."""
        if name not in self._opened:
            self._opened[name] = self._arrays[name].as_stored(self.folder)
        return self._opened[name]

    def _array_of(self, column: Column) -> Array | None:
        """A column of numbers that is also kept as text has its values among the numbers."""
        is_text = isinstance(column, Textual)
        fitting = (array for array in self._arrays.values() if array.is_text == is_text)
        return next((self._open(a.name) for a in fitting if column.name in a.positions), None)

    def _with_long(
        self, array: Array, column: Column, values: ColumnValues, rows: Ints
    ) -> ColumnValues:
        """The values, as Python's own numbers if some have more digits than float64 holds."""
        if array.name != "numbers" or not len(long := np.flatnonzero(np.abs(values) >= LONG)):
            return values
        exact = values.astype(object)
        texts = self._open(LONG_NUMBERS).take(self.folder, rows[long])
        for index, text in zip(long, texts, strict=True):
            exact[index] = json.loads(text or "{}").get(column.name, exact[index])
        return exact
