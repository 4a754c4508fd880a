"""Copies a pool's labels, costs and audit to a pool that was rebuilt from the same table."""

from dataclasses import replace
from itertools import groupby

from dask_al.core.annotations import Annotation, require_room_for
from dask_al.core.errors import InputError, counted, listed
from dask_al.core.executor import IN_TURN
from dask_al.core.progress import notes
from dask_al.core.section import within
from dask_al.engine.stored_pool import StoredPool
from dask_al.features.hints import for_other_schema
from dask_al.ingestion.labelled_rows import lacking_rows, rows_to_keep
from dask_al.ingestion.same_rows import begin_alike, find_rows
from dask_al.labelling.costs import require_hinted_named, require_named
from dask_al.store.audit import Audit
from dask_al.store.changes.base import Change
from dask_al.store.changes.configuration import costs_change
from dask_al.store.changes.extra_answers import AddExtraAnswers
from dask_al.store.changes.guidance import SetHints, SetSearched
from dask_al.store.changes.marks import (
    AuditMarks,
    DrawAudit,
    Marks,
    SetReferences,
)
from dask_al.store.history import LoggedAnnotation, history
from dask_al.store.row_costs import StoredCosts
from dask_al.store.state import State

Moved = dict[int, tuple[int, str]]  # as `find_rows` gives it


def take_over(new: State, old: State) -> int:
    """Stores all in one entry. Returns the number of labels and audit answers that were copied."""

    def changes() -> list[Change]:
        if new.audit or new.annotations.keys() - new.given:
            raise InputError(
                f"{new.folder} has labels or pending rows of its own. Only a pool that was just "
                "made can take over another. Use `dask-al export` and `dask-al label` instead."
            )
        with old.reading():
            return carried_over(new, old, is_logged=True)

    copied = {
        row
        for change in new.commit(changes)
        if isinstance(change, Marks)
        for row in change.annotations
        if row in new.taken and new.taken[row].label
    }
    report_take_over(new)
    return len(copied)


def report_take_over(new: State) -> None:
    audit = f", and an audit of {counted(len(new.audit.annotations), 'row')}" if new.audit else ""
    notes.info(
        f"Took over the old pool. The new one has {counted(len(new.labels), 'label')}{audit}."
    )


def carried_over(new: State, old: State, is_logged: bool = False) -> list[Change]:
    """The changes that give the new pool all that the old one knows, with each label's history.

    They begin with the new table's own labels, unless the new pool `is_logged` with those already.
    """
    records, audit = history(old.folder), old.audit
    audit_records = [r for r in history(old.folder, AuditMarks) if old.is_audited(r[1])]
    ids = {row: a.id for _, row, a in records} | {row: a.id for row, a in old.taken.items()}
    moved = find_rows(old, new, ids)
    if lacking := [ids[row] for row in rows_to_keep(old) if row not in moved]:
        raise lacking_rows(lacking)
    _check_sheets(old, moved)
    _require_same_question(new, old, records, moved)
    kept = _rows_to_copy(new, old, records, moved)
    replaced = {moved[row][0] for row in kept}
    require_room_for(len({moved[row][0] for row in kept & old.labels.keys()} | new.labels.keys()))
    from_table = _table_labels(new, old, replaced)
    logged = new.annotations if is_logged else {}
    unlogged = {row: a for row, a in from_table.items() if a != logged.get(row)}
    marks = [Marks(unlogged)] if unlogged else []
    marks += _replayed([record for record in records if record[1] in kept], moved, Marks)
    if marks:
        marks[-1] = replace(marks[-1], given=sorted(moved[row][0] for row in old.given & kept))
    changes: list[Change] = [*marks]
    if audit:
        changes.append(DrawAudit(_moved_audit(audit, new, old, moved)))
        changes += _replayed(audit_records, moved, AuditMarks)
    numbers = {row: new_row for row, (new_row, _) in moved.items()}
    changes.append(SetReferences(old.references.moved(numbers)))
    standing = {row: numbers[row] for row in kept}
    changes += [change.moved(standing) for change in AddExtraAnswers.snapshot(old)]
    changes += _costs(new, old, {a.label or "" for a in from_table.values()})
    changes += _guidance(new, old)
    return changes + [own for change in old.latest.values() if (own := change.taken_over(old, new))]


def _table_labels(new: State, old: State, replaced: set[int]) -> dict[int, Annotation]:
    """Those of the new table's labels that stand, under the old pool's names for the classes."""
    own = {row: label for row, label in new.labels.items() if row not in replaced}
    names = {label: old.references.name_in_table(label, old.classes) for label in set(own.values())}
    return {row: new.annotations[row]._replace(label=names[label]) for row, label in own.items()}


def _require_same_question(
    new: State, old: State, records: list[LoggedAnnotation], moved: Moved
) -> None:
    """Labels from two columns, such as `spam` and `urgent`, must not end up in one pool."""
    before, now = old.schema.label_column, new.schema.label_column
    if before and now and before.casefold() != now.casefold():
        first = {row: a.label for _, row, a in reversed(records)}
        if any(
            first[row] != new.labels.get(moved[row][0]) for row in old.given & old.labels.keys()
        ):
            raise InputError(
                f"The pool has labels from the column {before!r}, and those in {now!r} differ. "
                "Make a pool under a new name for them."
            )


