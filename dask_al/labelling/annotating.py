"""Turns answers, skips and releases into checked annotations, and stores them."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from dask_al.core.annotations import (
    CANCELLED,
    REJECTED,
    SKIP_ANSWERS,
    Annotation,
    Answer,
    Status,
    parts_of,
    require_room_for,
)
from dask_al.core.classes import LabelNormaliser
from dask_al.core.errors import InputError, counted, listed
from dask_al.core.progress import notes
from dask_al.labelling.voting import Conflict, with_answers
from dask_al.sheets.refs import Reference
from dask_al.store.changes.base import Change
from dask_al.store.changes.extra_answers import AddExtraAnswers
from dask_al.store.changes.marks import (
    marks_for,
)
from dask_al.store.state import State

RowsWithIds = list[tuple[int, str]]  # with their stored ids

_MOST_PLACES = 100  # finding a line reads its file again


class Storing(NamedTuple):
    """The options of `label`."""

    correct: bool = False
    ignore_conflicts: bool = False
    machine: bool = False
    audit: bool = False


def store_answers(state: State, rows: RowsWithIds, answers: list[Answer], storing: Storing) -> int:
    """Returns the number of labels that are new or changed."""
    known, before, new = state.answered_classes, dict[int, Annotation](), dict[int, Annotation]()

    def changes() -> list[Change]:
        nonlocal before, new
        new, rechecks = annotations_for(state, rows, answers, storing)
        before = {row: state.taken[row] for row in new if row in state.taken}
        return marks_for(state, new) + rechecks

    state.commit(changes)
    now = [state.taken[row] for row, _ in dict.fromkeys(rows) if row in state.taken]
    if tied := [annotation.id for annotation in now if annotation.status == "tied"]:
        notes.warning(
            f"The votes tie for {listed(tied)}. Such a row trains nothing until another person's "
            "vote or --correct settles it. `dask-al ask --recheck` hands ties out first."
        )
    unnamed = {row for (row, _), answer in zip(rows, answers, strict=True) if not answer.labeller}
    if unheard := (unnamed - new.keys()) & state.extra.overlap.keys() & state.second_looks:
        notes.warning(
            f"The answers for {counted(len(unheard), 'row')} repeat the stored ones. If they are a "
            "second opinion, they count only with a name. Send them again with --labeller."
        )
    if skipped := sum(a.status == "skipped" for a in new.values()):
        notes.warning(
            f"Skipped {counted(skipped, 'row')}, as the answers say. To use '?' or 'skip' as a "
            "class instead, name it in the costs."
        )
    warn_of_new_classes(state, known)
    labels = {row: a.label for row, a in new.items() if a.label}
    return sum(row not in before or before[row].label != label for row, label in labels.items())


def warn_of_new_classes(state: State, known: set[str]) -> None:
    if (more := state.answered_classes - known) and len(known) > 1 and not state.costs:
        notes.warning(
            f"New classes: {listed(sorted(more))}. If that is a typo, label the rows again "
            "with --correct. After you set costs, classes that they do not name are refused."
        )


def require_machine_name(state: State, name: str) -> None:
    """A name stands for a person or for a machine, and never for both."""
    if not name:
        raise InputError("A machine's answers need its name. Give one with --labeller.")
    if len(parts_of(name)) > 1:
        raise InputError(f"The name {name!r} would stand for several labellers. Leave out the ';'.")
    if not state.is_machine(name) and any(
        vote.labeller == name for annotation in state.taken.values() for vote in annotation.votes
    ):
        raise InputError(f"{name!r} has answered as a person. Give the machine another name.")


def store_status(state: State, rows: RowsWithIds, status: Status, correct: bool) -> int:
    """Skips or releases rows, and returns how many changed. An audit's row stays in the audit."""
    new, rechecks = dict[int, Annotation](), set[int]()

    def changes() -> list[Change]:
        taken = state.taken
        new.clear()
        rechecks.clear()
        second_looks = state.second_looks
        for row, row_id in rows:
            before = taken.get(row, Annotation(row_id, "unlabelled"))
            if row in second_looks:
                rechecks.add(row)
                if not correct:
                    continue
            if before.votes and not correct:
                raise InputError(
                    f"The id {row_id!r} is labelled. To withdraw its label, release it with "
                    "--correct."
                )
            wanted = "pending" if status == "unlabelled" and state.is_audited(row) else status
            if before.status != wanted:
                new[row] = Annotation(row_id, wanted)
        ended = _ended_rechecks(state, (), rechecks, is_declined=status == "skipped")
        overlap = [row for row in new.keys() | rechecks if row in state.extra.overlap]
        return marks_for(state, new) + ended + AddExtraAnswers.of(-1, overlap=overlap)

    state.commit(changes)
    if status == "unlabelled" and (audited := sum(state.is_audited(row) for row, _ in rows)):
        notes.warning(
            f"The audit keeps {counted(audited, 'row')} of these, since dropping rows could bias "
            "it. They wait for an answer, and `dask-al audit --unanswered` lists them."
        )
    return len(new.keys() | rechecks)


