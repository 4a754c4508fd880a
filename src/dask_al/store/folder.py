"""The seam to storage. Everything in a pool is read and written through `Folder`."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from dask_al.core.errors import InputError

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Folder:
    """Files by key. A reader sees the whole of a file or none of it."""

    path: Path

    @classmethod
    def at(cls, path: PathLike) -> "Folder":
        return cls(local_path(path).resolve())  # workers may have another working directory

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

    def write(self, key: str, data: bytes, *, synced: bool = True) -> None:
        with self._drafted(key, data, synced) as draft:
            draft.replace(self.path / key)

    def create(self, key: str, data: bytes) -> bool:
        """Write and sync a file unless it exists. Of several who try at once, exactly one wins."""
        try:
            with self._drafted(key, data, synced=True) as draft:
                os.link(draft, self.path / key)
        except FileExistsError:
            return False
        return True

    @contextmanager
    def _drafted(self, key: str, data: bytes, synced: bool) -> Iterator[Path]:
        target = self.path / key
        new_folders = [folder for folder in target.parents if not folder.exists()]
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft_of(target) as draft:
            draft.write_bytes(data)
            if synced:
                sync(draft)
            yield draft
        if synced:
            for entry in (target, *new_folders):
                sync(entry.parent)


def local_path(path: PathLike) -> Path:
    if "://" in os.fspath(path):
        raise InputError(f"{path} is a URL. Only local and mounted files are supported.")
    return Path(path).expanduser()


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A hidden name beside `target`. Whatever is left under it is removed."""
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def checksum(data: bytes | NDArray[np.uint8]) -> int:
    return int(google_crc32c.value(data))


def sealed(data: bytes) -> bytes:
    """The data and its checksum, laid out as by Zarr's `crc32c` codec."""
    return data + checksum(data).to_bytes(4, "little")


def unsealed(data: bytes | None) -> NDArray[np.uint8] | None:
    """The inverse of `sealed`, without a copy. None if the data is missing or damaged."""
    if data is None or len(data) <= 4:
        return None
    body = np.frombuffer(data, np.uint8)[:-4]
    return body if checksum(body) == int.from_bytes(data[-4:], "little") else None
