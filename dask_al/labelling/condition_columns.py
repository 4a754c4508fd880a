"""The columns that a condition may name, each with the comparisons that it allows.

A value is converted to the form in which the pool stores the column, so equal values stay equal.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dask_al.columns.categories import hashes_of
from dask_al.columns.cells.booleans import WORDS
from dask_al.columns.schema import Category, HashedCategory, Numeric
from dask_al.core.arrays import Floats, Mask
from dask_al.core.classes import as_text, loose
from dask_al.core.errors import InputError
from dask_al.core.pool import Block
from dask_al.core.settings import require_one_of
from dask_al.store import recovery as decoding
from dask_al.store import spending
from dask_al.store.ids import Ids
from dask_al.store.state import State

Condition = Callable[[Block], Mask]
Order = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Operand:
    """A column whose values have no order. `stored` converts a value to what `read` gives."""

    name: str
    read: Callable[[Block], NDArray[Any]]
    stored: Callable[[Any], Any]

    def among(self, values: list[Any]) -> Condition:
        """The value None stands for a missing value."""
        # In a plain list, pandas 2.2 would not match a NaN of float32.
        wanted, read = pd.Series(map(self.stored, values)), self.read
        return lambda block: pd.Series(read(block)).isin(wanted).to_numpy()

    def ordered(self, order: Order, value: Any) -> Condition:
        raise InputError(f"The column {self.name!r} holds categories, which have no order.")

    def being_true(self) -> Condition:
        raise InputError(f"The column {self.name!r} is not true or false. Compare it with a value.")

    def containing(self, value: Any) -> Condition:
        raise InputError(f"The pool does not hold the column {self.name!r} as text to search.")


class _Numbers(Operand):
    def ordered(self, order: Order, value: Any) -> Condition:
        limit, read = self.stored(value), self.read
        return lambda block: order(read(block), limit)


class _Booleans(_Numbers):
    def being_true(self) -> Condition:
        return self.among([True])


class _Texts(Operand):
    def among(self, values: list[Any]) -> Condition:
        if any(type(value) in (int, float) for value in values):
            return self._parsed(is_date=False).among(values)
        return super().among(values)

    def ordered(self, order: Order, value: Any) -> Condition:
        return self._parsed(isinstance(value, str)).ordered(order, value)

    def containing(self, value: Any) -> Condition:
        part, read = as_text(value).casefold(), self.read
        return lambda block: np.array([part in cell.casefold() for cell in read(block)])

    def _parsed(self, is_date: bool) -> _Numbers:
        read = partial(_parsed_cells, self.name, self.read, is_date)
        return _Numbers(self.name, read, partial(_days if is_date else _number, self.name))


def operand(state: State, given: str) -> Operand:
    schema = state.schema
    name = schema.stored_name(given)
    column = next((column for column in schema.columns if column.name == name), None)
    own = partial(_own_features, schema.slices.get(name))
    match column:
        case Numeric() as numeric:
            read = partial(decoding.scaled_numbers, numeric)
            kind = _Booleans if numeric.kind == "boolean" else _Numbers
            return kind(name, lambda block: read(own(block)), partial(_feature, numeric))
        case Category() if name not in schema.kept:
            return Operand(name, lambda b: decoding.level_numbers(own(b)), partial(_level, column))
        case HashedCategory() if name not in schema.kept:
            return Operand(name, lambda b: decoding.hash_codes(own(b)), partial(_hash, column))
    if name == schema.price_column and (prices := spending.prices_of(state)):
        return _Numbers(name, prices, partial(_number, name))
    if name in (*schema.kept, schema.id_column):
        return _Texts(name, Ids(state).cells(name), as_text)
    if column is None:
        return _Numbers(name, lambda block: block.rows.astype(np.float64), partial(_number, name))
    raise InputError(f"The column {name!r} is an embedding, which a condition cannot use.")


def _own_features(features: slice | None, block: Block) -> Floats:
    return block.features[:, features]


def _number(name: str, value: Any) -> float:
    try:
        return math.nan if value is None else float(value)
    except (ValueError, OverflowError):
        raise InputError(f"The column {name!r} is compared with {value!r}, not a number.") from None


def _days(name: str, value: Any) -> float:
    days = _as_days([value])[0] if isinstance(value, str) else math.nan
    if value is not None and math.isnan(days):
        raise InputError(f"Compare {name!r} with a date such as '2024-01-31', not {value!r}.")
    return float(days)


def _as_days(cells: Any) -> Floats:
    times = pd.to_datetime(pd.Series(cells), format="ISO8601", utc=True, errors="coerce")
    days: Floats = ((times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(np.float64)
    return days


def _feature(column: Numeric, value: Any) -> np.float32:
    if column.kind == "boolean" and isinstance(value, str):
        value = WORDS.get(value.lower(), value)
    number = (_days if column.kind == "date" else _number)(column.name, value)
    feature: np.float32 = decoding.as_feature(column, np.array([number]))[0]
    return feature


def _level(column: Category, value: Any) -> int:
    text = as_text(value)
    alike = [level for level in column.levels if level == text]
    alike += [level for level in column.levels if loose(level) == loose(text)]
    if text and not alike:
        require_one_of(f"value of {column.name!r}:", text, column.levels)
    return column.levels.index(alike[0]) if alike else -1


def _hash(column: HashedCategory, value: Any) -> np.uint64:
    code: np.uint64 = hashes_of(column, [as_text(value)])[0]
    return code


def _parsed_cells(
    name: str, read: Callable[[Block], NDArray[Any]], is_date: bool, block: Block
) -> Floats:
    cells = read(block)
    values = _as_days(cells) if is_date else pd.to_numeric(cells, errors="coerce").astype(float)
    if len(unread := cells[np.isnan(values) & (cells != "")]):
        kind = "date such as 2024-01-31" if is_date else "plain number"
        raise InputError(
            f"The column {name!r} is kept as text, and holds {unread[0][:40]!r}, which is no "
            f"{kind}. Compare it with text, by == or in."
        )
    return values