def annotations_for(
    state: State, rows: RowsWithIds, answers: list[Answer], storing: Storing
) -> tuple[dict[int, Annotation], list[Change]]:
    """The annotations that these answers change, and the changes that end their rechecks."""
    normaliser, taken, correct = state.normaliser(), state.taken, storing.correct
    by_row: dict[tuple[int, str], list[Answer]] = defaultdict(list)
    read = [
        (key, answer._replace(label=label))
        for key, answer in zip(rows, answers, strict=True)
        if (label := meant_class(state, key[0], answer, normaliser)) is not None
    ]
    # Without refs, a table is known to be an old one by the stored labels that it repeats.
    is_old = not correct and any(
        answer.is_from_table
        and row in taken
        and taken[row].label == answer.label
        and row not in state.extra.awaited
        for (row, _), answer in read
    )
    overruled = []
    for (row, row_id), answer in read:
        if _was_overruled(state, row, answer, is_old, correct):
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
    new, conflicts, rechecked, declined = {}, list[Conflict](), [], []
    is_machine = _machines_among(state, read, storing).__contains__
    for (row, row_id), given in by_row.items():
        before = taken.get(row, Annotation(row_id, "unlabelled"))
        is_recheck = all(_is_recheck(state, row, answer, is_old) for answer in given)
        found = with_answers(before, given, is_machine, correct, is_recheck)
        if isinstance(found, Conflict):
            conflicts.append(found)
            continue
        if found != before:
            new[row] = found
        if is_recheck and not any(answer.label for answer in given):
            declined.append(row)
        elif is_recheck or (row in state.extra.awaited and found.votes != before.votes):
            rechecked.append(row)
    if conflicts and not storing.ignore_conflicts:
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
    return new, _ended_rechecks(state, rechecked, declined, is_declined=True)


def _is_recheck(state: State, row: int, answer: Answer, is_old_table: bool) -> bool:
    """Whether an answer is a second look, and not the first answer that is sent again."""
    if row not in state.extra.awaited:
        return False
    if reference := Reference.parse(answer.reference):
        return reference.is_recheck
    repeats_machine = state.is_machine(answer.labeller) and any(
        vote.labeller == answer.labeller for vote in state.taken[row].votes
    )
    return not (is_old_table or repeats_machine)


def _ended_rechecks(
    state: State, answered: Collection[int], others: Collection[int], is_declined: bool
) -> list[Change]:
    """The changes that end rechecks. Those without an answer cost nothing, and show nothing."""
    changes = AddExtraAnswers.of(-1, awaited=[*answered, *others])
    changes += AddExtraAnswers.of(paid=answered, declined=others if is_declined else ())
    extra = state.extra
    if draws := {extra.drawn[row] for row in others if row in extra.drawn and not is_declined}:
        # The labels that such a draw passed were checked for being suspect, so they go too.
        passed = {row for row in extra.suspected if extra.drawn[row] in draws}
        changes.append(AddExtraAnswers({"drawn": {r: -extra.drawn[r] for r in {*others, *passed}}}))
    return changes


def _machines_among(
    state: State, read: list[tuple[tuple[int, str], Answer]], storing: Storing
) -> set[str]:
    """The labellers of these answers that are machines. They may not just answer the audit."""
    names = {name for _, answer in read for name in parts_of(answer.labeller)}
    for name in sorted(names) if storing.machine else ():
        require_machine_name(state, name)
    machines = names if storing.machine else set(filter(state.is_machine, names))
    for (row, row_id), answer in read if machines and not storing.audit else ():
        if state.is_audited(row) and machines.intersection(parts_of(answer.labeller)):
            raise InputError(
                f"{answer.place()}: The id {row_id!r} is in the audit, and {answer.labeller!r} is "
                "a machine. Its errors would go unseen, so let a person answer. To audit by the "
                "machine all the same, pass --audit. Nothing was stored."
            )
    return machines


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


def meant_class(state: State, row: int, answer: Answer, normaliser: LabelNormaliser) -> str | None:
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


def _was_overruled(
    state: State, row: int, answer: Answer, is_old_table: bool, correct: bool
) -> bool:
    """Whether an answer is only an old one that is sent again, and must change nothing."""
    now = state.taken.get(row)
    if now and now.status != "pending" and (now.label or "") == answer.label:
        return False
    votes = now.votes if now and answer.labeller and not correct else ()
    if any(v.settles for v in votes) and all(v.labeller != answer.labeller for v in votes):
        return False  # a late vote, which is kept and changes no label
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


def _refusal(conflicts: list[Conflict], has_renames: bool) -> str:
    remedy = "Nothing was stored. To store the other answers now, pass --ignore-conflicts."
    if has_renames and not all(conflict.answer.reference for conflict in conflicts):
        remedy += " Classes were renamed, so check that these answers have the new names."
    if len(conflicts) == 1:
        return f"{conflicts[0].with_places()} {remedy}"
    return f"Found {len(conflicts):,} conflicts:{_lines(conflicts)}\n{remedy}"


def _lines(conflicts: list[Conflict]) -> str:
    return "".join(
        f"\n- {conflict.with_places() if index < _MOST_PLACES else conflict.why}"
        for index, conflict in enumerate(conflicts)
    )