def _check_sheets(old: State, moved: Moved) -> None:
    """Sheets that people still hold name their rows by the old ids."""
    pending = {row: a.id for row, a in old.taken.items() if a.status == "pending"}
    pending |= {row: old.taken[row].id for row in old.extra.awaited}
    if any(moved[row][1] != a.id for row, a in old.taken.items() if row in moved):
        if pending:
            raise InputError(
                f"The rows get other ids, so answers for {counted(len(pending), 'pending row')} "
                "would land on the wrong ones. Label or release them first."
            )
        notes.warning("The rows have other ids now. Do not send any earlier file of labels.")
    if dropped := [row_id for row, row_id in pending.items() if row not in moved]:
        notes.warning(f"The new table lacks the pending rows {listed(dropped)}.")


def _rows_to_copy(
    new: State, old: State, records: list[LoggedAnnotation], moved: Moved
) -> set[int]:
    """A label in the new table replaces one from the old table, but no answer that people gave."""
    labels, had = new.labels, {(row, annotation.label) for _, row, annotation in records}
    kept, overruled = set(moved), []
    signed = {row for _, row, annotation in records if annotation.labeller or annotation.comment}
    signed |= {row for row, annotation in old.annotations.items() if annotation.stored_votes}
    for row, (new_row, row_id) in moved.items():
        if new_row not in labels:
            continue
        if old.is_audited(row):
            raise InputError(
                f"The new table has a label for {row_id!r}, which is in the audit and must train "
                "nothing. Leave it blank, or first end the audit with `dask-al audit --train`."
            )
        label = old.annotations[row].label if row in old.annotations else None
        is_unanswered = row not in old.annotations or not old.annotations[row].votes
        is_the_tables = (
            row in old.given and row not in old.references.overruled and row not in signed
        )
        if (is_unanswered or is_the_tables) and (row, labels[new_row]) not in had:
            kept.remove(row)
        elif label != labels[new_row] and not is_the_tables:
            overruled.append(row_id)
    if overruled:
        notes.warning(f"The stored labels overrule the table's for the ids {listed(overruled)}.")
    return kept


def _replayed(records: list[LoggedAnnotation], moved: Moved, kind: type[Marks]) -> list[Marks]:
    """Changes that repeat the records, each with its own time."""
    changes = []
    for time, some in groupby(records, lambda record: record[0]):
        batches: list[dict[int, Annotation]] = [{}]
        for _, old_row, annotation in some:
            row, row_id = moved[old_row]
            if row in batches[-1]:
                batches.append({})
            batches[-1][row] = annotation._replace(id=row_id)
        changes += [kind(batch, time=time) for batch in batches]
    return changes


def _moved_audit(audit: Audit, new: State, old: State, moved: Moved) -> Audit:
    if not begin_alike(old, new, audit.pool_rows):
        raise InputError(
            f"The audit was drawn from {audit.pool_rows:,} rows, and the new table does not begin "
            "with just those. Put new rows last, or first end the audit with `dask-al audit "
            "--train`."
        )
    is_in_order = all(moved[row][0] == row for row in audit.annotations)
    return replace(
        audit,
        salt=audit.salt if is_in_order else None,
        left_out={moved[row][0] for row in audit.left_out if row in moved},
        inclusion={moved[row][0]: chance for row, chance in audit.inclusion.items()},
        taken_since={
            moved[row][0]: size for row, size in audit.taken_since.items() if row in moved
        },
        annotations={moved[r][0]: Annotation(moved[r][1], "pending") for r in audit.annotations},
    )


def _costs(new: State, old: State, new_classes: set[str]) -> list[Change]:
    """The old pool's costs, unless the new one has its own. The table's classes must fit them."""
    if costs := new.costs or old.costs:
        require_named(new_classes | old.answered_classes, costs)
        require_hinted_named(new.hinted_classes | old.hinted_classes, costs)
        if costs.formulas:
            pool = StoredPool(new, IN_TURN)
            with within("The pool's costs do not fit the new table"):
                costs = StoredCosts(pool.table, costs).measured(pool)
        return [costs_change(costs)]
    normaliser = old.normaliser()
    for name in sorted(new_classes):
        normaliser(name)
    return []


def _guidance(new: State, old: State) -> list[Change]:
    """The old pool's searches, and its hints with new features unless the new pool has its own."""
    changes: list[Change] = [SetSearched(old.searched)] if old.searched else []
    if new.hints or not old.hints:
        return changes
    try:
        return [*changes, SetHints(tuple(for_other_schema(h, new.schema) for h in old.hints))]
    except InputError as error:
        raise InputError(
            "The pool's hints do not fit the new columns. To go on without them, remove them with "
            f"`dask-al hint POOL --clear`. {error}"
        ) from None
