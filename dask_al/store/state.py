"""A pool's current state, built by replaying its log, and the changes that can be logged."""

import json
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from dask_al.core.annotations import Annotation, Status
from dask_al.core.classes import LabelNormaliser
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, StorageError
from dask_al.core.moments import STATISTICS, Moments
from dask_al.core.progress import notes
from dask_al.core.settings import is_import_path
from dask_al.features.schema import Schema
from dask_al.storage import log
from dask_al.storage.folder import Folder
from dask_al.storage.log import Change
from dask_al.store import snapshot, staging
from dask_al.store.annotations import AUDIT, annotations_changes, annotations_in
from dask_al.store.audit import Audit
from dask_al.store.snapshot import Snapshot

FORMAT = "dask-al pool"
FORMAT_VERSION = 3
_MOST_DRIFT = 0.05  # in the rows or the total variance, before a pool is measured anew
_SNAPSHOT_EVERY = 200  # log entries
Mark = Annotation  # its name in pickles from 0.2.0


class State:
    """The schema, costs, annotations, audit, budget and settings of a pool, as last refreshed."""

    schema: Schema
    moments: Moments
    data_version: str  # changes whenever rows are added
    # The two as of the last ingest that changed them much. Bandwidths and densities go by these.
    measured: Moments
    measured_version: str

    def __init__(self, folder: Folder, *, whole_log: bool = False) -> None:
        """With `whole_log`, every entry is read, and not only those after the snapshot."""
        self.folder = folder
        self.costs: Costs | None = None
        self.annotations: dict[int, Annotation] = {}  # by row, oldest first
        self.audit: Audit | None = None  # its rows have no entry in `annotations`
        self.given: set[int] = set()  # rows whose labels came with the table
        self.budget: float | None = None
        self.settings: dict[str, Any] = {}
        self._entries = 0
        self._unfinished = False  # whether the newest entry's rows are not in place yet
        self._identity = _pool_identity(folder)
        if not whole_log and (found := snapshot.read(folder)):
            for change in found.changes:
                self._apply(change)
            self.given, self._entries = set(found.given), found.entries
        self._snapshot_entries = self._entries
        self.refreshed()
        if self._entries == 0:
            _require_not_vacant(folder)
            raise StorageError(f"{folder / 'log'} is missing. Restore it from a copy.")

    def refreshed(self, *, to_write: bool = False) -> "State":
        """Apply the entries that other processes have logged since the last refresh."""
        if _pool_identity(self.folder) != self._identity:
            raise InputError(f"The pool at {self.folder} was replaced. Open it again.")
        self._replay([entry.changes for entry in log.entries(self.folder, self._entries)], to_write)
        return self

    def commit(self, decide: Callable[[], list[Change]]) -> list[Change]:
        """Log the changes that `decide` returns for the newest state, and return them.

        If another writer logs an entry first, the state is refreshed and `decide` runs again.
        """
        self.refreshed()
        while changes := decide():
            if self._unfinished:
                self.refreshed(to_write=True)
            elif log.append(self.folder, self._entries, changes):
                # Not read back: a change that is stored must not end in an error.
                self._replay([json.loads(json.dumps(changes))], to_write=True)
                break
            else:
                self.refreshed()
        return changes

    @property
    def size(self) -> int:
        return self.moments.count

    @property
    def labels(self) -> dict[int, str]:
        return {row: a.label for row, a in self.annotations.items() if a.label is not None}

    @property
    def taken(self) -> dict[int, Annotation]:
        """The annotations together with those of the audit."""
        return self.annotations | self.audit.annotations if self.audit else self.annotations

    @property
    def answered_classes(self) -> set[str]:
        return {a.label for a in self.taken.values() if a.label is not None}

    @property
    def entries(self) -> int:
        """The length of the log."""
        return self._entries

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

    def _replay(self, entries: list[list[Change]], to_write: bool) -> None:
        """Apply log entries, after moving the files of their last ingest into place if needed."""
        self._unfinished = False
        ingests = [change for changes in entries for change in changes if "staged" in change]
        try:
            if ingests:  # each earlier one was finished before the next began
                staging.finish(self.folder, ingests[-1])
        except staging.UnfinishedIngest as error:
            if to_write or not error.is_read_only:
                raise
            if ingests[-1] in entries[-1]:
                notes.warning(f"{error} Until then, its rows are left out.")
                entries, self._unfinished = entries[:-1], True
        for changes in entries:
            for change in changes:
                self._apply(change)
            is_ingest = any(change["kind"] == "rows" for change in changes)
            for change in changes:
                self.given.update(change.get("given", ()))
                self.given.update(row for row, *_ in change.get("marks", ()) if is_ingest)
            self._entries += 1
        if self._entries - self._snapshot_entries >= _SNAPSHOT_EVERY:
            snapshot.write(
                self.folder, Snapshot(self._entries, self._as_changes(), sorted(self.given))
            )
            self._snapshot_entries = self._entries

    def _as_changes(self) -> list[Change]:
        """A few changes that lead to this state."""
        latest = {"data_version": self.data_version, "measured": False}
        return [
            schema_change(self.schema),
            rows_change(self.measured) | {"data_version": self.measured_version},
            rows_change(self.moments) | latest,
            *([costs_change(self.costs)] if self.costs else []),
            *([self.audit.as_change()] if self.audit else []),
            *self.changes_for(self.taken),
            {"kind": "budget", "budget": self.budget},
            {"kind": "settings", "settings": self.settings},
        ]

    def _apply(self, change: Change) -> None:
        match change["kind"]:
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
            case "audit-marks" if self.audit:
                self.audit.annotations.update(annotations_in(change, AUDIT))
            case "audit-end":
                self.audit = None
            case "budget":
                self.budget = change["budget"]
            case "settings":
                self.settings = change["settings"]
                if is_import_path(self.settings.get("model", "auto")):
                    raise StorageError(f"{self.folder} names code to import, which is not allowed.")
            case kind:
                raise StorageError(
                    f"{self.folder} holds a change ({kind!r}) that only a newer dask-al "
                    "understands. Upgrade dask-al."
                )

    def _annotate(self, row: int, annotation: Annotation) -> None:
        before = self.annotations.pop(row, None)
        if annotation.status != "unlabelled":
            self.annotations[row] = annotation
            return
        self.given.discard(row)
        if self.audit and before and before.status == "labelled":  # it may have had no chance
            self.audit.left_out.add(row)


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


