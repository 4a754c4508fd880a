"""Turns answers, skips and releases into checked annotations, before anything is logged."""

import re
from collections.abc import Callable

from dask_al.core.annotations import Annotation, Status, require_room_for
from dask_al.core.errors import InputError, counted
from dask_al.core.progress import notes
from dask_al.labelling.references import (
    are_serial_numbers,
    as_number,
    could_have_become,
    reference,
    row_in,
)
from dask_al.store.ids import Ids
from dask_al.store.state import State, history
from dask_al.tables.formulas import unescaped


def resolve_sheet(
    state: State, ids: list[str], references: list[str], place: Callable[[int], str]
) -> list[tuple[int, str]]:
    """Like `resolve`, for a returned sheet whose ids a spreadsheet or a tool may have changed.

    Where a line has a valid `ref`, that identifies the row, and the id is only checked against it.
    """
    rows = {i: row for i, text in enumerate(references) if (row := row_in(text)) is not None}
    id_of = {row: annotation.id for row, annotation in state.annotations.items()}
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
    if foreign or (unannotated and state.schema.id_column is None):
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
    return are_serial_numbers(cells, list(asked.union(stored)))


def _require_no_lookalike(
    state: State, answered: dict[int, tuple[int, str]], place: Callable[[int], str]
) -> None:
    """Refuse an answer without a `ref` for a row such as 7 while 007 is still pending."""
    rows = {row for row, _ in answered.values()}
    pending = {row: a.id for row, a in state.annotations.items() if a.status == "pending"}
    waiting = [row_id for row, row_id in pending.items() if row not in rows]
    # A spreadsheet leaves plain whole numbers of up to 15 digits alone.
    by_value = {as_number(i): i for i in waiting if not re.fullmatch(r"[1-9]\d{0,14}", i)}
    by_value.pop(None, None)
    for index, (row, row_id) in answered.items() if by_value else ():
        if row not in state.annotations and (other := by_value.get(as_number(row_id))):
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


def label_annotations(
    state: State,
    rows: list[tuple[int, str]],
    labels: list[str],
    place: Callable[[int], str],
    correct: bool,
) -> dict[int, Annotation]:
    """The annotations for these answers, leaving out those that are already stored."""
    normaliser = state.normaliser()
    answered: dict[int, Annotation] = {}
    for index, ((row, row_id), answer) in enumerate(zip(rows, labels, strict=True)):
        try:
            annotation = Annotation(row_id, "labelled", normaliser(answer))
            if answered.setdefault(row, annotation) != annotation:
                raise InputError(f"The id {row_id!r} is repeated, with another label.")
            before = state.annotations.get(row, annotation).label
            if before not in (None, annotation.label) and not correct:
                raise InputError(
                    f"The id {row_id!r} is already labelled {before!r}. To change it to "
                    f"{annotation.label!r}, pass --correct."
                )
        except InputError as error:
            raise InputError(f"{place(index)}: {error} Nothing was stored.") from None
    require_room_for(len(state.labels.keys() | answered.keys()))
    new = {row: a for row, a in answered.items() if state.annotations.get(row) != a}
    normaliser.warn_of_missing_markers(annotation.label or "" for annotation in new.values())
    pending = state.rows_that_are("pending")
    if pending and answered.keys().isdisjoint(pending) and new.keys() - state.annotations.keys():
        notes.warning(
            f"None of these answers is for a pending row, and {counted(len(pending), 'row')} will "
            "stay pending. If the ids were changed, withdraw the labels with `dask-al release "
            "--correct`, and send the sheet with its column ref."
        )
    return new


def status_annotations(
    state: State, rows: list[tuple[int, str]], status: Status, correct: bool
) -> dict[int, Annotation]:
    """The annotations that skip or release these rows, leaving out rows that would not change."""
    annotations = {}
    for row, row_id in rows:
        before = state.annotations.get(row, Annotation(row_id, "unlabelled"))
        if before.status == "labelled" and not correct:
            raise InputError(
                f"The id {row_id!r} is labelled. To withdraw its label, release it with --correct."
            )
        if before.status != status:
            annotations[row] = Annotation(row_id, status)
    return annotations
