"""A folder on a local or mounted POSIX file system."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import locket

from dask_al.store.folder import Folder, busy

_LOCK = "log/.lock"


@dataclass(frozen=True)
class Disk(Folder):
    path: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "scratch", self.path)

    def __str__(self) -> str:
        return str(self.path)

    def read(self, key: str) -> bytes | None:
        try:
            return (self.path / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def names(self, prefix: str) -> list[str]:
        try:
            return [file.name for file in (self.path / prefix).iterdir() if file.name[0] != "."]
        except FileNotFoundError:
            return []
        except NotADirectoryError:
            return [self.path.name] if prefix == "" else []

    def write(self, key: str, data: bytes, *, synced: bool = True) -> None:
        with self._drafted(key, data, synced) as draft:
            draft.replace(self.path / key)

    def create(self, key: str, data: bytes) -> bool:
        try:
            with self._drafted(key, data, synced=True) as draft:
                os.link(draft, self.path / key)
        except FileExistsError:
            return False
        return True

    def remove(self, key: str) -> None:
        if (self.path / key).is_dir():
            shutil.rmtree(self.path / key, ignore_errors=True)
        else:
            (self.path / key).unlink(missing_ok=True)

    def is_vacant(self) -> bool:
        return not self.path.exists() or (self.path.is_dir() and not any(self.path.iterdir()))

    @contextmanager
    def staging(self) -> Iterator[Folder]:
        """A hidden folder that takes this one's name on success, and is removed otherwise."""
        staging = Disk(self.path.with_name(f".{self.path.name}.partial"))
        (staging.path / _LOCK).parent.mkdir(parents=True, exist_ok=True)
        with staging.sole_writer():
            try:
                staging._clear_all_but_the_lock()  # left by an ingest that was killed
                yield staging
                self.require_vacant()
                _sync(staging.path)
                staging.path.rename(self.path)
            except BaseException:
                shutil.rmtree(staging.path, ignore_errors=True)
                raise
            _sync(self.path.parent)

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        lock = locket.lock_file(self.path / _LOCK, timeout=0)
        try:
            lock.acquire()
        except locket.LockError:
            raise busy() from None
        try:
            yield
        finally:
            lock.release()

    def _clear_all_but_the_lock(self) -> None:
        for path in sorted(self.path.rglob("*"), reverse=True):
            if path.is_file() and path != self.path / _LOCK:
                path.unlink()
            elif path.is_dir() and path != (self.path / _LOCK).parent:
                path.rmdir()

    @contextmanager
    def _drafted(self, key: str, data: bytes, synced: bool) -> Iterator[Path]:
        target = self.path / key
        new_folders = [folder for folder in target.parents if not folder.exists()]
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft_of(target) as draft:
            try:
                draft.write_bytes(data)
                if synced:
                    _sync(draft)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(target)) from None
            yield draft
        if synced:
            for entry in (target, *new_folders):
                _sync(entry.parent)


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A hidden name beside `target`. Whatever is left under it is removed."""
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
