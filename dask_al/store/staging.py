"""Staging, which adds an ingest's files to a pool safely even if writes fail or arrive late.

An ingest writes its files into a folder of its own, and commits a log entry that names that folder.
Only then are the files moved into the pool. So a write that arrives late goes either to a folder
that nobody reads, or to a file that already has the same contents.

    log/staged/START-ID/files/     what the pool's folder will hold
    log/staged/START-ID/scratch/   what its tasks pass to one another
    log/staged/START-ID/begun      present while its tasks may write
    log/staged/START-ID/verdict    "keep" by the ingest, or "drop" by a later one; the first counts
    log/staged/START-ID/old/       where an overwrite moves the arrays that it replaces
    log/staged/START-ID/moved      present once all files are in place

START counts the rows that all earlier ingests wrote, so it grows with each one that is committed.
"""

import errno
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dask_al.core.errors import InputError, StorageError
from dask_al.storage.disk import Disk
from dask_al.storage.folder import Folder, fingerprint
from dask_al.storage.log import Fields

EMBEDDINGS = "derived/embeddings"  # of the texts of an ingest, kept until it is committed
_STAGED = "log/staged"
_NAME = re.compile(r"(\d+)-[0-9a-f]{32}")
# The files that an interrupted first ingest may leave behind.
_LEFTOVER = re.compile(
    rf"{_STAGED}/.*|log/\.[^/]*|derived/writers/[0-9a-f]{{32}}\.json"
    rf"|{EMBEDDINGS}/[^/]+/([0-9a-f]{{16}}-\d+|\.[^/]*\.partial)"
)

Replaced = dict[str, str | None]  # see `Folder.move_up`


class UnfinishedIngest(StorageError):
    """The log has an ingest's rows, but their files cannot be moved into place."""

    is_read_only = False


class Staging:
    """The folder of one ingest, whose rows begin at row `start`.

    `overwritten` counts the rows that overwrites have replaced, if this one is committed.
    """

    def __init__(self, folder: Folder, start: int, overwritten: int) -> None:
        self.folder, self.start, self.overwritten = folder, start, overwritten
        self._name = f"{overwritten + start}-{uuid.uuid4().hex}"
        self.may_be_committed = False

    @property
    def files_key(self) -> str:
        return f"{_STAGED}/{self._name}/files"

    def write(self, key: str, data: bytes) -> None:
        """Stage a file. A task that runs twice must give the same data."""
        self.require_open()
        self.folder.write(f"{self.files_key}/{key}", data)

    def write_shared(self, key: str, data: bytes) -> Replaced:
        """Stage a file that an earlier or a later ingest writes too. `claim` needs the result."""
        replaced = {key: fingerprint(self.folder.read(key))}
        self.write(key, data)
        return replaced

    def scratch_key(self, name: str) -> str:
        return f"{_STAGED}/{self._name}/scratch/{name}"

    def write_scratch(self, name: str, data: bytes) -> None:
        self.require_open()
        self.folder.write(self.scratch_key(name), data, synced=False)

    def require_open(self) -> None:
        """Stop a task that has outlived its ingest, or that sees another folder at this path."""
        if self.folder.read(f"{_STAGED}/{self._name}/begun") is None:
            raise InputError(
                f"The files of this ingest are not in {self.folder}. Either a worker cannot reach "
                "that folder, or another ingest has removed them."
            )

    def claim(self, replaced: Replaced) -> Fields:
        """Stop other ingests from dropping these files, and return their fields for the log."""
        if not self.folder.create(f"{_STAGED}/{self._name}/verdict", b"keep"):
            raise concurrent_ingest()
        self.may_be_committed = True
        return {"staged": self._name, "replaced": dict(sorted(replaced.items()))}

    def retire(self, names: list[str]) -> Fields:
        """The field for the log that has these folders removed before the files are moved."""
        self.folder.write(f"{_STAGED}/{self._name}/old/.keep", b"")
        return {"retired": names}

    def begin(self) -> None:
        # Fail now, not after the work, on storage that lacks the atomic create that the log needs.
        self.folder.create(f"{_STAGED}/{self._name}/begun", b"")
        with suppress(OSError):
            for name, start in _stagings(self.folder).items():
                if name == self._name or start != self.overwritten + self.start:
                    continue
                # That ingest is probably dead, as we hold the lock. If not, it now cannot commit.
                if self.folder.create(f"{_STAGED}/{name}/verdict", b"drop"):
                    for part in ("begun", "files", "scratch"):
                        self.folder.remove(f"{_STAGED}/{name}/{part}")

    def discard(self) -> None:
        with suppress(OSError):  # the first error is the one to report
            self.folder.remove(f"{_STAGED}/{self._name}/begun")
            self.folder.remove(f"{_STAGED}/{self._name}")


