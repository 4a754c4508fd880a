"""The comparisons of a condition, each of one column of a stored pool with plain values."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from dask_al.columns.base import Column, ColumnValues, Kept, Order, Textual
from dask_al.columns.categories import Category
from dask_al.columns.cells import dates
from dask_al.columns.numeric import Boolean, Date, Duration, Number
from dask_al.core.arrays import NO_ROWS, Mask
from dask_al.core.classes import as_text
from dask_al.core.errors import InputError
from dask_al.core.pool import Block
from dask_al.core.settings import require_one_of
from dask_al.store.kept_values import kind_of, parsed_as
from dask_al.store.state import State
from dask_al.store.table import StoredTable

Condition = Callable[[Block], Mask]


class Comparisons:
    """Makes a condition for each comparison. `used` lists the columns that they read."""

    def __init__(self, state: State) -> None:
        self.table, self.used = StoredTable.of(state), list[Column]()
        self._size = state.size

    def among(self, name: str, values: list[Any]) -> Condition:
        column = self._column(name)
        if self._is_kept(column) and (kind := self._compared_as(column, values)):
            literals = list(map(kind.literal, values))
            if isinstance(kind, Date) and None not in values:
                return self._reading(column, partial(_among_times, kind), literals)
            return self._parsing(kind, kind.among, literals)
        literals = [self.table.literal(column, value) for value in values]
        if isinstance(column, Category):
            for literal in literals:
                self._require_known(column, literal)
        reading = self._reading(column, column.among, literals)
        if (features := self.table.schema.slices.get(column.name)) is None:
            return reading
        return partial(_by_features_or, reading, column, features, literals)

    def ordered(self, name: str, order: Order, value: Any) -> Condition:
        column = self._column(name)
        if self._is_kept(column):
            kind = self._compared_as(column, [value]) or Date(column.name)
            return self._parsing(kind, kind.ordered, order, kind.literal(value))
        return self._reading(column, column.ordered, order, self.table.literal(column, value))

    def containing(self, name: str, value: Any) -> Condition:
        self.table.require_legible(column := self._column(name))
        if column.name in self.table.schema.kept:  # a number that is shown too has its text
            column = Kept(column.name)
        return self._reading(column, column.containing, as_text(value))

    def being_true(self, name: str) -> Condition:
        if not isinstance(column := self._column(name), Boolean):
            raise InputError(
                f"The column {column.name!r} is not true or false. Compare it with a value."
            )
        return self.among(name, [True])

    def _column(self, name: str) -> Column:
        self.used.append(column := self.table.schema.column(name))
        if column.is_vector and isinstance(column, Textual):
            self.table.require_legible(column)
        return column

    def _is_kept(self, column: Column) -> bool:
        """Whether a column is text that nothing has said to be a number or not."""
        schema = self.table.schema
        return isinstance(column, Textual) and column.name in (
            *schema.kept,
            *schema.empty,
            schema.id_column,
        )

    def _compared_as(self, column: Column, values: list[Any]) -> Column | None:
        """The kind as which a kept column is compared with these values. None for text."""
        if any(type(value) in (int, float) for value in values):
            return Number(column.name)
        kind = kind_of(column.name, self.table)
        if isinstance(kind, Number):  # '007' is not '7'
            return kind if set(values) == {None} else None
        with suppress(InputError):
            list(map(kind.literal, values))
            return kind if isinstance(kind, Date) else None
        return None

    def _reading(self, column: Column, compare: Callable[..., Mask], *given: Any) -> Condition:
        compare(self.table.values(column, NO_ROWS), *given)  # raises now if it ever would
        return partial(_compared, self.table, column, compare, given)

    def _parsing(self, column: Column, compare: Callable[..., Mask], *given: Any) -> Condition:
        table = self.table
        return lambda block: compare(parsed_as(column, table, block.rows), *given)

    def _require_known(self, column: Category, text: str) -> None:
        """A value that no row has is a typo. Only appended rows can have one that is no level."""
        if not text or column.level_of(text) >= 0:
            return
        if not self.table.schema.is_recovered(column):
            step = self.table.schema.chunk_rows
            for start in range(self.table.first_rows, self._size, step):
                rows = np.arange(start, min(start + step, self._size))
                if column.among(self.table.values(column, rows), [text]).any():
                    return
        self.table.warn_if_recovered([column])
        require_one_of(f"value of {column.name!r}:", text, column.levels)


def _compared(
    table: StoredTable,
    column: Column,
    compare: Callable[..., Mask],
    given: tuple[Any, ...],
    block: Block,
) -> Mask:
    values: ColumnValues = table.values(column, block.rows, block.features)
    return compare(values, *given)


def _by_features_or(
    reading: Condition, column: Column, features: slice, literals: list[Any], block: Block
) -> Mask:
    found = column.among_by_features(block.features[:, features], literals)
    return reading(block) if found is None else found


def _among_times(kind: Date, texts: ColumnValues, literals: list[Any]) -> Mask:
    """Text that is no time equals none, and is no error."""
    parse = dates.durations_in if isinstance(kind, Duration) else dates.iso_days_in
    return kind.among(parse(texts), literals)
