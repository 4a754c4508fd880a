"""The changes to rows' annotations, to the audit, and to what sheets' refs mean."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import Self

from dask_al.core.annotations import Annotation
from dask_al.core.votes import Vote
from dask_al.storage.log import Fields
from dask_al.store.audit import Audit
from dask_al.store.changes.base import Change
from dask_al.store.changes.rows import AddRows
from dask_al.store.contents import Contents
from dask_al.store.references import References


@dataclass(frozen=True)
class Marks(Change):
    """Annotations of rows that may train the model."""

    kind = "marks"

    annotations: Mapping[int, Annotation]
    refs: dict[str, int] | None = None  # the row of each ref that is handed out
    time: str | None = None  # the original one, if this is taken over from another pool
    given: list[int] | None = None  # rows whose labels came with a table that was ingested earlier

    @classmethod
    def of(cls, annotations: Mapping[int, Annotation]) -> list[Change]:
        """A list with the change for these annotations, or an empty list if there are none."""
        return [cls(annotations)] if annotations else []

    @classmethod
    def from_json(cls, stored: Fields) -> Self:
        rows = stored[cls.kind]
        annotations = {row: Annotation(name, status, label) for row, name, status, label in rows}
        for row, labeller, comment in stored.get("notes", ()):
            annotations[row] = annotations[row]._replace(labeller=labeller, comment=comment)
        for row, votes in stored.get("votes", ()):
            annotations[row] = annotations[row]._replace(stored_votes=tuple(starmap(Vote, votes)))
        return cls(annotations, stored.get("refs"), stored.get("time"), stored.get("given"))

    def to_json(self) -> Fields:
        pairs = self.annotations.items()
        notes = [[row, a.labeller, a.comment] for row, a in pairs if a.labeller or a.comment]
        votes = [[row, a.stored_votes] for row, a in pairs if a.stored_votes]
        optional: Fields = {"notes": notes, "votes": votes, "refs": self.refs}
        optional |= {"time": self.time, "given": self.given}
        stored: Fields = {self.kind: [[row, a.id, a.status, a.label] for row, a in pairs]}
        return stored | {name: value for name, value in optional.items() if value}

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        if Rename.kind not in entry:  # a class's new name overrules no answer
            pool.references.observe(self.annotations, pool.taken)
            pool.references.hand_out(self.refs, self.annotations)
        self._annotate(pool, entry)

    def _annotate(self, pool: Contents, entry: Collection[str]) -> None:
        for row, annotation in self.annotations.items():
            pool.annotate(row, annotation)
        if self.time:
            pool.given.difference_update(self.annotations)
        elif AddRows.kind in entry:
            pool.given.update(self.annotations)
        pool.given.update(self.given or ())

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        return [cls(pool.annotations, given=sorted(pool.given))]


class AuditMarks(Marks):
    """Annotations of the audit's rows, which train nothing."""

    kind = "audit-marks"

    def _annotate(self, pool: Contents, entry: Collection[str]) -> None:
        assert pool.audit  # since it has these rows
        for row, annotation in self.annotations.items():
            pool.audit.annotations[row] = annotation
            pool.take(row, annotation)

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        audited = {row: a for row, a in pool.taken.items() if pool.is_audited(row)}
        return [cls(audited)] if audited else []


def marks_for(pool: Contents, annotations: Mapping[int, Annotation]) -> list[Change]:
    """The changes that store annotations, each in the audit if its row belongs there."""
    audited = {row: a for row, a in annotations.items() if pool.is_audited(row)}
    others = {row: a for row, a in annotations.items() if row not in audited}
    return Marks.of(others) + AuditMarks.of(audited)


@dataclass(frozen=True)
class DrawAudit(Change):
    """The audit's design after a draw. Rows that it had before keep their answers."""

    kind = "audit"

    audit: Audit
    refs: dict[str, int] | None = None

    @classmethod
    def from_json(cls, stored: Fields) -> Self:
        audit = Audit(
            stored["salt"],
            stored["pool_rows"],
            set(stored["left_out"]),
            {row: probability for row, _, probability in stored["drawn"]},
            {row: Annotation(row_id, "pending") for row, row_id, _ in stored["drawn"]},
            stored["draws"],
            dict(stored.get("taken_since", ())),
        )
        return cls(audit, stored.get("refs"))

    def to_json(self) -> Fields:
        audit = self.audit
        optional = {"refs": self.refs, "taken_since": list(audit.taken_since.items())}
        return {
            "salt": audit.salt,
            "pool_rows": audit.pool_rows,
            "left_out": sorted(audit.left_out),
            "drawn": [[row, a.id, audit.inclusion[row]] for row, a in audit.annotations.items()],
            "draws": audit.draws,
        } | {name: value for name, value in optional.items() if value}

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        pool.references.hand_out(self.refs, self.audit.annotations)
        if pool.audit:
            self.audit.annotations |= pool.audit.annotations
            self.audit.taken_since = pool.audit.taken_since
        pool.audit = self.audit
        for row, annotation in self.audit.annotations.items():
            pool.take(row, annotation)

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        return [cls(pool.audit)] if pool.audit else []


class EndAudit(Change):
    kind = "audit-end"

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        if pool.audit:
            for row in pool.audit.annotations:
                pool.take(row, None)
        pool.audit = None


@dataclass(frozen=True)
class Rename(Change):
    """Classes get new names. The same entry relabels their rows."""

    kind = "rename"

    names: dict[str, str]

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        pool.references.rename(self.names, pool.pending | pool.extra.awaited.keys())


@dataclass(frozen=True)
class SetReferences(Change):
    kind = "references"

    references: References

    @classmethod
    def from_json(cls, stored: Fields) -> Self:
        by_row = (dict(stored[name]) for name in ("overruled", "waiting"))
        return cls(References(stored["codes"], stored["renames"], *by_row))

    def to_json(self) -> Fields:
        return {
            "codes": self.references.rows,
            "renames": self.references.renames,
            "overruled": list(self.references.overruled.items()),
            "waiting": list(self.references.waiting.items()),
        }

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        pool.references = self.references

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        return [cls(pool.references)]
