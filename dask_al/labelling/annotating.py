"""Turns answers, skips and releases into checked annotations, and stores them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from dask_al.core.annotations import (
    CANCELLED,
    REJECTED,
    SKIP_ANSWERS,
    Annotation,
    Answer,
    Status,
    require_room_for,
)
from dask_al.core.classes import LabelNormaliser
from dask_al.core.errors import InputError, counted, listed
from dask_al.core.progress import notes
from dask_al.sheets.refs import Reference
from dask_al.store.changes.base import Change
from dask_al.store.changes.marks import (
    marks_for,
)
from dask_al.store.state import State

RowsWithIds = list[tuple[int, str]]  # with their stored ids

_MOST_PLACES = 100  # finding a line reads its file again


class _Conflict(NamedTuple):
    answer: Answer
    why: str
    earlier: Answer | None = None

    def with_places(self) -> str:
        other = f" The first is in {self.earlier.place()}." if self.earlier else ""
        return f"{self.answer.place()}: {self.why}{other}"


def store_answers(
    state: State, rows: RowsWithIds, answers: list[Answer], correct: bool, ignore_conflicts: bool
) -> int:
    """Returns the number of labels that are new or changed."""
    known, before, new = state.answered_classes, dict[int, Annotation](), dict[int, Annotation]()

    def changes() -> list[Change]:
        nonlocal before, new
        new = _annotations(state, rows, answers, correct, ignore_conflicts)
        before = {row: state.taken[row] for row in new if row in state.taken}
        return marks_for(state, new)

    state.commit(changes)
    if skipped := sum(a.status == "skipped" for a in new.values()):
        notes.warning(
            f"Skipped {counted(skipped, 'row')}, as the answers say. To use '?' or 'skip' as a "
            "class instead, name it in the costs."
        )
    if (more := state.answered_classes - known) and len(known) > 1 and not state.costs:
        notes.warning(
            f"New classes: {listed(sorted(more))}. If that is a typo, label the rows again "
            "with --correct. After you set costs, classes that they do not name are refused."
        )
    labels = {row: a.label for row, a in new.items() if a.label}
    return sum(row not in before or before[row].label != label for row, label in labels.items())


def store_status(state: State, rows: RowsWithIds, status: Status, correct: bool) -> int:
    """Skips or releases rows, and returns how many changed. An audit's row stays in the audit."""
    new: dict[int, Annotation] = {}

    def changes() -> list[Change]:
        taken = state.taken
        new.clear()
        for row, row_id in rows:
            before = taken.get(row, Annotation(row_id, "unlabelled"))
            if before.status == "labelled" and not correct:
                raise InputError(
                    f"The id {row_id!r} is labelled. To withdraw its label, release it with "
                    "--correct."
                )
            wanted = "pending" if status == "unlabelled" and state.is_audited(row) else status
            if before.status != wanted:
                new[row] = Annotation(row_id, wanted)
        return marks_for(state, new)

    state.commit(changes)
    if status == "unlabelled" and (audited := sum(state.is_audited(row) for row, _ in rows)):
        notes.warning(
            f"The audit keeps {counted(audited, 'row')} of these, since dropping rows could bias "
            "it. They wait for an answer, and `dask-al audit --unanswered` lists them."
        )
    return len(new)


def _annotations(
    state: State, rows: RowsWithIds, answers: list[Answer], correct: bool, ignore_conflicts: bool
) -> dict[int, Annotation]:
    """The annotations for these answers, leaving out those that are already stored."""
    normaliser, taken = state.normaliser(), state.taken
    by_row: dict[tuple[int, str], list[Answer]] = defaultdict(list)
    read = [
        (key, answer._replace(label=label))
        for key, answer in zip(rows, answers, strict=True)
        if (label := _meant_class(state, key[0], answer, normaliser)) is not None
    ]
    # Without refs, a table is known to be an old one by the stored labels that it repeats.
    is_old = not correct and any(
        answer.is_from_table and row in taken and taken[row].label == answer.label
        for (row, _), answer in read
    )
    overruled = []
    for (row, row_id), answer in read:
        if _was_overruled(state, row, answer, is_old):
            overruled.append(row_id)
        else:
            by_row[row, row_id].append(answer)
    if len(read) < len(answers):
        notes.warning(
            f"Left out {counted(len(answers) - len(read), 'answer')}, for only rejecting a class. "
            "That gives a row the other class if the costs name exactly two."
        )
    if overruled:
        notes.warning(
            f"Left out the answers for {listed(overruled)}, which were stored before and then "
            "withdrawn or corrected. To store one again, send its id and label in a file by "
            "themselves."
        )
    new, conflicts = {}, list[_Conflict]()
    for (row, row_id), given in by_row.items():
        before = taken.get(row, Annotation(row_id, "unlabelled"))
        given = [answer for answer in given if answer.label] or given  # a label beats a skip
        if conflict := _conflict(before, given, correct):
            conflicts.append(conflict)
        elif (annotation := _merged(before, given)) != before:
            new[row] = annotation
    if conflicts and not ignore_conflicts:
        raise InputError(_refusal(conflicts, bool(state.references.renames)))
    if conflicts:
        notes.warning(f"Left out {counted(len(conflicts), 'conflict')}:{_lines(conflicts)}")
    require_room_for(len(state.labels) + sum(row not in state.labels for row in new))
    normaliser.warn_of_missing_markers(annotation.label or "" for annotation in new.values())
    pending, is_unasked = state.pending, any(row not in taken for row in new)
    if pending and is_unasked and pending.isdisjoint(row for row, _ in rows):
        _require_own_ids(rows, answers, len(pending), correct)
        notes.warning(
            f"None of these answers is for a pending row, and {counted(len(pending), 'row')} will "
            "stay pending. If the ids were changed, withdraw the labels with `dask-al release "
            "--correct`, and send the sheet with its column ref."
        )
    return new


