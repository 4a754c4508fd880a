"""Detects the kind of each column from its first filled cells."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dask_al.columns.base import Column
from dask_al.columns.categories import Category
from dask_al.columns.cells import dates
from dask_al.columns.cells.first_cells import FirstCells
from dask_al.columns.kinds import KINDS
from dask_al.columns.numeric import Date
from dask_al.core.arrays import Ints
from dask_al.core.executor import Executor
from dask_al.features.problems import Problems
from dask_al.tables.table import Table


class _Guess(NamedTuple):
    column: Column
    date_formats: list[str]  # those that fit the cells so far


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
    formats = {name: guess.date_formats for name, guess in guesses.items()}
    if doubtful := {name: some for name, some in formats.items() if len(some) > 1}:
        counts = executor.map("Reading dates", partial(_count_unread, doubtful), parts)
        for name in doubtful:
            unread = np.sum([count[name] for count in counts], axis=0)
            formats[name] = dates.best_formats(formats[name], unread)
    columns: dict[str, Column] = {name: Category(name, [], False) for name in names}
    for name, (column, _) in guesses.items():
        if isinstance(column, Date) and formats[name]:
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
                if not (first := FirstCells(batch, own)).are_blank:
                    found[name] = _guess(name, first)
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


def _guess(name: str, first: FirstCells) -> _Guess:
    column = next(filter(None, (kind.detect(name, first) for kind in KINDS.values())))
    return _Guess(column, first.date_formats if isinstance(column, Date) else [])