def _require_not_vacant(folder: Folder) -> None:
    if staging.is_vacant(folder):
        raise InputError(f"There is no pool at {folder}. Make one with `dask-al ingest`.")


def _pool_identity(folder: Folder) -> str:
    """A pool's random id, which differs if the pool is made anew. Raises if there is no pool."""
    metadata = folder.read("zarr.json")
    if metadata is None:
        _require_not_vacant(folder)
        for change in log.first_changes(folder):
            if "staged" in change:
                staging.finish(folder, change)
        metadata = folder.read("zarr.json")
    try:
        attributes = json.loads(metadata or b"{}")["attributes"]
        version = int(attributes["format_version"]) if attributes["format"] == FORMAT else None
    except (ValueError, KeyError, TypeError):
        version = None
    if metadata is None and folder.read("results.json"):
        raise InputError(f"{folder} holds the results of a job, and is not a pool.")
    if version is None and log.first_changes(folder):
        raise StorageError(f"{folder / 'zarr.json'} is damaged. Restore it from a copy.")
    if version is None:
        raise InputError(f"{folder} is not a dask-al pool. Make one with `dask-al ingest`.")
    if version > FORMAT_VERSION:
        raise StorageError(
            f"{folder} has format version {version}, and this dask-al reads up to version "
            f"{FORMAT_VERSION}. Upgrade dask-al."
        )
    return str(attributes.get("identity"))
