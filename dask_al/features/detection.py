"""Infers the kind of each column from its first filled cells."""

import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.cells import dates
from dask_al.columns.cells.numbers import (
    is_number_type,
    is_plain_number,
    number_like,
    without_missing,
)
from dask_al.columns.cells.vectors import first_length
from dask_al.columns.schema import Category, Column, Embedding, Numeric
from dask_al.core.arrays import Ints
from dask_al.core.executor import Executor
from dask_al.core.progress import notes
from dask_al.features.problems import Problems
from dask_al.tables.table import Batch, Table, is_list_of_numbers

_NAMED_LIKE_AN_ID = re.compile(r"(^|[\W_])(?i:id|key|no|nr|number|index)$|[a-z]I[dD]$")
_FEWEST_TO_TELL_AN_ID = 20


class _Guess(NamedTuple):
    column: Column
    date_formats: tuple[str, ...] = ()  # those that fit the cells so far


def infer_columns(
    parts: list[Table], names: list[str], executor: Executor, problems: Problems
) -> dict[str, Column]:
    """The kind of each named column. One that is empty throughout becomes a category.

    Later partitions are read only for columns that the first leaves open.
    """
    guesses: dict[str, _Guess] = {}
    for some in (parts[:1], parts[1:]):
        if waiting := [name for name in names if name not in guesses]:
            for found in executor.map("Finding types", partial(_guesses, waiting), some):
                guesses = found | guesses
    formats = {name: list(guess.date_formats) for name, guess in guesses.items()}
    if doubtful := {name: some for name, some in formats.items() if len(some) > 1}:
        counts = executor.map("Reading dates", partial(_count_unread, doubtful), parts)
        for name in doubtful:
            unread = np.sum([count[name] for count in counts], axis=0)
            formats[name] = dates.best_formats(formats[name], unread)
    columns: dict[str, Column] = {name: Category(name, [], False) for name in names}
    for name, (column, _) in guesses.items():
        if isinstance(column, Numeric) and formats[name]:
            column = replace(column, date_format=formats[name][0])
            with problems.about(name):
                dates.require_one_format(name, formats[name])
        columns[name] = column
    return columns


def _guesses(names: list[str], table: Table) -> dict[str, _Guess]:
    waiting, found = table.require_all(names), {}
    with Problems().about(table.name):  # the first pass meets this problem again, and reports it
        for batch in table.batches(list(waiting.values())):
            for name, own in list(waiting.items()):
                if guess := _guess(batch, name, own):
                    found[name] = guess
                    del waiting[name]
            if not waiting:
                break
    return found


def _count_unread(formats: dict[str, list[str]], table: Table) -> dict[str, Ints]:
    own = table.require_all(list(formats))
    counts = {name: np.zeros(len(some), np.int64) for name, some in formats.items()}
    with Problems().about(table.name):
        for batch in table.batches(list(own.values())):
            for name, some in formats.items():
                counts[name] += dates.count_unread(batch.text(own[name]), some)
    return counts


def _guess(batch: Batch, name: str, own: str) -> _Guess | None:
    """A column's kind from one batch, in which it is called `own`. None if it is empty there."""
    values = batch.data.column(own)
    if pa.types.is_dictionary(values.type):
        return _Guess(Category(name, [], declared=True))
    if pa.types.is_temporal(values.type):
        return _Guess(Numeric(name, kind="date"))
    if is_number_type(values.type):
        if values.null_count == len(values):  # pandas types a column without values as numbers
            return None
        _warn_if_an_id(name, values)
        return _Guess(Numeric(name))
    if pa.types.is_nested(values.type) and not is_list_of_numbers(values.type):
        return _Guess(Category(name, [], declared=False))  # reading it will name its type
    if length := first_length(batch, own):
        return _Guess(Embedding(name, [0.0] * length))
    text = without_missing(batch.text(own)).drop_null()
    if len(text := text.filter(pc.not_equal(text, "[]"))) == 0:
        return None
    dated = text.filter(pc.invert(pc.is_in(text, pa.array(dates.OPEN_ENDS))))
    first = (dated if len(dated) else text)[0].as_py()
    if not is_plain_number(first) and (formats := dates.formats_of(first)):
        if len(formats) > 1:
            formats = dates.best_formats(formats, dates.count_unread(text, formats))
        return _Guess(Numeric(name, kind="date"), tuple(formats))
    # Numbers among text are an error either way. The kind decides which cells are blamed.
    if 3 * number_like(text).true_count < len(text):
        return _Guess(Category(name, [], declared=False))
    _warn_if_an_id(name, text)
    return _Guess(Numeric(name))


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
