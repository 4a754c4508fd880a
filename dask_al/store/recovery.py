"""Turns features back into the columns of their table, as far as float32 has kept them."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.columns.far_values import with_linear_tails, with_log_tails
from dask_al.columns.schema import Category, Column, HashedCategory, Numeric, Schema
from dask_al.core.arrays import Floats, Ints
from dask_al.core.classes import as_text, typed_classes
from dask_al.core.pool import AS_ARRAY, View

_STEPS_IN_A_DAY = (1, 24, 24 * 60, 24 * 60 * 60)
_DIGITS = 9  # more than float32 holds
_FARTHEST_DIGITS = 30


def views_of(schema: Schema) -> tuple[View, ...]:
    return AS_ARRAY, View(
        "a data frame with the table's feature columns", partial(as_frame, schema)
    )


def as_frame(schema: Schema, features: Floats) -> Any:
    """A data frame with the table's feature columns. An embedding has a column for each number."""
    import pandas as pd

    columns: dict[str, Any] = {}
    for column in schema.columns:
        own = features[:, schema.slices[column.name]]
        if isinstance(column, Numeric | Category | HashedCategory):
            columns[column.name] = _as_pandas_reads(column, decoded(column, own))
        else:
            columns |= zip(column.features, own.T * column.scale, strict=True)
    return pd.DataFrame(columns)


def decoded(column: Numeric | Category | HashedCategory, own: Floats) -> NDArray[Any]:
    """A column's values from its `own` features. A hashed category gives a code for each value."""
    match column:
        case Category():
            levels = np.array([level or np.nan for level in [*column.levels, ""]], object)
            return levels[level_numbers(own)]
        case HashedCategory():
            return np.array([f"#{code:016x}" for code in hash_codes(own).tolist()], object)
        case Numeric(kind="date"):
            return np.round(86_400 * _numbers(column, own)).astype("datetime64[s]")
    return _numbers(column, own)


def as_cells(column: Numeric | Category, own: Floats) -> list[str]:
    """A column's values as text for a sheet."""
    values = decoded(column, own).tolist()
    kind = column.kind if isinstance(column, Numeric) else None
    if kind == "boolean":
        values = [value if math.isnan(value) else bool(value) for value in values]
    cells = list(map(as_text, values))
    return [cell.removesuffix(" 00:00:00") for cell in cells] if kind == "date" else cells


def scaled_numbers(column: Numeric, own: Floats) -> Floats:
    """The column's feature, with NaN where the value was missing."""
    return np.where(own[:, 1] > 0.5, np.nan, own[:, 0]) if column.gaps else own[:, 0]


def as_feature(column: Numeric, values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        if column.tails == "log":
            return with_log_tails(values, column.centre, column.scale).astype(np.float32)
        return ((values - column.centre) / column.scale).astype(np.float32)


def as_value(column: Numeric, feature: Floats) -> Floats:
    """The inverse of `as_feature`."""
    scaled: Floats = feature.astype(np.float64)
    if column.tails == "log":
        scaled = with_linear_tails(scaled)
    return scaled * column.scale + column.centre


def level_numbers(one_hot: Floats) -> Ints:
    """Each row's position among the levels, or -1 if it has none of them."""
    return np.where(one_hot.max(axis=1) > 0.5, one_hot.argmax(axis=1), -1)


def hash_codes(own: Floats) -> NDArray[np.uint64]:
    return np.ascontiguousarray(np.packbits(own > 0, axis=1)).view("<u8")[:, 0]


def _as_pandas_reads(column: Column, values: NDArray[Any]) -> Any:
    """Booleans as booleans, and a category of integers as numbers."""
    if isinstance(column, Numeric) and column.kind == "boolean" and not column.gaps:
        return values > 0.5
    if isinstance(column, Category):
        levels = [level for level in column.levels if level]
        if typed_classes(levels).dtype.kind == "i":
            return values.astype(np.float64)
    return values


def _numbers(column: Numeric, own: Floats) -> Floats:
    """For each feature, the roundest number that gives it."""
    feature = scaled_numbers(column, own)
    values = as_value(column, feature)
    coarsest = -math.floor(math.log10(column.scale))
    waiting = np.flatnonzero(~np.isnan(values))
    # A far value has no more digits than an ordinary one, so its rounding starts earlier.
    first = -_FARTHEST_DIGITS if column.tails == "log" else 0
    for step in range(len(_STEPS_IN_A_DAY)) if column.kind == "date" else range(first, _DIGITS):
        if column.kind == "date":
            rounded = np.round(values[waiting] * _STEPS_IN_A_DAY[step]) / _STEPS_IN_A_DAY[step]
        else:
            rounded = np.round(values[waiting], coarsest + step)
        fits = as_feature(column, rounded) == feature[waiting]
        values[waiting[fits]] = rounded[fits] + 0.0  # adding zero turns -0 into 0
        waiting = waiting[~fits]
    return values
