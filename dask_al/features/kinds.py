"""Infers from a column's first non-empty cells whether it holds numbers, dates or categories."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa

from dask_al.core.progress import notes
from dask_al.features.schema import Category, Numeric
from dask_al.tables import dates
from dask_al.tables.numbers import (
    first_number_like,
    is_number_type,
    is_plain_number,
    without_missing,
)
from dask_al.tables.table import Batch, Table

_NAMED_LIKE_AN_ID = re.compile(r"(^|[\W_])(?i:id|key|no|nr|number|index)$|[a-z]I[dD]$")
_FEWEST_TO_TELL_AN_ID = 20


def infer_columns(tables: list[Table], names: list[str]) -> dict[str, Numeric | Category]:
    """Infer the kind of each named column. One that is empty throughout becomes a category.

    Only columns that are empty in the first batch need further batches.
    """
    found: dict[str, Numeric | Category] = {name: Category(name, [], False) for name in names}
    waiting = dict.fromkeys(names)
    for table in tables:
        own = {name: table.require(name) for name in waiting}
        for batch in table.batches(list(own.values())) if own else ():
            for name in list(waiting):
                if column := _infer_column(tables, batch, name, own[name]):
                    found[name] = column
                    del waiting[name]
            if not waiting:
                break
    return found


def _cells(tables: list[Table], name: str) -> Iterator[pa.Array]:
    for table in tables:
        own = table.require(name)
        yield from (batch.text(own) for batch in table.batches([own]))


def _infer_column(
    tables: list[Table], batch: Batch, name: str, own: str
) -> Numeric | Category | None:
    """Infer a column's kind from one batch, in which it is called `own`. None if it is empty."""
    values = batch.data.column(own)
    if pa.types.is_dictionary(values.type):
        return Category(name, [], declared=True)
    if pa.types.is_temporal(values.type):
        return Numeric(name, kind="date")
    if is_number_type(values.type):
        _warn_if_an_id(name, values)
        return Numeric(name)
    text = without_missing(batch.text(own)).drop_null()
    if len(text) == 0:
        return None
    first = text[0].as_py()
    if not is_plain_number(first) and (formats := dates.formats_of(first)):
        # This batch usually decides the format, which saves reading the tables for each column.
        cells = chain([text], _cells(tables, name))
        return Numeric(name, kind="date", date_format=dates.choose_format(name, formats, cells))
    # One number-like cell makes it numeric, so a typo cannot turn numbers into categories.
    if first_number_like(text) < 0:
        return Category(name, [], declared=False)
    _warn_if_an_id(name, text)
    return Numeric(name)


def _warn_if_an_id(name: str, values: pa.Array) -> None:
    """Warn if a numeric column looks like ids. Years and counts can too, so it is no error."""
    try:
        numbers = values[:1000].drop_null().cast(pa.int64()).to_numpy()
    except pa.ArrowException:
        return
    if len(np.unique(numbers)) < max(len(numbers), _FEWEST_TO_TELL_AN_ID):
        return
    is_consecutive = np.ptp(numbers) < len(numbers)
    if name.casefold() != "id" and (is_consecutive or _NAMED_LIKE_AN_ID.search(name)):
        notes.warning(
            f"The column {name!r} looks like an id, but becomes a feature. If it is one, name it "
            "with --id, --keep or --ignore."
        )
