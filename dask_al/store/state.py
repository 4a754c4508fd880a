"""A pool's current state, which replays its log and adds entries to it."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from dask_al.core.errors import InputError, StorageError
from dask_al.core.progress import notes
from dask_al.storage import log
from dask_al.storage.folder import Folder
from dask_al.storage.log import Fields
from dask_al.store import snapshot, staging
from dask_al.store.changes import CHANGES
from dask_al.store.changes.base import Change
from dask_al.store.changes.configuration import SetBudget, SetSettings
from dask_al.store.changes.rows import Overwrite
from dask_al.store.contents import Contents
from dask_al.store.identity import pool_identity, require_not_vacant
from dask_al.store.snapshot import Snapshot

_SNAPSHOT_EVERY = 200  # log entries


class State(Contents):
    """The contents of a stored pool, as last refreshed."""

    def __init__(self, folder: Folder, *, whole_log: bool = False) -> None:
        """With `whole_log`, every entry is read, and not only those after the snapshot."""
        self.folder = folder
        self.clear(overwritten=0)
        self.entries = 0  # how many are applied
        self._unfinished = False  # whether the newest entry's rows are not in place yet
        self._identity = pool_identity(folder)
        if not whole_log and (found := snapshot.read(folder)):
            for change in found.changes:
                self._apply([change])
            self.entries = found.entries
        self._snapshot_entries = self.entries
        self._replay([entry.changes for entry in log.entries(folder, self.entries)], False)
        if self.entries == 0:
            require_not_vacant(folder)
            raise StorageError(f"{folder / 'log'} is missing. Restore it from a copy.")

    @classmethod
    def staged(cls, folder: Folder, changes: list[Change]) -> "State":
        """The state of a pool whose arrays are written, but whose first entry is not logged yet."""
        state = cls.__new__(cls)
        state.folder = folder
        state.clear(overwritten=0)
        state._apply(as_logged(changes))
        return state

    @property
    def budget(self) -> float | None:
        change: SetBudget = self.latest.get(SetBudget, SetBudget())
        return change.budget

    @property
    def settings(self) -> dict[str, Any]:
        change: SetSettings = self.latest.get(SetSettings, SetSettings({}))
        return change.settings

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

        If another writer logs an entry first, the state is refreshed and `decide` runs again. So it
        should only check and assemble what was computed before.
        """
        while True:
            with self.reading():
                changes = decide()
            if not changes:
                return changes
            if self._unfinished:
                self.refreshed(to_write=True)
            elif log.append(self.folder, self.entries, entry := as_logged(changes)):
                # Not read back: a change that is stored must not end in an error.
                self._replay([entry], to_write=True)
                return changes

    def _new_entries(self) -> list[list[Fields]]:
        """The entries that are not applied yet. Raises if the pool was replaced."""
        if pool_identity(self.folder) == self._identity:
            has_grown = log.has_grown(self.folder, self.entries)
            entries = log.entries(self.folder, self.entries) if has_grown else ()
            found = [entry.changes for entry in entries]
            if all(change["kind"] != Overwrite.kind for entry in found for change in entry):
                return found
        raise InputError(
            f"The pool at {self.folder} was replaced. Run the command again, or open the pool anew."
        )

    def _replay(self, entries: list[list[Fields]], to_write: bool) -> None:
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
            self._apply(changes)
            self.entries += 1
        if self.entries - self._snapshot_entries >= _SNAPSHOT_EVERY:
            summary = [change for kind in CHANGES.values() for change in kind.snapshot(self)]
            snapshot.write(self.folder, Snapshot(self.entries, as_logged(summary)))
            self._snapshot_entries = self.entries

    def _apply(self, entry: list[Fields]) -> None:
        present = {change["kind"] for change in entry}
        for change in entry:
            if (name := change["kind"]) not in CHANGES:
                raise StorageError(
                    f"{self.folder} holds a change ({name!r}) that only a newer dask-al "
                    "understands. Upgrade dask-al."
                )
            CHANGES[name].from_json(change).apply(self, present)


def as_logged(changes: list[Change]) -> list[Fields]:
    """The changes as any reader of the log will find them."""
    entry = [{"kind": change.kind} | change.to_json() for change in changes]
    copied: list[Fields] = json.loads(json.dumps(entry))
    return copied
