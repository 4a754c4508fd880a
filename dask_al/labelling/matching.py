"""Finds the rows that answers are meant for, even if their ids were changed on the way."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from dask_al.core.annotations import Answer
from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.labelling.changed_ids import are_serial_numbers, as_number, could_have_become
from dask_al.labelling.sheets import cells_of
from dask_al.sheets.formulas import unescaped
from dask_al.sheets.refs import Reference, code_for
from dask_al.store.arrays import row_arrays
from dask_al.store.history import history
from dask_al.store.ids import Ids
from dask_al.store.state import State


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
    rows = _rows_by_reference(state, references, place)
    restored = list(ids)
    unexplained = []  # lines whose id changed in a way that no spreadsheet explains
    for index, stored in zip(rows, _ids_of(state, list(rows.values())), strict=True):
        if stored not in (ids[index], unescaped(ids[index])):
            if ids[index] and not could_have_become(stored, ids[index]):
                unexplained.append(index)
            restored[index] = stored
    if unexplained:
        if not (len(rows) == len(ids) and _renumbered(state, ids, restored)):
            index = unexplained[0]
            raise InputError(
                f"{place(index)}: the id is {ids[index]!r}, but the line's ref belongs to "
                f"{restored[index]!r}. Were only some columns sorted? If a program replaced the "
                "ids, empty the column id to go by the refs. Empty a ref only where its line's "
                "label is meant for that id."
            )
        notes.warning("The ids of this sheet were renumbered, so its answers go by the column ref.")
    resolved = resolve(state, restored, place)
    by_id_alone = {i: pair for i, pair in enumerate(resolved) if i not in rows}
    _require_no_lookalike(state, by_id_alone, place)
    return resolved


def _rows_by_reference(
    state: State, texts: list[str], place: Callable[[int], str]
) -> dict[int, int]:
    """The row of each line that has a ref. A ref from another pool is an error."""
    references = {i: found for i, text in enumerate(texts) if (found := Reference.parse(text))}
    known = state.references.rows
    # A dry run logs no refs, so those are checked against the rows themselves.
    unlogged = [r.row for r in references.values() if r.code not in known and r.row < state.size]
    features = row_arrays(state.schema)["features"].take(state.folder, np.array(unlogged, np.int64))
    codes = map(code_for, unlogged, _ids_of(state, unlogged), features)
    computed = dict(zip(codes, unlogged, strict=True))
    if any(reference.code in computed for reference in references.values()):
        notes.warning(
            "This pool never handed out some rows of this sheet, which is from a dry run or from "
            "a pool with the very same rows."
        )
    rows = {}
    for index, reference in references.items():
        row = known.get(reference.code, computed.get(reference.code))
        if row is None or reference.renames > len(state.references.renames):
            raise InputError(
                f"{place(index)}: the ref {texts[index]!r} is not from this pool, so the sheet was "
                "made for another one, or by a dry run before a rebuild. Nothing was stored. If "
                "its ids and classes mean the same here, delete the column ref and send it again."
            )
        rows[index] = row
    return rows


def _ids_of(state: State, rows: list[int]) -> list[str]:
    others = [row for row in rows if row not in state.taken]
    read = dict(zip(others, Ids(state).of(others) if others else (), strict=True))
    return [read[row] if row in read else state.taken[row].id for row in rows]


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
    if all(row in taken for row in rows):
        return
    waiting = [taken[row].id for row in sorted(state.pending - rows)]
    # A spreadsheet leaves plain whole numbers of up to 15 digits alone.
    by_value = {as_number(i): i for i in waiting if not re.fullmatch(r"[1-9]\d{0,14}", i)}
    by_value.pop(None, None)
    for index, (row, row_id) in answered.items():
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


def is_mapping(source: Any) -> bool:
    return hasattr(source, "items") and not hasattr(source, "columns")


def require_pool_ids(
    state: State, source: Any, rows: list[tuple[int, str]], answers: list[Answer]
) -> None:
    """Refuse answers that number their rows as the user's own table does, and not as the pool."""
    schema, index = state.schema, getattr(source, "index", None)
    unasked = [
        key
        for key, a in zip(rows, answers, strict=True)
        if key[0] not in state.taken and not a.reference
    ]
    if is_mapping(source) and index is not None and index.name is None and index.dtype.kind == "i":
        are_positions = type(index).__name__ == "RangeIndex" and index.start == 0
        if schema.lost_index and unasked:
            raise InputError(
                "The pool's ids are row numbers, and not the index of the frame that it was made "
                "from. Give the labels as {row number: class}, or make the pool again from "
                "frame.reset_index() with an --id."
            )
        if are_positions and any(str(row) != row_id for row, row_id in unasked):
            raise InputError(
                f"The index of this series counts its rows, but the pool's ids are those in "
                f"{schema.id_column!r}. Make that column its index."
            )
    name = next((name for name in schema.slices if name.casefold() == "id"), None)
    if name and schema.id_column is None and not is_mapping(source):
        own = cells_of(state, name, [row for row, _ in unasked])
        if own and own != [row_id for _, row_id in unasked]:
            raise InputError(
                f"The pool's ids are row numbers, and not those in its table's column {name!r}. "
                "Make the pool again with --overwrite and --id."
            )
