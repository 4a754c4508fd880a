"""What a pool's log says: its schema, costs, annotations, audit and all else that changes set."""

from collections import Counter
from typing import Any, NamedTuple

from dask_al.columns.schema import Schema
from dask_al.core.annotations import Annotation, Status
from dask_al.core.classes import LabelNormaliser
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError
from dask_al.core.hints import Hint, Searched
from dask_al.core.moments import Moments
from dask_al.core.votes import MACHINE
from dask_al.store.audit import Audit
from dask_al.store.extra_answers import ExtraAnswers
from dask_al.store.references import References


class Notation(NamedTuple):
    """How the table behind the rows from `start` on writes numbers, as kept columns may."""

    start: int
    decimal: str | None  # if it was given, or a cell has shown it
    separator: str | None


class Append(NamedTuple):
    """The rows from `start` on came last. `drift` says in which columns they differ much."""

    start: int
    drift: list[str]


class Contents:
    """The values that the log's changes are applied to."""

    schema: Schema
    moments: Moments
    data_version: str  # changes whenever rows are added
    # Bandwidths and densities go by these, which only an ingest that changes the pool much renews.
    measured: Moments
    measured_version: str

    def clear(self, overwritten: int) -> None:
        self.overwritten = overwritten  # the number of rows that all overwrites have replaced
        self.first_rows = 0  # from the first ingest; the others were appended
        self.append: Append | None = None
        self.notations: list[Notation] = []
        self.costs: Costs | None = None
        self.hints: tuple[Hint, ...] = ()
        self.searched: Searched = {}
        self.annotations: dict[int, Annotation] = {}  # by row, oldest first
        self.audit: Audit | None = None  # its rows have no entry in `annotations`
        self.given: set[int] = set()  # rows whose labels came with the table
        self.references = References()
        self.extra = ExtraAnswers()
        self.working_set: Any = None  # the change that set it, until a label is changed
        self.latest: dict[type, Any] = {}  # of each kind of change that replaces the one before
        # These follow from the above. They are kept up, so that a label costs the same in any pool.
        self.labels: dict[int, str] = {}
        self.taken: dict[int, Annotation] = {}  # the annotations, with those of the audit
        self.taken_ids: dict[str, int] = {}
        self.pending: set[int] = set()  # among the `taken` rows
        self.machine_votes = Counter[str]()  # by labeller, among the `taken` rows
        self._answers = Counter[str]()  # the labels and the tied votes, by class

    @property
    def size(self) -> int:
        return self.moments.count

    @property
    def answered_classes(self) -> set[str]:
        return {label for label, count in self._answers.items() if count}

    @property
    def classes(self) -> set[str]:
        return (
            set(self.costs.classes) if self.costs else self.answered_classes | self.hinted_classes
        )

    @property
    def hinted_classes(self) -> set[str]:
        return {hint.label for hint in self.hints}

    @property
    def second_looks(self) -> set[int]:
        """The answered rows that are out for a recheck, or with a second labeller."""
        answered = (row for row in self.extra.overlap if row in self.taken)
        return {row for row in answered if len(self.taken[row].votes) == 1} | {*self.extra.awaited}

    def is_machine(self, labeller: str) -> bool:
        return labeller == MACHINE or self.machine_votes[labeller] > 0

    def is_audited(self, row: int) -> bool:
        return self.audit is not None and row in self.audit.annotations

    def rows_that_are(self, status: Status) -> list[int]:
        return sorted(row for row, a in self.annotations.items() if a.status == status)

    def normaliser(self) -> LabelNormaliser:
        return LabelNormaliser(self.classes, declared=self.costs is not None)

    def annotate(self, row: int, annotation: Annotation) -> None:
        """Set the annotation of a row that is not in the audit."""
        before = self.annotations.pop(row, None)
        if self.labels.pop(row, annotation.label) != annotation.label:
            self.working_set = None
        if annotation.label is not None:
            self.labels[row] = annotation.label
        if self.audit and before and before.status == "labelled" and annotation.status == "tied":
            self.audit.left_out.add(row)  # it may have had no chance to be drawn
        if annotation.status != "unlabelled":
            if self.audit and not before and self.audit.could_draw(row):
                self.audit.taken_since[row] = len(self.audit.inclusion)
            self.annotations[row] = annotation
            self.take(row, annotation)
            return
        self.take(row, None)
        self.given.discard(row)
        if self.audit:
            self.audit.taken_since.pop(row, None)
        if self.audit and before and before.status == "labelled":  # it may have had no chance
            self.audit.left_out.add(row)

    def take(self, row: int, annotation: Annotation | None) -> None:
        """Enter a row among the `taken` ones, or remove it from them."""
        if before := self.taken.pop(row, None):
            self.taken_ids.pop(before.id, None)
            self.pending.discard(row)
            self._count_votes(before, -1)
        if annotation:
            self.taken[row], self.taken_ids[annotation.id] = annotation, row
            self._count_votes(annotation, 1)
            if annotation.status == "pending":
                self.pending.add(row)

    def _count_votes(self, annotation: Annotation, sign: int) -> None:
        """A vote that others have overruled keeps no class alive, since it may be a typo."""
        if annotation.label is not None:
            self._answers[annotation.label] += sign
        for vote in annotation.stored_votes:
            self._answers[vote.label] += sign * (annotation.label is None)
            self.machine_votes[vote.labeller] += sign * vote.is_machine


def audit_of(pool: Contents) -> Audit:
    if pool.audit is None:
        raise InputError("The pool has no audit. Draw one with `dask-al audit`.")
    return pool.audit