def _require_own_ids(rows: RowsWithIds, answers: list[Answer], pending: int, correct: bool) -> None:
    """Refuse answers that miss all pending rows, and whose ids count lines from 0 or 1."""
    ids = {row_id for _, row_id in rows}
    is_counted = any(ids == set(map(str, range(start, start + len(ids)))) for start in (0, 1))
    is_unchecked = all(answer.is_from_table and not answer.reference for answer in answers)
    if is_counted and is_unchecked and 1 < len(ids) <= pending and not correct:
        raise InputError(
            "The ids of these answers count the lines, and none is of a pending row. Has a program "
            "replaced them? Send the sheet with its column ref. If the ids are right, pass "
            "--correct."
        )


def _meant_class(state: State, row: int, answer: Answer, normaliser: LabelNormaliser) -> str | None:
    """Like `_class_of`, by today's names. None if the answer only rules one of several out."""
    name = _current_name(state, row, answer._replace(label=answer.label.removeprefix(REJECTED)))
    if not answer.label.startswith(REJECTED):
        return _class_of(answer._replace(label=name), normaliser)
    if state.costs is None or len(state.costs.classes) != 2:
        return None
    rejected = _class_of(answer._replace(label=name), normaliser)
    return next(other for other in state.costs.classes if other != rejected)


def _current_name(state: State, row: int, answer: Answer) -> str:
    """An answer means what it meant when its sheet was made, whatever was renamed since."""
    references = state.references
    if not references.renames:
        return answer.label
    if reference := Reference.parse(answer.reference):
        return references.current_name(answer.label, reference.renames, state.classes)
    if row not in references.waiting:
        return answer.label
    remedy = (
        "Send the sheet with its column ref. If the answers have the new names, release their rows "
        "first, or get a new sheet of the audit's with `dask-al audit --unanswered`."
    )
    try:
        return references.certain_name(answer.label, references.waiting[row], state.classes, remedy)
    except InputError as error:
        raise InputError(f"{answer.place()}: {error}") from None


def _was_overruled(state: State, row: int, answer: Answer, is_old_table: bool) -> bool:
    """Whether an answer is only an old one that is sent again, and must change nothing."""
    now = state.taken.get(row)
    if now and now.status != "pending" and (now.label or "") == answer.label:
        return False
    reference = Reference.parse(answer.reference)
    overruled = state.references.overruled.get(row, [])
    if reference and reference.has_counts:
        return answer.label in overruled[reference.revision :]
    return (
        bool(reference or is_old_table) and row not in state.pending and answer.label in overruled
    )


def _class_of(answer: Answer, normaliser: LabelNormaliser) -> str:
    """The answer's class, or nothing if it skips the row."""
    is_skip = answer.label.casefold() in (*SKIP_ANSWERS, CANCELLED)
    try:
        return "" if is_skip and answer.label not in normaliser else normaliser(answer.label)
    except InputError as error:
        raise InputError(f"{answer.place()}: {error} Nothing was stored.") from None


def _conflict(before: Annotation, given: list[Answer], correct: bool) -> _Conflict | None:
    """If a row's answers disagree with each other or with its label, says how."""
    first = given[0]
    if others := [answer for answer in given if answer.label != first.label]:
        against = " against ".join(map(_signed, given))
        why = f"The id {before.id!r} is repeated, with another label: {against}."
        return _Conflict(others[0], why, first)
    if first.label and before.label not in (None, first.label) and not correct:
        return _Conflict(
            first,
            f"The id {before.id!r} is already labelled {_signed(before)}. To change it to "
            f"{_signed(first)}, pass --correct.",
        )
    return None


def _signed(answer: Answer | Annotation) -> str:
    return f"{answer.label!r} by {answer.labeller!r}" if answer.labeller else repr(answer.label)


def _refusal(conflicts: list[_Conflict], has_renames: bool) -> str:
    remedy = "Nothing was stored. To store the other answers now, pass --ignore-conflicts."
    if has_renames and not all(conflict.answer.reference for conflict in conflicts):
        remedy += " Classes were renamed, so check that these answers have the new names."
    if len(conflicts) == 1:
        return f"{conflicts[0].with_places()} {remedy}"
    return f"Found {len(conflicts):,} conflicts:{_lines(conflicts)}\n{remedy}"


def _lines(conflicts: list[_Conflict]) -> str:
    return "".join(
        f"\n- {conflict.with_places() if index < _MOST_PLACES else conflict.why}"
        for index, conflict in enumerate(conflicts)
    )


def _merged(before: Annotation, given: list[Answer]) -> Annotation:
    """The annotation after answers that agree. It names everyone who gave that answer."""
    label = given[0].label or None
    if label is None and before.label is not None:
        return before
    status: Status = "labelled" if label else "skipped"
    agreeing: list[Annotation | Answer] = [*given]
    if (before.status, before.label) == (status, label):
        agreeing.insert(0, before)
    labellers, comments = (a.labeller for a in agreeing), (a.comment for a in agreeing)
    return Annotation(before.id, status, label, _joined(labellers), _joined(comments))


def _joined(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(part for text in texts if text for part in text.split("; ")))
