"""Hands out a sheet of rows that were chosen while other people could change the pool."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from dask_al.core.annotations import Annotation
from dask_al.sheets.sheet import Sheet
from dask_al.store import spending
from dask_al.store.changes.base import Change
from dask_al.store.state import State


class Choice(NamedTuple):
    """Some rows, their sheet, their total price, and the changes that make them pending."""

    rows: list[int]
    sheet: Sheet
    price: float
    changes: list[Change]
    before: Mapping[int, Annotation] = {}  # of the rows that are taken already, as for a recheck


def hand_out(
    state: State, choose: Callable[[], Choice], basis: Callable[[], object], dry_run: bool = False
) -> Sheet:
    """Choose rows, and log them. The slow choice comes first, and the commit only checks it.

    The rows are chosen again if one of them was taken meanwhile, if the budget no longer buys them,
    or if `basis` gives another value. Other labels do not count, or busy labellers could starve it.
    """
    if dry_run:
        with state.reading():
            return choose().sheet

    def current() -> object:
        return state.data_version, len(state.references.renames), basis()

    def still_holds() -> bool:
        is_free = all(state.taken.get(row) == choice.before.get(row) for row in choice.rows)
        return is_free and current() == before and choice.price <= spending.left(state)

    def changes() -> list[Change]:
        return choice.changes if state.entries == entries or still_holds() else []

    while True:
        with state.reading():
            entries, before, choice = state.entries, current(), choose()
        if not choice.rows or state.commit(changes):
            return choice.sheet