@contextmanager
def staged(folder: Folder, start: int, overwritten: int = 0) -> Iterator[Staging]:
    """Open a staging. An error removes it, unless a log entry that names it may be stored."""
    staging = Staging(folder, start, overwritten)
    try:
        staging.begin()
        yield staging
    except BaseException:
        if not staging.may_be_committed:
            staging.discard()
        raise


def finish(folder: Folder, change: Fields) -> None:
    """Move the files of a committed `rows` change into place, unless that is done."""
    own, retired = _NAME.fullmatch(change["staged"]), change.get("retired", [])
    if not own or not all(name.isidentifier() for name in retired):
        raise StorageError(f"The log of {folder} is damaged. Restore it from a copy.")
    home = f"{_STAGED}/{change['staged']}"
    try:
        found = folder.names(home)
        # Without a verdict, the folder was cleared, and a late task has written to it since.
        if not {"files", "verdict"} <= set(found) or "moved" in found:
            return
        if "old" in found and isinstance(folder, Disk):
            folder.set_aside(retired, f"{home}/old")
        folder.move_up(f"{home}/files", change["replaced"])
        folder.write(f"{home}/moved", b"")
    except OSError as cause:
        error = UnfinishedIngest(
            f"The last ingest into {folder} is stored, but its files could not be moved into "
            f"place: {str(cause).rstrip('.')}. Do not repeat it. The next command that can write "
            "to the pool finishes it."
        )
        error.is_read_only = isinstance(cause, PermissionError) or cause.errno == errno.EROFS
        raise error from cause
    with suppress(OSError):
        folder.remove(f"{home}/files")
        # Stagings that began no later are finished, or can never be committed.
        for name, start in _stagings(folder).items():
            if start <= int(own[1]):
                folder.remove(f"{_STAGED}/{name}")


def leftovers(folder: Folder) -> list[str] | None:
    """The files that an interrupted first ingest left, or None if the folder holds any other."""
    found = []
    for key in folder.walk(""):
        if not _LEFTOVER.fullmatch(key):
            return None
        found.append(key)
    return found


def is_vacant(folder: Folder) -> bool:
    return leftovers(folder) is not None


def has_embeddings(keys: list[str]) -> bool:
    return any(key.startswith(EMBEDDINGS) for key in keys)


def require_vacant(folder: Folder) -> list[str]:
    """Returns the folder's `leftovers`."""
    if (found := leftovers(folder)) is None:
        raise InputError(
            f"{folder} already exists. The last argument names the pool: choose a new name, add "
            "rows to a pool with --append, or rebuild one with --overwrite."
        )
    return found


def concurrent_ingest() -> InputError:
    return InputError(
        "Another ingest wrote to this pool meanwhile, so this one added nothing. Run it again."
    )


def _stagings(folder: Folder) -> dict[str, int]:
    """The first new row of each staging, by its name."""
    matches = map(_NAME.fullmatch, folder.names(_STAGED))
    return {match[0]: int(match[1]) for match in matches if match}
