"""Finds the rows that answers are meant for, even if their ids were changed on the way."""

import re
from collections.abc import Callable

from dask_al.core.annotations import Answer
from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.labelling.references import (
    are_serial_numbers,
    as_number,
    could_have_become,
    reference,
    row_in,
)
from dask_al.store.annotations import history
from dask_al.store.ids import Ids
from dask_al.store.state import State
from dask_al.tables.formulas import unescaped


def rows_of_answers(
    state: State, answers: list[Answer], is_from_sheet: bool
) -> list[tuple[int, str]]:
    ids, references = [a.id for a in answers], [a.reference for a in answers]

    def place(index: int) -> str:
        return answers[index].place()

    return (
        _resolve_sheet(state, ids, references, place)
        if is_from_sheet
        else resolve(state, ids, place)
    )


def _resolve_sheet(
    state: State, ids: list[str], references: list[str], place: Callable[[int], str]
) -> list[tuple[int, str]]:
    """Like `resolve`, for a returned sheet whose ids a spreadsheet or a tool may have changed.

    Where a line has a valid `ref`, that identifies the row, and the id is only checked against it.
    """
    rows = {i: row for i, text in enumerate(references) if (row := row_in(text)) is not None}
    id_of = {row: annotation.id for row, annotation in state.taken.items()}
    if unannotated := [row for row in rows.values() if row not in id_of and row < state.size]:
        id_of.update(zip(unannotated, Ids(state).of(unannotated), strict=True))
    restored = list(ids)
    foreign = []  # lines whose ref is from another pool
    unexplained = []  # lines whose id changed in a way that no spreadsheet explains
    for index, row in rows.items():
        stored = id_of.get(row, "")
        if reference(row, stored) != references[index].lower():
            foreign.append(index)
        elif stored not in (ids[index], unescaped(ids[index])):
            if ids[index] and not could_have_become(stored, ids[index]):
                unexplained.append(index)
            restored[index] = stored
    if unexplained:
        all_have_refs = len(rows) == len(ids) and not foreign
        if not (all_have_refs and _renumbered(state, ids, restored)):
            index = unexplained[0]
            raise InputError(
                f"{place(index)}: the id is {ids[index]!r}, but the line's ref belongs to "
                f"{restored[index]!r}. Were only some columns sorted? If a program replaced the "
                "ids, empty the column id to go by the refs. Empty a ref only where its line's "
                "label is meant for that id."
            )
        notes.warning("The ids of this sheet were renumbered, so its answers go by the column ref.")
    # A rebuilt pool may have moved a row that its predecessor handed out.
    handed_out = {annotation.id for annotation in state.taken.values()} if foreign else set()
    if any(ids[i] not in handed_out for i in foreign) or (
        unannotated and state.schema.id_column is None
    ):
        notes.warning(
            "Some rows of this sheet were never handed out by this pool. They are matched by id, "
            "so make sure that those ids mean the same rows here."
        )
    resolved = resolve(state, restored, place)
    with_valid_ref = rows.keys() - foreign
    by_id_alone = {i: pair for i, pair in enumerate(resolved) if i not in with_valid_ref}
    _require_no_lookalike(state, by_id_alone, place)
    return resolved


def _renumbered(state: State, cells: list[str], stored: list[str]) -> bool:
    """Whether a tool replaced most ids with serial numbers, one for each row."""
    pairs = set(zip(cells, stored, strict=True))
    changed = sum(cell != row_id for cell, row_id in pairs)
    if not len(pairs) == len(set(cells)) == len(set(stored)) < 2 * changed:
        return False
    asked = {a.id for _, _, a in history(state.folder) if a.status == "pending"}
    asked.update(a.id for row, a in state.taken.items() if state.is_audited(row))
    return are_serial_numbers(cells, list(asked.union(stored)))


def _require_no_lookalike(
    state: State, answered: dict[int, tuple[int, str]], place: Callable[[int], str]
) -> None:
    """Refuse an answer without a `ref` for a row such as 7 while 007 is still pending."""
    rows, taken = {row for row, _ in answered.values()}, state.taken
    pending = {row: a.id for row, a in taken.items() if a.status == "pending"}
    waiting = [row_id for row, row_id in pending.items() if row not in rows]
    # A spreadsheet leaves plain whole numbers of up to 15 digits alone.
    by_value = {as_number(i): i for i in waiting if not re.fullmatch(r"[1-9]\d{0,14}", i)}
    by_value.pop(None, None)
    for index, (row, row_id) in answered.items() if by_value else ():
        if row not in taken and (other := by_value.get(as_number(row_id))):
            raise InputError(
                f"{place(index)}: {row_id!r} was never asked for, but {other!r} is pending. Did a "
                "spreadsheet change the id? Send the sheet with its column ref, or answer or "
                f"release {other!r} first."
            )


def resolve(
    state: State, ids: list[str], place: Callable[[int], str] | None
) -> list[tuple[int, str]]:
    """The row number and stored id for each id. An id may still be escaped with an apostrophe."""
    found = Ids(state).rows(unescaped(text) for text in ids)
    found |= Ids(state).rows(text for text in ids if unescaped(text) not in found)
    resolved = []
    for index, text in enumerate(ids):
        stored = unescaped(text) if unescaped(text) in found else text
        if stored not in found:
            where = f"{place(index)}: " if place else ""
            raise InputError(f"{where}Unknown id {text!r}. No row of the pool has it.")
        resolved.append((found[stored], stored))
    return resolved
