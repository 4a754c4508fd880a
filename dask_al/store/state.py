"""A pool's current state, built by replaying its log, and the changes that can be logged."""

import json
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from dask_al.columns.schema import Schema
from dask_al.core.annotations import Annotation, Status
from dask_al.core.classes import LabelNormaliser
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, StorageError
from dask_al.core.moments import STATISTICS, Moments
from dask_al.core.progress import notes
from dask_al.core.settings import from_stored, is_import_path
from dask_al.storage import log
from dask_al.storage.folder import Folder
from dask_al.storage.log import Change
from dask_al.store import snapshot, staging
from dask_al.store.annotations import AUDIT, OVERWRITE, annotations_changes, annotations_in
from dask_al.store.audit import Audit
from dask_al.store.identity import pool_identity, require_not_vacant
from dask_al.store.references import References
from dask_al.store.snapshot import Snapshot

_MOST_DRIFT = 0.05  # in the rows or the total variance, before a pool is measured anew
_SNAPSHOT_EVERY = 200  # log entries


class State:
    """The schema, costs, annotations, audit, budget and settings of a pool, as last refreshed."""

    schema: Schema
    moments: Moments
    data_version: str  # changes whenever rows are added
    # Bandwidths and densities go by these, which only an ingest that changes the pool much renews.
    measured: Moments
    measured_version: str

    def __init__(self, folder: Folder, *, whole_log: bool = False) -> None:
        """With `whole_log`, every entry is read, and not only those after the snapshot."""
        self.folder = folder
        self._clear(overwritten=0)
        self._entries = 0
        self._unfinished = False  # whether the newest entry's rows are not in place yet
        self._identity = pool_identity(folder)
        if not whole_log and (found := snapshot.read(folder)):
            for change in found.changes:
                self._apply(change)
            self.given.update(found.given)
            self._entries = found.entries
        self._snapshot_entries = self._entries
        self._replay([entry.changes for entry in log.entries(folder, self._entries)], False)
        if self._entries == 0:
            require_not_vacant(folder)
            raise StorageError(f"{folder / 'log'} is missing. Restore it from a copy.")

    @classmethod
    def staged(cls, folder: Folder, changes: list[Change]) -> "State":
        """The state of a pool whose arrays are written, but whose first entry is not logged yet."""
        state = cls.__new__(cls)
        state.folder = folder
        state._clear(overwritten=0)
        state._enter(json.loads(json.dumps(changes)))
        return state

    def _clear(self, overwritten: int) -> None:
        self.overwritten = overwritten  # the number of rows that all overwrites have replaced
        self.costs: Costs | None = None
        self.annotations: dict[int, Annotation] = {}  # by row, oldest first
        self.audit: Audit | None = None  # its rows have no entry in `annotations`
        self.given: set[int] = set()  # rows whose labels came with the table
        self.references = References()
        self.budget: float | None = None
        self.settings: dict[str, Any] = {}
        # These follow from the above. They are kept up, so that a label costs the same in any pool.
        self.labels: dict[int, str] = {}
        self.taken: dict[int, Annotation] = {}  # the annotations, with those of the audit
        self.taken_ids: dict[str, int] = {}
        self.pending: set[int] = set()  # among the `taken` rows
        self._answers = defaultdict[str | None, int](int)

    def refreshed(self, *, to_write: bool = False) -> "State":
        """Apply the entries that other processes have logged since the last refresh."""
        self._replay(self._new_entries(), to_write)
        return self

    @contextmanager
    def reading(self) -> Iterator["State"]:
        """Refresh for work that reads the pool's files, and fail if they are replaced meanwhile."""
        self.refreshed()
        try:
            yield self
        except Exception:
            self._new_entries()  # files that are replaced while they are read look damaged
            raise
        self._new_entries()

    def commit(self, decide: Callable[[], list[Change]]) -> list[Change]:
        """Log the changes that `decide` returns for the newest state, and return them.

        If another writer logs an entry first, the state is refreshed and `decide` runs again.
        """
        while True:
            with self.reading():
                changes = decide()
            if not changes:
                return changes
            if self._unfinished:
                self.refreshed(to_write=True)
            elif log.append(self.folder, self._entries, changes):
                # Not read back: a change that is stored must not end in an error.
                self._replay([json.loads(json.dumps(changes))], to_write=True)
                return changes

    @property
    def size(self) -> int:
        return self.moments.count

    @property
    def answered_classes(self) -> set[str]:
        return {label for label, count in self._answers.items() if count and label is not None}

    @property
    def classes(self) -> set[str]:
        return set(self.costs.classes) if self.costs else self.answered_classes

    def is_audited(self, row: int) -> bool:
        return self.audit is not None and row in self.audit.annotations

    def changes_for(self, annotations: Mapping[int, Annotation]) -> list[Change]:
        """The changes that store annotations, each in the audit if its row belongs there."""
        audited = {row: a for row, a in annotations.items() if self.is_audited(row)}
        others = {row: a for row, a in annotations.items() if row not in audited}
        return annotations_changes(others) + annotations_changes(audited, AUDIT)

    def rows_that_are(self, status: Status) -> list[int]:
        return sorted(row for row, a in self.annotations.items() if a.status == status)

    def normaliser(self) -> LabelNormaliser:
        if self.costs:
            return LabelNormaliser(self.costs.classes, declared=True)
        return LabelNormaliser(self.answered_classes, declared=False)

    def _new_entries(self) -> list[list[Change]]:
        """The entries that are not applied yet. Raises if the pool was replaced."""
        if pool_identity(self.folder) == self._identity:
            has_grown = log.has_grown(self.folder, self._entries)
            entries = log.entries(self.folder, self._entries) if has_grown else ()
            found = [entry.changes for entry in entries]
            if not any(map(_is_overwrite, found)):
                return found
        raise InputError(
            f"The pool at {self.folder} was replaced. Run the command again, or open the pool anew."
        )

    def _replay(self, entries: list[list[Change]], to_write: bool) -> None:
        """Apply log entries, after moving the files of their last ingest into place if needed."""
        self._unfinished = False
        ingests = [change for changes in entries for change in changes if "staged" in change]
        try:
            if ingests:  # each earlier one was finished before the next began
                staging.finish(self.folder, ingests[-1])
        except staging.UnfinishedIngest as error:
            # Half an overwrite leaves no earlier rows to read.
            if to_write or not error.is_read_only or "retired" in ingests[-1]:
                raise
            if ingests[-1] in entries[-1]:
                notes.warning(f"{error} Until then, its rows are left out.")
                entries, self._unfinished = entries[:-1], True
        for changes in entries:
            self._enter(changes)
            self._entries += 1
        if self._entries - self._snapshot_entries >= _SNAPSHOT_EVERY:
            snapshot.write(
                self.folder, Snapshot(self._entries, self._as_changes(), sorted(self.given))
            )
            self._snapshot_entries = self._entries

    def _enter(self, changes: list[Change]) -> None:
        """Apply one entry."""
        kinds = {change["kind"] for change in changes}
        for change in changes:
            if "rename" not in kinds:  # a class's new name overrules no answer
                self.references.observe(change, self.taken)
            self._apply(change)
            rows = [row for row, *_ in change.get("marks", ())]
            if "time" in change:  # taken over from another pool, which lists its own given ones
                self.given.difference_update(rows)
            elif "rows" in kinds:
                self.given.update(rows)
            self.given.update(change.get("given", ()))

    def _as_changes(self) -> list[Change]:
        """A few changes that lead to this state."""
        latest = {"data_version": self.data_version, "measured": False}
        return [
            overwrite_change(self.overwritten),
            schema_change(self.schema),
            rows_change(self.measured) | {"data_version": self.measured_version},
            rows_change(self.moments) | latest,
            *([costs_change(self.costs)] if self.costs else []),
            *([self.audit.as_change()] if self.audit else []),
            *self.changes_for(self.taken),
            self.references.as_change(),
            {"kind": "budget", "budget": self.budget},
            {"kind": "settings", "settings": self.settings},
        ]

    def _apply(self, change: Change) -> None:
        match change["kind"]:
            case "overwrite":
                self._clear(change["overwritten"])
            case "layout":
                self.schema = Schema.from_json(change["layout"])
            case "rows":
                self.moments = Moments(change["rows"], *(np.array(change[m]) for m in STATISTICS))
                self.data_version = change["data_version"]
                if change.get("measured", True):
                    self.measured, self.measured_version = self.moments, self.data_version
                    self.schema = self.schema.with_fills(change["mean"])
            case "costs":
                self.costs = Costs(tuple(change["classes"]), np.array(change["matrix"]))
            case "marks":
                for row, annotation in annotations_in(change):
                    self._annotate(row, annotation)
            case "audit":
                self.audit = Audit.from_change(change, self.audit)
                for row, annotation in self.audit.annotations.items():
                    self._take(row, annotation)
            case "audit-marks" if self.audit:
                for row, annotation in annotations_in(change, AUDIT):
                    self.audit.annotations[row] = annotation
                    self._take(row, annotation)
            case "audit-end":
                for row in self.audit.annotations if self.audit else ():
                    self._take(row, None)
                self.audit = None
            case "rename":
                self.references.rename(change["names"], self.pending)
            case "references":
                self.references = References.from_change(change)
            case "budget":
                self.budget = change["budget"]
            case "settings":
                self.settings = from_stored(change["settings"])
                if is_import_path(self.settings.get("model", "auto")):
                    raise StorageError(f"{self.folder} names code to import, which is not allowed.")
            case kind:
                raise StorageError(
                    f"{self.folder} holds a change ({kind!r}) that only a newer dask-al "
                    "understands. Upgrade dask-al."
                )

    def _annotate(self, row: int, annotation: Annotation) -> None:
        before = self.annotations.pop(row, None)
        self.labels.pop(row, None)
        if annotation.label is not None:
            self.labels[row] = annotation.label
        if annotation.status != "unlabelled":
            self.annotations[row] = annotation
            self._take(row, annotation)
            return
        self._take(row, None)
        self.given.discard(row)
        if self.audit and before and before.status == "labelled":  # it may have had no chance
            self.audit.left_out.add(row)

    def _take(self, row: int, annotation: Annotation | None) -> None:
        if before := self.taken.pop(row, None):
            self.taken_ids.pop(before.id, None)
            self.pending.discard(row)
            self._answers[before.label] -= 1
        if annotation:
            self.taken[row], self.taken_ids[annotation.id] = annotation, row
            self._answers[annotation.label] += 1
            if annotation.status == "pending":
                self.pending.add(row)


def _is_overwrite(changes: list[Change]) -> bool:
    return any(change["kind"] == OVERWRITE for change in changes)


def overwrite_change(overwritten: int) -> Change:
    return {"kind": OVERWRITE, "overwritten": overwritten}


def schema_change(schema: Schema) -> Change:
    return {"kind": "layout", "layout": schema.to_json()}


def rows_change(moments: Moments, measured: Moments | None = None) -> Change:
    """The change to these moments. If they are close to the `measured` ones, those stay in use."""
    columns = {name: getattr(moments, name).tolist() for name in STATISTICS}
    change = {"kind": "rows", "rows": moments.count, "data_version": uuid.uuid4().hex, **columns}
    if measured and moments.count <= (1 + _MOST_DRIFT) * measured.count:
        before, after = measured.variance.sum(), moments.variance.sum()
        if abs(after - before) <= _MOST_DRIFT * before:
            change["measured"] = False
    return change


def costs_change(costs: Costs) -> Change:
    return {"kind": "costs", "classes": costs.classes, "matrix": costs.matrix.tolist()}
