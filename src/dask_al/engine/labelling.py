"""Decides what answers, skips and releases mean for the rows, before anything is logged."""

from collections.abc import Callable

from dask_al.core.errors import InputError
from dask_al.store.formulas import unescaped
from dask_al.store.ids import Ids
from dask_al.store.state import Mark, State, Status, require_room_for


def resolve(
    state: State, ids: list[str], place: Callable[[int], str] | None
) -> list[tuple[int, str]]:
    """The row and the stored id for each id, which may still carry a sheet's apostrophe."""
    found = Ids(state).rows(unescaped(text) for text in ids)
    missing = [text for text in ids if unescaped(text) not in found]
    found |= Ids(state).rows(missing) if missing else {}
    resolved = []
    for index, text in enumerate(ids):
        stored = unescaped(text) if unescaped(text) in found else text
        if stored not in found:
            where = f"{place(index)}: " if place else ""
            raise InputError(f"{where}Unknown id {text!r}. No row of the pool has it.")
        resolved.append((found[stored], stored))
    return resolved


def label_marks(
    state: State,
    rows: list[tuple[int, str]],
    labels: list[str],
    place: Callable[[int], str],
    correct: bool,
) -> dict[int, Mark]:
    """The answers that say something new."""
    speller = state.speller()
    answered: dict[int, Mark] = {}
    for index, ((row, row_id), answer) in enumerate(zip(rows, labels, strict=True)):
        try:
            mark = Mark(row_id, "labelled", speller(answer))
            if answered.setdefault(row, mark) != mark:
                raise InputError(f"The id {row_id!r} is repeated, with another label.")
            before = state.marks.get(row, mark).label
            if before not in (None, mark.label) and not correct:
                raise InputError(
                    f"The id {row_id!r} is already labelled {before!r}. To change it to "
                    f"{mark.label!r}, pass --correct."
                )
        except InputError as error:
            raise InputError(f"{place(index)}: {error} Nothing was stored.") from None
    require_room_for(len(state.labels.keys() | answered.keys()))
    return {row: mark for row, mark in answered.items() if state.marks.get(row) != mark}


def status_marks(
    state: State, rows: list[tuple[int, str]], status: Status, correct: bool
) -> dict[int, Mark]:
    """Marks that skip or release these rows."""
    marks = {}
    for row, row_id in rows:
        before = state.marks.get(row, Mark(row_id, "unlabelled"))
        if before.status == "labelled" and not correct:
            raise InputError(
                f"The id {row_id!r} is labelled. To withdraw its label, release it with --correct."
            )
        if before.status != status:
            marks[row] = Mark(row_id, status)
    return marks
