"""A folder on a local or mounted POSIX file system."""

import errno
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import locket

from dask_al.core.errors import InputError, StorageError
from dask_al.storage.folder import Folder, busy

_LOCK = "log/.lock"
_ABSENT = (FileNotFoundError, NotADirectoryError)
_UNSUPPORTED = (errno.ENOSYS, errno.ENOTSUP, errno.ENOLCK, errno.EINVAL, errno.EPERM)


@dataclass(frozen=True)
class Disk(Folder):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def read(self, key: str) -> bytes | None:
        with suppress(*_ABSENT):
            return (self.path / key).read_bytes()
        return None

    def read_range(self, key: str, start: int, stop: int) -> bytes | None:
        with suppress(*_ABSENT), (self.path / key).open("rb") as file:
            file.seek(start)
            return file.read(stop - start)
        return None

    def names_after(self, prefix: str, name: str) -> list[str]:
        with suppress(*_ABSENT):
            return [found for found in os.listdir(self.path / prefix) if found > name]  # noqa: PTH208
        return []

    def names(self, prefix: str) -> list[str]:
        if prefix == "" and self.path.is_file():
            return [self.path.name]
        return [path.name for path in self._children(self.path / prefix) if path.name[0] != "."]

    def walk(self, prefix: str) -> Iterator[str]:
        if prefix == "" and self.path.is_file():
            yield self.path.name
        for path in self._children(self.path / prefix):
            key = path.relative_to(self.path).as_posix()
            if path.is_dir() and not path.is_symlink():
                yield from self.walk(key)
            else:
                yield key

    def write(self, key: str, data: bytes, *, synced: bool = True) -> None:
        self._store(key, data, os.replace, synced)

    def create(self, key: str, data: bytes) -> bool:
        try:
            self._store(key, data, _link, synced=True)
        except FileExistsError:
            if self.read(key) is None:  # no file is there, so no other writer made it
                raise
            return False
        return True

    def move_up(self, prefix: str, replaced: Mapping[str, str | None]) -> None:
        """Move by renaming. A delayed rename finds no source, so `replaced` is not needed."""
        for folder, _, names in os.walk(self.path / prefix):
            for draft in (name for name in names if name.endswith(".partial")):  # of dead workers
                Path(folder, draft).unlink(missing_ok=True)
        self._merge(self.path / prefix, self.path)

    def set_aside(self, keys: list[str], into: str) -> None:
        """Move these folders into the folder `into`, and then rename that to `INTO.done`.

        The last rename makes a repeated or delayed call harmless: it finds no `into`, so it cannot
        move newer folders that have the same keys.
        """
        target = self.path / into
        moves = [(self.path / key, target / key) for key in keys]
        for source, destination in [*moves, (target, target.with_suffix(".done"))]:
            try:
                source.rename(destination)
            except OSError:
                if source.exists() and not destination.exists() and target.exists():
                    raise
        sync_path(self.path)
        with suppress(FileNotFoundError):  # someone else has finished
            sync_path(target.parent)

    def remove(self, key: str) -> None:
        if (self.path / key).is_dir():
            shutil.rmtree(self.path / key, ignore_errors=True)
        else:
            (self.path / key).unlink(missing_ok=True)

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        (self.path / _LOCK).parent.mkdir(parents=True, exist_ok=True)
        lock = locket.lock_file(self.path / _LOCK, timeout=0)
        try:
            with _needing("locks", self.path):
                lock.acquire()
        except locket.LockError:
            raise busy() from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def for_new_pool(self, *, in_place: bool = False) -> Iterator[Folder]:
        """Yield a hidden folder, which gets this path once the pool is whole.

        If the path exists already, the pool is built in it, since it may be a mount point.
        """
        if (existed := self.path.exists()) or in_place:
            try:
                with self._locked_and_left_empty():
                    yield self
            finally:
                if not existed:
                    with suppress(OSError):
                        self.path.rmdir()
            return
        hidden = Disk(self.path.with_name(f".{self.path.name}.partial"))
        own = Disk(hidden.path / uuid.uuid4().hex)
        try:
            with hidden._locked_and_left_empty():
                for path in self._children(hidden.path):
                    if path.name != "log":  # left by an ingest that was killed
                        _discard(path)
                try:
                    own.write(_LOCK, b"")
                    yield own
                    self._take_over(own)
                finally:
                    _discard(own.path)
        finally:
            with suppress(OSError):
                hidden.path.rmdir()

    @contextmanager
    def _locked_and_left_empty(self) -> Iterator[None]:
        """Hold the lock, and remove its folder at the end unless a pool now uses that."""
        with self.sole_writer():
            try:
                yield
            finally:
                with suppress(OSError):
                    if list(self.walk("log")) == [_LOCK]:
                        self.remove(_LOCK)
                        for folder in [*self._children(self.path / "log"), self.path / "log"]:
                            folder.rmdir()

    def _take_over(self, built: "Disk") -> None:
        # Where locks do not work, another ingest may have discarded the first part of it.
        if built.read(_LOCK) is None:
            raise busy()
        try:
            built.path.rename(self.path)
        except OSError as error:
            if built.path.exists():  # else it has moved after all, or was discarded
                if error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
                    raise InputError(f"{self} was made while this ingest ran.") from None
                raise
        sync_path(self.path.parent)

    def _store(
        self, key: str, data: bytes, give_name: Callable[[Path, Path], None], synced: bool
    ) -> None:
        """Write a hidden temporary file, and then call `give_name` to rename or link it."""
        target = self.path / key
        new_folders = [folder for folder in target.parents if not folder.exists()]
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(_draft_name())
        try:
            try:
                draft.write_bytes(data)
                if synced:
                    sync_path(draft)
            except StorageError:
                raise
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(target)) from None
            try:
                give_name(draft, target)
            except OSError:
                # On NFS, a call that worked can report a failure. See BUGS in link(2), rename(2).
                if self.read(key) != data:
                    raise
        finally:
            with suppress(OSError):
                draft.unlink()
        if synced:
            for entry in (target, *new_folders):
                sync_path(entry.parent)

    def _merge(self, source: Path, target: Path) -> None:
        """Move `source` into `target`, by whole folders where possible, and `zarr.json` last."""
        for path in sorted(self._children(source)):
            destination = target / path.name
            if destination.is_dir():
                self._merge(path, destination)
                continue
            try:
                path.replace(destination)
            except OSError as error:
                if error.errno == errno.EXDEV:  # the user linked an array to another disk
                    self._copy(path, destination)
                elif path.exists():  # else it has moved after all, or someone else moved it
                    raise
        sync_path(target)

    def _copy(self, source: Path, target: Path) -> None:
        for file in [source, *source.rglob("*")]:
            if file.is_file():
                key = (target / file.relative_to(source)).relative_to(self.path)
                self.write(str(key), file.read_bytes())

    @staticmethod
    def _children(folder: Path) -> list[Path]:
        with suppress(*_ABSENT):
            return [path for path in folder.iterdir() if path.name != "lost+found"]
        return []


def _draft_name() -> str:
    return f".{uuid.uuid4().hex}.partial"


def _discard(path: Path) -> None:
    """Removes a folder. It is renamed first, so that half of it can never take a pool's name."""
    away = path.with_name(_draft_name())
    with suppress(OSError):
        path.rename(away)
        away.unlink()  # if it is a file
    shutil.rmtree(away, ignore_errors=True)


def _link(draft: Path, target: Path) -> None:
    with _needing("hard links", target.parent):
        os.link(draft, target)


def sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with _needing("syncing of files and folders", path):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _needing(ability: str, path: Path) -> Iterator[None]:
    """Name the path in an `OSError`, and explain one that means `ability` is not supported."""
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise StorageError(
            f"The file system of {path} does not support {ability} ({error.strerror}), which "
            "dask-al needs to store anything safely. Use another file system, or s3://."
        ) from None
