"""Writes output files atomically, and overwrites only earlier outputs unless forced."""

import errno
import fcntl
import io
import os
import shutil
import stat
import struct
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from dask_al.core.errors import InputError
from dask_al.storage.disk import sync_path
from dask_al.storage.folder import PathLike, is_s3, local_path
from dask_al.storage.user_files import File, LocalFile, find_file

_DRAFT = ".dask-al-{}.partial"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class OutputFile:
    """A path to write to. An existing file must be empty or an earlier output.

    `is_earlier_output` decides the latter. With `force`, any file may be replaced.
    """

    path: Path
    is_earlier_output: Callable[[Path], bool] = lambda _: False
    force: bool = False

    def check(self) -> None:
        """Raise unless the path may be written."""
        folder = self._target.parent
        if not folder.is_dir():
            raise InputError(f"The folder {folder} does not exist.")
        if self.path.is_dir():
            raise InputError(f"{self.path} is a folder. Name a file.")
        if folder.name == "cells" and (folder.parent / "results.json").exists():
            raise InputError(f"Writing {self.path} would damage the results. Name another folder.")
        is_filled = self.path.is_file() and self.path.stat().st_size > 0
        if is_filled and not self.force and not self.is_earlier_output(self.path):
            raise not_replaced(self.path)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Yield a hidden draft file, which replaces the path if the block raises no error."""
        before = _version(self.path)
        self.check()
        if before is not None and not self.path.is_file():  # a pipe or a device must stay one
            with self.path.open("wb") as file:
                yield file
            return
        target = self._target
        _clear_dead_drafts(target.parent)
        with _naming(self.path), _draft_in(target.parent, private=before is not None) as file:
            yield file
            draft = Path(file.name)
            file.flush()
            if target.exists():
                _copy_permissions(target, draft)
            sync(file)
            if _version(self.path) != before:  # someone saved it while we computed
                self.check()
            draft.replace(target)
        with suppress(OSError):  # not every file system can, and the file is already complete
            sync_path(target.parent)

    @property
    def _target(self) -> Path:
        return Path(os.path.realpath(self.path))


@dataclass(frozen=True)
class S3OutputFile:
    """Like `OutputFile`, for a URL. It writes a temporary file, and then uploads that."""

    url: str
    is_earlier_output: Callable[[File], bool]
    force: bool

    def check(self) -> None:
        found = find_file(self.url)
        if found and not self.force and not self.is_earlier_output(found):
            raise not_replaced(self.url)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        from dask_al.storage.bucket import Bucket

        self.check()
        with tempfile.TemporaryDirectory() as scratch:
            with (draft := Path(scratch, "output")).open("wb") as file:
                yield file
            self.check()  # someone may have saved it while we computed
            bucket, key = Bucket.holding(self.url)
            bucket.upload(key, draft)


def output_file(
    place: PathLike, is_earlier_output: Callable[[File], bool], force: bool
) -> OutputFile | S3OutputFile:
    if is_s3(place):
        return S3OutputFile(os.fspath(place), is_earlier_output, force)
    return OutputFile(local_path(place), lambda path: is_earlier_output(LocalFile.at(path)), force)


def not_replaced(place: object) -> InputError:
    return InputError(
        f"{place} exists, and is not an earlier output that dask-al may replace. Name another "
        "file, or replace it with --force."
    )


def write_all(file: BinaryIO, data: bytes) -> None:
    """Write all the data and flush. An unbuffered file may accept only part of it in one call."""
    while data:
        count = file.write(data)
        if count is None and not isinstance(file, io.RawIOBase):
            break  # a file-like object whose `write` returns nothing
        if not count:
            raise BlockingIOError(errno.EAGAIN, "The output takes no more data")
        data = data[count:]
    if hasattr(file, "flush"):
        file.flush()


def sync(file: BinaryIO) -> None:
    """Flush a file to disk. Some file systems report a full disk only at this point."""
    file.flush()
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        os.fsync(file.fileno())


def head_of(path: Path) -> bytes:
    """The first bytes of a file, which are enough to recognise its format."""
    with path.open("rb") as file:
        return file.read(4096)


def figure_size(head: bytes) -> tuple[int, ...] | None:
    """The width and height of a PNG file that Matplotlib wrote, and None for any other file."""
    is_figure = head.startswith(b"\x89PNG") and b"tEXtSoftware\0Matplotlib" in head[:100]
    return struct.unpack(">II", head[16:24]) if is_figure else None


@contextmanager
def _draft_in(folder: Path, private: bool) -> Iterator[BinaryIO]:
    """Create a draft file, and lock it so that other writers do not remove it as abandoned."""
    mode = 0o600 if private else 0o666
    while True:
        draft = folder / _DRAFT.format(uuid.uuid4().hex)
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                with suppress(OSError):  # where there are no locks, nobody clears drafts either
                    fcntl.flock(file, fcntl.LOCK_EX)
                if draft.exists():  # or another writer cleared it just before the lock
                    yield file
                    return
        finally:
            with suppress(OSError):
                draft.unlink()


def _clear_dead_drafts(folder: Path) -> None:
    for draft in folder.glob(_DRAFT.format("[0-9a-f]" * 32)):
        with suppress(OSError), draft.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()


def _copy_permissions(target: Path, draft: Path) -> None:
    """Copy the target's owner and mode to the draft, as far as that is permitted."""
    old = target.stat()
    with suppress(OSError):
        os.chown(draft, -1, old.st_gid)
        os.chown(draft, old.st_uid, -1)
    with suppress(OSError):
        if draft.stat().st_gid == old.st_gid:
            shutil.copystat(target, draft)  # for the mode and the access control list
            os.utime(draft)
        else:  # another group gets no more than everyone had
            everyone = old.st_mode & stat.S_IRWXO
            draft.chmod(old.st_mode & (stat.S_IRWXU | everyone << 3 | everyone))


def _version(path: Path) -> tuple[int, int, int] | None:
    try:
        found = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Make errors about a draft name the user's file instead."""
    try:
        yield
    except OSError as error:
        is_full = error.filename is None and error.errno in _NO_ROOM
        if is_full or Path(str(error.filename)).match(_DRAFT.format("*")):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
